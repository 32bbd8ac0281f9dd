/* Each benchmark times Mopla and its baseline in turn within one iteration, and reports their ratio as a
 * counter. Google Benchmark's repetitions then give the median ratio and its spread. */
#ifndef MOPLA_BENCHMARKS_COMMON_H
#define MOPLA_BENCHMARKS_COMMON_H

#include <chrono>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>

#include <mopla/mopla.h>

inline const char *const large_problems[] = {"elasticity:44", "diffusion:96", "unstructured:1000000"};

extern const char *const benchmarked_device;
mopla_context *context();

/* Put the version, the instruction set and the threads in the results. */
void record_build();

/* A failure ends this benchmark with the context's message; the others still run. */
inline bool any_failed;
void require(mopla_status status);

/* Kept until another is asked for. */
const mopla_csr &problem(const std::string &name);

/* In the context's memory, so that baselines on a CPU get huge pages too. */
using vector = std::shared_ptr<double[]>;
vector zeros(int64_t n);
vector random_vector(int64_t n);

/* Block-Jacobi with blocks of at most this size. The caller destroys it. */
mopla_operator *blocks_of(mopla_operator *A, int size, mopla_format storage);

template <typename Work> double seconds(Work work, int repeats = 1)
{
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < repeats; i++)
        work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
}

/* Bytes a second that all threads read from memory, measured now. */
double read_bandwidth();

template <typename Function> void add_benchmark(const std::string &name, Function function)
{
    const auto guarded = [function](benchmark::State &state) {
        try {
            function(state);
        } catch (const std::runtime_error &error) {
            state.SkipWithError(error.what());
            any_failed = true;
        }
    };
    benchmark::RegisterBenchmark(name.c_str(), guarded)
        ->UseManualTime()
        ->Iterations(1)
        ->Unit(benchmark::kMillisecond);
}

void add_cg_benchmarks();
void add_dense_benchmarks();
void add_product_benchmarks();
void add_reading_benchmarks();

#endif
