/* The band's Cholesky factor, which is computed on the host and stored in 32 bits. */
#include "core/memory.h"
#include "core/parallel.h"
#include "solvers/lsqr/band/band.h"

enum { BLOCK_GRAIN = 1024, OUTLYING = 8 };

/* On a unit diagonal. The shift outweighs the rounding of L, and a column with a smaller pivot than the least
 * is taken to depend on those before it. */
static const double shift = 0x1p-36, least_pivot = 0x1p-30;

/* A process's own columns are not joined to the shared ones, whose factor must be the same on all. */
static void part_from_shared(distribution cols, int width, double *entries)
{
    for (int64_t j = cols.own; j < min64(cols.own + width, distribution_length(cols)); j++)
        for (int64_t k = j - cols.own + 1; k < width; k++)
            entries[j * width + k] = 0;
}

/* Returns their number. They are found from the last, and so end at the end of `starts`. */
static int64_t find_blocks(int64_t n, int width, const double *entries, int32_t *starts)
{
    int64_t count = 0, reach = starts[n] = (int32_t)n;
    for (int64_t j = n - 1; j >= 0; j--) {
        int64_t k = width - 1;
        while (k > 0 && entries[j * width + k] == 0)
            k--;
        reach = min64(reach, j - k);
        if (reach == j)
            starts[n - ++count] = (int32_t)j;
    }
    memmove(starts, starts + n - count, (size_t)(count + 1) * sizeof *starts);
    return count;
}

typedef struct factor_job {
    band_factor f; /* on the host */
    double *entries;
    double *pivots; /* unscaled; 0 for a dependent column */
} factor_job;

/* A dependent column keeps the pivot 1, as if it had a row of its own. */
static void factor_row(const factor_job *job, int64_t begin, int64_t j)
{
    const int64_t width = job->f.width, reach = min64(width - 1, j - begin);
    double *row = job->entries + j * width, pivot = 1 + shift;
    const double diagonal = row[0], scale = job->f.scale[j] = 1 / sqrt(diagonal);
    for (int64_t k = reach; k > 0; k--) {
        const double *earlier = row - k * width;
        double sum = row[k] * scale * job->f.scale[j - k];
        for (int64_t i = reach; i > k; i--)
            sum -= row[i] * earlier[i - k];
        row[k] = sum * earlier[0];
        pivot -= row[k] * row[k];
    }
    const bool is_dependent = !(pivot >= least_pivot);
    job->pivots[j] = is_dependent ? 0 : pivot * diagonal;
    row[0] = is_dependent ? 1 : 1 / sqrt(pivot);
    for (int64_t k = 1; k <= reach && !(pivot >= -1); k++) /* rounding has spoilt the row */
        row[k] = 0;
    for (int64_t k = 0; k < width; k++)
        mopla_store(BAND_FORMAT, 1, &job->f.values, j * width + k, row[k]);
}

static void factor_task(const void *data, parallel_task *task)
{
    const factor_job *job = data;
    for (int64_t block = task->begin; block < task->end; block++)
        for (int64_t j = job->f.starts[block]; j < job->f.starts[block + 1]; j++)
            factor_row(job, job->f.starts[block], j);
}

/* The typical pivot is the geometric mean, which is summed in integers to be the same on any processes. */
static void summarise(mopla_context *ctx, distribution cols, const double *pivots, band_summary *summary)
{
    enum { STEPS = 16 }; /* to a power of two */
    const int64_t n = distribution_counted(ctx, cols);
    int64_t sums[2] = {0}, outliers = 0;
    for (int64_t j = 0; j < n; j++) {
        sums[0] += pivots[j] == 0;
        sums[1] += pivots[j] > 0 ? llround(STEPS * log2(pivots[j])) : 0;
    }
    ctx->communicator->allreduce(ctx, REDUCE_SUM, sums, 2);
    const double typical = exp2((double)sums[1] / STEPS / (double)max64(cols.total - sums[0], 1));
    for (int64_t j = 0; j < n; j++)
        outliers += pivots[j] > OUTLYING * typical || (pivots[j] > 0 && OUTLYING * pivots[j] < typical);
    summary->outliers = context_allreduce(ctx, REDUCE_SUM, outliers);
    summary->dependent = sums[0];
}

static mopla_status take_arrays(mopla_context *ctx, int64_t n, factor_job *job)
{
    job->f.values = view_packed(BAND_FORMAT, n * job->f.width, 1);
    PASS(HOST_NEW(ctx, n, &job->pivots));
    PASS(HOST_NEW(ctx, n, &job->f.scale));
    PASS(HOST_NEW(ctx, n + 1, &job->f.starts));
    return (job->f.values.data = host_allocate(ctx, view_bytes(&job->f.values), 1)) ? MOPLA_OK
                                                                                    : MOPLA_OUT_OF_MEMORY;
}

static mopla_status move_factor(mopla_context *ctx, int64_t n, band_factor *host, band_factor *f)
{
    f->values = view_packed(BAND_FORMAT, n * f->width, 1);
    f->block_count = host->block_count;
    f->scale = host->scale;
    host->scale = NULL;
    PASS(MOVE_TO_DEVICE(ctx, n, &f->scale));
    f->starts = host->starts;
    host->starts = NULL;
    PASS(MOVE_TO_DEVICE(ctx, f->block_count + 1, &f->starts));
    f->values.data = host->values.data;
    host->values.data = NULL;
    return move_to_device(ctx, view_bytes(&f->values), (void *)&f->values.data);
}

mopla_status band_factorise(const band_source *source, double *entries, band_factor *f, band_summary *summary)
{
    mopla_context *ctx = source->A->ctx;
    const distribution cols = source->A->distribution.cols;
    const int64_t n = distribution_length(cols);
    factor_job job = {{.width = f->width}, .entries = entries};
    mopla_status status;
    TRY(context_agree(ctx, take_arrays(ctx, n, &job)));
    part_from_shared(cols, f->width, entries);
    job.f.block_count = find_blocks(n, f->width, entries, job.f.starts);
    parallel_for(ctx, job.f.block_count, BLOCK_GRAIN, factor_task, &job);
    for (int64_t j = 0; j < n; j++)
        job.f.scale[j] /= source->typical_norm;
    summarise(ctx, cols, job.pivots, summary);
    TRY(context_agree(ctx, move_factor(ctx, n, &job.f, f)));
done:
    host_release(ctx, job.pivots);
    host_release(ctx, job.f.scale);
    host_release(ctx, job.f.starts);
    host_release(ctx, job.f.values.data);
    return status;
}
