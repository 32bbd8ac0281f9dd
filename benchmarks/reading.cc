/* Reading plain Matrix Market text into CSR, at two sizes, with long values and with short ones. */
#include <filesystem>

#include <unistd.h>

#include "benchmarks/common.h"

static void reading(benchmark::State &state, const char *name)
{
    const auto path = std::filesystem::temp_directory_path() / ("mopla-" + std::to_string(getpid()) + ".mtx");
    require(mopla_csr_write(context(), path.c_str(), &problem(name)));
    const double megabytes = static_cast<double>(std::filesystem::file_size(path)) / 1e6;
    while (state.KeepRunning()) {
        mopla_csr *csr;
        const double time = seconds([&] { require(mopla_csr_read(context(), path.c_str(), &csr)); });
        mopla_csr_destroy(csr);
        state.SetIterationTime(time);
        state.counters["MB"] = megabytes;
        state.counters["MB/s"] = megabytes / time;
    }
    std::filesystem::remove(path);
}

void add_reading_benchmarks()
{
    for (const char *name : {"diffusion:44", "diffusion:96", "poisson:100"}) {
        add_benchmark(std::string("read/") + name, [=](benchmark::State &state) { reading(state, name); });
        if (quick)
            break;
    }
}
