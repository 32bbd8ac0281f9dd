/* Each benchmark times Mopla and its baselines in turn, by CUDA events on the default stream, and reports
 * their ratios as counters. */
#ifndef MOPLA_BENCHMARKS_GPU_COMMON_H
#define MOPLA_BENCHMARKS_GPU_COMMON_H

#include <functional>

#include <cuda_runtime_api.h>

#include "benchmarks/common.h"

/* Sizes that only show that the benchmarks run. Otherwise each problem takes above 2 GB in FP64. */
extern bool tiny;
std::vector<std::string> gpu_problems();

void require(bool succeeded, const char *what);
void require(cudaError_t error);

template <typename T> std::shared_ptr<T> upload(const T *host, size_t count)
{
    void *device;
    require(cudaMalloc(&device, count * sizeof *host));
    require(cudaMemcpyAsync(device, host, count * sizeof *host, cudaMemcpyHostToDevice, nullptr));
    require(cudaStreamSynchronize(nullptr));
    return {static_cast<T *>(device), cudaFree};
}

std::vector<double> download(const vector &x, int64_t n);

/* ||x - y|| / ||y||, for vectors on the GPU. */
double relative_difference(const vector &x, const vector &y, int64_t n);

/* Seconds for one run, host work included; and the mean of many, after a first that is not timed. */
double gpu_seconds(const std::function<void()> &work);
double repeated_seconds(const std::function<void()> &work);

/* Bytes a second, read and written, in a copy within the GPU, measured now. */
double copy_bandwidth();

/* Report the time, and the rate at which it moves this many bytes. */
void report_rate(benchmark::State &state, double seconds, double bytes);

/* Print a time at once, so that it survives if the baselines that follow are cut short. */
void report_early(const std::string &what, double seconds);

/* energy.cc. The whole board's energy for one run of `work`, over several seconds; NaN without NVML. */
double joules(const std::function<void()> &work);
std::string driver_version();

/* targets.cc. Print all the targets; or how a benchmark's counters stand against its own. */
void print_targets();
void judge_targets(const std::string &name, const benchmark::UserCounters &counters);

void add_gpu_sweeps();
void add_gpu_array_benchmarks();
void add_gpu_sparse_benchmarks(const std::string &problem);
void add_gpu_cg_benchmarks(const std::string &problem);
void add_gpu_lsqr_benchmarks();
void add_gpu_widening_benchmarks();
void add_gpu_cholesky_benchmarks();
void add_gpu_lu_benchmarks();
void add_gpu_block_benchmarks();

#endif
