/* LU against LAPACK's dgesv and dsgesv, on the same cores. dgesv overwrites a copy of A, and dsgesv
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

static void lu(benchmark::State &state, int64_t n, mopla_arithmetic arithmetic, mopla_format storage)
{
    const dense_system s(n);
    while (state.KeepRunning()) {
        mopla_refine_report report = MOPLA_REFINE_REPORT_INIT;
        const cost spent = cost_of([&] { s.solve(lu_options(arithmetic, storage), &report); });
        const int bits = mopla_format_bits(report.fallback ? MOPLA_FP64 : storage);
        report_solve(state, spent, n * n * bits / 8, report.backward_error);
        state.counters["steps"] = static_cast<double>(report.steps + report.gmres_iterations);
        state.counters["over_dgesv"] = time_lapack(s, false) / spent.seconds;
        if (arithmetic == MOPLA_ARITHMETIC_MIXED)
            state.counters["over_dsgesv"] = time_lapack(s, true) / spent.seconds;
        state.counters["of_gemm"] = 2 * std::pow(n, 3) / 3 / spent.seconds / gemm_rate();
    }
}

void add_lu_benchmarks()
{
    const int n = quick ? 4000 : 12000;
    const std::string name = "lu/" + std::to_string(n);
    add_benchmark(name + "/mixed",
                  [=](benchmark::State &state) { lu(state, n, MOPLA_ARITHMETIC_MIXED, MOPLA_FP32); });
    for (const mopla_format storage : {MOPLA_FP64, MOPLA_FP32})
        add_benchmark(name + "/fp64/stored_" + mopla_format_name(storage),
                      [=](benchmark::State &state) { lu(state, n, MOPLA_ARITHMETIC_FP64, storage); });
}
