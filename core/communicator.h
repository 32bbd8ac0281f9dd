/* What a solver may ask of the other processes. Sizes and vectors elsewhere are always this process's share.
 */
#ifndef MOPLA_CORE_COMMUNICATOR_H
#define MOPLA_CORE_COMMUNICATOR_H

#include <mopla/context.h>

/* Every process calls each entry in the same order, from the thread that called Mopla. */
typedef struct communicator {
    /* Reduce in place, in back-end memory and in order with the kernels. A failure shows at the next
     * download. */
    void (*sum)(mopla_context *ctx, double *values, int count);
    /* The first failure on any process, with its message. */
    mopla_status (*agree)(mopla_context *ctx, mopla_status status);
} communicator;

extern const communicator single_process;

#endif
