// An application for the guests, which is monitored in its own process or produces events for a server.
//   app spin thread|descriptor [eager|timerfd]   spins at SCHED_FIFO 80 past a deadline, and prints the alarm's delay
//   app spin producer NAME                       the same, for a server to report
//   app deadline                                 misses a deadline under SCHED_DEADLINE
//   app [work producer NAME]                     keeps its contract until SIGUSR1, and then hangs
//   app calls                                    calls `step` five times, and the third call is slow
#define _GNU_SOURCE
#include <err.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <rtrv.h>

#include "app.h"

static const int64_t MILLISECOND = 1000000;
static rtrv_runtime *runtime;
static rtrv_monitor *monitor;
static rtrv_producer *producer;
static _Atomic int64_t late = -1;
static volatile sig_atomic_t hangs;

static void require(int status) {
    if (status < 0) errx(2, "%s", rtrv_error_message(status));
}

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

static void note_delay(const rtrv_violation *violation, void *context) {
    (void)context;
    late = now() - violation->time_ns;
}

static void hang(int number) { hangs = number; }

static void *event_loop(void *argument) {
    require(rtrv_thread_set_priority(90));
    struct pollfd descriptor = {.fd = rtrv_runtime_descriptor(runtime), .events = POLLIN};
    rtrv_violation violation;
    while (poll(&descriptor, 1, -1) > 0) rtrv_runtime_service(runtime, &violation);
    return argument;
}

static void set_up(const char *driver, const char *choice) {
    rtrv_spec *spec;
    require(rtrv_spec_from_static(app_table, sizeof app_table, &spec));
    if (!strcmp(driver, "producer")) {
        require(rtrv_producer_connect(choice, NULL, spec, &producer));
        return;
    }
    rtrv_runtime_options options = {0};
    if (!strcmp(driver, "descriptor")) options.driver = RTRV_DRIVER_DESCRIPTOR;
    if (!strcmp(choice, "eager")) options.arming = RTRV_ARMING_EAGER;
    if (!strcmp(choice, "timerfd")) options.alarm = RTRV_ALARM_TIMERFD;
    require(rtrv_runtime_create(&options, &runtime));
    require(rtrv_monitor_create(runtime, spec, NULL, &monitor));
    require(rtrv_runtime_set_handler(runtime, note_delay, NULL, NULL));
    pthread_t thread;
    if (options.driver == RTRV_DRIVER_DESCRIPTOR && pthread_create(&thread, NULL, event_loop, NULL)) errx(2, "no thread");
    require(rtrv_monitor_start(monitor));
}

static void send_event(uint32_t event) {
    require(producer ? rtrv_producer_event(producer, event) : rtrv_monitor_event(monitor, event));
}

// The alarm side has gone idle by the time of the event.
static void spin(int64_t span) {
    usleep(1500000);
    send_event(APP_OPEN);
    for (const int64_t end = now() + span; now() < end;) continue;
    usleep(200000);
    if (late >= 0) printf("{\"handler_late_ns\":%" PRId64 "}\n", (int64_t)late);
}

static void work(void) {
    signal(SIGUSR1, hang);
    for (;; usleep(50000)) {
        send_event(APP_OPEN);
        while (hangs) pause();
        send_event(APP_CLOSE);
    }
}

__attribute__((noipa)) static void step(useconds_t micros) { usleep(micros); }

int main(int count, char **words) {
    const char *mode = count > 1 ? words[1] : "work";
    if (!strcmp(mode, "calls")) {
        for (int call = 1; call <= 5; call++) step(call == 3 ? 200000 : 100);
        return 0;
    }
    if (!strcmp(mode, "deadline")) require(rtrv_thread_set_deadline(80 * MILLISECOND, 400 * MILLISECOND, 400 * MILLISECOND));
    set_up(count > 2 ? words[2] : "thread", count > 3 ? words[3] : "");
    if (!strcmp(mode, "deadline")) {
        spin(50 * MILLISECOND);
        rtrv_runtime_info info;
        require(rtrv_runtime_get_info(runtime, &info));
        printf("{\"degraded\":%d}\n", info.degraded);
        return 0;
    }
    require(rtrv_thread_set_priority(80));
    if (!strcmp(mode, "work")) work();
    spin(300 * MILLISECOND);
}
