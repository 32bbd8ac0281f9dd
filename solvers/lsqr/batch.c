/* Several systems B' B z = pull at once, in the scaled unknowns.
 *
 * Where B has full rank and is well conditioned, each has its own CG on the normal equations, and they share
 * their passes over A. Unlike LSQR, that needs no vector of A's rows. The true residuals are then checked,
 * and any system that is left over gets a solve by LSQR. */
#include "core/memory.h"
#include "dense/vector.h"
#include "solvers/lsqr/kernels.h"
#include "solvers/lsqr/variances.h"
#include "sparse/matrix/matrix.h"

enum { SAMPLE_STREAM = 1000, FEWEST_TOGETHER = 3, LEAST_COLUMN_ENTRIES = 16, BATCH_VECTORS = 4 };

/* CG's residual is accurate to the square of this times the roundoff. */
static const double worst_condition = 1e5;

/* Of a sample, in the norm in which it has about the root of n. */
static const double sample_error = 0.01;

static bool can_share_products(const analysis *a)
{
    mopla_operator *A = a->lsqr->A;
    const sparse_matrix *packed = as_sparse_matrix(A);
    return A->ctx->backend->lsqr->multiply_normal && has_entries(A) &&
           !(packed && (packed->off_diagonal || matrix_is_tiled(packed))) && analysis_has_full_rank(a) &&
           a->condition <= worst_condition && A->info.entries >= LEAST_COLUMN_ENTRIES * a->lsqr->cols.total;
}

mopla_status batch_begin(analysis *a)
{
    mopla_context *ctx = a->lsqr->ctx;
    batch *b = &a->batch;
    const int64_t n = a->lsqr->n, wide = n * LANES;
    const bool together = !context_allreduce(ctx, REDUCE_MAX, !can_share_products(a));
    b->room = together ? LANES : 1;
    b->Y = (walk_sums){NULL, wide, together ? walk_copies(a->lsqr->A, wide) : 0};
    const int64_t interleaved = (together + b->Y.copies) * wide;
    PASS(context_agree(ctx, DEVICE_NEW(ctx, interleaved + BATCH_VECTORS * b->room * n, &b->memory)));
    vector_zero(ctx, interleaved, b->X = b->memory);
    b->Y.first = b->X + together * wide;
    double **const vectors[BATCH_VECTORS] = {b->pulls, b->solutions, b->residuals, b->directions};
    for (int k = 0; k < BATCH_VECTORS * b->room; k++)
        vectors[k / b->room][k % b->room] = b->memory + interleaved + k * n;
    return MOPLA_OK;
}

static void move_column(mopla_lsqr *lsqr, column_stage stage, const double *from, double *to)
{
    lsqr->ctx->backend->lsqr->pass_columns(
        lsqr->ctx, lsqr->n, &(column_pass){stage, lsqr->v, .from = from, .to = to}, lsqr->ctx->scalars);
}

/* One pass over A, whose products are then taken one by one. */
static void multiply(analysis *a, int count, double *const x[])
{
    mopla_lsqr *lsqr = a->lsqr;
    mopla_context *ctx = lsqr->ctx;
    const batch *b = &a->batch;
    for (int k = 0; k < count; k++)
        move_column(lsqr, STAGE_INTERLEAVE, x[k], b->X + k);
    vector_zero(ctx, b->Y.copies * b->Y.length, b->Y.first);
    ctx->backend->lsqr->multiply_normal(ctx, &operator_storage(lsqr->A)->rows, lsqr->roots, b->X, &b->Y);
    walk_merge(ctx, &b->Y);
    ctx->communicator->sum(ctx, b->Y.first + lsqr->cols.own * LANES, lsqr->cols.shared * LANES);
}

/* a->z = B' B x, for the k-th x of the last pass. */
static void take_product(analysis *a, int k, const double *x)
{
    mopla_lsqr *lsqr = a->lsqr;
    move_column(lsqr, STAGE_SEPARATE, a->batch.Y.first + k, a->z);
    if (a->start.damp == 0)
        return;
    for (int twice = 0; twice < 2; twice++, x = a->pull) {
        vector_divide(lsqr->ctx, lsqr->n, x, lsqr->v.norms, a->pull);
        lsqr_combine_columns(lsqr, a->start.damp, a->pull, 0, a->pull);
    }
    lsqr_combine_columns(lsqr, 1, a->pull, 1, a->z);
}

/* direction = M r + (r . M r) / (*rho) direction, and *rho = r . M r. */
static mopla_status redirect(analysis *a, int k, double *rho)
{
    mopla_lsqr *lsqr = a->lsqr;
    const double *r = a->batch.residuals[k], *Mr = r, before = *rho;
    if (a->start.preconditioned) {
        vector_multiply(lsqr->ctx, lsqr->n, r, lsqr->v.norms, lsqr->v.q);
        PASS(operator_apply(lsqr->pre.M, READ_EXACT, lsqr->v.q, lsqr->v.p, NULL));
        vector_multiply(lsqr->ctx, lsqr->n, lsqr->v.p, lsqr->v.norms, lsqr->v.p);
        Mr = lsqr->v.p;
    }
    PASS(vector_dot(lsqr->ctx, lsqr->counted, r, Mr, rho));
    lsqr_combine_columns(lsqr, 1, Mr, before > 0 ? *rho / before : 0, a->batch.directions[k]);
    return MOPLA_OK;
}

/* The residual over what analysis_solve would allow. ||B z||^2 is z . pull. */
static mopla_status find_excess(const analysis *a, int k, double error, double *excess)
{
    double norm, square;
    PASS(vector_norm(a->lsqr->ctx, a->lsqr->counted, a->batch.residuals[k], &norm));
    PASS(vector_dot(a->lsqr->ctx, a->lsqr->counted, a->batch.solutions[k], a->batch.pulls[k], &square));
    *excess = norm * a->condition / (error * sqrt(square));
    return MOPLA_OK;
}

