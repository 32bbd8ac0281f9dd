/* PageRank's work on one node between two sweeps, shared with the back ends.
 *
 * With G for one step of the surfer, r = G p - p holds after each pull, to FP64 accuracy. That is because p
 * moves by exactly what the shares hold, however coarsely they were rounded. */
#ifndef MOPLA_SOLVERS_PAGERANK_NODES_H
#define MOPLA_SOLVERS_PAGERANK_NODES_H

#include <mopla/codec.h>

typedef enum node_stage {
    NODES_IMPORT,  /* p = the caller's vector over `unit`, or 1 without one */
    NODES_RENEW,   /* share out all of (p + keep r) / unit */
    NODES_CORRECT, /* share out r, and keep what rounding leaves of it */
    NODES_EXPORT   /* r = p / unit, in the caller's order */
} node_stage;

/* The sums of a pass. */
enum { SUM_MOVED, SUM_SUNK, SUM_RESIDUAL, NODE_SUMS };

typedef struct node_pass {
    node_stage stage;
    const int32_t *number;  /* the caller's, of each node */
    const uint32_t *degree; /* what its score is divided by; 0 for a sink */
    const double *given;
    const double *teleport; /* the teleport vector; NULL for ones */
    double jump;            /* the multiple of `teleport` that r still lacks */
    double keep, unit;
    mopla_view shares;
    double *p, *r;
} node_pass;

/* Store the node's share of `amount`, and return the amount that this stands for. */
MOPLA_INLINE double share_out(mopla_format format, const node_pass *pass, int64_t i, double amount,
                              double sums[NODE_SUMS])
{
    const double degree = pass->degree[i];
    if (degree == 0) {
        mopla_store_code(format, pass->shares.data, i, 0);
        sums[SUM_SUNK] += amount;
    } else {
        mopla_store(format, 1, &pass->shares, i, amount / degree);
        if (format != MOPLA_FP64)
            amount = mopla_load(format, 1, &pass->shares, i) * degree;
    }
    sums[SUM_MOVED] += amount;
    return amount;
}

MOPLA_INLINE void node_step(mopla_format format, node_stage stage, const node_pass *pass, int64_t i,
                            double sums[NODE_SUMS])
{
    if (stage == NODES_IMPORT) {
        sums[SUM_MOVED] += pass->p[i] = pass->given ? pass->given[pass->number[i]] / pass->unit : 1;
    } else if (stage == NODES_EXPORT) {
        pass->r[pass->number[i]] = pass->p[i] / pass->unit;
    } else {
        const double r =
            pass->keep == 0 ? 0 : pass->r[i] + pass->jump * (pass->teleport ? pass->teleport[i] : 1);
        sums[SUM_RESIDUAL] += fabs(r);
        if (stage == NODES_RENEW) {
            const double score = (pass->p[i] + r) / pass->unit;
            pass->r[i] = -(pass->p[i] = share_out(format, pass, i, score > 0 ? score : 0, sums));
        } else {
            const double moved = share_out(format, pass, i, r, sums);
            pass->p[i] += moved;
            pass->r[i] = r - moved;
        }
    }
}

#endif
