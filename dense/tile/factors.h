/* What refinement asks of LU and Cholesky factors. Every kind that can be widened is one of these. */
#ifndef MOPLA_DENSE_TILE_FACTORS_H
#define MOPLA_DENSE_TILE_FACTORS_H

#include "dense/tile/general.h"

typedef struct factors_kind {
    operator_kind kind;
    /* Get the scaling R A C, which lasts as long as the factors. The first call may read all of A.
     * Collective. */
    mopla_status (*get_equilibration)(mopla_operator *F, mopla_operator *A, equilibration **e);
    /* B = (R A C)^-1 B, or the same with the transpose. Call get_equilibration first. */
    mopla_status (*solve_scaled)(mopla_operator *F, bool transposed, const tile *B);
    /* Where F records why it was computed again in FP64. */
    mopla_fallback *(*fallback)(mopla_operator *F);
    bool scales_best; /* other units would not lower the condition number by much */
} factors_kind;

static inline const factors_kind *factors_kind_of(const mopla_operator *F)
{
    return (const factors_kind *)F->kind;
}

#endif
