/* Queueing several iterations of CG at once, from a recording where the back end has such things. */
#ifndef MOPLA_SOLVERS_KRYLOV_CG_BATCH_H
#define MOPLA_SOLVERS_KRYLOV_CG_BATCH_H

#include "solvers/krylov/cg/recurrence.h"

/* Full batches that start at one place in the ring call the same kernels with the same arguments. */
typedef struct cg_recordings {
    void *at[RING];
    bool refused;
    /* What they were recorded with. */
    read_precision width;
    const mopla_operator *M;
    const double *weights;
    int64_t revision;
} cg_recordings;

/* Queue iterations done + 1 to end. Collective. */
mopla_status cg_queue_batch(cg *c, cg_recordings *recordings, int64_t done, int64_t end);
void cg_forget_batches(const cg *c, cg_recordings *recordings);

#endif
