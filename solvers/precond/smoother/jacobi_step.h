/* A sweep of Jacobi relaxation, and the widening of its slices, shared with the back ends. */
#ifndef MOPLA_SOLVERS_PRECOND_SMOOTHER_JACOBI_STEP_H
#define MOPLA_SOLVERS_PRECOND_SMOOTHER_JACOBI_STEP_H

#include "sparse/sliced/sliced.h"

enum { MAX_PLANES = 4 };

/* next = x + omega D^-1 (b - A x). sums takes the squares of the residual, and of the update. */
typedef struct jacobi_step {
    mopla_view inverse; /* of the diagonal: fp64 or seg32 */
    double omega;
    const double *b, *x;
    double *next, *sums;
    const uint8_t *waiting; /* marks the rows that have terms from other processes; or NULL */
    const uint32_t *shift;  /* a seg32 diagonal that is added to A: see row_sums.c; or NULL */
} jacobi_step;

MOPLA_INLINE double jacobi_weight(const jacobi_step *step, int64_t row)
{
    return step->omega * (step->inverse.format == MOPLA_FP64
                              ? mopla_load(MOPLA_FP64, 1, &step->inverse, row)
                              : mopla_load(MOPLA_SEG32, 1, &step->inverse, row));
}

/* Do the step for one row, given that row of A x. */
MOPLA_INLINE void jacobi_row(const jacobi_step *step, int64_t row, double sum, double sums[2])
{
    if (step->shift)
        sum += mopla_decode(MOPLA_SEG32, step->shift[row]) * step->x[row];
    const double residual = step->b[row] - sum, update = jacobi_weight(step, row) * residual;
    step->next[row] = step->x[row] + update;
    sums[0] += residual * residual;
    sums[1] += update * update;
}

/* In a sweep over the matrix, a row that is waiting only keeps its sum. */
MOPLA_INLINE void jacobi_sweep_row(const jacobi_step *step, int64_t row, double sum, double sums[2])
{
    if (step->waiting && step->waiting[row])
        step->next[row] = sum;
    else
        jacobi_row(step, row, sum, sums);
}

/* A slice gets one more plane if its updates have come near the resolution of those that it reads: that is,
 * if rounding has moved its residual by more than a quarter of the true one, and of the mean. If the
 * run is slow, so does any slice that holds a fair part of its share of the residual. */
typedef struct widening {
    jacobi_step step; /* the last one, but with x's true residual for b */
    double mean_square;
    bool slow;
    int most_planes;
    double *slices; /* how many then read 1, 2, 3 and 4 planes */
} widening;

MOPLA_INLINE void widen_slice(const widening *w, const slice *s, uint8_t *planes, double slices[MAX_PLANES])
{
    const jacobi_step *step = &w->step;
    double gap = 0, size = 0;
    for (int k = 0; k < s->lanes * s->group; k++) {
        const int64_t row = (int64_t)s->panel_row + s->row[k / s->group] + k % s->group;
        const double exact = step->b[row],
                     rounded = (step->next[row] - step->x[row]) / jacobi_weight(step, row);
        gap += (exact - rounded) * (exact - rounded);
        size += exact * exact;
    }
    const double share = s->lanes * s->group * w->mean_square;
    const int wanted = *planes + (*planes < w->most_planes &&
                                  (!(16 * gap <= size + share) || (w->slow && 4 * size >= share)));
    *planes = (uint8_t)wanted;
    for (int k = 0; k < MAX_PLANES; k++)
        slices[k] += wanted == k + 1;
}

#endif
