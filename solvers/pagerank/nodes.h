/* PageRank's work on one node, shared with the back ends.
 *
 * After a node's pull, r is how far one step of the surfer would move its p, to FP64 accuracy. That is
 * because p moves by exactly what the shares hold, however coarsely they were rounded. */
#ifndef MOPLA_SOLVERS_PAGERANK_NODES_H
#define MOPLA_SOLVERS_PAGERANK_NODES_H

#include <mopla/codec.h>

typedef enum node_stage {
    NODES_IMPORT,  /* p = the caller's vector over `unit`, or 1 without one */
    NODES_RENEW,   /* share out all of p / unit */
    NODES_ADVANCE, /* share out all of p + r, and record r as a change */
    NODES_CORRECT, /* share out r, record that, and keep what rounding leaves of it */
    NODES_LEAP, /* move p. Share out all of it in FP64; or in fp32, the mix of the changes as a correction */
    NODES_RESCALE, /* multiply the shares by `unit` */
    NODES_MIX,     /* only find the norm of the mix of the changes */
    NODES_DOTS,    /* the sums are the products of pairs of changes */
    NODES_EXPORT   /* r = p / unit, in the caller's order */
} node_stage;

enum { CHANGES = 6 }; /* the sweeps that one extrapolation combines */
enum { PAIRS = CHANGES * (CHANGES + 1) / 2 };

/* The sums of a pass. The residual leaves out the sinks, whose changes act only through the jump. */
enum { SUM_MOVED, SUM_SUNK, SUM_RESIDUAL, NODE_SUMS };

typedef struct node_pass {
    node_stage stage;
    int64_t first;          /* node */
    const int32_t *number;  /* the caller's, of each node */
    const uint32_t *degree; /* what its score is divided by; 0 for a sink */
    const double *given;
    const double *teleport; /* the teleport vector; NULL for ones */
    double jump;            /* the multiple of `teleport` that r still lacks */
    double unit;
    mopla_view shares;
    double *p, *r;
    uint32_t *changes[CHANGES]; /* in fp32: one to record, or all to mix, or a pair for each sum; or NULL */
    double mix[CHANGES], leap[CHANGES]; /* the changes' weights in their mix, and in the leap */
} node_pass;

/* 0 for a sink, and otherwise 1. Sinks are scattered, so arithmetic is quicker than a branch. */
MOPLA_INLINE double has_arcs(const node_pass *pass, int64_t i)
{
    return pass->degree[i] != 0;
}

/* A CPU's own conversion has no branch, and so suits vectors. A GPU's kernels have no narrow instruction. */
MOPLA_INLINE uint32_t encode_single(double value)
{
#ifdef __CUDA_ARCH__
    return (uint32_t)mopla_encode(MOPLA_FP32, value);
#else
    const float single = (float)value;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    return bits;
#endif
}

/* Store a share near `value`, and return it. Any rounding will do; and bf16 and fp32 have a scale of 1. */
MOPLA_INLINE double store_share(mopla_format format, const mopla_view *shares, int64_t i, double value)
{
    if (format == MOPLA_BF16 || format == MOPLA_FP32) {
        const uint32_t bits = encode_single(value),
                       code = format == MOPLA_BF16 ? (bits + 0x8000) >> 16 : bits;
        mopla_store_code(format, shares->data, i, code);
        return mopla_decode(format, code);
    }
    mopla_store(format, 1, shares, i, value);
    return format == MOPLA_FP64 ? value : mopla_load(format, 1, shares, i);
}

/* Store the node's share of `amount`, and return the amount that this stands for. */
MOPLA_INLINE double share_out(mopla_format format, const node_pass *pass, int64_t i, double amount,
                              double sums[NODE_SUMS])
{
    const double degree = pass->degree[i], is_sink = 1 - has_arcs(pass, i), sunk = is_sink * amount;
    const double share = store_share(format, &pass->shares, i, (amount - sunk) / (degree + is_sink));
    if (format != MOPLA_FP64)
        amount = share * degree + sunk;
    sums[SUM_SUNK] += sunk;
    sums[SUM_MOVED] += amount;
    return amount;
}

MOPLA_INLINE double change_at(const node_pass *pass, int k, int64_t i)
{
    return mopla_decode(MOPLA_FP32, pass->changes[k][i]);
}

MOPLA_INLINE double combine_changes(const node_pass *pass, const double weights[CHANGES], int64_t i)
{
    double sum = 0;
    for (int k = 0; k < CHANGES; k++)
        sum += weights[k] * change_at(pass, k, i);
    return sum;
}

MOPLA_INLINE void share_score(mopla_format format, const node_pass *pass, int64_t i, double score,
                              double sums[NODE_SUMS])
{
    pass->r[i] = -(pass->p[i] = share_out(format, pass, i, score > 0 ? score : 0, sums));
}

MOPLA_INLINE double take_residual(const node_pass *pass, int64_t i, double sums[NODE_SUMS])
{
    const double r = pass->r[i] + pass->jump * (pass->teleport ? pass->teleport[i] : 1);
    sums[SUM_RESIDUAL] += has_arcs(pass, i) * fabs(r);
    return r;
}

MOPLA_INLINE void record_change(const node_pass *pass, int64_t i, double change)
{
    if (pass->changes[0])
        pass->changes[0][i] = encode_single(change);
}

MOPLA_INLINE void node_step(mopla_format format, node_stage stage, const node_pass *pass, int64_t i,
                            double sums[NODE_SUMS])
{
    if (stage == NODES_IMPORT) {
        sums[SUM_MOVED] += pass->p[i] = pass->given ? pass->given[pass->number[i]] / pass->unit : 1;
        sums[SUM_SUNK] += (1 - has_arcs(pass, i)) * pass->p[i];
    } else if (stage == NODES_RENEW) {
        share_score(format, pass, i, pass->p[i] / pass->unit, sums);
    } else if (stage == NODES_ADVANCE) {
        const double r = take_residual(pass, i, sums);
        share_score(format, pass, i, pass->p[i] + r, sums);
        record_change(pass, i, r);
    } else if (stage == NODES_CORRECT) {
        const double r = take_residual(pass, i, sums), moved = share_out(format, pass, i, r, sums);
        pass->p[i] += moved;
        pass->r[i] = r - moved;
        record_change(pass, i, moved);
    } else if (stage == NODES_LEAP && format == MOPLA_FP64) {
        share_score(format, pass, i, pass->p[i] + combine_changes(pass, pass->leap, i), sums);
    } else if (stage == NODES_LEAP) {
        pass->p[i] += combine_changes(pass, pass->leap, i);
        pass->r[i] = 0;
        share_out(format, pass, i, combine_changes(pass, pass->mix, i), sums);
    } else if (stage == NODES_RESCALE) {
        mopla_store(format, 1, &pass->shares, i, pass->unit * mopla_load(format, 1, &pass->shares, i));
    } else if (stage == NODES_MIX) {
        sums[SUM_RESIDUAL] += has_arcs(pass, i) * fabs(combine_changes(pass, pass->mix, i));
    } else if (stage == NODES_DOTS) {
        for (int k = 0; k < NODE_SUMS; k++)
            sums[k] += change_at(pass, k, i) * change_at(pass, NODE_SUMS + k, i);
    } else {
        pass->r[pass->number[i]] = pass->p[i] / pass->unit;
    }
}

#endif
