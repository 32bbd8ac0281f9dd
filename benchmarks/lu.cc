/* LU against LAPACK's dgesv and dsgesv, on the same BLAS and cores. dgesv overwrites a copy of A, and dsgesv
 * gets workspace that has been touched; neither is charged for that. */
#include <algorithm>

#include "benchmarks/linpack.h"

extern "C" {
void dgesv_(const int *, const int *, double *, const int *, int *, double *, const int *, int *);
void dsgesv_(const int *, const int *, double *, const int *, int *, double *, const int *, double *,
             const int *, double *, float *, int *, int *);
}

static double time_lapack(const dense_system &s, bool mixed)
{
    const int n = static_cast<int>(s.n), one = 1;
    int failed, steps = 0;
    std::vector<int> pivots(n);
    const vector room = zeros(s.n * (s.n + 1)), b = zeros(n), work = zeros(n);
    std::copy_n(s.b.get(), n, b.get());
    if (!mixed)
        std::copy_n(s.A.get(), s.n * s.n, room.get());
    const double time = seconds([&] {
        if (mixed)
            dsgesv_(&n, &one, s.A.get(), &n, pivots.data(), b.get(), &n, s.x.get(), &n, work.get(),
                    reinterpret_cast<float *>(room.get()), &steps, &failed);
        else
            dgesv_(&n, &one, room.get(), &n, pivots.data(), b.get(), &n, &failed);
    });
    if (failed || steps < 0)
        throw std::runtime_error("LAPACK failed, or fell back");
    return time;
}

static void lu(benchmark::State &state, int64_t n)
{
    const dense_system s(n);
    while (state.KeepRunning()) {
        mopla_refine_report report = MOPLA_REFINE_REPORT_INIT;
        const double wide = s.time_mopla(lu_options(MOPLA_ARITHMETIC_FP64), &report),
                     dgesv = time_lapack(s, false),
                     mixed = s.time_mopla(lu_options(MOPLA_ARITHMETIC_MIXED), &report),
                     dsgesv = time_lapack(s, true);
        state.SetIterationTime(mixed);
        state.counters["steps"] = static_cast<double>(report.steps + report.gmres_iterations);
        state.counters["dgesv_s"] = dgesv;
        state.counters["mixed_over_dgesv"] = dgesv / mixed;
        state.counters["mixed_over_dsgesv"] = dsgesv / mixed;
        state.counters["fp64_over_dgesv"] = dgesv / wide;
        state.counters["stored_narrow_over_dgesv"] =
            dgesv / s.time_mopla(lu_options(MOPLA_ARITHMETIC_FP64, MOPLA_FP32), &report);
    }
}

void add_lu_benchmarks()
{
    add_benchmark("lu/12000", [](benchmark::State &state) { lu(state, 12000); });
}
