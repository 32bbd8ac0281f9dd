/* The prolongator P = (I - omega A) T, and the coarse level P' A P.
 *
 * T is B cut up by aggregates, with each piece made orthonormal: B_J = T_J L_J'. So L' is the coarse level's
 * B. A row of P is first summed in terms of B itself, where its blocks add up to the smoothed B. Small blocks
 * can then be merged into that of the node's own aggregate, and P still reproduces the near-null vectors. */
#include "core/memory.h"
#include "core/parallel.h"
#include "solvers/precond/amg/draft.h"

enum { MOST_BLOCKS = 6 }; /* in a row of P */

/* A block of P is merged if its norm is below this share of the row's largest. */
static const double least_share = 0.05;

/* omega times the bound on the spectrum. The usual 4/3 is for a bound without a margin. */
static const double damping = 1.55;

/* Convection skews a smoothed prolongator, and the coarse level loses its stability. So omega falls with the
 * root of the skewness, to zero where the skew part is most of the level. */
static const double skew_damping = 1.3;

typedef struct smoothing {
    const draft *fine;
    int32_t *aggregate; /* of each fine node and ghost, in the coarse space; or -1 */
    double *L, *W;      /* of each aggregate's B' B */
    double omega;
} smoothing;

static mopla_status meet_aggregates(mopla_context *ctx, int64_t count, const double *global,
                                    node_space *coarse, int32_t **aggregate)
{
    PASS(HOST_NEW(ctx, count, aggregate));
    for (int64_t node = 0; node < count; node++)
        if (global[node] < 0)
            (*aggregate)[node] = -1;
        else
            PASS(space_meet(ctx, coarse, (int64_t)global[node], &(*aggregate)[node]));
    return MOPLA_OK;
}

static mopla_status place_aggregates(mopla_context *ctx, const node_space *fine, const aggregation *a,
                                     node_space *coarse, int32_t **aggregate)
{
    const int64_t first = context_allreduce(ctx, REDUCE_EXSCAN, a->count);
    mopla_status status;
    double *global = NULL;
    TRY(context_agree(ctx, HOST_NEW(ctx, space_count(fine), &global)));
    for (int64_t node = 0; node < fine->nodes.own; node++)
        global[node] = a->of[node] < 0 ? -1 : (double)(first + a->of[node]);
    TRY(space_fill_ghosts(ctx, fine, 1, global));
    TRY(context_agree(ctx, meet_aggregates(ctx, space_count(fine), global, coarse, aggregate)));
done:
    host_release(ctx, global);
    return status;
}

MOPLA_INLINE void sum_grams(int size, int modes, const smoothing *job)
{
    for (int64_t node = 0; node < job->fine->A.rows; node++) {
        const double *B = job->fine->B + node * size * modes;
        for (int k = 0; k < size && job->aggregate[node] >= 0; k++, B += modes)
            block_add_product(modes, 1, modes, B, B, job->L + (int64_t)job->aggregate[node] * modes * modes);
    }
}

/* Set the job's L and W, and the coarse B. */
static mopla_status factor_aggregates(mopla_context *ctx, smoothing *job, draft *coarse)
{
    const int modes = coarse->modes, size = modes * modes;
    const int64_t count = space_count(&coarse->space), own = coarse->space.nodes.own;
    PASS(context_agree(ctx, HOST_NEW(ctx, 2 * count * size, &job->L)));
    job->W = job->L + count * size;
    memset(job->L, 0, (size_t)(count * size) * sizeof *job->L);
    DISPATCH_BLOCKS(job->fine->A.height, modes, sum_grams, job);
    PASS(space_add_to_owners(ctx, &coarse->space, size, job->L));
    factor_blocks(ctx, own, modes, 0, job->L, job->W);
    PASS(space_fill_ghosts(ctx, &coarse->space, size, job->W));
    PASS(context_agree(ctx, HOST_NEW(ctx, own * size, &coarse->B)));
    for (int64_t first = 0; first < own * size; first += size)
        for (int i = 0; i < modes; i++)
            for (int j = 0; j < modes; j++)
                coarse->B[first + (int64_t)i * modes + j] = job->L[first + (int64_t)j * modes + i];
    return MOPLA_OK;
}

/* Choose the blocks to keep: the first, which is the node's own aggregate, and the largest of the others.
 * Returns how many. */
MOPLA_INLINE int choose_blocks(int size, const row_sum *terms, int32_t kept[MOST_BLOCKS + 1])
{
    double norms[MOST_BLOCKS + 1]; /* squared */
    int count = 0;
    for (int32_t e = 0; e < terms->count; e++) {
        double squares = 0;
        for (int k = 0; k < size; k++)
            squares += terms->value[(int64_t)e * size + k] * terms->value[(int64_t)e * size + k];
        int at = count;
        for (; at > 1 && norms[at - 1] < squares; at--) {
            norms[at] = norms[at - 1];
            kept[at] = kept[at - 1];
        }
        norms[at] = squares;
        kept[at] = e;
        count += count < MOST_BLOCKS;
    }
    while (count > 1 &&
           norms[count - 1] <= least_share * least_share * (norms[0] > norms[1] ? norms[0] : norms[1]))
        count--;
    return count;
}

