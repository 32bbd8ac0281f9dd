/* The sizes of an operator's rows and their terms in a residual, for the stopping tests. */
#include "solvers/rows.h"

#include "accessor/value_stats.h"
#include "dense/vector.h"
#include "solvers/kernels.h"
#include "sparse/matrix/kernels.h"
#include "sparse/matrix/off_diagonal.h"
#include "sparse/matrix/row_pass.h"

enum { PROBES = 4, PROBE_STREAM = 200 };

void vector_divide(mopla_context *ctx, int64_t n, const double *from, const double *by, double *to)
{
    ctx->backend->weights->pass_weights(
        ctx, n, &(weight_pass){WEIGHTS_DIVIDE, .from = from, .by = by, .to = to}, NULL);
}

void vector_multiply(mopla_context *ctx, int64_t n, const double *from, const double *by, double *to)
{
    const mopla_view view = view_of_doubles(by);
    ctx->backend->vector->diagonal_apply(ctx, n, &view, from, to);
}

mopla_status vector_range(mopla_context *ctx, int64_t n, const double *x, double *largest, double *least)
{
    value_stats s;
    PASS(context_agree_on_gpu(ctx, stats_on_device(ctx, n, x, &s)));
    const bool finite = !context_allreduce(ctx, REDUCE_MAX, !stats_is_finite(&s));
    stats_allreduce(ctx, &s);
    *largest = finite ? stats_magnitude(&s) : NAN;
    *least = s.least_magnitude;
    return MOPLA_OK;
}

static void add_magnitudes(const mopla_operator *A, double scale, const double *from, double *to)
{
    A->ctx->backend->weights->pass_weights(A->ctx, A->info.rows,
                                           &(weight_pass){WEIGHTS_ADD_SIZE, scale, from, .to = to}, NULL);
}

/* The off-diagonal block goes first, so that the pass over a row's own part ends with the whole row's
 * results. */
static void pass_rows(mopla_operator *A, const row_pass *pass)
{
    mopla_context *ctx = A->ctx;
    const sparse_matrix *packed = as_sparse_matrix(A);
    const off_diagonal *b = packed ? packed->off_diagonal : NULL;
    if (b && pass->x) {
        off_diagonal_start(packed, pass->x);
        halo_finish(ctx, &b->halo);
    }
    if (b)
        ctx->backend->rows->pass_rows(ctx, b->stored.parts,
                                      &(row_pass){b->places, pass->x ? b->ghosts : NULL, pass->terms,
                                                  pass->largest, .residual = pass->residual,
                                                  .rest = pass->residual ? b->sums : NULL});
    const stored_rows *rows = &operator_storage(A)->rows;
    for (int64_t i = 0; i < rows->part_count; i++)
        ctx->backend->rows->pass_rows(ctx, &rows->parts[i], pass);
    if (b && pass->residual)
        ctx->backend->vector->scatter(ctx, b->rows, b->places, b->sums,
                                      &(product){.alpha = 1, .y = pass->residual});
}

mopla_status rows_estimate_terms(mopla_operator *A, const double *b, const double *x, double *Ax,
                                 double *probe, double *terms)
{
    mopla_context *ctx = A->ctx;
    vector_zero(ctx, A->info.rows, terms);
    if (b)
        add_magnitudes(A, 1, b, terms);
    for (int k = 0; k < PROBES; k++) {
        vector_randomise(ctx, A->distribution.cols, PROBE_STREAM + (uint64_t)k, probe);
        if (x)
            vector_multiply(ctx, A->info.cols, probe, x, probe);
        PASS(operator_apply(A, READ_EXACT, probe, Ax, NULL));
        add_magnitudes(A, 1.0 / PROBES, Ax, terms);
    }
    return MOPLA_OK;
}

mopla_status rows_measure(mopla_operator *A, double *sizes, double *Ax, double *probe, row_summary *summary)
{
    mopla_context *ctx = A->ctx;
    const int64_t n = A->info.rows;
    double largest, least;
    *summary = (row_summary){.spread = 1, .share = 1};
    vector_zero(ctx, n, sizes);
    if (!has_entries(A)) {
        PASS(rows_estimate_terms(A, NULL, NULL, Ax, probe, sizes));
    } else if (!Ax) {
        pass_rows(A, &(row_pass){.largest = sizes});
    } else {
        vector_zero(ctx, n, Ax);
        pass_rows(A, &(row_pass){.terms = Ax, .largest = sizes, .share = probe});
        PASS(vector_norm(ctx, n, Ax, &summary->terms_norm));
        PASS(vector_range(ctx, n, probe, &largest, &least));
        summary->share = fmin(least, 1);
        double root; /* of the number of rows with entries */
        vector_divide(ctx, n, sizes, sizes, probe);
        PASS(vector_norm(ctx, n, probe, &root));
        summary->has_empty_row = root * root < (double)A->info.total_rows - 0.5;
    }
    PASS(vector_range(ctx, n, sizes, &largest, &least));
    summary->spread = fmax(largest / least, 1);
    return MOPLA_OK;
}

mopla_status rows_find_least_share(mopla_operator *A, double *sizes, double *work, double *share)
{
    double largest;
    pass_rows(A, &(row_pass){.largest = sizes, .share = work, .by_least = true});
    return vector_range(A->ctx, A->info.rows, work, &largest, share);
}

void rows_invert_diagonal(mopla_operator *A, double *sizes, double *inverse)
{
    if (has_entries(A)) {
        pass_rows(A, &(row_pass){.largest = sizes, .inverse = inverse});
        return;
    }
    A->ctx->backend->vector->fill(A->ctx, A->info.rows, 1, inverse);
    vector_divide(A->ctx, A->info.rows, inverse, sizes, inverse);
}

void rows_find_residual(mopla_operator *A, const double *b, const double *x, double *residual, double *terms)
{
    if (residual)
        vector_copy(A->ctx, A->info.rows, b, residual);
    if (terms) {
        vector_zero(A->ctx, A->info.rows, terms);
        add_magnitudes(A, 1, b, terms);
    }
    pass_rows(A, &(row_pass){.x = x, .terms = terms, .residual = residual});
}
