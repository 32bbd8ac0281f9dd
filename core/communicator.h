/* What a solver may ask of the other processes. Sizes and vectors elsewhere are always this process's share.
 */
#ifndef MOPLA_CORE_COMMUNICATOR_H
#define MOPLA_CORE_COMMUNICATOR_H

#include <mopla/context.h>

/* The processes as a grid, and this one's place in it. */
typedef struct process_grid {
    int rows, cols, row, col;
} process_grid;

/* Every process that an entry concerns calls it, in the same order, from the thread that called Mopla. */
typedef struct communicator {
    /* Reduce in place, in back-end memory and in order with the kernels. A failure shows at the next
     * download. */
    void (*sum)(mopla_context *ctx, double *values, int64_t count);
    void (*maximum)(mopla_context *ctx, double *values, int64_t count);
    process_grid (*grid)(mopla_context *ctx);
    /* The same, among the processes of this one's row of the grid; and a copy from one of its column. */
    void (*sum_along_row)(mopla_context *ctx, double *values, int64_t count);
    void (*broadcast_down_column)(mopla_context *ctx, void *memory, int64_t bytes, int from_row);
    void (*broadcast_along_row)(mopla_context *ctx, void *memory, int64_t bytes, int from_col);
    /* The bitwise OR among the processes of this one's column: each has zeros where another has the data.
     * This and the broadcasts also take a GPU's staging memory. */
    void (*merge_down_column)(mopla_context *ctx, void *memory, int64_t bytes);
    /* The first failure on any process, with its message. */
    mopla_status (*agree)(mopla_context *ctx, mopla_status status);
} communicator;

extern const communicator single_process;

#endif
