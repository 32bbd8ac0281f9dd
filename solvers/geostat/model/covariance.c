/* Checking a covariance's parameters, and the covariance matrix as an operator. */
#include "solvers/geostat/model/covariance.h"

#include "core/memory.h"
#include "solvers/geostat/model/kernels.h"

enum { MAX_SMOOTHNESS = 1000 };

static mopla_status check_parameter(mopla_context *ctx, const char *name, double value, double least,
                                    double most, bool estimating)
{
    if (isnan(value))
        return estimating ? MOPLA_OK : INVALID(ctx, "the %s is not set: give it, or fit it first", name);
    if (value < least || value > most)
        return INVALID(ctx, "the %s is %g, but must be from %g to %g", name, value, least, most);
    return MOPLA_OK;
}

mopla_status covariance_read(mopla_context *ctx, const mopla_covariance *given, bool estimating,
                             mopla_covariance *c)
{
    if (!given)
        return INVALID(ctx, "the covariance is NULL");
    *c = (mopla_covariance)MOPLA_COVARIANCE_INIT;
    PASS(sized_read(ctx, "mopla_covariance", given, c));
    if ((unsigned)c->kernel > MOPLA_KERNEL_SQUARED_EXPONENTIAL)
        return INVALID(ctx, "%d is not a kernel", (int)c->kernel);
    PASS(check_parameter(ctx, "variance", c->variance, 1e-150, 1e150, estimating));
    PASS(check_parameter(ctx, "range", c->range, 1e-150, 1e150, estimating));
    if (c->kernel == MOPLA_KERNEL_MATERN)
        PASS(check_parameter(ctx, "smoothness", c->smoothness, 1e-6, MAX_SMOOTHNESS, estimating));
    return check_parameter(ctx, "nugget", c->nugget, 0, 1e150, estimating);
}

/* The kernels work down columns, so a lone row is filled as its mirror image. */
static mopla_status fill(mopla_operator *base, int64_t first_row, int64_t first_col, const tile *T)
{
    const bool mirrors = T->leading == 1;
    const tile filled = mirrors ? tile_of_doubles(T->data, T->cols, 1, T->cols) : *T;
    covariance_block block = ((const covariance_matrix *)base)->whole;
    block.rows.x += mirrors ? first_col : first_row;
    block.cols.x += mirrors ? first_row : first_col;
    block.nugget_offset = block.cols.x - block.rows.x;
    base->ctx->backend->geostat->covariance(base->ctx, &block, &filled);
    return MOPLA_OK;
}

static void release(mopla_operator *base)
{
    const covariance_block *whole = &((const covariance_matrix *)base)->whole;
    device_release(base->ctx, whole->rows.x);
    device_release(base->ctx, whole->correlation.table);
}

static const operator_kind covariance_kind = {.apply = apply_as_column,
                                              .apply_transposed = apply_as_column,
                                              .apply_columns = symmetric_apply_columns,
                                              .fill = fill,
                                              .release = release};

mopla_status covariance_matrix_create(mopla_context *ctx, int64_t count, const site_point *places,
                                      covariance_matrix **A)
{
    if (!(*A = operator_allocate(ctx, &covariance_kind, sizeof **A, count, count)))
        return MOPLA_OUT_OF_MEMORY;
    PASS(points_create(ctx, count, places, &(*A)->whole.rows));
    (*A)->whole.cols = (*A)->whole.rows;
    return MOPLA_OK;
}

mopla_status covariance_matrix_set(covariance_matrix *A, const mopla_covariance *c)
{
    A->whole.inverse_range = 1 / c->range;
    A->whole.variance = c->variance;
    A->whole.nugget = c->nugget;
    return correlation_update(A->base.ctx, c->kernel, c->smoothness, &A->whole.correlation);
}

mopla_status covariance_check_same(mopla_context *ctx, const mopla_covariance *c)
{
    return CHECK_SAME(ctx, "covariance", c->variance, c->range, c->nugget,
                      c->kernel == MOPLA_KERNEL_MATERN ? c->smoothness : 0);
}

mopla_status covariance_matrix_factor(covariance_matrix *A, const mopla_covariance *c,
                                      const mopla_cholesky_options *options, cholesky **factor)
{
    mopla_context *ctx = A->base.ctx;
    mopla_covariance unit = *c;
    unit.nugget /= unit.variance;
    unit.variance = 1;
    PASS(context_agree(ctx, covariance_matrix_set(A, &unit)));
    mopla_operator *created;
    const mopla_status status = mopla_cholesky_create(&A->base, options, &created);
    *factor = (cholesky *)created;
    if (status != MOPLA_NOT_DEFINITE)
        return status;
    return FAILURE(
        ctx, status,
        "%s. A %s covariance is numerically singular %s: give it a %snugget, such as %g, or a shorter range",
        ctx->message, c->kernel == MOPLA_KERNEL_MATERN ? "smooth" : "squared exponential",
        c->nugget > 0 ? "with so small a nugget" : "without a nugget", c->nugget > 0 ? "larger " : "",
        1e-6 * c->variance);
}

static mopla_status create(mopla_context *ctx, const mopla_sites *given, const mopla_covariance *parameters,
                           mopla_operator **created)
{
    if (created)
        *created = NULL;
    mopla_sites sites;
    mopla_covariance c;
    PASS(sites_read_together(ctx, "site", given, &sites));
    PASS(covariance_read(ctx, parameters, false, &c));
    if (!created)
        return INVALID(ctx, "the place for the covariance's handle is NULL");
    mopla_status status;
    covariance_matrix *A = NULL;
    site_point *places;
    PASS(HOST_NEW(ctx, sites.count, &places));
    sites_locate(&sites, places);
    TRY(covariance_matrix_create(ctx, sites.count, places, &A));
    TRY(synchronize(ctx, covariance_matrix_set(A, &c)));
    *created = operator_retain(&A->base);
done:
    mopla_operator_destroy((mopla_operator *)A);
    host_release(ctx, places);
    return status;
}

mopla_status mopla_covariance_create(mopla_context *ctx, const mopla_sites *sites,
                                     const mopla_covariance *parameters, mopla_operator **A)
{
    return operator_agree(ctx, create(ctx, sites, parameters, A), A);
}

void mopla_covariance_init(mopla_covariance *covariance, size_t size)
{
    const mopla_covariance defaults = MOPLA_COVARIANCE_INIT;
    sized_init(&defaults, covariance, size);
}
