/* What planned.c and planned_gpu.cu share. Grids and the matrix are n x n. */
#ifndef PLANNED_H
#define PLANNED_H

#include <mopla/codec.h>
#include <mopla/mopla.h>

#define HEAT_SOURCE 0.25

#define CHECKED(call)                       \
    do {                                    \
        const mopla_status failed = (call); \
        if (failed != MOPLA_OK)             \
            return failed;                  \
    } while (0)

/* Each kernel reads `from` and writes `to`. Only the products read A. */
typedef struct operands {
    mopla_buffer_view from, to, A;
    int64_t n;
} operands;

typedef enum kernel {
    RELAX,    /* a Jacobi sweep with a source, inside a fixed boundary */
    BLUR,     /* a convolution with the 3 x 3 binomial filter, likewise */
    MULTIPLY, /* to = A from / n, for A by columns */
    MULTIPLY_TRANSPOSED
} kernel;

#ifdef __cplusplus
extern "C"
#endif
    bool
    launch_on_gpu(kernel which, operands o);

#endif
