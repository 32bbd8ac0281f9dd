/* What each layout supplies to a fused product. A part's units are its slices, tiles, blocks or rows. */
#ifndef MOPLA_CPU_SPARSE_FUSED_H
#define MOPLA_CPU_SPARSE_FUSED_H

#include "cpu/kernels.h"
#include "sparse/matrix/part.h"

/* A thread adds its terms of Atu = A' u to windows: private copies of the ranges of columns that it reaches.
 * The first sections of a run matrix have one window each, and the rest share the last. */
enum { WINDOWS = 8 };

typedef struct column_span {
    int64_t begin, end;
} column_span;

static inline void span_include(column_span *span, int64_t begin, int64_t end)
{
    span->begin = min64(span->begin, begin);
    span->end = max64(span->end, end);
}

typedef struct unit_range {
    const matrix_part *part;
    int64_t begin, end;
} unit_range;

typedef struct layout_kernels {
    int64_t (*work)(const matrix_part *part); /* in steps of LANES values */
    /* The first unit that starts at or after this much work. */
    int64_t (*unit_at)(const matrix_part *part, int64_t work);
    /* Widen the windows to all the columns that these units add to, their padding's too. */
    void (*reach)(const unit_range *units, column_span windows[WINDOWS]);
    /* The fused product on these units. Atu_windows[w] is indexed by column, within window w. Returns the
     * units' share of u . u. */
    double (*run)(const unit_range *units, const mopla_view *values, const fused_product *s,
                  double *const Atu_windows[WINDOWS]);
} layout_kernels;

extern const layout_kernels ISA_NAME(sliced_layout), ISA_NAME(tiled_layout), ISA_NAME(runs_layout),
    ISA_NAME(csr_layout);

MOPLA_INLINE bool are_alike(const int64_t at[LANES])
{
    int64_t differences = 0;
#pragma GCC unroll 8
    for (int lane = 1; lane < LANES; lane++)
        differences |= at[lane] ^ at[0];
    return !differences;
}

/* fused_row on eight adjacent rows, for a fused product that reads `from`. */
MOPLA_INLINE vec vec_fused_rows(const fused_product *s, int64_t row, vec sums, vec *squares)
{
    const vec u =
        vec_add(vec_mul(vec_splat(s->alpha), sums), vec_mul(vec_splat(s->keep), vec_load(s->from + row)));
    if (s->u)
        vec_store(s->u + row, u);
    if (!s->roots) {
        *squares = vec_fma(u, u, *squares);
        return u;
    }
    const vec roots = vec_load(s->roots + row), weighed = vec_mul(roots, u);
    *squares = vec_fma(weighed, weighed, *squares);
    return vec_mul(roots, weighed);
}

MOPLA_INLINE vec vec_fused_term(bool squared, vec entries, vec u)
{
    const vec term = vec_mul(entries, u);
    return squared ? vec_mul(term, term) : term;
}

#endif
