/* The tile Cholesky against cuSOLVER's, resident and streamed; and one product in each class of arithmetic.
 * Mopla's time counts generating the matrix and checking the factor; cuSOLVER's does not. */
#include <cmath>

#include <mopla/codec.h>

#include "benchmarks/gpu/vendor.h"

/* 60,000, or less where cuSOLVER's array would not fit. */
static int64_t order()
{
    size_t available, total;
    require(cudaMemGetInfo(&available, &total));
    return tiny ? 200
                : std::min<int64_t>(
                      60000, std::lround(std::sqrt(0.8 * static_cast<double>(total) / 8) / 2000) * 2000);
}

/* The energy is for generating the matrix too, as Mopla's is. */
static cost time_cusolver(mopla_operator *A, int64_t n)
{
    cusolverDnHandle_t handle = solver();
    cusolverDnParams_t parameters = solver_parameters();
    const vector array = zeros(n * n), failed = zeros(1);
    size_t bytes, host_bytes;
    require(cusolverDnXpotrf_bufferSize(handle, parameters, CUBLAS_FILL_MODE_LOWER, n, CUDA_R_64F,
                                        array.get(), n, CUDA_R_64F, &bytes, &host_bytes));
    const vector workspace = zeros(static_cast<int64_t>(bytes / sizeof(double) + 1));
    std::vector<char> host_workspace(host_bytes + 1);
    double seconds;
    const auto run = [&] {
        require(mopla_symmetric_copy(A, array.get(), n));
        seconds = gpu_seconds([&] {
            require(cusolverDnXpotrf(handle, parameters, CUBLAS_FILL_MODE_LOWER, n, CUDA_R_64F, array.get(),
                                     n, CUDA_R_64F, workspace.get(), bytes, host_workspace.data(), host_bytes,
                                     reinterpret_cast<int *>(failed.get())));
        });
        require(download(failed, 1)[0] == 0, "cuSOLVER met a bad pivot");
    };
    run();
    const double energy = joules(run);
    run();
    return {seconds, energy};
}

static mopla_cholesky_options options_for(double accuracy, mopla_arithmetic arithmetic)
{
    mopla_cholesky_options options = MOPLA_CHOLESKY_OPTIONS_INIT;
    options.accuracy = accuracy;
    options.arithmetic = arithmetic;
    options.tile_size = tiny ? 24 : 0;
    return options;
}

static void cholesky(benchmark::State &state, const mopla_covariance &c,
                     const mopla_cholesky_options &options)
{
    const int64_t n = order();
    const owned_operator A = ordered_covariance(n, c);
    while (state.KeepRunning()) {
        const cost peer = time_cusolver(A.get(), n);
        factor_of(A.get(), options);
        const double energy = joules([&] { factor_of(A.get(), options); });
        owned_operator L;
        const double time = gpu_seconds([&] { L = factor_of(A.get(), options); });
        report_factor(state, L.get(), {time, 0});
        state.SetLabel("order " + std::to_string(n));
        state.counters["over_cusolver"] = peer.seconds / time;
        if (!std::isnan(energy + peer.joules)) {
            state.counters["joules"] = energy;
            state.counters["cusolver_joules"] = peer.joules;
        }
    }
}

static void streamed(benchmark::State &state, mopla_conversion conversion)
{
    const owned_operator A = ordered_covariance(order() * 2 / 3, exponential_covariance);
    mopla_cholesky_options options = options_for(1e-6, MOPLA_ARITHMETIC_MIXED);
    options.gpu_bytes = 0;
    options.conversion = conversion;
    while (state.KeepRunning()) {
        owned_operator L;
        const double time = gpu_seconds([&] { L = factor_of(A.get(), options); });
        state.counters["GB_sent"] =
            static_cast<double>(report_factor(state, L.get(), {time, 0}).bytes_sent) / 1e9;
    }
}

struct product_class {
    const char *name;
    mopla_format operands, sums;
    cudaDataType operand_type, sum_type;
    cublasComputeType_t compute;
};

static const product_class classes[] = {
    {"fp64", MOPLA_FP64, MOPLA_FP64, CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F},
    {"fp32", MOPLA_FP32, MOPLA_FP32, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    {"fp16_fp32", MOPLA_FP16, MOPLA_FP32, CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F},
    {"fp16", MOPLA_FP16, MOPLA_FP16, CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_16F}};

using owned_array = std::shared_ptr<mopla_array>;

static owned_array pack(const vector &values, int64_t count, mopla_format format, void **data)
{
    mopla_array *array;
    mopla_view view = MOPLA_VIEW_INIT;
    require(mopla_array_pack(context(), count, values.get(), format, 1, &array));
    require(mopla_array_get_view(array, MOPLA_AUTO, &view));
    *data = view.data;
    return {array, mopla_array_destroy};
}

/* C = A A' for a random tile, as an update has it. Returns the seconds. */
static double time_product(const product_class &c, int n, const vector &C)
{
    void *a, *sums;
    const owned_array A = pack(random_vector(n * n), n * n, c.operands, &a),
                      result = pack(C, n * n, c.sums, &sums);
    const uint64_t one = mopla_encode(c.sums, 1), zero = 0;
    const double time = repeated_seconds([&] {
        require(cublasGemmEx(blas(), CUBLAS_OP_N, CUBLAS_OP_T, n, n, n, &one, a, c.operand_type, n, a,
                             c.operand_type, n, &zero, sums, c.sum_type, n, c.compute, CUBLAS_GEMM_DEFAULT));
    });
    require(mopla_array_unpack(result.get(), MOPLA_AUTO, C.get()));
    return time;
}

static void product(benchmark::State &state, const product_class &c)
{
    const int n = tiny ? 32 : 2048;
    const vector exact = zeros(n * n), found = zeros(n * n);
    time_product(classes[0], n, exact);
    while (state.KeepRunning()) {
        const double time = time_product(c, n, found);
        state.SetIterationTime(time);
        state.counters["Tflop/s"] = 2.0 * n * n * n / time / 1e12;
        state.counters["error"] = relative_difference(found, exact, n * n);
    }
}

void add_gpu_cholesky_benchmarks()
{
    for (const product_class &c : classes)
        add_benchmark(std::string("gemm/") + c.name, [&c](benchmark::State &state) { product(state, c); });
    static const mopla_covariance smooth = {sizeof smooth,
                                            MOPLA_KERNEL_SQUARED_EXPONENTIAL,
                                            1,
                                            0.03,
                                            NAN,
                                            0.1,
                                            1,
                                            0,
                                            0,
                                            MOPLA_LIKELIHOOD_EXACT,
                                            false,
                                            0};
    add_benchmark("cholesky/fp64/1e-8", [](benchmark::State &state) {
        cholesky(state, exponential_covariance, options_for(1e-8, MOPLA_ARITHMETIC_FP64));
    });
    add_benchmark("cholesky/mixed/1e-4", [](benchmark::State &state) {
        cholesky(state, exponential_covariance, options_for(1e-4, MOPLA_ARITHMETIC_MIXED));
    });
    add_benchmark("cholesky/mixed/1e-4/sqexp", [](benchmark::State &state) {
        cholesky(state, smooth, options_for(1e-4, MOPLA_ARITHMETIC_MIXED));
    });
    add_benchmark("streamed/at_sender",
                  [](benchmark::State &state) { streamed(state, MOPLA_CONVERSION_AUTO); });
    add_benchmark("streamed/at_receiver",
                  [](benchmark::State &state) { streamed(state, MOPLA_CONVERSION_AT_RECEIVER); });
}
