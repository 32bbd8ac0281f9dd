#include "benchmarks/gpu/common.h"

#include <cmath>

bool tiny;

std::vector<std::string> gpu_problems()
{
    if (tiny)
        return {"elasticity:2", "diffusion:4", "unstructured:100"};
    return {"elasticity:90", "diffusion:190", "unstructured:9500000"};
}

void require(bool succeeded, const char *what)
{
    if (!succeeded)
        throw std::runtime_error(what);
}

void require(cudaError_t error)
{
    require(error == cudaSuccess, cudaGetErrorString(error));
}

std::vector<double> download(const vector &x, int64_t n)
{
    std::vector<double> host(n);
    require(mopla_vector_download(context(), n, x.get(), host.data()));
    return host;
}

double relative_difference(const vector &x, const vector &y, int64_t n)
{
    const std::vector<double> found = download(x, n), expected = download(y, n);
    double difference = 0, size = 0;
    for (int64_t i = 0; i < n; i++) {
        difference += (found[i] - expected[i]) * (found[i] - expected[i]);
        size += expected[i] * expected[i];
    }
    return std::sqrt(difference / size);
}

double gpu_seconds(const std::function<void()> &work)
{
    cudaEvent_t start, end;
    float milliseconds;
    require(cudaEventCreateWithFlags(&start, cudaEventDefault));
    require(cudaEventCreateWithFlags(&end, cudaEventDefault));
    require(cudaEventRecord(start, nullptr));
    require(cudaEventSynchronize(start));
    work();
    require(cudaEventRecord(end, nullptr));
    require(cudaEventSynchronize(end));
    require(cudaEventElapsedTime(&milliseconds, start, end));
    require(cudaEventDestroy(start));
    require(cudaEventDestroy(end));
    return milliseconds / 1e3;
}

double repeated_seconds(const std::function<void()> &work)
{
    const int repeats = tiny ? 1 : 20;
    work();
    return gpu_seconds([&] {
               for (int i = 0; i < repeats; i++)
                   work();
           }) /
           repeats;
}

double copy_bandwidth()
{
    const int64_t n = tiny ? 1000 : 1 << 27;
    const size_t bytes = n * sizeof(double);
    const vector from = zeros(n), to = zeros(n);
    require(cudaMemsetAsync(from.get(), 0x5a, bytes, nullptr));
    return 2 * static_cast<double>(bytes) / repeated_seconds([&] {
               require(cudaMemcpyAsync(to.get(), from.get(), bytes, cudaMemcpyDeviceToDevice, nullptr));
           });
}

void report_rate(benchmark::State &state, double seconds, double bytes)
{
    state.SetIterationTime(seconds);
    state.counters["GB/s"] = bytes / seconds / 1e9;
    state.counters["of_copy"] = bytes / seconds / copy_bandwidth();
}

void report_early(const std::string &what, double seconds)
{
    std::printf("%-34s %10.3f ms  so far\n", what.c_str(), 1e3 * seconds);
    std::fflush(stdout);
}
