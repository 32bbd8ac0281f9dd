/* The fused product over the run matrix. A block is walked twice, the second time from the cache. A quad
 * costs one load of x and one update of Atu for each row, and a piece whose rows share their index one for
 * them all. */
#include "cpu/sparse/fused.h"

enum { STREAM_AHEAD = 2048 }; /* bytes */

typedef struct runs_job {
    run_pattern runs;
    mopla_view values;
    fused_product s;
    double *const *Atu_windows;
} runs_job;

static int window_of(const run_piece *piece)
{
    return piece->section < WINDOWS ? piece->section : WINDOWS - 1;
}

static int64_t work(const matrix_part *part)
{
    return run_blocks(&part->runs) * run_width(&part->runs);
}

static int64_t unit_at(const matrix_part *part, int64_t done)
{
    return divide_up(done, run_width(&part->runs));
}

/* A block's indices of one piece. True if they are all the same, and then only the first is set. */
MOPLA_INLINE bool load_indices(const run_piece *piece, const char *block_indices, int64_t at[LANES])
{
    const char *indices = block_indices + piece->index_start;
    if (piece->index_bytes == 2) {
        uint64_t words[2];
        memcpy(words, indices, sizeof words);
        at[0] = (uint16_t)words[0];
        if (words[0] == words[1] && words[0] == (uint64_t)at[0] * 0x0001000100010001u)
            return true;
#pragma GCC unroll 8
        for (int lane = 1; lane < LANES; lane++)
            at[lane] = (uint16_t)(words[lane / 4] >> lane % 4 * 16);
        return false;
    }
    at[0] = 0;
    if (piece->index_bytes == 0)
        return true;
#pragma GCC unroll 8
    for (int lane = 0; lane < LANES; lane++)
        at[lane] = ((const int32_t *)indices)[lane];
    return are_alike(at);
}

static void reach(const unit_range *blocks, column_span windows[WINDOWS])
{
    const run_pattern runs = blocks->part->runs;
    for (int k = 0; k < runs.quads + runs.singles && blocks->begin < blocks->end; k++) {
        const run_piece piece = runs.pieces[k];
        int64_t most = 0; /* the least of a whole part is 0 */
        for (int64_t block = blocks->begin; block < blocks->end; block++)
            for (int lane = 0; lane < LANES; lane++)
                most = max64(most, run_index(&piece, runs.indices + block * runs.block_index_bytes, lane));
        span_include(&windows[window_of(&piece)], piece.base,
                     piece.base + most + (k < runs.quads ? QUAD : 1));
    }
}

/* The block's rows of A x. */
MOPLA_INLINE vec multiply_block(mopla_format format, int planes, const runs_job *job, const char *indices,
                                int64_t value)
{
    const run_piece *piece = job->runs.pieces;
    vec pairs[QUAD] = {vec_splat(0), vec_splat(0), vec_splat(0), vec_splat(0)}, singles = vec_splat(0);
    int64_t at[LANES];
    for (int k = 0; k < job->runs.quads; k++, piece++, value += QUAD * LANES) {
        const double *x = job->s.x + piece->base;
        vec operands[QUAD];
        if (load_indices(piece, indices, at)) {
            operands[0] = operands[1] = operands[2] = operands[3] = vec_load_halves(x + at[0], x + at[0]);
        } else {
#pragma GCC unroll 4
            for (int q = 0; q < QUAD; q++)
                operands[q] = vec_load_halves(x + at[q], x + at[QUAD + q]);
        }
#pragma GCC unroll 4
        for (int q = 0; q < QUAD; q++)
            pairs[q] =
                vec_fma(vec_read(format, planes, &job->values, value + q * LANES), operands[q], pairs[q]);
    }
    for (int k = 0; k < job->runs.singles; k++, piece++, value += LANES) {
        const double *x = job->s.x + piece->base;
        const vec operand = load_indices(piece, indices, at) ? vec_splat(x[at[0]]) : vec_gather(x, at);
        singles = vec_fma(vec_read(format, planes, &job->values, value), operand, singles);
    }
    return vec_add(vec_sum_halves(pairs), singles);
}

