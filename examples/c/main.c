// A 1 kHz SCHED_FIFO loop that hangs half-way, between reading its sensor and acting on it.
// The main thread prints what the monitor finds. The exit status is 0 if it caught the hang.
#define _POSIX_C_SOURCE 200809L

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <rtrv.h>

#include "control.h" // from `rtrv compile control.rtrv --emit c`

enum { CYCLES = 400 };
static const int64_t MILLISECOND = 1000000, SECOND = 1000000000;

struct loop {
    rtrv_monitor *monitor;
    _Atomic int64_t hang_from, hang_until;
    atomic_bool finished;
};

static void require(int status) {
    if (status < 0) {
        fprintf(stderr, "error: %s\n", rtrv_error_message(status));
        exit(2);
    }
}

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static void sleep_until(int64_t instant) {
    const struct timespec time = {.tv_sec = instant / SECOND, .tv_nsec = instant % SECOND};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

static void become_real_time(void) {
    rtrv_status status = rtrv_thread_touch_stack(64 * 1024);
    if (status == RTRV_OK) status = rtrv_thread_set_priority(80);
    if (status == RTRV_OK) status = rtrv_thread_lock_memory(NULL);
    if (status != RTRV_OK) fprintf(stderr, "running without real-time guarantees: %s\n", rtrv_error_message(status));
}

static void *control(void *argument) {
    struct loop *loop = argument;
    become_real_time();
    require(rtrv_monitor_start(loop->monitor));
    int64_t release = now();
    for (int cycle = 1; cycle <= CYCLES; cycle++) {
        require(rtrv_monitor_sleep_until(loop->monitor, release += MILLISECOND));
        const bool hangs = cycle == CYCLES / 2;
        if (hangs) loop->hang_from = release;
        rtrv_monitor_event(loop->monitor, CONTROL_SENSE);
        if (hangs) {
            loop->hang_until = release = now() + 100 * MILLISECOND;
            sleep_until(release);
        }
        rtrv_monitor_event(loop->monitor, CONTROL_ACTUATE);
    }
    require(rtrv_monitor_stop(loop->monitor));
    loop->finished = true;
    return NULL;
}

// Printing is slow, so it is done here and not in the loop. Returns whether a miss fell in the hang.
static bool report(rtrv_runtime *runtime, struct loop *loop) {
    bool caught = false;
    for (bool finished = false; !finished;) {
        finished = loop->finished;
        rtrv_violation violation;
        while (rtrv_runtime_wait_violation(runtime, 20 * MILLISECOND, &violation) == RTRV_OK) {
            char text[512];
            require(rtrv_violation_format(&violation, text, sizeof text));
            puts(text);
            if (violation.kind == RTRV_KIND_DEADLINE && violation.time_ns > loop->hang_from &&
                violation.time_ns < loop->hang_until) {
                printf("  %.*s noticed it %" PRId64 " us after the deadline\n", RTRV_TEXT(violation.monitor),
                       violation.late_ns / 1000);
                caught = true;
            }
        }
    }
    return caught;
}

int main(void) {
    // A product would leave out `allow_degraded`, and refuse to run without its priority.
    const rtrv_runtime_options runtime_options = {.allow_degraded = true};
    const rtrv_monitor_options monitor_options = {.recovery = RTRV_RECOVERY_RESTART};
    rtrv_runtime *runtime;
    rtrv_spec *spec;
    struct loop loop = {.hang_from = INT64_MAX, .hang_until = INT64_MAX};
    require(rtrv_runtime_create(&runtime_options, &runtime));
    require(rtrv_spec_from_static(control_table, sizeof control_table, &spec));
    require(rtrv_monitor_create(runtime, spec, &monitor_options, &loop.monitor));

    pthread_t thread;
    const int refused = pthread_create(&thread, NULL, control, &loop);
    if (refused) {
        fprintf(stderr, "error: cannot start the loop: %s\n", strerror(refused));
        return 2;
    }
    const bool caught = report(runtime, &loop);
    pthread_join(thread, NULL);
    printf("%d cycles; the injected hang was %s\n", CYCLES, caught ? "caught" : "missed");

    rtrv_monitor_destroy(loop.monitor);
    rtrv_spec_destroy(spec);
    rtrv_runtime_destroy(runtime);
    return caught ? EXIT_SUCCESS : EXIT_FAILURE;
}
