/* The back end's kernel for multigrid: the passes between the caller's unknowns and the finest level's scaled
 * ones. */
#ifndef MOPLA_SOLVERS_PRECOND_AMG_KERNELS_H
#define MOPLA_SOLVERS_PRECOND_AMG_KERNELS_H

#include "accessor/view.h"
#include "core/context.h"

typedef enum scaling_stage {
    SCALING_ENTER, /* slots = W (b - t), from rows */
    SCALING_LEAVE, /* x += W' t, from slots to rows */
    SCALING_RELAX  /* x += weight W' W (b - t), for nodes of one unknown */
} scaling_stage;

typedef struct scaling_pass {
    scaling_stage stage;
    int size;              /* of a node */
    const uint32_t *W;     /* each node's lower triangle by rows, in seg32 */
    const int32_t *row_of; /* each slot's row, or -1; NULL if they are the same */
    const double *b, *t;   /* NULL is zeros */
    double weight;
    bool starts; /* x is zero, and is not read */
    double *x;
} scaling_pass;

typedef struct multigrid_kernels {
    void (*scale_nodes)(mopla_context *ctx, int64_t nodes, const scaling_pass *pass);
} multigrid_kernels;

MOPLA_INLINE double scaling_difference(const scaling_pass *p, int64_t row)
{
    return (p->b ? p->b[row] : 0) - (p->t ? p->t[row] : 0);
}

MOPLA_INLINE void scale_node(scaling_stage stage, int size, const scaling_pass *p, int64_t node)
{
    const uint32_t *W = p->W + node * (size * (size + 1) / 2);
    const int32_t *row_of = p->row_of;
    const int64_t first = node * size;
    for (int i = 0; i < size; i++) {
        double sum = 0;
        for (int j = 0; stage != SCALING_LEAVE && j <= i; j++) {
            const int64_t row = row_of ? row_of[first + j] : first + j;
            sum += row_of && row < 0
                       ? 0
                       : mopla_decode(MOPLA_SEG32, W[i * (i + 1) / 2 + j]) * scaling_difference(p, row);
        }
        for (int j = i; stage == SCALING_LEAVE && j < size; j++)
            sum += mopla_decode(MOPLA_SEG32, W[j * (j + 1) / 2 + i]) * (p->t ? p->t[first + j] : 0);
        if (stage == SCALING_RELAX)
            sum *= p->weight * mopla_decode(MOPLA_SEG32, W[0]);
        const int64_t to = row_of && stage == SCALING_LEAVE ? row_of[first + i] : first + i;
        if (!row_of || to >= 0)
            p->x[to] = stage == SCALING_ENTER || p->starts ? sum : p->x[to] + sum;
    }
}

#endif
