/* Measuring A's rows, and forming the equations' weights for the stopping test of weights.h. */
#include "solvers/krylov/weights.h"

#include "core/memory.h"
#include "dense/vector.h"
#include "solvers/kernels.h"

/* Estimates of a function's rows scatter by less than this. */
enum { ESTIMATED_SPREAD = 1 << 12 };

typedef struct diagonal_scaling {
    mopla_operator base;
    double *inverse;
} diagonal_scaling;

static mopla_status scale(mopla_operator *M, read_precision width, const product *p)
{
    (void)width;
    vector_multiply(M->ctx, M->info.rows, p->x, ((diagonal_scaling *)M)->inverse, p->y);
    return MOPLA_OK;
}

static void cg_update_residual(mopla_operator *M, const residual_update *d)
{
    const mopla_view view = view_of_doubles(((diagonal_scaling *)M)->inverse);
    M->ctx->backend->vector->diagonal_cg_update_residual(M->ctx, M->info.rows, &view, d);
}

static void release(mopla_operator *M)
{
    device_release(M->ctx, ((diagonal_scaling *)M)->inverse);
}

static const operator_kind scaling_kind = {
    .only_kernels = true, .apply = scale, .cg_update_residual = cg_update_residual, .release = release};

static mopla_status take(const equation_weights *W, double **vector)
{
    return *vector ? MOPLA_OK : DEVICE_NEW(W->A->ctx, W->A->info.rows, vector);
}

/* A function's rows cannot be told from its columns, so any great spread may be that of the unknowns. */
static double least_share(const equation_weights *W)
{
    return has_entries(W->A)                   ? W->rows.share
           : W->rows.spread > ESTIMATED_SPREAD ? 1 / sqrt(W->rows.spread)
                                               : 1;
}

static bool has_unlike_unknowns(const equation_weights *W)
{
    return least_share(W) * WEIGHT_SLACK < 1;
}

static mopla_status take_memory(equation_weights *W, bool scales)
{
    mopla_operator *A = W->A;
    PASS(take(W, &W->sizes));
    PASS(take(W, &W->weights));
    if (!has_entries(A) && has_unlike_unknowns(W))
        PASS(take(W, &W->probe));
    if (!scales)
        return MOPLA_OK;
    if (!W->scaling)
        W->scaling =
            operator_allocate_distributed(A->ctx, &scaling_kind, sizeof(diagonal_scaling), A->distribution);
    return W->scaling ? take(W, &((diagonal_scaling *)W->scaling)->inverse) : MOPLA_OUT_OF_MEMORY;
}

mopla_status weights_prepare(equation_weights *W, bool has_preconditioner, double *const work[3])
{
    mopla_operator *A = W->A;
    if (W->revision == A->revision && owns_entries(A))
        return MOPLA_OK;
    PASS(rows_measure(A, work[0], work[1], work[2], &W->rows));
    double least = 1;
    if (has_entries(A) && A->info.total_rows <= FEW_EQUATIONS) {
        PASS(rows_find_least_share(A, work[0], work[1], &least));
        least = least == 1 && W->rows.spread > 1
                    ? 0
                    : least / W->rows.spread; /* a diagonal matrix can hide any */
    }
    W->entry_spread = fmax(1, 1 / least);
    const bool scales = !has_preconditioner && weights_spread(W) > FAR_SPREAD;
    if (!scales) {
        mopla_operator_destroy(W->scaling);
        W->scaling = NULL;
    }
    if (weights_are_needed(W)) {
        PASS(context_agree(A->ctx, take_memory(W, scales)));
        vector_copy(A->ctx, A->info.rows, work[0], W->sizes);
    }
    if (scales)
        rows_invert_diagonal(A, W->sizes, ((diagonal_scaling *)W->scaling)->inverse);
    W->revision = A->revision;
    return MOPLA_OK;
}

mopla_status weights_reserve(equation_weights *W, bool has_preconditioner, double *const work[3])
{
    return has_entries(W->A) ? weights_prepare(W, has_preconditioner, work)
                             : context_agree(W->A->ctx, take_memory(W, false));
}

void weights_free(equation_weights *W)
{
    device_release(W->A->ctx, W->sizes);
    device_release(W->A->ctx, W->weights);
    device_release(W->A->ctx, W->probe);
    mopla_operator_destroy(W->scaling);
}

