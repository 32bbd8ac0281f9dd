/* The covariance of each of many small blocks that share no row, such as stars (Siden and others 2018).
 *
 * Let D be a block of B' B, and let z solve B' B z = p for a random p whose covariance is B' B. Then the
 * block's covariance is D^-1 plus the mean of d d', where d = z - D^-1 p in that block. Only that second part
 * is sampled, and it is small if the other unknowns are well determined. The blocks' algebra is done on the
 * host, in the scaled unknowns. */
#include <inttypes.h>

#include "core/memory.h"
#include "core/random.h"
#include "dense/vector.h"
#include "solvers/lsqr/variances.h"

enum { LARGEST_BLOCK = 32, FEWEST_SAMPLES = 16, MOST_SAMPLES = 512, SIGN_STREAM = 400 };

static const double enough = 0.01, least_pivot = 1e-12;

typedef struct blocks_job {
    analysis a;
    int64_t first, size, count;
    /* On the host. Each matrix has a row of `size` for each of this process's unknowns. */
    double *inverse, *sampled, *x, *y;
} blocks_job;

/* The position of a local unknown in its block, or -1. */
static int64_t position_of(const blocks_job *job, int64_t place)
{
    const int64_t j = distribution_entry(job->a.lsqr->cols, place) - job->first;
    return j >= 0 && j < job->size * job->count ? j % job->size : -1;
}

static mopla_status fetch(const blocks_job *job, const double *vector, double *host)
{
    return context_fetch(job->a.lsqr->ctx, vector, host, (size_t)job->a.lsqr->n * sizeof *host);
}

static mopla_status send(const blocks_job *job, const double *host, double *vector)
{
    mopla_context *ctx = job->a.lsqr->ctx;
    return context_agree_on_gpu(
        ctx, ctx->backend->memory->upload(ctx, host, vector, (size_t)job->a.lsqr->n * sizeof *host));
}

/* y = B' B x. */
static mopla_status multiply(blocks_job *job)
{
    PASS(send(job, job->x, job->a.z));
    PASS(analysis_multiply_normal(&job->a));
    return fetch(job, job->a.lsqr->v.Atu, job->y);
}

/* Row j of a block-diagonal matrix, times x. */
static double row_times(const blocks_job *job, const double *matrix, int64_t j, const double *x)
{
    double sum = 0;
    for (int64_t k = 0, begin = j - position_of(job, j); k < job->size; k++)
        sum += matrix[j * job->size + k] * x[begin + k];
    return sum;
}

/* As the blocks share no row, one product gives a column of each. A random vector shows whether that is so.
 */
static mopla_status find_blocks(blocks_job *job)
{
    const mopla_lsqr *lsqr = job->a.lsqr;
    for (int64_t k = 0; k <= job->size; k++) {
        for (int64_t j = 0; j < lsqr->n; j++)
            job->x[j] = k < job->size ? position_of(job, j) == k
                        : position_of(job, j) >= 0
                            ? random_uniform(SIGN_STREAM, distribution_entry(lsqr->cols, j)) - 0.5
                            : 0;
        PASS(multiply(job));
        for (int64_t j = 0; j < lsqr->n && k < job->size; j++)
            job->inverse[j * job->size + k] = job->y[j];
    }
    int64_t j = 0;
    while (j < lsqr->n &&
           (position_of(job, j) < 0 || fabs(row_times(job, job->inverse, j, job->x) - job->y[j]) < 1e-9))
        j++;
    return context_agree(lsqr->ctx, j == lsqr->n
                                        ? MOPLA_OK
                                        : INVALID(lsqr->ctx,
                                                  "the blocks must share no row, but unknown %" PRId64
                                                  " shares one with another block",
                                                  distribution_entry(lsqr->cols, j) + 1));
}

/* By Gauss-Jordan elimination. An unknown that depends on those before it is left out, which changes nothing
 * for those that the data determine. */
static void invert(int64_t size, double *D)
{
    for (int64_t k = 0; k < size; k++) {
        const double per_pivot = D[k * size + k] > least_pivot ? 1 / D[k * size + k] : 0;
        D[k * size + k] = 1;
        for (int64_t j = 0; j < size; j++)
            D[k * size + j] *= per_pivot;
        for (int64_t i = 0; i < size; i++) {
            const double factor = i == k ? 0 : D[i * size + k];
            D[i * size + k] -= factor;
            for (int64_t j = 0; j < size; j++)
                D[i * size + j] -= factor * D[k * size + j];
        }
    }
}

static mopla_status add_sample(blocks_job *job, int index)
{
    const mopla_lsqr *lsqr = job->a.lsqr;
    double *d = job->y;
    PASS(fetch(job, job->a.batch.pulls[index], job->x));
    PASS(fetch(job, job->a.batch.solutions[index], d));
    for (int64_t j = 0; j < lsqr->n; j++)
        d[j] -= position_of(job, j) >= 0 ? row_times(job, job->inverse, j, job->x) : 0;
    for (int64_t j = 0; j < lsqr->n; j++)
        for (int64_t k = 0, position = position_of(job, j); k < job->size && position >= 0; k++)
            job->sampled[j * job->size + k] += d[j] * d[j - position + k] / PROBE_SQUARE;
    return MOPLA_OK;
}

/* A sampled square has a relative standard deviation of sqrt(2 / samples) at most. Leaves in x the unknowns'
 * mean squares in the null space. */
