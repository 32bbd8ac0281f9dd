/* Reading the correlation's table in SIMD. Each stage has a loop of its own, and the polynomial follows
 * Estrin's scheme, since one long chain of dependent operations would leave the processor waiting. */
#ifndef MOPLA_CPU_SOLVERS_CORRELATION_H
#define MOPLA_CPU_SOLVERS_CORRELATION_H

#include "cpu/kernels.h"

enum { CHUNK = 240 }; /* entries at a time, on the stack */

MOPLA_INLINE vec evaluate_pair(const double *coefficients, const int64_t *at, vec t)
{
    vec pair[2];
    vec_gather_pairs(coefficients, at, pair);
    return vec_add(vec_mul(pair[1], t), pair[0]);
}

/* With correlation_at's bits, so nothing is fused. */
MOPLA_INLINE vec evaluate_lanes(const double *table, const int64_t *at, vec t)
{
    const vec square = vec_mul(t, t);
    vec rest = evaluate_pair(table + COEFFICIENTS - 2, at, t), first[2];
#pragma GCC unroll 4
    for (int power = COEFFICIENTS - 4; power > 0; power -= 2)
        rest = vec_add(vec_mul(rest, square), evaluate_pair(table + power, at, t));
    vec_gather_pairs(table, at, first);
    return vec_add(vec_add(vec_mul(rest, square), vec_mul(first[1], t)), first[0]);
}

/* values = scale times the table at s, or times the slope that it holds. `count` is a multiple of LANES, up
 * to CHUNK. */
MOPLA_INLINE void look_up_chunk(const correlation table, bool is_slope, double scale, int count,
                                const double *s, double *values)
{
    double places[CHUNK];
    int64_t offsets[CHUNK], signs = 0;
#pragma omp simd reduction(| : signs)
    for (int i = 0; i < count; i++) {
        const int64_t offset = correlation_piece(s[i]) * COEFFICIENTS;
        offsets[i] = offset;
        places[i] = correlation_place(s[i]);
        signs |= offset | ((table.pieces - 1) * COEFFICIENTS - offset);
    }
    const bool any_outside = signs < 0;
    for (int i = 0; any_outside && i < count; i++)
        offsets[i] = correlation_holds(&table, s[i]) ? offsets[i] : 0;
    for (int i = 0; i < count; i += LANES)
        vec_store(values + i,
                  vec_mul(vec_splat(scale), evaluate_lanes(table.table, offsets + i, vec_load(places + i))));
    for (int i = 0; any_outside && i < count; i++)
        if (!correlation_holds(&table, s[i]))
            values[i] = is_slope ? 0 : scale * correlation_at(&table, s[i]);
}

#endif
