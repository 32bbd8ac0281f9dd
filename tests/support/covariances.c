/* Making dense test matrices, and checking their factors. */
#include "tests/support/support.h"

mopla_covariance matern(double variance, double range, double smoothness, double nugget)
{
    return (mopla_covariance){sizeof(mopla_covariance), MOPLA_KERNEL_MATERN, variance, range, smoothness,
                              .nugget = nugget};
}

mopla_covariance squared_exponential(double variance, double range, double nugget)
{
    return (mopla_covariance){
        sizeof(mopla_covariance), MOPLA_KERNEL_SQUARED_EXPONENTIAL, variance, range, NAN, .nugget = nugget};
}

mopla_sites scattered_sites(int64_t n, int dimensions, bool clustered)
{
    double *coordinates = filled(n * dimensions, 0);
    OK(mopla_sites_generate(ctx, n, dimensions, 0.4, 5, coordinates));
    for (int64_t k = 0; clustered && k < n * dimensions; k++)
        coordinates[k] = floor(3 * coordinates[k]) / 3 + pow(fmod(3 * coordinates[k], 1), 3) / 20;
    return mopla_sites_from(n, dimensions, coordinates);
}

mopla_sites in_good_order(mopla_sites sites)
{
    int64_t *order = scratch(sites.count, sizeof *order);
    double *coordinates = filled(sites.count * sites.dimensions, 0);
    OK(mopla_sites_order(ctx, &sites, order));
    for (int64_t k = 0; k < sites.count * sites.dimensions; k++)
        coordinates[k] =
            sites.coordinates[order[k / sites.dimensions] * sites.dimensions + k % sites.dimensions];
    sites.coordinates = coordinates;
    return sites;
}

mopla_operator *covariance_of(mopla_sites sites, mopla_covariance c)
{
    mopla_operator *A;
    OK(mopla_covariance_create(ctx, &sites, &c, &A));
    return keep_operator(A);
}

double *entries_of(mopla_operator *A)
{
    const int64_t n = info_of(A).rows;
    double *array = on_device(n * n, filled(n * n, NAN));
    OK(mopla_symmetric_copy(A, array, n));
    return on_host(n * n, array);
}

mopla_cholesky_options factoring_at(double accuracy, int64_t tile_size)
{
    mopla_cholesky_options options = MOPLA_CHOLESKY_OPTIONS_INIT;
    options.accuracy = accuracy;
    options.tile_size = tile_size;
    return options;
}

mopla_cholesky_options compressing_at(double accuracy, int64_t tile_size)
{
    mopla_cholesky_options options = factoring_at(accuracy, tile_size);
    options.tiles = MOPLA_TILES_LOW_RANK;
    return options;
}

mopla_operator *factored(mopla_operator *A, mopla_cholesky_options options)
{
    mopla_operator *L;
    OK(mopla_cholesky_create(A, &options, &L));
    return keep_operator(L);
}

mopla_cholesky_info report_of(const mopla_operator *L)
{
    mopla_cholesky_info report = MOPLA_CHOLESKY_INFO_INIT;
    OK(mopla_cholesky_describe(L, &report));
    return report;
}

double *triangle_of(mopla_operator *L)
{
    const int64_t n = info_of(L).rows;
    double *identity = filled(n * n, 0), *image = on_device(n * n, identity);
    for (int64_t i = 0; i < n; i++)
        identity[i * n + i] = 1;
    OK(mopla_cholesky_multiply(L, true, n, on_device(n * n, identity), n, image, n));
    return on_host(n * n, image);
}

double backward_error(const double *A, mopla_operator *factor)
{
    const int64_t n = info_of(factor).rows;
    const double *L = triangle_of(factor);
    long double errors = 0, squares = 0;
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j <= i; j++) {
            long double difference = A[i + j * n];
            for (int64_t k = 0; k <= j; k++)
                difference -= (long double)L[i * n + k] * L[j * n + k];
            errors += (i == j ? 1 : 2) * difference * difference;
            squares += (i == j ? 1 : 2) * (long double)A[i + j * n] * A[i + j * n];
        }
    return (double)sqrtl(errors / squares);
}

mopla_geo *geo_of(mopla_sites sites, const double *values, mopla_mean mean)
{
    mopla_geo *geo;
    OK(mopla_geo_create(ctx, &sites, values, mean, NULL, &geo));
    return keep_geo(geo);
}

mopla_likelihood likelihood_of(mopla_geo *geo, mopla_covariance c)
{
    mopla_likelihood likelihood = MOPLA_LIKELIHOOD_INIT;
    OK(mopla_geo_likelihood(geo, &c, &likelihood));
    return likelihood;
}

static int stop_after_a_step(void *best, int64_t evaluations, const mopla_covariance *c,
                             double log_likelihood)
{
    (void)c;
    *(double *)best = log_likelihood;
    return evaluations == 3;
}

double neighbours_after_a_step(mopla_sites sites, const double *values)
{
    double best = NAN;
    mopla_covariance c = matern(NAN, 0.1, NAN, NAN);
    const mopla_fit_options options = {sizeof options, 100, true, stop_after_a_step, &best};
    FAILS(mopla_geo_fit(geo_of(sites, values, MOPLA_MEAN_LINEAR), &c, &options, NULL), MOPLA_CANCELLED,
          "cancelled");
    return best;
}
