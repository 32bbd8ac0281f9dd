/* Reading each format: gemv both ways, whose vectors are too small to count. */
#include "benchmarks/gpu/common.h"

static void reading(benchmark::State &state, mopla_format format, bool transposed)
{
    const int64_t n = tiny ? 40 : 16400;
    const vector x = random_vector(n), y = zeros(n), values = zeros(n * n);
    for (int64_t j = 0; j < n; j++)
        require(cudaMemcpyAsync(values.get() + j * n, x.get(), n * sizeof(double), cudaMemcpyDeviceToDevice,
                                nullptr));
    mopla_array *A;
    require(mopla_array_pack(context(), n * n, values.get(), format, 0, &A));
    while (state.KeepRunning()) {
        const double time = repeated_seconds(
            [&] { require(mopla_gemv(A, MOPLA_AUTO, transposed, n, n, n, 1, x.get(), 0, y.get())); });
        report_rate(state, time, static_cast<double>(mopla_array_bytes(A)));
    }
    mopla_array_destroy(A);
}

void add_gpu_array_benchmarks()
{
    for (int format = MOPLA_FP64; mopla_format_name(mopla_format(format)); format++)
        for (const bool transposed : {false, true})
            add_benchmark(std::string("read/") + mopla_format_name(mopla_format(format)) +
                              (transposed ? "/T" : "/N"),
                          [=](benchmark::State &state) { reading(state, mopla_format(format), transposed); });
}
