/* An unstructured matrix in the order of its file, or shuffled if it is generated, beside the same in reverse
 * Cuthill-McKee (RCM) order; and CG on eight right-hand sides. */
#include <algorithm>
#include <filesystem>
#include <numeric>
#include <random>

#include "benchmarks/common.h"

namespace
{

struct permuted_matrix {
    std::vector<int64_t> start = {0};
    std::vector<int32_t> column;
    std::vector<double> value;

    permuted_matrix(const mopla_csr &A, const std::vector<int32_t> &order)
    {
        const auto *from = static_cast<const int64_t *>(A.row_start);
        std::vector<int32_t> number(order.size());
        for (size_t i = 0; i < order.size(); i++)
            number[order[i]] = static_cast<int32_t>(i);
        std::vector<std::pair<int32_t, double>> entries;
        for (const int32_t row : order) {
            entries.clear();
            for (int64_t e = from[row]; e < from[row + 1]; e++)
                entries.emplace_back(number[static_cast<const int32_t *>(A.column)[e]], A.value[e]);
            std::sort(entries.begin(), entries.end());
            for (const auto &entry : entries) {
                column.push_back(entry.first);
                value.push_back(entry.second);
            }
            start.push_back(static_cast<int64_t>(column.size()));
        }
    }

    mopla_csr csr() const
    {
        const auto n = static_cast<int64_t>(start.size()) - 1;
        return {sizeof(mopla_csr),   n, n, start.data(), column.data(), value.data(), 64, 32, 0,
                MOPLA_TRIANGLES_BOTH};
    }
};

/* Each search starts where the one before ended, which is near an end of the graph. */
std::vector<int32_t> cuthill_mckee(const mopla_csr &A, int32_t seed)
{
    const auto *start = static_cast<const int64_t *>(A.row_start);
    const auto *column = static_cast<const int32_t *>(A.column);
    std::vector<int32_t> order;
    std::vector<bool> met(A.rows);
    for (size_t head = 0; head < met.size(); head++) {
        for (; head == order.size(); seed = static_cast<int32_t>((seed + 1) % A.rows))
            if (!met[seed]) {
                met[seed] = true;
                order.push_back(seed);
            }
        const auto first_new = static_cast<std::ptrdiff_t>(order.size());
        for (int64_t e = start[order[head]]; e < start[order[head] + 1]; e++)
            if (!met[column[e]]) {
                met[column[e]] = true;
                order.push_back(column[e]);
            }
        std::stable_sort(order.begin() + first_new, order.end(), [&](int32_t a, int32_t b) {
            return start[a + 1] - start[a] < start[b + 1] - start[b];
        });
    }
    return order;
}

vector permuted_vector(const vector &x, const std::vector<int32_t> &order)
{
    vector y = zeros(static_cast<int64_t>(order.size()));
    std::transform(order.begin(), order.end(), y.get(), [&](int32_t i) { return x[i]; });
    return y;
}

/* A whole solve to 1e-8, with its set-up. */
double time_columns(const mopla_csr &csr, const vector &B, int64_t columns, mopla_report *reports)
{
    const vector X = zeros(csr.rows * columns);
    mopla_solver_options options = MOPLA_SOLVER_OPTIONS_INIT;
    options.rtol = 1e-8;
    return seconds([&] {
        mopla_operator *A;
        mopla_solver *solver;
        require(mopla_sparse_create(context(), &csr, nullptr, &A));
        const owned_operator matrix(A, mopla_operator_destroy),
            M(blocks_of(A, 0, MOPLA_AUTO), mopla_operator_destroy);
        require(mopla_solver_create(A, M.get(), &options, &solver));
        const mopla_status status =
            mopla_solve_columns(solver, columns, B.get(), csr.rows, X.get(), csr.rows, reports);
        mopla_solver_destroy(solver);
        require(status);
    });
}

/* The product is in the caller's numbering. A solver's permutes no vectors, and is quicker. */
void compare_products(benchmark::State &state, const mopla_csr &given, const mopla_csr &banded)
{
    const vector x = random_vector(given.rows), y = zeros(given.rows);
    mopla_operator *A;
    require(mopla_sparse_create(context(), &given, nullptr, &A));
    const owned_operator matrix(A, mopla_operator_destroy);
    const double ours = time_operator(state, A, x.get(), y.get());
    state.counters["product_ms"] = 1e3 * ours;
    state.counters["over_csr"] = time_plain_csr(given, x.get(), y.get()) / ours;
    state.counters["over_csr_in_rcm"] = time_plain_csr(banded, x.get(), y.get()) / ours;
}

void mesh(benchmark::State &state, const std::string &name, const std::string &part)
{
    const mopla_csr &original = problem(name);
    std::vector<int32_t> order(original.rows);
    std::iota(order.begin(), order.end(), 0);
    if (name[0] != '/')
        std::shuffle(order.begin(), order.end(), std::mt19937(order.size()));
    const permuted_matrix scattered(original, order);
    const mopla_csr given = scattered.csr();
    order = cuthill_mckee(given, cuthill_mckee(given, 0).back());
    std::reverse(order.begin(), order.end());
    const permuted_matrix banded(given, order);
    const vector B = random_vector(8 * given.rows);
    mopla_report reports[8] = {MOPLA_REPORT_INIT};
    while (state.KeepRunning()) {
        if (part == "product") {
            compare_products(state, given, banded.csr());
            continue;
        }
        const double one = time_columns(given, B, 1, reports);
        state.SetIterationTime(one);
        state.counters["iterations"] = static_cast<double>(reports->iterations);
        if (part == "solve")
            state.counters["over_rcm_order"] =
                time_columns(banded.csr(), permuted_vector(B, order), 1, reports) / one;
        else
            state.counters["over_columns_in_turn"] = 8 * one / time_columns(given, B, 8, reports);
    }
}

} // namespace

void add_mesh_benchmarks(const std::string &name, bool is_file)
{
    const std::string source = is_file ? std::filesystem::absolute(name).string() : name;
    for (const std::string part : {"product", "solve", "columns"})
        if (!quick || part == "product")
            add_benchmark(std::string("mesh/").append(name).append("/").append(part),
                          [=](benchmark::State &state) { mesh(state, source, part); });
}
