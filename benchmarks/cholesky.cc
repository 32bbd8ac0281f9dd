/* The tile Cholesky against LAPACK's dpotrf on the same cores, and a whole likelihood against one
 * from GSL's Bessel function and dpotrf. Mopla's time counts generating the matrix and checking the factor;
 * dpotrf's does not. */
#include <cmath>

#ifdef WITH_GSL
#include <gsl/gsl_sf_bessel.h>
#include <gsl/gsl_sf_gamma.h>
#endif

#include "benchmarks/common.h"

extern "C" {
void dpotrf_(const char *, const int *, double *, const int *, int *, size_t);
void dtrsv_(const char *, const char *, const char *, const int *, const double *, const int *, double *,
            const int *, size_t, size_t, size_t);
}

static void lapack_factor(int n, double *A)
{
    int failed;
    dpotrf_("L", &n, A, &n, &failed, 1);
    if (failed)
        throw std::runtime_error("dpotrf failed");
}

double time_dpotrf(mopla_operator *A, int n)
{
    const vector array = zeros(int64_t(n) * n);
    require(mopla_symmetric_copy(A, array.get(), n));
    return seconds([&] { lapack_factor(n, array.get()); });
}

static void cholesky(benchmark::State &state, int n, double accuracy, mopla_arithmetic arithmetic)
{
    const owned_operator A = ordered_covariance(n, exponential_covariance);
    mopla_cholesky_options options = MOPLA_CHOLESKY_OPTIONS_INIT;
    options.accuracy = accuracy;
    options.arithmetic = arithmetic;
    options.tiles = MOPLA_TILES_DENSE;
    while (state.KeepRunning()) {
        const double peer = time_dpotrf(A.get(), n);
        owned_operator L;
        const cost spent = cost_of([&] { L = factor_of(A.get(), options); });
        report_factor(state, L.get(), spent);
        state.counters["over_dpotrf"] = peer / spent.seconds;
        state.counters["of_gemm"] = state.counters["Gflop/s"] * 1e9 / gemm_rate();
    }
}

#ifdef WITH_GSL
static double peer_likelihood(const std::vector<double> &sites, const mopla_covariance &c,
                              std::vector<double> y)
{
    const int n = static_cast<int>(y.size()), one = 1;
    const vector array = zeros(int64_t(n) * n);
    double *C = array.get(), sum = n * std::log(2 * M_PI);
    const double factor = c.variance * std::pow(2, 1 - c.smoothness) / gsl_sf_gamma(c.smoothness);
#pragma omp parallel for schedule(dynamic, 16)
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = j; i < n; i++) {
            const double dx = sites[2 * i] - sites[2 * j], dy = sites[2 * i + 1] - sites[2 * j + 1],
                         x = std::sqrt(dx * dx + dy * dy) / c.range;
            C[i + j * n] = i == j ? c.variance + c.nugget
                                  : factor * std::pow(x, c.smoothness) * gsl_sf_bessel_Knu(c.smoothness, x);
        }
    lapack_factor(n, C);
    dtrsv_("L", "N", "N", &n, C, &n, y.data(), &one, 1, 1, 1);
    for (int64_t i = 0; i < n; i++)
        sum += 2 * std::log(C[i + i * n]) + y[i] * y[i];
    return -sum / 2;
}
#endif

static void likelihood(benchmark::State &state, int n)
{
    mopla_covariance c = exponential_covariance;
    c.smoothness = 0.8;
    const std::vector<double> coordinates = synthetic_sites(n);
    const mopla_sites sites = mopla_sites_from(n, 2, coordinates.data());
    std::vector<double> y(n);
    mopla_cholesky_options options = MOPLA_CHOLESKY_OPTIONS_INIT;
    options.tiles = MOPLA_TILES_DENSE;
    require(mopla_geo_simulate(context(), &sites, &c, nullptr, 1, 1, y.data()));
    while (state.KeepRunning()) {
        mopla_likelihood result = MOPLA_LIKELIHOOD_INIT;
        const double time = seconds([&] {
            mopla_geo *geo;
            require(mopla_geo_create(context(), &sites, y.data(), MOPLA_MEAN_ZERO, &options, &geo));
            require(mopla_geo_likelihood(geo, &c, &result));
            mopla_geo_destroy(geo);
        });
        state.SetIterationTime(time);
#ifdef WITH_GSL
        double expected;
        state.counters["over_gsl_dpotrf"] =
            seconds([&] { expected = peer_likelihood(coordinates, c, y); }) / time;
        state.counters["difference"] = std::abs(result.log_likelihood - expected);
#else
        state.SetLabel("GSL is missing");
#endif
    }
}

void add_cholesky_benchmarks()
{
    const int n = quick ? 6000 : 12000, sites = quick ? 3000 : 10000;
    const std::string name = "cholesky/" + std::to_string(n);
    add_benchmark(name + "/fp64/1e-8",
                  [=](benchmark::State &state) { cholesky(state, n, 1e-8, MOPLA_ARITHMETIC_FP64); });
    add_benchmark(name + "/mixed/1e-6",
                  [=](benchmark::State &state) { cholesky(state, n, 1e-6, MOPLA_ARITHMETIC_MIXED); });
    add_benchmark("likelihood/" + std::to_string(sites),
                  [=](benchmark::State &state) { likelihood(state, sites); });
}
