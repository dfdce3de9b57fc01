// Ends the program if a call fails.
#include <allotter.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                                \
    do {                                                           \
        if ((call) != ALLOTTER_CODE_OK) {                          \
            fprintf(stderr, "%s: %s\n", #call, allotter_error()); \
            exit(1);                                               \
        }                                                          \
    } while (0)
