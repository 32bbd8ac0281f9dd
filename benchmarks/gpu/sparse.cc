/* The packed product against cuSPARSE's fastest, and block-Jacobi by size and format. */
#include <cmath>

#include "benchmarks/gpu/vendor.h"

/* The narrow product, which moves the operator once, reads x and writes y. */
static double time_operator(benchmark::State &state, mopla_operator *A, const vector &x, const vector &y)
{
    mopla_operator_info info = MOPLA_OPERATOR_INFO_INIT;
    require(mopla_operator_describe(A, &info));
    const double time = repeated_seconds([&] { require(mopla_apply_narrow(A, 1, x.get(), 0, y.get())); });
    report_rate(state, time, static_cast<double>(info.iteration_bytes + 16 * info.rows));
    return time;
}

/* Compare with the fastest form for these values, each of which must give `expected`. */
static std::string compare(benchmark::State &state, double ours, const mopla_csr &csr, cudaDataType values,
                           const vector &x, const vector &expected)
{
    const std::string precision = values == CUDA_R_64F ? "fp64" : "fp32";
    const char *fastest = "not supported";
    double best = INFINITY;
    for (const vendor_form &form : vendor_forms) {
        const vector y = zeros(csr.rows);
        vendor_product product(csr, form, values, x.get(), y.get());
        if (!product.supported)
            continue;
        const double time = repeated_seconds([&] { product.run(); });
        require(relative_difference(y, expected, csr.rows) < (values == CUDA_R_64F ? 1e-13 : 1e-6),
                "cuSPARSE's product differs from Mopla's");
        if (time < best) {
            best = time;
            fastest = form.name;
            state.counters["over_cusparse_" + precision] = time / ours;
        }
    }
    return precision + ": " + fastest;
}

static void product(benchmark::State &state, const std::string &name)
{
    const mopla_csr &csr = problem(name);
    const vector x = random_vector(csr.rows), y = zeros(csr.rows);
    mopla_operator *A;
    require(mopla_sparse_create(context(), &csr, nullptr, &A));
    while (state.KeepRunning()) {
        const double time = time_operator(state, A, x, y);
        state.counters["exact_ms"] =
            1e3 * repeated_seconds([&] { require(mopla_apply(A, 1, x.get(), 0, y.get())); });
        const std::string wide = compare(state, time, csr, CUDA_R_64F, x, y);
        state.SetLabel(wide + ", " + compare(state, time, csr, CUDA_R_32F, x, y));
    }
    mopla_operator_destroy(A);
}

void add_gpu_sparse_benchmarks(const std::string &name)
{
    add_benchmark("product/" + name, [=](benchmark::State &state) { product(state, name); });
}

/* Blocks of 32 take 2.1 GB in FP64. */
static void blocks(benchmark::State &state, int size, mopla_format storage)
{
    const mopla_csr &csr = problem(tiny ? "poisson:4" : "poisson:202");
    const vector x = random_vector(csr.rows), y = zeros(csr.rows);
    mopla_operator *A, *M;
    require(mopla_sparse_create(context(), &csr, nullptr, &A));
    mopla_operator *wide = blocks_of(A, size, MOPLA_FP64);
    while (state.KeepRunning()) {
        state.counters["setup_ms"] = 1e3 * gpu_seconds([&] { M = blocks_of(A, size, storage); });
        const double baseline = repeated_seconds([&] { require(mopla_apply(wide, 1, x.get(), 0, y.get())); });
        state.counters["over_fp64"] = baseline / time_operator(state, M, x, y);
        mopla_operator_destroy(M);
    }
    mopla_operator_destroy(wide);
    mopla_operator_destroy(A);
}

void add_gpu_block_benchmarks()
{
    for (const int size : {3, 8, 16, 32})
        for (const mopla_format storage : {MOPLA_FP16, MOPLA_FP32, MOPLA_FP64})
            add_benchmark("blocks/" + std::to_string(size) + "/" + mopla_format_name(storage),
                          [=](benchmark::State &state) { blocks(state, size, storage); });
}
