/* The steps of CG's policy. A batch is some iterations that are queued before the host looks at them. */
#ifndef MOPLA_SOLVERS_KRYLOV_CG_CONVERGENCE_H
#define MOPLA_SOLVERS_KRYLOV_CG_CONVERGENCE_H

#include "solvers/krylov/cg/recurrence.h"

/* Start from a solve that has begun. Collective. */
mopla_status cg_begin(solve *s, cg *c);

/* The iteration with which the next batch should end. */
int64_t cg_plan_batch(const cg *c);

/* Look at the batch that has been queued, and check the true residual if it calls for that. Either sets the
 * report's stop, or leaves all ready to go on. Collective. */
mopla_status cg_judge_batch(cg *c, int64_t end);

#endif
