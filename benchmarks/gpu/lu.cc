/* LU against cuSOLVER's in FP64, and against its refinement from FP16. Neither is charged for its workspace,
 * nor the first for the copy of A that it overwrites. */
#include "benchmarks/gpu/vendor.h"
#include "benchmarks/linpack.h"

static vector copy_of(const vector &x, int64_t n)
{
    vector copy = zeros(n);
    require(cudaMemcpyAsync(copy.get(), x.get(), n * sizeof(double), cudaMemcpyDeviceToDevice, nullptr));
    return copy;
}

static double time_getrf(const dense_system &s)
{
    const int64_t n = s.n;
    const vector A = copy_of(s.A, n * n), x = copy_of(s.b, n), pivots = zeros(n), failed = zeros(1);
    auto *rows = reinterpret_cast<int64_t *>(pivots.get());
    auto *info = reinterpret_cast<int *>(failed.get());
    size_t bytes, host_bytes;
    require(cusolverDnXgetrf_bufferSize(solver(), solver_parameters(), n, n, CUDA_R_64F, A.get(), n,
                                        CUDA_R_64F, &bytes, &host_bytes));
    const vector workspace = zeros(static_cast<int64_t>(bytes / sizeof(double) + 1));
    std::vector<char> host_workspace(host_bytes + 1);
    const double time = gpu_seconds([&] {
        require(cusolverDnXgetrf(solver(), solver_parameters(), n, n, CUDA_R_64F, A.get(), n, rows,
                                 CUDA_R_64F, workspace.get(), bytes, host_workspace.data(), host_bytes,
                                 info));
        require(cusolverDnXgetrs(solver(), solver_parameters(), CUBLAS_OP_N, n, 1, CUDA_R_64F, A.get(), n,
                                 rows, CUDA_R_64F, x.get(), n, info));
    });
    require(relative_difference(x, s.x, n) < 1e-6, "cuSOLVER's solution differs");
    return time;
}

/* If it falls back, it overwrites A. */
static double time_refinement(const dense_system &s)
{
    const int n = static_cast<int>(s.n);
    const vector A = copy_of(s.A, s.n * s.n), x = zeros(n), pivots = zeros(n), failed = zeros(1);
    auto *rows = reinterpret_cast<int *>(pivots.get());
    size_t bytes;
    int steps;
    require(cusolverDnDHgesv_bufferSize(solver(), n, 1, A.get(), n, rows, s.b.get(), n, x.get(), n, nullptr,
                                        &bytes));
    const vector workspace = zeros(static_cast<int64_t>(bytes / sizeof(double) + 1));
    const double time = gpu_seconds([&] {
        require(cusolverDnDHgesv(solver(), n, 1, A.get(), n, rows, s.b.get(), n, x.get(), n, workspace.get(),
                                 bytes, &steps, reinterpret_cast<int *>(failed.get())));
    });
    require(relative_difference(x, s.x, n) < 1e-6, "cuSOLVER's refined solution differs");
    return time;
}

static void lu(benchmark::State &state)
{
    size_t available, total;
    require(cudaMemGetInfo(&available, &total));
    const dense_system s(
        tiny ? 70
             : std::min<int64_t>(40000,
                                 std::lround(std::sqrt(static_cast<double>(total) / 32) / 1000) * 1000));
    const std::pair<const char *, mopla_updates> precisions[] = {{"fp64", MOPLA_UPDATES_AUTO},
                                                                 {"fp32", MOPLA_UPDATES_FP32},
                                                                 {"tf32", MOPLA_UPDATES_TF32},
                                                                 {"fp16", MOPLA_UPDATES_FP16}};
    mopla_refine_report report = MOPLA_REFINE_REPORT_INIT;
    s.time_mopla(lu_options(MOPLA_ARITHMETIC_MIXED), &report); /* these start the libraries */
    time_getrf(s);
    while (state.KeepRunning()) {
        const double getrf = time_getrf(s);
        double time = 0;
        for (const auto &[name, updates] : precisions) {
            mopla_lu_options options =
                lu_options(updates == MOPLA_UPDATES_AUTO ? MOPLA_ARITHMETIC_FP64 : MOPLA_ARITHMETIC_MIXED);
            options.updates = updates;
            time = s.time_mopla(options, &report);
            state.counters[name + std::string("_over_getrf")] = getrf / time;
            state.counters[name + std::string("_steps")] =
                static_cast<double>(report.steps + report.gmres_iterations);
        }
        state.SetIterationTime(time);
        state.SetLabel("order " + std::to_string(s.n) + " " + mopla_fallback_reason(report.fallback));
        state.counters["fp16_over_gesv"] = time_refinement(s) / time;
        mopla_lu_options hybrid = lu_options(MOPLA_ARITHMETIC_FP64);
        hybrid.cpu_share = -1;
        state.counters["hybrid_over_getrf"] = getrf / s.time_mopla(hybrid, &report);
    }
}

void add_gpu_lu_benchmarks()
{
    add_benchmark("lu", lu);
}