static mopla_status step(analysis *a, int k, double rho)
{
    const batch *b = &a->batch;
    double curvature;
    take_product(a, k, b->directions[k]);
    PASS(vector_dot(a->lsqr->ctx, a->lsqr->counted, b->directions[k], a->z, &curvature));
    const double alpha = curvature > 0 ? rho / curvature : 0;
    lsqr_combine_columns(a->lsqr, alpha, b->directions[k], 1, b->solutions[k]);
    lsqr_combine_columns(a->lsqr, -alpha, a->z, 1, b->residuals[k]);
    return MOPLA_OK;
}

/* The probe for the null space went much further, so its iterations bound these. */
static mopla_status iterate_together(analysis *a, int count, double error, cancel_request *cancellation)
{
    mopla_lsqr *lsqr = a->lsqr;
    batch *b = &a->batch;
    double rho[LANES] = {0}, excess[LANES], worst = INFINITY;
    for (int k = 0; k < count; k++) {
        vector_zero(lsqr->ctx, lsqr->n, b->solutions[k]);
        vector_copy(lsqr->ctx, lsqr->n, b->pulls[k], b->residuals[k]);
    }
    for (int64_t i = 1; worst > 0.9 && i <= 2 * a->probe_iterations && !cancellation->acknowledged; i++) {
        for (int k = 0; k < count; k++)
            PASS(redirect(a, k, &rho[k]));
        multiply(a, count, b->directions);
        worst = 0;
        for (int k = 0; k < count; k++) {
            PASS(step(a, k, rho[k]));
            PASS(find_excess(a, k, error, &excess[k]));
            worst = fmax(worst, excess[k]);
        }
        const mopla_progress progress = {sizeof progress, i, .format = operator_format(lsqr->A, READ_EXACT),
                                         .relative_normal_residual =
                                             worst * error / (a->condition * a->start.matrix_norm)};
        call_monitor(lsqr->ctx, cancellation, lsqr->options.monitor, lsqr->options.monitor_user, &progress);
        lsqr->state.iteration = i;
    }
    multiply(a, count, b->solutions);
    for (int k = 0; k < count; k++) {
        take_product(a, k, b->solutions[k]);
        vector_copy(lsqr->ctx, lsqr->n, b->pulls[k], b->residuals[k]);
        lsqr_combine_columns(lsqr, -1, a->z, 1, b->residuals[k]);
        PASS(find_excess(a, k, error, &excess[k]));
        b->stops[k] = cancellation->acknowledged ? MOPLA_STOP_CANCELLED
                      : excess[k] <= 1           ? MOPLA_STOP_CONVERGED
                                                 : MOPLA_STOP_ERROR;
    }
    return MOPLA_OK;
}

mopla_status batch_solve(analysis *a, int count, double error)
{
    mopla_lsqr *lsqr = a->lsqr;
    batch *b = &a->batch;
    for (int k = 0; k < count; k++)
        b->stops[k] = MOPLA_STOP_ERROR;
    if (count >= FEWEST_TOGETHER) {
        cancel_request cancellation;
        cancel_begin(lsqr->ctx, &cancellation);
        const mopla_status status = iterate_together(a, count, error, &cancellation);
        cancel_end(lsqr->ctx, &cancellation);
        PASS(status);
    }
    for (int k = 0; k < count; k++) {
        if (b->stops[k] == MOPLA_STOP_ERROR) {
            lsqr_run run;
            PASS(analysis_solve(a, b->pulls[k], error, &run));
            vector_multiply(lsqr->ctx, lsqr->n, a->z, lsqr->v.norms, b->solutions[k]);
            vector_multiply(lsqr->ctx, lsqr->n, lsqr->v.Atu, lsqr->v.norms, b->residuals[k]);
            b->stops[k] = run.stop;
        }
        /* What is left undone at the condition limit lies in the null space, as far as FP64 can tell. */
        if (b->stops[k] != MOPLA_STOP_CONVERGED && b->stops[k] != MOPLA_STOP_ILL_CONDITIONED)
            return analysis_failure(a, b->stops[k], "the standard errors or covariances");
    }
    return MOPLA_OK;
}

/* pull = B' xi, for the k-th random xi. */
static mopla_status draw_pull(const analysis *a, uint64_t k, double *pull)
{
    mopla_lsqr *lsqr = a->lsqr;
    mopla_context *ctx = lsqr->ctx;
    vector_randomise(ctx, lsqr->rows, SAMPLE_STREAM + 2 * k, lsqr->u);
    if (lsqr->roots)
        vector_divide(ctx, lsqr->m, lsqr->u, lsqr->roots, lsqr->u);
    vector_zero(ctx, lsqr->n, lsqr->v.Atu);
    PASS(lsqr_fused_product(lsqr, READ_EXACT,
                            (fused_product){.keep = 1, .from = lsqr->u, .Atu = lsqr->v.Atu}));
    vector_randomise(ctx, lsqr->cols, SAMPLE_STREAM + 2 * k + 1, pull);
    lsqr_combine_columns(lsqr, 1, lsqr->v.Atu, a->start.damp, pull);
    vector_divide(ctx, lsqr->n, pull, lsqr->v.norms, pull);
    return MOPLA_OK;
}

mopla_status batch_draw_samples(analysis *a, int first)
{
    for (int k = 0; k < a->batch.room; k++)
        PASS(draw_pull(a, (uint64_t)first + (uint64_t)k, a->batch.pulls[k]));
    return batch_solve(a, a->batch.room, sample_error / a->start.matrix_norm);
}