int64_t weights_bytes(const equation_weights *W)
{
    const int vectors = !!W->sizes + !!W->weights + !!W->probe + !!W->scaling;
    return vectors * W->A->info.total_rows * (int64_t)sizeof(double);
}

static mopla_status equilibrated_norm(const equation_weights *W, weight_stage stage, const double *b,
                                      double *norm)
{
    mopla_context *ctx = W->A->ctx;
    const int64_t n = W->A->info.rows;
    ctx->backend->weights->pass_weights(
        ctx, n, &(weight_pass){stage, .from = b, .by = W->sizes, .to = W->weights}, NULL);
    return vector_norm(ctx, n, W->weights, norm);
}

mopla_status weights_begin(equation_weights *W, const double *b, double b_norm, double tolerance,
                           double relative)
{
    const double root_n = sqrt((double)W->A->info.total_rows);
    const bool unlike = has_unlike_unknowns(W);
    const double scale = relative > 0 ? tolerance / relative : b_norm;
    double by_size, by_root;
    PASS(equilibrated_norm(W, WEIGHTS_DIVIDE, b, &by_size));
    PASS(equilibrated_norm(W, WEIGHTS_DIVIDE_ROOT, b, &by_root));
    W->x_scale = by_size / root_n;
    W->rule = (weight_rule){.per_size = by_size > 0 ? scale / by_size : 0,
                            .per_root = by_root > 0 ? scale / by_root : 0,
                            .most = unlike ? tolerance / (16 * DBL_EPSILON * root_n) : INFINITY,
                            .per_terms = unlike || has_entries(W->A) ? scale / root_n : 0,
                            .negligible = tolerance / (8 * root_n),
                            .hopeless = tolerance > 0 ? 1024 * tolerance : INFINITY};
    return MOPLA_OK;
}

static mopla_status find_residual(equation_weights *W, const double *b, const double *x, double *residual)
{
    mopla_operator *A = W->A;
    if (has_entries(A)) {
        rows_find_residual(A, b, x, residual, W->weights);
        return MOPLA_OK;
    }
    if (has_unlike_unknowns(W))
        PASS(rows_estimate_terms(A, b, x, residual, W->probe, W->weights));
    else
        vector_zero(A->ctx, A->info.rows, W->weights);
    PASS(operator_apply(A, READ_EXACT, x, residual, NULL));
    vector_axpby(A->ctx, A->info.rows, 1, b, -1, residual);
    return MOPLA_OK;
}

static mopla_status fetch_norm(mopla_context *ctx, double unit, double *norm)
{
    ctx->communicator->sum(ctx, ctx->scalars, 1);
    PASS(context_fetch(ctx, ctx->scalars, norm, sizeof *norm));
    *norm = sqrt(*norm) * unit;
    return MOPLA_OK;
}

mopla_status weights_measure(equation_weights *W, const double *b, const double *x, double x_size, bool clean,
                             double *residual, weighed_norms *norms)
{
    mopla_context *ctx = W->A->ctx;
    const int64_t n = W->A->info.rows;
    PASS(find_residual(W, b, x, residual));
    PASS(vector_norm(ctx, n, residual, &norms->plain));
    const double unit = unit_near(norms->plain);
    weight_pass pass = {WEIGHTS_FORM, 1 / unit, b, W->sizes, W->weights, W->rule, residual};
    /* A share compares neighbours, and across the whole matrix the units can be further apart. */
    pass.rule.floor[0] = least_share(W) * least_share(W) * fmax(x_size, W->x_scale);
    pass.rule.floor[1] = pass.rule.floor[0] / fmin(W->entry_spread * W->entry_spread, 0x1p100);
    pass.rule.negligible *= clean;
    ctx->backend->weights->pass_weights(ctx, n, &pass, ctx->scalars);
    return fetch_norm(ctx, unit, &norms->weighted);
}

void weights_sum_squares(const equation_weights *W, double scale, const double *r, double *sum)
{
    mopla_context *ctx = W->A->ctx;
    ctx->backend->weights->pass_weights(ctx, W->A->info.rows,
                                        &(weight_pass){WEIGHTS_SQUARES, scale, r, .by = W->weights}, sum);
}

mopla_status weights_norm(const equation_weights *W, const double *r, double near, double *norm)
{
    weights_sum_squares(W, 1 / unit_near(near), r, W->A->ctx->scalars);
    return fetch_norm(W->A->ctx, unit_near(near), norm);
}
