/* With P = C^-1 - L'^-1 Q Q' L^-1, which allows for the fitted mean, measurement i is missed by (P y)_i /
 * P_ii, with the variance sigma^2 / P_ii (Dubrule 1983). The diagonal of C^-1 is the squares of the columns
 * of L^-1.
 *
 * The factor's error moves P_ii by at most the share that its probes measure, and the log-likelihood's check
 * keeps that small. */
#include "solvers/geostat/validate/leave_one_out.h"

#include <inttypes.h>

#include "core/memory.h"
#include "dense/cholesky/border.h"

enum { PLAIN_BATCH = 256 };

/* Of a diagonal entry of C^-1: if the mean leaves less, nothing but that site fixes one of its terms. */
static const double least_left = 1e-6;

static void set_identity(int64_t first_row, int64_t first_col, const tile *T)
{
    for (int64_t col = 0; col < T->cols; col++) {
        double *column = (double *)T->data + col * T->leading;
        const int64_t row = first_col + col - first_row;
        memset(column, 0, (size_t)T->rows * sizeof *column);
        if (row >= 0 && row < T->rows)
            column[row] = 1;
    }
}

static mopla_status fill_identity(mopla_operator *I_n, int64_t first_row, int64_t first_col, const tile *T)
{
    (void)I_n;
    set_identity(first_row, first_col, T);
    return MOPLA_OK;
}

/* `work` has room for n twice. Its second half gets the squares of the errors in the identity's columns. */
static mopla_status diagonal_by_border(const mopla_geo *geo, double *diagonal, double *work)
{
    static const operator_kind identity_kind = {.fill = fill_identity};
    const int64_t n = geo->n, batch = border_batch(geo->factor);
    mopla_operator identity = {.kind = &identity_kind};
    mopla_status status;
    border b = {0};
    TRY(border_create(geo->factor, tile_of_doubles(geo->design, n, 1, n), &b));
    for (int64_t first = 0; first < n; first += batch) {
        const border_results results = {tile_of_doubles(work, 1, min64(batch, n - first), 1),
                                        diagonal + first, work + n + first};
        TRY(cholesky_call_monitor(geo->ctx, &geo->options, (double)first / (double)n));
        TRY(border_solve(&b, &identity, first, &results));
    }
done:
    border_release(&b);
    return status;
}

static mopla_status diagonal_by_columns(const mopla_geo *geo, double *diagonal)
{
    const int64_t n = geo->n;
    mopla_status status;
    double *columns = NULL;
    TRY(context_agree(geo->ctx, HOST_NEW(geo->ctx, n * min64(n, PLAIN_BATCH), &columns)));
    for (int64_t first = 0; first < n; first += PLAIN_BATCH) {
        const tile T = tile_of_doubles(columns, n, min64(PLAIN_BATCH, n - first), n);
        set_identity(0, first, &T);
        TRY(cholesky_call_monitor(geo->ctx, &geo->options, (double)first / (double)n));
        TRY(columns_solve(geo->factor, false, T.cols, columns));
        for (int64_t col = 0; col < T.cols; col++)
            diagonal[first + col] = host_dot(n, columns + col * n, columns + col * n);
    }
done:
    host_release(geo->ctx, columns);
    return status;
}

/* An error e in a column of the identity moves its entry d by at most 2 ||e|| sqrt(d trace C^-1). `work` has
 * room for n times the terms and two more. *excess is for geo_tighten. */
static mopla_status find_diagonal(const mopla_geo *geo, double *diagonal, double *work, double *excess)
{
    const int64_t n = geo->n;
    double *errors = work + n, *projections = work + 2 * n;
    memset(errors, 0, (size_t)n * sizeof *errors);
    PASS(border_pays(geo->factor, n) ? diagonal_by_border(geo, diagonal, work)
                                     : diagonal_by_columns(geo, diagonal));
    memcpy(projections, geo->whitened.Q, (size_t)(n * geo->terms) * sizeof *projections);
    PASS(columns_solve(geo->factor, true, geo->terms, projections));
    const double trace = sum_of(n, diagonal);
    int64_t alone = -1;
    *excess = 0;
    for (int64_t i = 0; i < n; i++) {
        const double whole = diagonal[i];
        for (int k = 0; k < geo->terms; k++)
            diagonal[i] -= projections[i + k * n] * projections[i + k * n];
        alone = diagonal[i] > least_left * whole ? alone : geo->places[i].index;
        *excess = fmax(*excess, 2 * sqrt(errors[i] * whole * trace) / diagonal[i] / (ALLOWED_ERROR / 2));
    }
    return context_agree(
        geo->ctx,
        alone < 0 ? MOPLA_OK
                  : INVALID(geo->ctx,
                            "site %" PRId64
                            " cannot be predicted from the others, since it alone fixes a term of the mean",
                            alone + 1));
}

mopla_status leave_one_out(mopla_geo *geo, const mopla_covariance *c, double *misses, double *variances)
{
    const int64_t n = geo->n;
    mopla_status status;
    kriging_weights w = {0};
    double *work = NULL, error, excess;
    PASS(geo_tighten_for_likelihood(geo, c->variance, &error));
    TRY(context_agree(geo->ctx, HOST_NEW(geo->ctx, n * (geo->terms + 2), &work)));
    for (;;) {
        TRY(find_diagonal(geo, variances, work, &excess));
        if (!geo->automatic || excess <= 1)
            break;
        TRY(geo_tighten(geo, excess));
    }
    TRY(weights_create(geo, 1, geo->design + n * geo->terms, &w));
    TRY(columns_solve(geo->factor, true, 1, w.residuals));
    for (int64_t i = 0; i < n; i++) {
        misses[i] = w.residuals[i] / variances[i];
        variances[i] = c->variance / variances[i];
    }
    if (error > ALLOWED_ERROR)
        status =
            beyond_fp64(geo->ctx, c, "each site's prediction from the others to within 0.01 of a deviation");
done:
    weights_release(geo->ctx, &w);
    host_release(geo->ctx, work);
    return status;
}
