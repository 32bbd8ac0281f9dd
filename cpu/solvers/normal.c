/* A' W A X for eight interleaved columns. An entry of A costs a cache line of X and one of the result. */
#include "cpu/kernels.h"
#include "sparse/matrix/part_row.h"

enum { KEPT_ENTRIES = 256 };

typedef struct normal_job {
    const stored_rows *A;
    const double *roots, *X;
    walk_sums Y;
} normal_job;

typedef struct kept_entries {
    int count;
    int64_t places[KEPT_ENTRIES];
    double values[KEPT_ENTRIES];
} kept_entries;

/* Decode entries from the k-th until there is no room, and return the next. */
MOPLA_INLINE int64_t keep_entries(mopla_format format, int planes, part_layout layout,
                                  const matrix_part *part, const mopla_view *values, const part_row *r,
                                  int64_t k, kept_entries *kept)
{
    int count = 0;
    for (; k < r->stretches && count < KEPT_ENTRIES; k++, count++) {
        const row_stretch s = part_row_stretch(layout, part, r, k);
        kept->places[count] = s.column * LANES;
        kept->values[count] = mopla_load(format, planes, values, s.first_value);
    }
    kept->count = count;
    return k;
}

MOPLA_INLINE void multiply_row(mopla_format format, int planes, part_layout layout, const normal_job *job,
                               const matrix_part *part, const mopla_view *values, const part_row *r,
                               double *Y)
{
    kept_entries kept;
    kept.count = 0;
    vec even = vec_splat(0), odd = even;
    int chunks = 0;
    for (int64_t k = 0; k < r->stretches; chunks++) {
        k = keep_entries(format, planes, layout, part, values, r, k, &kept);
        for (int e = 0; e < kept.count; e++) {
            const vec sum = vec_fma(vec_splat(kept.values[e]), vec_load(job->X + kept.places[e]), even);
            even = odd;
            odd = sum;
        }
    }
    const vec root = vec_splat(job->roots ? job->roots[r->row] : 1),
              u = vec_mul(root, vec_mul(root, vec_add(even, odd)));
    for (int64_t k = 0; k < r->stretches;) {
        k = chunks > 1 ? keep_entries(format, planes, layout, part, values, r, k, &kept) : r->stretches;
        for (int e = 0; e < kept.count; e++)
            vec_store(Y + kept.places[e],
                      vec_fma(vec_splat(kept.values[e]), u, vec_load(Y + kept.places[e])));
    }
}

/* One piece of a block of runs, for all its rows: u += piece X if `forward`, and otherwise Y += piece' u. */
MOPLA_INLINE void multiply_piece(mopla_format format, int planes, int length, const run_piece piece,
                                 const char *indices, const mopla_view *values, int64_t first_value,
                                 bool forward, const double *X, vec u[LANES], double *Y)
{
    double entries[QUAD * LANES];
    for (int q = 0; q < length; q++)
        vec_store(entries + q * LANES, vec_read(format, planes, values, first_value + q * LANES));
#pragma GCC unroll 8
    for (int lane = 0; lane < LANES; lane++) {
        const int64_t place = (piece.base + run_index(&piece, indices, lane)) * LANES;
        const double *entry = entries + (length == 1 ? lane : lane % QUAD * LANES + lane / QUAD * QUAD);
        vec sum = u[lane];
#pragma GCC unroll 4
        for (int64_t i = 0, at = place; i < length; i++, at += LANES)
            if (forward)
                sum = vec_fma(vec_splat(entry[i]), vec_load(X + at), sum);
            else
                vec_store(Y + at, vec_fma(vec_splat(entry[i]), sum, vec_load(Y + at)));
        if (forward)
            u[lane] = sum;
    }
}

MOPLA_INLINE void multiply_pieces(mopla_format format, int planes, const run_pattern *runs,
                                  const mopla_view *values, int64_t block, bool forward, const double *X,
                                  vec u[LANES], double *Y)
{
    const char *indices = runs->indices + block * runs->block_index_bytes;
    int64_t value = block * LANES * run_width(runs);
    for (int k = 0; k < runs->quads; k++, value += QUAD * LANES)
        multiply_piece(format, planes, QUAD, runs->pieces[k], indices, values, value, forward, X, u, Y);
    for (int k = runs->quads; k < runs->quads + runs->singles; k++, value += LANES)
        multiply_piece(format, planes, 1, runs->pieces[k], indices, values, value, forward, X, u, Y);
}

MOPLA_INLINE void multiply_block(mopla_format format, int planes, const normal_job *job,
                                 const run_pattern *runs, const mopla_view *values, int64_t block, double *Y)
{
    vec u[LANES];
    for (int lane = 0; lane < LANES; lane++)
        u[lane] = vec_splat(0);
    multiply_pieces(format, planes, runs, values, block, true, job->X, u, Y);
    for (int lane = 0; job->roots && lane < min64(LANES, runs->rows - block * LANES); lane++) {
        const vec root = vec_splat(job->roots[runs->first_row + block * LANES + lane]);
        u[lane] = vec_mul(root, vec_mul(root, u[lane]));
    }
    multiply_pieces(format, planes, runs, values, block, false, job->X, u, Y);
}

MOPLA_INLINE void multiply_share(mopla_format format, int planes, part_layout layout, const normal_job job,
                                 const matrix_part part, int64_t share)
{
    const mopla_view values = part_exact_values(&part);
    const int64_t items = layout == LAYOUT_RUNS ? run_blocks(&part.runs) : row_pass_items(&part);
    double *Y = job.Y.first + share * job.Y.length;
    part_row r;
    for (int64_t item = items * share / job.Y.copies, end = items * (share + 1) / job.Y.copies; item < end;
         item++) {
        if (layout == LAYOUT_RUNS)
            multiply_block(format, planes, &job, &part.runs, &values, item, Y);
        for (int member = 0; layout != LAYOUT_RUNS && member < part_item_rows(layout, &part, item);
             member++) {
            part_row_at(layout, &part, item, member, &r);
            multiply_row(format_for(format, &values), planes, layout, &job, &part, &values, &r, Y);
        }
    }
}

static void normal_task(const void *data, parallel_task *task)
{
    const normal_job *job = data;
    for (const matrix_part *part = job->A->parts; part < job->A->parts + job->A->part_count; part++)
        DISPATCH_PART(part, multiply_share, *job, *part, task->begin);
}

void ISA_NAME(cpu_multiply_normal)(mopla_context *ctx, const stored_rows *A, const double *roots,
                                   const double *X, const walk_sums *Y)
{
    parallel_for(ctx, Y->copies, 1, normal_task, &(normal_job){A, roots, X, *Y});
}
