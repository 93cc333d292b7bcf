// Plans each frame whose number comes on standard input, and passes it on. One frame is late, and one is lost.
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <threads.h>

#include <rtrv.h>

#include "pipeline.h"

enum { LATE_FRAME = 15, LOST_FRAME = 35 };

int main(void) {
    rtrv_spec *spec;
    rtrv_producer *producer;
    rtrv_status status = rtrv_spec_from_static(pipeline_table, sizeof pipeline_table, &spec);
    if (status == RTRV_OK) status = rtrv_producer_connect("pipeline", NULL, spec, &producer);
    if (status != RTRV_OK) errx(2, "%s", rtrv_error_message(status));

    for (uint64_t frame; scanf("%" SCNu64, &frame) == 1;) {
        if (frame == LOST_FRAME) continue;
        if (frame == LATE_FRAME) thrd_sleep(&(struct timespec){.tv_nsec = 55000000}, NULL);
        rtrv_producer_event_keyed(producer, PIPELINE_PLAN, frame);
        printf("%" PRIu64 "\n", frame);
        fflush(stdout);
    }
    rtrv_producer_destroy(producer);
    rtrv_spec_destroy(spec);
}
