/* A controller with planted leaks. Each of its three shifts loses 10 x (100 + 96 + 6 + 48) bytes. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <valgrind/memcheck.h>

void driver_poll(void);

struct waypoint {
    struct waypoint *next;
    char pose[24];
};

static void *volatile last;
static char *volatile inside;
static void *volatile table;

static void lose_buffer(void) {
    last = malloc(100);
}

static void lose_list(void) {
    struct waypoint *head = NULL;
    for (int count = 0; count < 3; count++) {
        struct waypoint *waypoint = calloc(1, sizeof *waypoint);
        waypoint->next = head;
        head = waypoint;
    }
    last = head;
}

static void lose_name(void) {
    last = strdup("joint");
}

static void tidy(void) {
    last = malloc(500);
    free(last);
    last = NULL;
}

static void keep_table(void) {
    table = malloc(2000);
}

static void point_inside(void) {
    inside = (char *)malloc(64) + 8;
}

static void send_unset(int device) {
    char *packet = malloc(4);
    if (write(device, packet, 4) != 4) abort();
    free(packet);
}

/* With an argument it dies of SIGTERM at the end. */
int main(int argc, char **argv) {
    int device = open("/dev/null", O_WRONLY);
    (void)argv;
    keep_table();
    point_inside();
    for (int cycle = 1; cycle <= 30; cycle++) {
        lose_buffer();
        lose_list();
        lose_name();
        driver_poll();
        tidy();
        send_unset(device);
        if (cycle % 10 == 0) {
            VALGRIND_PRINTF("cycles %d\n", cycle);
            VALGRIND_DO_LEAK_CHECK;
        }
    }
    if (argc > 1) raise(SIGTERM);
    return 0;
}
