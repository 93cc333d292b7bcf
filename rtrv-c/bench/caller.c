// The C side of the benchmark: an ordinary user of librtrv.so. Its monitor lasts as long as the process.
#include <stdio.h>

#include <rtrv.h>

static rtrv_runtime *runtime;
static rtrv_spec *spec;
static rtrv_monitor *monitor;

// Returns whether it worked.
bool caller_open(const char *table) {
    const rtrv_runtime_options options = {.allow_degraded = true, .arming = RTRV_ARMING_LAZY};
    rtrv_status status = rtrv_runtime_create(&options, &runtime);
    if (status == RTRV_OK) status = rtrv_spec_load(table, &spec);
    if (status == RTRV_OK) status = rtrv_monitor_create(runtime, spec, NULL, &monitor);
    if (status != RTRV_OK) fprintf(stderr, "%s\n", rtrv_error_message(status));
    return status == RTRV_OK;
}

// Returns how many of the events were accepted.
size_t caller_batch(const uint16_t *events, size_t count) {
    size_t accepted = 0;
    rtrv_monitor_start(monitor);
    for (size_t index = 0; index < count; index++) {
        accepted += rtrv_monitor_event(monitor, events[index]) == RTRV_OUTCOME_ACCEPTED;
    }
    return accepted;
}
