/* The dense problems, which the CPU and GPU benchmarks share. */
#include "benchmarks/common.h"

std::vector<double> synthetic_sites(int64_t n)
{
    std::vector<double> coordinates(2 * n);
    require(mopla_sites_generate(context(), n, 2, 0.4, 1, coordinates.data()));
    return coordinates;
}

owned_operator ordered_covariance(int64_t n, const mopla_covariance &c)
{
    const std::vector<double> given = synthetic_sites(n);
    std::vector<double> ordered(2 * n);
    std::vector<int64_t> order(n);
    mopla_sites sites = mopla_sites_from(n, 2, given.data());
    require(mopla_sites_order(context(), &sites, order.data()));
    for (int64_t k = 0; k < 2 * n; k++)
        ordered[k] = given[2 * order[k / 2] + k % 2];
    sites.coordinates = ordered.data();
    mopla_operator *A;
    require(mopla_covariance_create(context(), &sites, &c, &A));
    return {A, mopla_operator_destroy};
}

owned_operator factor_of(mopla_operator *A, const mopla_cholesky_options &options)
{
    mopla_operator *L;
    require(mopla_cholesky_create(A, &options, &L));
    return {L, mopla_operator_destroy};
}

mopla_cholesky_info report_factor(benchmark::State &state, const mopla_operator *L, cost spent)
{
    mopla_cholesky_info report = MOPLA_CHOLESKY_INFO_INIT;
    mopla_operator_info info = MOPLA_OPERATOR_INFO_INIT;
    require(mopla_cholesky_describe(L, &report));
    require(mopla_operator_describe(L, &info));
    const auto n = static_cast<double>(info.rows);
    report_solve(state, spent, report.bytes, report.backward_error);
    state.counters["Gflop/s"] = n * n * n / 3 / spent.seconds / 1e9;
    state.counters["bytes_over_fp64"] =
        static_cast<double>(report.bytes) / static_cast<double>(report.fp64_bytes);
    state.counters["retries"] = static_cast<double>(report.retries);
    return report;
}