/* Add the block's share of A' u to Atu. */
MOPLA_INLINE void scatter_block(mopla_format format, int planes, const runs_job *job, const char *indices,
                                int64_t value, vec u)
{
    const run_piece *piece = job->runs.pieces;
    const bool squared = job->s.squared;
    double lanes[LANES];
    vec_store(lanes, u);
    vec pairs[QUAD];
#pragma GCC unroll 4
    for (int q = 0; q < QUAD; q++)
        pairs[q] = vec_splat_halves(lanes[q], lanes[QUAD + q]);
    int64_t at[LANES];
    for (int k = 0; k < job->runs.quads; k++, piece++, value += QUAD * LANES) {
        double *Atu = job->Atu_windows[window_of(piece)] + piece->base;
        vec terms[QUAD];
#pragma GCC unroll 4
        for (int q = 0; q < QUAD; q++)
            terms[q] =
                vec_fused_term(squared, vec_read(format, planes, &job->values, value + q * LANES), pairs[q]);
        if (load_indices(piece, indices, at))
            vec_add_halves_to(Atu + at[0], Atu + at[0],
                              vec_add(vec_add(terms[0], terms[1]), vec_add(terms[2], terms[3])));
        else
#pragma GCC unroll 4
            for (int q = 0; q < QUAD; q++)
                vec_add_halves_to(Atu + at[q], Atu + at[QUAD + q], terms[q]);
    }
    for (int k = 0; k < job->runs.singles; k++, piece++, value += LANES) {
        double *Atu = job->Atu_windows[window_of(piece)] + piece->base;
        const vec terms = vec_fused_term(squared, vec_read(format, planes, &job->values, value), u);
        if (load_indices(piece, indices, at))
            Atu[at[0]] += vec_sum(terms);
        else
            vec_scatter_add(Atu, at, terms);
    }
}

/* fused_row on `count` rows, with zero in the other lanes. */
MOPLA_INLINE vec finish_block(const fused_product *s, int64_t row, int64_t count, vec sums, vec *squares)
{
    if (count >= LANES && s->from && s->keep != 0)
        return vec_fused_rows(s, row, sums, squares);
    double lanes[LANES], lane_squares[LANES];
    vec_store(lanes, sums);
    vec_store(lane_squares, *squares);
    for (int lane = 0; lane < LANES; lane++)
        lanes[lane] = lane < count ? fused_row(s, lanes[lane], row + lane, &lane_squares[lane]) : 0;
    *squares = vec_load(lane_squares);
    return vec_load(lanes);
}

MOPLA_INLINE void prefetch_block(const void *start, int64_t bytes)
{
    for (int64_t byte = 0; byte < bytes; byte += 64)
        __builtin_prefetch(bytes_on(start, STREAM_AHEAD + byte));
}

MOPLA_INLINE double fused_blocks(mopla_format format, int planes, const runs_job job,
                                 const unit_range *blocks)
{
    const int64_t block_values = run_width(&job.runs) * LANES;
    const int code_bytes = mopla_codec_bytes(format_for(format, &job.values));
    vec squares = vec_splat(0);
    for (int64_t block = blocks->begin, end = blocks->end; block < end; block++) {
        const char *indices = job.runs.indices + block * job.runs.block_index_bytes;
        const int64_t value = block * block_values, row = block * LANES;
        for (int plane = 0; plane < planes; plane++)
            prefetch_block((char *)job.values.data + (plane * job.values.plane_stride + value) * code_bytes,
                           block_values * code_bytes);
        prefetch_block(indices, job.runs.block_index_bytes);
        const vec sums = job.s.x ? multiply_block(format, planes, &job, indices, value) : vec_splat(0);
        const vec u = finish_block(&job.s, job.runs.first_row + row, job.runs.rows - row, sums, &squares);
        if (job.s.Atu)
            scatter_block(format, planes, &job, indices, value, u);
    }
    return vec_sum(squares);
}

static double run(const unit_range *blocks, const mopla_view *values, const fused_product *s,
                  double *const Atu_windows[WINDOWS])
{
    const runs_job job = {blocks->part->runs, *values, *s, Atu_windows};
    double squares;
    DISPATCH_COMMON(values, squares = fused_blocks, job, blocks);
    return squares;
}

const layout_kernels ISA_NAME(runs_layout) = {work, unit_at, reach, run};
