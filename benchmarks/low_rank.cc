/* A whole likelihood on low-rank tiles, against dpotrf alone. That is timed once, at a smaller order, and
 * scaled by the cube of the order. And the automatic choice of tiles, against the better of the two forced
 * ones. */
#include <cmath>

#include "benchmarks/common.h"

namespace
{

struct field {
    std::vector<double> coordinates, values;
    mopla_sites sites;
};

/* The values do not matter to the time. */
field field_of(int64_t n, int dimensions)
{
    field f = {std::vector<double>(dimensions * n), std::vector<double>(n, 1), {}};
    require(mopla_sites_generate(context(), n, dimensions, 0.4, 1, f.coordinates.data()));
    f.sites = mopla_sites_from(n, dimensions, f.coordinates.data());
    return f;
}

double time_likelihood(const field &f, mopla_tiles tiles, mopla_cholesky_info *report,
                       double smoothness = 0.5)
{
    mopla_covariance c = exponential_covariance;
    c.smoothness = smoothness;
    mopla_cholesky_options options = MOPLA_CHOLESKY_OPTIONS_INIT;
    options.accuracy = 1e-8;
    options.tiles = tiles;
    mopla_geo *geo;
    const double time = seconds([&] {
        require(mopla_geo_create(context(), &f.sites, f.values.data(), MOPLA_MEAN_ZERO, &options, &geo));
        require(mopla_geo_likelihood(geo, &c, nullptr));
    });
    require(mopla_cholesky_describe(mopla_geo_factor(geo), report));
    mopla_geo_destroy(geo);
    return time;
}

void low_rank_likelihood(benchmark::State &state, int n, double smoothness)
{
    const int peer_order = quick ? 6000 : 20000;
    static const double peer =
        time_dpotrf(ordered_covariance(peer_order, exponential_covariance).get(), peer_order);
    const field f = field_of(n, 2);
    while (state.KeepRunning()) {
        mopla_cholesky_info report = MOPLA_CHOLESKY_INFO_INIT;
        const cost spent = cost_of([&] { time_likelihood(f, MOPLA_TILES_LOW_RANK, &report, smoothness); });
        report_solve(state, spent, report.bytes, report.backward_error);
        state.counters["dpotrf_" + std::to_string(peer_order) + "_s"] = peer;
        state.counters["over_scaled_dpotrf"] = peer * std::pow(double(n) / peer_order, 3) / spent.seconds;
        state.counters["triangle_over_factor"] = double(report.fp64_bytes) / double(report.bytes);
        state.counters["mean_rank"] = report.mean_rank;
        state.counters["fp64_over_packed"] =
            double(report.low_rank_fp64_bytes) / double(report.low_rank_bytes);
    }
}

/* Short runs are noisy, so each kind gets its best of several turns. */
void choice(benchmark::State &state, int n, int dimensions)
{
    const field f = field_of(n, dimensions);
    while (state.KeepRunning()) {
        double best[] = {INFINITY, INFINITY, INFINITY};
        mopla_cholesky_info report = MOPLA_CHOLESKY_INFO_INIT;
        for (int turn = 0; turn < std::max(2, 20000 / n); turn++)
            for (const mopla_tiles tiles : {MOPLA_TILES_DENSE, MOPLA_TILES_LOW_RANK, MOPLA_TILES_AUTO})
                best[tiles] = std::min(best[tiles], time_likelihood(f, tiles, &report));
        state.SetIterationTime(best[MOPLA_TILES_AUTO]);
        state.SetLabel(report.tiles == MOPLA_TILES_DENSE ? "dense" : "low-rank");
        state.counters["dense_over_low_rank"] = best[MOPLA_TILES_DENSE] / best[MOPLA_TILES_LOW_RANK];
        state.counters["auto_over_best"] =
            best[MOPLA_TILES_AUTO] / std::min(best[MOPLA_TILES_DENSE], best[MOPLA_TILES_LOW_RANK]);
    }
}

} // namespace

void add_low_rank_benchmarks()
{
    for (const int n : quick ? std::vector{20000} : std::vector{10000, 40000, 100000})
        add_benchmark("low_rank/" + std::to_string(n),
                      [=](benchmark::State &state) { low_rank_likelihood(state, n, 0.5); });
    if (quick)
        return;
    add_benchmark("low_rank/100000/smoothness_0.8",
                  [](benchmark::State &state) { low_rank_likelihood(state, 100000, 0.8); });
    for (const int dimensions : {2, 3})
        for (const int n : {1000, 1300, 1500, 2000, 3000, 4500, 6000, 8000})
            add_benchmark("tiles/" + std::to_string(dimensions) + "d/" + std::to_string(n),
                          [=](benchmark::State &state) { choice(state, n, dimensions); });
}