static mopla_status estimate_error(const blocks_job *job, int samples, double *error)
{
    const mopla_lsqr *lsqr = job->a.lsqr;
    double share = 0;
    PASS(fetch(job, job->a.null_squares, job->x));
    for (int64_t j = 0; j < lsqr->n; j++)
        if (position_of(job, j) >= 0 && job->x[j] < UNDETERMINED_SQUARE) {
            const int64_t at = j * job->size + position_of(job, j);
            share = fmax(share, job->sampled[at] / (samples * job->inverse[at] + job->sampled[at]));
        }
    share = (double)context_allreduce(lsqr->ctx, REDUCE_MAX, llround(0x1p52 * share)) * 0x1p-52;
    *error = fmax(share * sqrt(2.0 / samples), 1e-6);
    return MOPLA_OK;
}

/* After estimate_error. The rows of `sampled` become those of the answer. */
static mopla_status deliver(blocks_job *job, int samples, double deviation, double *covariances)
{
    const mopla_lsqr *lsqr = job->a.lsqr;
    const double *null_squares = job->x, *norms = job->y;
    PASS(fetch(job, lsqr->v.norms, job->y));
    for (int64_t j = 0; j < lsqr->n; j++)
        for (int64_t k = 0, position = position_of(job, j); k < job->size && position >= 0; k++) {
            const int64_t other = j - position + k, at = j * job->size + k;
            const double entry = job->inverse[at] + job->sampled[at] / samples;
            job->sampled[at] = fmax(null_squares[j], null_squares[other]) < UNDETERMINED_SQUARE
                                   ? entry * (deviation / norms[j]) * (deviation / norms[other])
                                   : INFINITY;
        }
    for (int64_t k = 0; k < job->size; k++) {
        for (int64_t j = 0; j < lsqr->n; j++)
            job->x[j] = job->sampled[j * job->size + k];
        PASS(send(job, job->x, covariances + k * lsqr->n));
    }
    return MOPLA_OK;
}

static mopla_status check_blocks(const mopla_lsqr *lsqr, const blocks_job *job, const double *covariances)
{
    const distribution cols = lsqr->cols;
    if (job->size < 1 || job->size > LARGEST_BLOCK)
        return INVALID(lsqr->ctx, "a block has 1 to %d unknowns, and not %" PRId64, LARGEST_BLOCK, job->size);
    if (job->first < 0 || job->count < 0 || job->first > cols.total ||
        job->count > (cols.total - job->first) / job->size)
        return INVALID(lsqr->ctx,
                       "%" PRId64 " blocks of %" PRId64 " from unknown %" PRId64 " do not fit in %" PRId64
                       " unknowns",
                       job->count, job->size, job->first, cols.total);
    const int64_t border = cols.first + cols.own - job->first;
    if (border > 0 && border < job->size * job->count && border % job->size != 0)
        return INVALID(lsqr->ctx, "the block with unknown %" PRId64 " lies on two ranks",
                       cols.first + cols.own);
    return CHECK_ON_DEVICE(lsqr->ctx, "covariances", job->size * lsqr->n, covariances);
}

static mopla_status take_arrays(mopla_context *ctx, int64_t n, blocks_job *job)
{
    PASS(HOST_NEW(ctx, n * job->size, &job->inverse));
    PASS(HOST_NEW(ctx, n * job->size, &job->sampled));
    memset(job->sampled, 0, (size_t)(n * job->size) * sizeof *job->sampled);
    PASS(HOST_NEW(ctx, n, &job->x));
    return HOST_NEW(ctx, n, &job->y);
}

mopla_status mopla_lsqr_block_covariances(mopla_lsqr *lsqr, int64_t first, int64_t size, int64_t count,
                                          double *covariances)
{
    PASS(check_solved(lsqr, covariances || (lsqr && lsqr->n == 0)));
    mopla_context *ctx = lsqr->ctx;
    blocks_job job = {.first = first, .size = size, .count = count};
    PASS(CHECK_SAME(ctx, "blocks", (double)first, (double)size, (double)count));
    PASS(context_agree(ctx, check_blocks(lsqr, &job, covariances)));
    mopla_status status;
    double error = INFINITY;
    int samples = 0;
    TRY(context_agree(ctx, take_arrays(ctx, lsqr->n, &job)));
    TRY(analysis_begin(lsqr, &job.a));
    TRY(find_blocks(&job));
    for (int64_t j = 0; j < lsqr->n; j++)
        if (position_of(&job, j) == 0)
            invert(size, job.inverse + j * size);
    TRY(analysis_probe_null_space(&job.a));
    TRY(analysis_find_deviation(&job.a, lsqr));
    TRY(batch_begin(&job.a));
    while (samples < FEWEST_SAMPLES || (error > enough && samples < MOST_SAMPLES)) {
        TRY(batch_draw_samples(&job.a, samples));
        for (int k = 0; k < job.a.batch.room; k++, samples++)
            TRY(add_sample(&job, k));
        TRY(estimate_error(&job, samples, &error));
    }
    TRY(deliver(&job, samples, lsqr->errors.deviation, covariances));
    lsqr->errors.block_error = error;
done:
    status = synchronize_all(ctx, status);
    analysis_end(&job.a);
    double *const arrays[] = {job.inverse, job.sampled, job.x, job.y};
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
        host_release(ctx, arrays[k]);
    return status;
}
