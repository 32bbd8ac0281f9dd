/* Each benchmark times Mopla and its baseline in turn within one iteration, and reports their ratio as a
 * counter. Google Benchmark's repetitions then give the median ratio and its spread. The report takes
 * counters named over_... for ratios of speed, and of_... for fractions of the machine's rate. */
#ifndef MOPLA_BENCHMARKS_COMMON_H
#define MOPLA_BENCHMARKS_COMMON_H

#include <chrono>
#include <cmath>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>

#include <mopla/mopla.h>

/* Smaller sizes, and fewer of them. */
inline bool quick;

inline std::vector<std::string> large_problems()
{
    if (quick)
        return {"elasticity:28", "diffusion:60", "unstructured:250000"};
    return {"elasticity:44", "diffusion:96", "unstructured:1000000"};
}

extern const char *const benchmarked_device;
mopla_context *context();

/* Put the version, the instruction set and the threads in the results. */
void record_build();

/* A failure ends this benchmark with the context's message; the others still run. */
inline bool any_failed;
void require(mopla_status status);

/* A generated one, or a file by its absolute path. It is kept until another is asked for. */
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

/* The joules are 0 where they cannot be read. */
struct cost {
    double seconds, joules;
};

/* covariance.cc. Sites on the unit square. */
using owned_operator = std::shared_ptr<mopla_operator>;
inline const mopla_covariance exponential_covariance = {
    sizeof(mopla_covariance), MOPLA_KERNEL_MATERN, 1, 0.1, 0.5, 0, 1, 0, 0, MOPLA_LIKELIHOOD_EXACT, false, 0};
std::vector<double> synthetic_sites(int64_t n);
owned_operator ordered_covariance(int64_t n, const mopla_covariance &c);
double time_dpotrf(mopla_operator *A, int n); /* on a CPU */
owned_operator factor_of(mopla_operator *A, const mopla_cholesky_options &options);

/* Report the time, with the rate of a factorisation that drops nothing, and the factor's size and error. */
mopla_cholesky_info report_factor(benchmark::State &state, const mopla_operator *L, cost spent);

/* peer.cc. A peer prints a line of these four for each configuration; this is the fastest. The configuration
 * is empty if it failed. */
struct peer_run {
    std::string configuration;
    double seconds = INFINITY, iterations = 0, residual = 0;
};
peer_run run_peer(const std::vector<std::string> &command);
extern const char *const petsc_absence; /* why it would give no run */
peer_run run_petsc(int ranks, const std::vector<std::string> &command);
void report_peer(benchmark::State &state, const std::string &name, const peer_run &peer, double our_seconds);

/* machine.cc. Bytes a second that all threads read from memory, and dgemm's flops a second, measured now. */
double read_bandwidth();
double gemm_rate();
cost cost_of(const std::function<void()> &work); /* with all the sockets' energy */

/* product.cc. time_operator times the narrow product, and reports what it moves: the operator once, x read
 * and y written. */
double time_plain_csr(const mopla_csr &csr, const double *x, double *y);
double time_operator(benchmark::State &state, mopla_operator *A, const double *x, double *y);

/* The figures that every solver reports. `accuracy` is its own measure: a residual, or a backward error. */
void report_solve(benchmark::State &state, cost spent, int64_t bytes, double accuracy);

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
#ifndef __clang_analyzer__ /* it does not see that the library keeps what it allocates here */
    benchmark::RegisterBenchmark(name.c_str(), guarded)
        ->UseManualTime()
        ->Iterations(1)
        ->Unit(benchmark::kMillisecond);
#else
    (void)name;
    (void)guarded;
#endif
}

void add_cg_benchmarks();
void add_cholesky_benchmarks();
void add_low_rank_benchmarks();
void add_matrix_benchmarks(const std::string &path);
void add_mesh_benchmarks(const std::string &name, bool is_file);
void add_dense_benchmarks();
void add_lsqr_benchmarks();
void add_lu_benchmarks();
void add_product_benchmarks();
void add_reading_benchmarks();
void add_widening_benchmarks();

#endif
