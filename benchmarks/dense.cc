/* gemv on a packed matrix, in each format against FP64. */
#include "benchmarks/common.h"

enum { ORDER = 8000 };

static double time_gemv(const double *values, mopla_format format, bool transposed)
{
    mopla_array *A;
    require(mopla_array_pack(context(), int64_t{ORDER} * ORDER, values, format, 0, &A));
    const vector x = random_vector(ORDER), y = zeros(ORDER);
    const double time = seconds(
        [&] { require(mopla_gemv(A, MOPLA_AUTO, transposed, ORDER, ORDER, ORDER, 1, x.get(), 0, y.get())); },
        10);
    mopla_array_destroy(A);
    return time;
}

static void gemv(benchmark::State &state, mopla_format format, bool transposed)
{
    const vector values = random_vector(int64_t{ORDER} * ORDER);
    while (state.KeepRunning()) {
        const double time = time_gemv(values.get(), format, transposed);
        state.SetIterationTime(time);
        state.counters["over_fp64"] = time_gemv(values.get(), MOPLA_FP64, transposed) / time;
        state.counters["of_bandwidth"] =
            mopla_format_bits(format) / 8.0 * ORDER * ORDER / time / read_bandwidth();
    }
}

void add_dense_benchmarks()
{
    for (const bool transposed : {false, true})
        for (int code = MOPLA_FP64; mopla_format_name(static_cast<mopla_format>(code)); code++) {
            const auto format = static_cast<mopla_format>(code);
            if (quick && (transposed || format != MOPLA_FP16))
                continue;
            add_benchmark(std::string(transposed ? "gemv_transposed/" : "gemv/") + mopla_format_name(format),
                          [=](benchmark::State &state) { gemv(state, format, transposed); });
        }
}
