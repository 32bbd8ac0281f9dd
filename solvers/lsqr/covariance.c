/* The covariance matrix of chosen unknowns. For inexact solutions z_i of B' B z = e_i, with residuals r_i,
 * z_i[j] + z_j . r_i errs only in the second order, so the solves can stop at half the digits. */
#include "core/memory.h"
#include "dense/kernels.h"
#include "dense/vector.h"
#include "solvers/lsqr/variances.h"

static const double covariance_error = 1e-6;

typedef struct covariance_job {
    analysis a;
    int64_t count;
    const int64_t *unknowns;
    double *covariance;
    double *solutions, *products; /* in back-end memory: the scaled z_j, and their products with one r_i */
} covariance_job;

/* Row i up to the diagonal, for the scaled unknowns, from the batch's k-th system. */
static mopla_status find_row(covariance_job *job, int64_t i, int k)
{
    const mopla_lsqr *lsqr = job->a.lsqr;
    mopla_context *ctx = lsqr->ctx;
    const batch *b = &job->a.batch;
    const bool is_determined = b->stops[k] == MOPLA_STOP_CONVERGED;
    double *row = job->covariance + i * job->count, *z = job->solutions + i * lsqr->n, entry;
    if (is_determined)
        vector_copy(ctx, lsqr->n, b->solutions[k], z);
    else
        vector_zero(ctx, lsqr->n, z);
    const mopla_view solutions = view_of_doubles(job->solutions);
    ctx->backend->dense->gemv(ctx, &(gemv_shape){true, lsqr->counted, i + 1, lsqr->n}, &solutions,
                              &(product){.alpha = 1, .x = b->residuals[k], .y = job->products});
    ctx->communicator->sum(ctx, job->products, i + 1);
    PASS(context_fetch(ctx, job->products, row, (size_t)(i + 1) * sizeof *row));
    for (int64_t j = 0; j <= i; j++) {
        PASS(vector_entry(ctx, lsqr->cols, z, job->unknowns[j], &entry));
        row[j] = !is_determined || isinf(job->covariance[j * job->count + j]) ? INFINITY : row[j] + entry;
    }
    return MOPLA_OK;
}

static mopla_status find_rows(covariance_job *job)
{
    analysis *a = &job->a;
    PASS(batch_begin(a));
    for (int64_t first = 0; first < job->count; first += a->batch.room) {
        const int count = (int)min64(a->batch.room, job->count - first);
        for (int k = 0; k < count; k++)
            set_unit_vector(a->lsqr, job->unknowns[first + k], 1, a->batch.pulls[k]);
        PASS(batch_solve(a, count, sqrt(covariance_error)));
        for (int k = 0; k < count; k++)
            PASS(find_row(job, first + k, k));
    }
    return MOPLA_OK;
}

static void scale_entry(double *entry, double factor)
{
    *entry *= isinf(*entry) ? 1 : factor;
}

/* Take the scaling away, and fill the upper triangle. */
static mopla_status finish(const covariance_job *job, double deviation)
{
    const mopla_lsqr *lsqr = job->a.lsqr;
    double *C = job->covariance, norm;
    for (int64_t i = 0; i < job->count; i++) {
        PASS(vector_entry(lsqr->ctx, lsqr->cols, lsqr->v.norms, job->unknowns[i], &norm));
        for (int64_t j = 0; j <= i; j++)
            scale_entry(&C[i * job->count + j], deviation / norm);
        for (int64_t j = i; j < job->count; j++)
            scale_entry(&C[j * job->count + i], deviation / norm);
        for (int64_t j = 0; j < i; j++)
            C[j * job->count + i] = C[i * job->count + j];
    }
    return MOPLA_OK;
}

mopla_status mopla_lsqr_covariance(mopla_lsqr *lsqr, int64_t count, const int64_t *unknowns,
                                   double *covariance)
{
    PASS(check_unknowns(lsqr, count, unknowns, covariance));
    if (count == 0)
        return MOPLA_OK;
    mopla_context *ctx = lsqr->ctx;
    mopla_status status;
    covariance_job job = {.count = count, .unknowns = unknowns, .covariance = covariance};
    TRY(context_agree(ctx, DEVICE_NEW(ctx, count * lsqr->n, &job.solutions)));
    TRY(context_agree(ctx, DEVICE_NEW(ctx, count, &job.products)));
    TRY(analysis_begin(lsqr, &job.a));
    TRY(analysis_probe_null_space(&job.a));
    TRY(analysis_find_deviation(&job.a, lsqr));
    TRY(find_rows(&job));
    TRY(finish(&job, lsqr->errors.deviation));
done:
    for (int64_t k = 0; k < count * count && status != MOPLA_OK; k++)
        covariance[k] = NAN;
    status = synchronize_all(ctx, status);
    analysis_end(&job.a);
    device_release(ctx, job.solutions);
    device_release(ctx, job.products);
    return status;
}
