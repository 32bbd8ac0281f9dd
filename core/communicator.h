/* What an algorithm may ask of the other processes. */
#ifndef MOPLA_CORE_COMMUNICATOR_H
#define MOPLA_CORE_COMMUNICATOR_H

#include <mopla/context.h>

/* The processes as a grid, and this one's place in it. */
typedef struct process_grid {
    int rows, cols, row, col;
} process_grid;

/* Every process that an entry concerns calls it, in the same order, from the thread that called Mopla. */
typedef struct communicator {
    /* Reduce in place, in back-end memory and in order with the kernels. All get the same bits. A failure
     * shows at the next agreement. */
    void (*sum)(mopla_context *ctx, double *values, int64_t count);
    void (*maximum)(mopla_context *ctx, double *values, int64_t count);
    process_grid (*grid)(mopla_context *ctx);
    /* A sum over this one's row of the grid, for one of them; and copies from one of its column or row. */
    void (*sum_along_row)(mopla_context *ctx, double *values, int64_t count, int to_col);
    void (*broadcast_down_column)(mopla_context *ctx, void *memory, int64_t bytes, int from_row);
    void (*broadcast_along_row)(mopla_context *ctx, void *memory, int64_t bytes, int from_col);
    /* The bitwise OR among the processes of this one's column: each has zeros where another has the data.
     * This and the broadcasts also take a GPU's staging memory. */
    void (*merge_down_column)(mopla_context *ctx, void *memory, int64_t bytes);
    /* The first failure on any process, with its message. */
    mopla_status (*agree)(mopla_context *ctx, mopla_status status);
    /* As the context is destroyed. */
    void (*leave)(mopla_context *ctx);
} communicator;

extern const communicator single_process;

#endif