MOPLA_INLINE void smooth_row(int size, int modes, const smoothing *job, int64_t node, row_sum *inner,
                             row_sum *row)
{
    const block_csr A = job->fine->A;
    const int64_t values = (int64_t)size * modes;
    const double *B = job->fine->B;
    row_sum terms = *inner; /* of A B - B / omega, which has P's blocks in proportion */
    double *own = row_sum_at(&terms, size * modes, job->aggregate[node]);
    const double scale = job->omega > 0 ? -job->omega : 1;
    for (int k = 0; k < values; k++)
        own[k] = B[node * values + k] / scale;
    for (int64_t e = A.start[node], end = e + (job->omega > 0 ? A.length[node] : 0); e < end; e++)
        if (job->aggregate[A.column[e]] >= 0)
            block_add_product(size, size, modes, A.value + e * size * size, B + A.column[e] * values,
                              row_sum_at(&terms, size * modes, job->aggregate[A.column[e]]));
    int32_t kept[MOST_BLOCKS + 1];
    row->count = choose_blocks(size * modes, &terms, kept);
    for (int e = 0; e < row->count; e++)
        terms.place[row->column[e] = terms.column[kept[e]]] = -1;
    for (int64_t e = 1; e < terms.count; e++)
        for (int k = 0; terms.place[terms.column[e]] >= 0 && k < values; k++)
            own[k] += terms.value[e * values + k];
    for (int e = 0; e < row->count; e++) {
        const double *W = job->W + (int64_t)row->column[e] * modes * modes,
                     *block = terms.value + kept[e] * values;
        for (int i = 0; i < size; i++)
            for (int j = 0; j < modes; j++) {
                double sum = 0;
                for (int k = 0; k < modes; k++)
                    sum += block[i * modes + k] * W[j * modes + k];
                row->value[(e * size + i) * modes + j] = scale * sum;
            }
    }
    row_sum_clear(&terms);
}

static void make_smoothed_row(const void *data, int64_t node, row_sum *inner, row_sum *row)
{
    const smoothing *job = data;
    if (job->aggregate[node] >= 0)
        DISPATCH_BLOCKS(job->fine->A.height, job->fine->modes, smooth_row, job, node, inner, row);
}

/* Leaves coarse->A empty if it would be too full on some process, unless P is not smoothed. */
static mopla_status project(mopla_context *ctx, const smoothing *job, int64_t aggregates, draft *coarse,
                            block_csr *P, block_csr *R, bool *too_full)
{
    const block_csr *A = &job->fine->A;
    const int modes = coarse->modes;
    const int64_t most_entries =
        job->omega > 0 ? 2 * A->entries * A->height * A->width / modes / modes + 16384 : 0;
    mopla_status status;
    block_csr ghost_rows = {0};
    *P = (block_csr){A->rows, aggregates, .height = A->height, .width = modes};
    TRY(context_agree(ctx, blocks_make(ctx,
                                       &(row_maker){make_smoothed_row, job, aggregates, A->height * modes,
                                                    .work = A->entries},
                                       P)));
    TRY(blocks_fetch_rows(ctx, &job->fine->space, &coarse->space, P, &ghost_rows));
    TRY(context_agree(ctx, blocks_transpose(ctx, P, R)));
    coarse->A.cols = space_count(&coarse->space);
    TRY(context_agree(ctx, blocks_triple_product(ctx, R, A, P, &ghost_rows, most_entries, &coarse->A)));
    *too_full = context_allreduce(ctx, REDUCE_MAX, !coarse->A.start);
done:
    blocks_release(ctx, &ghost_rows);
    return status;
}

mopla_status draft_coarsen(mopla_context *ctx, const draft *fine, const aggregation *a, double radius,
                           double skewness, draft *coarse, block_csr *P, block_csr *R)
{
    mopla_status status;
    smoothing job = {fine, .omega = damping / radius * fmax(0, 1 - skew_damping * sqrt(skewness))};
    bool too_full;
    coarse->modes = fine->modes;
    TRY(place_aggregates(ctx, &fine->space, a, &coarse->space, &job.aggregate));
    TRY(factor_aggregates(ctx, &job, coarse));
    const int64_t aggregates = space_count(&coarse->space);
    TRY(project(ctx, &job, aggregates, coarse, P, R, &too_full));
    if (too_full) {
        blocks_release(ctx, &coarse->A);
        blocks_release(ctx, P);
        blocks_release(ctx, R);
        job.omega = 0;
        TRY(project(ctx, &job, aggregates, coarse, P, R, &too_full));
    }
    TRY(blocks_return_rows(ctx, &coarse->space, &coarse->A));
done:
    host_release(ctx, job.aggregate);
    host_release(ctx, job.L);
    return status;
}
