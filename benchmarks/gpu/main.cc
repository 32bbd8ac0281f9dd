/* mopla_gpu_benchmarks [--tiny] [GOOGLE_BENCHMARK_FLAGS], on the first GPU that CUDA sees. With --targets it
 * only lists those. */
#include <cstring>
#include <fstream>

#include <unistd.h>

#include "benchmarks/gpu/common.h"

const char *const benchmarked_device = "cuda";

/* One line for each benchmark: its median, if it was repeated. */
class short_table : public benchmark::ConsoleReporter
{
  public:
    short_table() : ConsoleReporter(OO_None)
    {
    }

    void ReportRuns(const std::vector<Run> &runs) override
    {
        for (const Run &run : runs) {
            if (run.repetitions > 1 && run.aggregate_name != "median")
                continue;
            std::printf("%-34s %10.3f ms", run.run_name.function_name.c_str(), run.GetAdjustedRealTime());
            for (const auto &[name, counter] : run.counters)
                std::printf("  %s=%.4g", name.c_str(), counter.value);
            std::printf("  %s\n", (run.report_label + run.error_message).c_str());
            judge_targets(run.run_name.function_name, run.counters);
            std::fflush(stdout);
        }
    }
};

static void record_node()
{
    mopla_gpu_info gpu = MOPLA_GPU_INFO_INIT;
    mopla_gpu_describe(context(), mopla_context_gpu(context()), &gpu);
    benchmark::AddCustomContext("gpu", gpu.name);
    benchmark::AddCustomContext("driver", driver_version());
    benchmark::AddCustomContext("cuda_runtime", std::to_string(CUDART_VERSION));
    benchmark::AddCustomContext("sizes", tiny ? "tiny, and not for quoting" : "full");
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word;)
        if (word == "Cpus_allowed_list:" && status >> word)
            benchmark::AddCustomContext("allowed_cpus", word);
    /* These bind threads, pick the GPU, or switch the libraries' arithmetic. */
    for (char **setting = environ; *setting; setting++) {
        const std::string text = *setting, name = text.substr(0, text.find('='));
        for (const char *prefix : {"OMP_", "GOMP_", "CUDA_VISIBLE", "CUDA_LAUNCH", "MOPLA_CUDA", "CUBLAS_",
                                   "CUSOLVER", "NVIDIA_TF32"})
            if (name.rfind(prefix, 0) == 0)
                benchmark::AddCustomContext(name, text.substr(name.size() + 1));
    }
}

static void copy(benchmark::State &state)
{
    while (state.KeepRunning()) {
        state.counters["GB/s"] = copy_bandwidth() / 1e9;
        state.SetIterationTime(1 / state.counters["GB/s"]);
        state.SetLabel("time for each GB moved");
    }
}

int main(int argc, char **argv)
{
    if (argc == 2 && std::strcmp(argv[1], "--targets") == 0) {
        print_targets();
        return EXIT_SUCCESS;
    }
    benchmark::Initialize(&argc, argv);
    tiny = argc > 1 && std::strcmp(argv[1], "--tiny") == 0;
    if (benchmark::ReportUnrecognizedArguments(argc - tiny, argv + tiny))
        return EXIT_FAILURE;
    record_build();
    record_node();
    add_benchmark("copy", copy);
    add_gpu_array_benchmarks();
    for (const std::string &name : gpu_problems()) { /* so that each is generated once */
        add_gpu_sparse_benchmarks(name);
        add_gpu_cg_benchmarks(name);
    }
    add_gpu_block_benchmarks();
    add_gpu_lsqr_benchmarks();
    add_gpu_widening_benchmarks();
    add_gpu_cholesky_benchmarks();
    add_gpu_lu_benchmarks();
    add_gpu_sweeps();
    short_table table;
    return benchmark::RunSpecifiedBenchmarks(&table) > 0 && !any_failed ? EXIT_SUCCESS : EXIT_FAILURE;
}
