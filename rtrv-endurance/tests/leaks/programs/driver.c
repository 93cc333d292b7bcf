/* A shared library with a planted leak. */
#include <stdlib.h>

static void *volatile frame;

void driver_poll(void) {
    frame = malloc(48);
    frame = NULL;
}
