/* The log-likelihood, -(n log 2 pi sigma^2 + log det C + r' C^-1 r / sigma^2) / 2, and its error.
 *
 * With a = C^-1 r, an error E in C moves it by (trace C^-1 E - a' E a / sigma^2) / 2. The factor's probes
 * have measured the first term. Errors of random sign, whose rows have the norm rho, give the second a
 * deviation of at most rho sqrt(2 sum a^4). FP64's errors may share a sign where C^-1 is large, so they count
 * in full. */
#include "core/memory.h"
#include "solvers/geostat/geo.h"

/* The factor's error is known only as a deviation, and that from a few probes. */
static const double deviations = 5;

static mopla_status measure_sensitivity(mopla_geo *geo)
{
    mopla_context *ctx = geo->ctx;
    const int64_t n = geo->n;
    mopla_status status;
    sensitivity s = {.known = true};
    double *work = NULL, fourth_powers = 0;
    TRY(context_agree(ctx, HOST_NEW(ctx, PROBES * n, &work)));
    memcpy(work, geo->whitened.Q + n * geo->terms, (size_t)n * sizeof *work);
    TRY(columns_solve(geo->factor, true, 1, work));
    s.weight_squares = host_dot(n, work, work);
    for (int64_t i = 0; i < n && s.weight_squares > 0; i++)
        fourth_powers += pow(work[i] * work[i] / s.weight_squares, 2);
    probes_draw(n, work);
    TRY(columns_solve(geo->factor, false, PROBES, work));
    s.inverse_trace = probes_mean_square(n, work);
    if (is_rounded(geo->factor)) {
        probes_draw(n, work);
        TRY(columns_multiply(geo->factor, true, PROBES, work));
        TRY(columns_multiply(geo->factor, false, PROBES, work));
        const double rho = geo->factor->report.backward_error * sqrt(probes_mean_square(n, work) / (double)n);
        s.squares_error = rho * sqrt(2 * fourth_powers) * s.weight_squares;
    }
    geo->sensitivity = s;
done:
    host_release(ctx, work);
    return status;
}

/* Each site's variance given its neighbours is about that given all the others, or more. */
mopla_status geo_find_inverse_trace(mopla_geo *geo, double *trace)
{
    const double *variances = geo->whitened.Q + geo->n * (geo->terms + 1);
    if (geo->factor && !geo->sensitivity.known)
        PASS(measure_sensitivity(geo));
    *trace = geo->factor ? largest_error(geo->ctx, geo->sensitivity.inverse_trace) : 0;
    for (int64_t i = 0; i < geo->n && !geo->factor; i++)
        *trace += 1 / variances[i];
    return MOPLA_OK;
}

mopla_status geo_judge_likelihood(mopla_geo *geo, double variance, double allowed, double *error,
                                  double *excess)
{
    if (!geo->sensitivity.known)
        PASS(measure_sensitivity(geo));
    const sensitivity *s = &geo->sensitivity;
    const double determinant_error = is_rounded(geo->factor) ? geo->factor->report.log_determinant_error : 0;
    const double of_factor = largest_error(
                     geo->ctx, deviations * (determinant_error + s->squares_error / variance) / 2),
                 of_fp64 = largest_error(geo->ctx,
                                         ENTRY_ERROR * (s->inverse_trace + s->weight_squares / variance) / 2);
    const bool hopeless = of_fp64 > allowed && deviations * determinant_error < 1;
    *error = of_factor + of_fp64;
    *excess = *error <= allowed || !is_rounded(geo->factor) || hopeless
                  ? 0
                  : of_factor / fmax(allowed - of_fp64, 0);
    return MOPLA_OK;
}

/* Each coefficient of the caller's terms is a combination of the centred ones. */
static void describe_mean(mopla_geo *geo, double variance, mopla_likelihood *result)
{
    result->terms = geo->terms;
    result->coefficients = geo->lent_coefficients;
    result->coefficient_errors = geo->lent_errors;
    for (int k = 0; k < geo->terms; k++) {
        double combination[MAX_TERMS];
        for (int j = 0; j < geo->terms; j++)
            combination[j] = (j == k) - (k == 0 ? geo->centre[j] : 0);
        geo->lent_coefficients[k] = host_dot(geo->terms, combination, geo->trend) +
                                    host_dot(geo->terms, combination, geo->coefficients);
        regression_whiten(&geo->whitened, combination);
        geo->lent_errors[k] = sqrt(variance * host_dot(geo->terms, combination, combination));
    }
}

mopla_status geo_tighten_for_likelihood(mopla_geo *geo, double variance, double *error)
{
    for (*error = 0; geo_checks_accuracy(geo);) {
        double excess;
        PASS(geo_judge_likelihood(geo, variance, ALLOWED_ERROR, error, &excess));
        if (excess == 0)
            break;
        PASS(geo_tighten(geo, excess));
    }
    return MOPLA_OK;
}

mopla_status mopla_geo_likelihood(mopla_geo *geo, const mopla_covariance *given, mopla_likelihood *likelihood)
{
    if (!geo)
        return MOPLA_INVALID_INPUT;
    mopla_covariance c;
    mopla_likelihood result = MOPLA_LIKELIHOOD_INIT;
    PASS(geo_read_covariance(geo, given, false, &c));
    PASS(context_agree(geo->ctx, sized_write(geo->ctx, "mopla_likelihood", &result, likelihood)));
    PASS(geo_evaluate(geo, &c));
    PASS(geo_tighten_for_likelihood(geo, c.variance, &result.error));
    result.log_likelihood = log_likelihood_of(evaluation_of(geo, &c), c.variance);
    result.neighbours = geo->factor ? 0 : c.neighbours;
    if (!geo->factor) {
        PASS(geo_find_inverse_trace(geo, &result.error));
        result.error *= ENTRY_ERROR;
    } else if (!geo->automatic) /* the whitened residuals are like the probes, times their mean square */
        result.error =
            geo->factor->report.log_determinant_error * (1 + geo->squares / c.variance / (double)geo->n) / 2;
    describe_mean(geo, c.variance, &result);
    PASS(sized_write(geo->ctx, "mopla_likelihood", &result, likelihood));
    return !geo_checks_accuracy(geo) || result.error <= ALLOWED_ERROR
               ? MOPLA_OK
               : beyond_fp64(geo->ctx, &c, "the log-likelihood to within 0.01");
}
