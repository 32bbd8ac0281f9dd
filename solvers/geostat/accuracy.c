/* The automatic accuracy: its options, and how far to tighten a factor whose result was not accurate
 * enough. */
#include "solvers/geostat/accuracy.h"

#include "accessor/plan/plan.h"
#include "core/random.h"
#include "solvers/geostat/model/regression.h"

enum { PROBE_STREAM = 1 << 30 };

/* Below this accuracy a factor saves next to nothing over FP64. An excess above the largest comes from a
 * result that is too wrong to tell its own error. */
static const double tightest_accuracy = 1e-14, largest_excess = 1e4;

void probes_draw(int64_t n, double *columns)
{
    for (int64_t k = 0; k < PROBES * n; k++)
        columns[k] = random_normal(PROBE_STREAM, k);
}

double probes_mean_square(int64_t n, const double *columns)
{
    return host_dot(PROBES * n, columns, columns) / PROBES;
}

mopla_status accuracy_read_options(mopla_context *ctx, const mopla_cholesky_options *given,
                                   mopla_cholesky_options *options, bool *automatic)
{
    mopla_cholesky_options asked = MOPLA_CHOLESKY_OPTIONS_INIT;
    PASS(sized_read(ctx, "mopla_cholesky_options", given, &asked));
    *automatic = asked.accuracy == -1 && isnan(plan_accuracy(ctx, NAN));
    return cholesky_read_options(ctx, &asked, options);
}

/* Sizes are in the order of their bits. */
double largest_error(mopla_context *ctx, double error)
{
    const uint64_t bits = mopla_codec_bits_of(isnan(error) ? INFINITY : fabs(error));
    return mopla_codec_double_of((uint64_t)context_allreduce(ctx, REDUCE_MAX, (int64_t)bits));
}

/* A result's error goes as the backward error, which may be far below the accuracy that was asked. */
double tighter_accuracy(const cholesky *factor, double excess)
{
    const double needed = factor->report.backward_error / fmin(excess, largest_excess),
                 power = fmin(floor(log10(needed)), round(log10(factor->report.accuracy)) - 1),
                 accuracy = 1 / pow(10, -power);
    return accuracy < tightest_accuracy ? 0 : accuracy;
}

mopla_status beyond_fp64(mopla_context *ctx, const mopla_covariance *c, const char *result)
{
    return FAILURE(
        ctx, MOPLA_NOT_CONVERGED,
        "even FP64 cannot give %s: the covariance is nearly singular, or the values are far larger "
        "than it allows. Give it a %snugget, a shorter range or a larger variance; or the accuracy 0, which "
        "is FP64 unchecked",
        result, c->nugget > 0 ? "larger " : "");
}
