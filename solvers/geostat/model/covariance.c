/* The covariance matrix as an operator. */
#include "solvers/geostat/model/covariance.h"

#include "core/memory.h"
#include "dense/cholesky/estimates.h"
#include "solvers/geostat/model/kernels.h"

/* The kernels work down columns, so a lone row is filled as its mirror image. */
static mopla_status fill(mopla_operator *base, int64_t first_row, int64_t first_col, const tile *T)
{
    const bool mirrors = T->leading == 1;
    const tile filled = mirrors ? tile_of_doubles(T->data, T->cols, 1, T->cols) : *T;
    covariance_block block = ((const covariance_matrix *)base)->whole;
    block.rows.x += first_row;
    block.cols.x += first_col;
    block.nugget_offset = mirrors ? first_row - first_col : first_col - first_row;
    if (mirrors) {
        const points rows = block.rows;
        block.rows = block.cols;
        block.cols = rows;
    }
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

mopla_status covariance_matrix_create(mopla_context *ctx, site_space space, int64_t count,
                                      const site_point *places, covariance_matrix **A)
{
    if (!(*A = operator_allocate(ctx, &covariance_kind, sizeof **A, count, count)))
        return MOPLA_OUT_OF_MEMORY;
    (*A)->places = places;
    (*A)->metric = metric_identity(space, count > 0 ? places[0] : (site_point){0});
    return MOPLA_OK;
}

void covariance_matrix_forget_places(covariance_matrix *A)
{
    device_release(A->base.ctx, A->whole.rows.x);
    A->whole.rows.x = NULL;
}

/* Make it the covariance over `scale`. */
static mopla_status set_parameters(covariance_matrix *A, const mopla_covariance *c, double scale)
{
    mopla_context *ctx = A->base.ctx;
    covariance_block *whole = &A->whole;
    const metric wanted = metric_for(A->metric, c);
    if (!whole->rows.x || !same_metric(&wanted, &A->metric)) {
        device_release(ctx, whole->rows.x);
        A->metric = wanted;
        PASS(points_create(ctx, &wanted, A->base.info.rows, A->places, &whole->rows));
    }
    whole->cols = whole->rows;
    whole->inverse_range = 1 / c->range;
    whole->variance = c->variance / scale;
    whole->nugget = c->nugget / scale;
    whole->noise_weight = 1 / scale;
    return correlation_update(ctx, c->kernel, c->smoothness, &whole->correlation);
}

mopla_status covariance_matrix_set_unit(covariance_matrix *A, const mopla_covariance *c)
{
    return context_agree(A->base.ctx, set_parameters(A, c, c->variance));
}

mopla_status covariance_matrix_across(const covariance_matrix *A, int64_t count, const site_point *places,
                                      covariance_matrix *K)
{
    *K = *A;
    K->whole.nugget = K->whole.noise_weight = 0;
    return points_create(A->base.ctx, &A->metric, count, places, &K->whole.cols);
}

mopla_status explain_singular(mopla_context *ctx, const mopla_covariance *c)
{
    return FAILURE(
        ctx, MOPLA_NOT_DEFINITE,
        "%s. A %s covariance is numerically singular %s: give it a %snugget, such as %g, or a shorter range",
        ctx->message, c->kernel == MOPLA_KERNEL_MATERN ? "smooth" : "squared exponential",
        c->nugget > 0 ? "with so small a nugget" : "without a nugget", c->nugget > 0 ? "larger " : "",
        1e-6 * c->variance);
}

mopla_status covariance_matrix_factor(covariance_matrix *A, const mopla_covariance *c,
                                      const mopla_cholesky_options *options, cholesky **factor)
{
    mopla_context *ctx = A->base.ctx;
    PASS(covariance_matrix_set_unit(A, c));
    mopla_operator *created;
    const mopla_status status = mopla_cholesky_create(&A->base, options, &created);
    *factor = (cholesky *)created;
    if (status == MOPLA_OUT_OF_MEMORY && !estimate_is_small(ctx, A->base.info.rows))
        return FAILURE(ctx, status, "%s; or the neighbour likelihood", ctx->message);
    return status == MOPLA_NOT_DEFINITE ? explain_singular(ctx, c) : status;
}

bool turns_to_neighbours(mopla_context *ctx, int64_t n, const mopla_covariance *c, mopla_status status)
{
    return status == MOPLA_OUT_OF_MEMORY && c->likelihood == MOPLA_LIKELIHOOD_AUTO &&
           !estimate_is_small(ctx, n);
}

static mopla_status create(mopla_context *ctx, const mopla_sites *given, const mopla_covariance *parameters,
                           mopla_operator **created)
{
    if (created)
        *created = NULL;
    mopla_sites sites;
    mopla_covariance c;
    PASS(sites_read_together(ctx, "site", given, &sites));
    PASS(covariance_read(ctx, parameters, space_of(&sites), false, &c));
    if (!created)
        return INVALID(ctx, "the place for the covariance's handle is NULL");
    mopla_status status;
    covariance_matrix *A = NULL;
    site_point *places;
    PASS(HOST_NEW(ctx, sites.count, &places));
    sites_locate(&sites, places);
    TRY(covariance_matrix_create(ctx, space_of(&sites), sites.count, places, &A));
    TRY(synchronize(ctx, set_parameters(A, &c, 1)));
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
