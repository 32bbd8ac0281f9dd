/* The packed product against plain FP64 CSR with 32-bit indices, and block-Jacobi's application. */

#include "benchmarks/common.h"

enum { REPEATS = 30 };

double time_plain_csr(const mopla_csr &csr, const double *x, double *y)
{
    const auto *wide_start = static_cast<const int64_t *>(csr.row_start);
    const std::vector<int32_t> start(wide_start, wide_start + csr.rows + 1);
    const auto *column = static_cast<const int32_t *>(csr.column);
    const double *value = csr.value;
    return seconds(
        [&] {
#pragma omp parallel for schedule(static)
            for (int64_t row = 0; row < csr.rows; row++) {
                double sum = 0;
                for (int32_t e = start[row]; e < start[row + 1]; e++)
                    sum += value[e] * x[column[e]];
                y[row] = sum;
            }
        },
        REPEATS);
}

double time_operator(benchmark::State &state, mopla_operator *A, const double *x, double *y)
{
    mopla_operator_info info = MOPLA_OPERATOR_INFO_INIT;
    require(mopla_operator_describe(A, &info));
    require(mopla_apply_narrow(A, 1, x, 0, y));
    const double time = seconds([&] { require(mopla_apply_narrow(A, 1, x, 0, y)); }, REPEATS);
    const double rate = static_cast<double>(info.iteration_bytes + 16 * info.rows) / time;
    state.SetIterationTime(time);
    state.counters["bytes"] = static_cast<double>(info.bytes);
    state.counters["GB/s"] = rate / 1e9;
    state.counters["of_bandwidth"] = rate / read_bandwidth();
    state.counters["bytes_over_fp64"] =
        static_cast<double>(info.bytes) / static_cast<double>(info.fp64_bytes);
    return time;
}

static void product(benchmark::State &state, const std::string &name, mopla_format storage)
{
    const mopla_csr &csr = problem(name);
    const vector x = random_vector(csr.rows), y = zeros(csr.rows);
    mopla_sparse_options options = MOPLA_SPARSE_OPTIONS_INIT;
    options.storage = storage;
    while (state.KeepRunning()) {
        mopla_operator *A;
        state.counters["pack_ms"] =
            1e3 * seconds([&] { require(mopla_sparse_create(context(), &csr, &options, &A)); });
        const double plain = time_plain_csr(csr, x.get(), y.get());
        state.counters["over_csr"] = plain / time_operator(state, A, x.get(), y.get());
        mopla_operator_destroy(A);
    }
}

static void blocks(benchmark::State &state, int size, mopla_format storage)
{
    const mopla_csr &csr = problem(large_problems()[1]);
    const vector x = random_vector(csr.rows), y = zeros(csr.rows);
    mopla_operator *A, *M;
    require(mopla_sparse_create(context(), &csr, nullptr, &A));
    while (state.KeepRunning()) {
        state.counters["setup_ms"] = 1e3 * seconds([&] { M = blocks_of(A, size, storage); });
        time_operator(state, M, x.get(), y.get());
        mopla_operator_destroy(M);
    }
    mopla_operator_destroy(A);
}

void add_product_benchmarks()
{
    for (const std::string &name : large_problems())
        for (const mopla_format storage : {MOPLA_AUTO, MOPLA_FP64})
            add_benchmark("product/" + name + "/" + mopla_format_name(storage),
                          [=](benchmark::State &state) { product(state, name, storage); });
    for (const int size : {3, 24})
        for (const mopla_format storage : {MOPLA_AUTO, MOPLA_FP64})
            add_benchmark("blocks/" + std::to_string(size) + "/" + mopla_format_name(storage),
                          [=](benchmark::State &state) { blocks(state, size, storage); });
}
