/* LSQR on gaia, against one on cuSPARSE and cuBLAS that stores the transpose, and against the node's CPU
 * cores. The baseline's matrices are given to it scaled and transposed, and it is told how many iterations to
 * take. */
#include <cmath>
#include <numeric>

#include "benchmarks/gaia.h"
#include "benchmarks/gpu/vendor.h"

/* A with its columns scaled to norm 1, and its transpose. */
struct scaled_pair {
    std::vector<double> norms, values, transposed_values;
    std::vector<int64_t> start;
    std::vector<int32_t> rows;
    mopla_csr A, T;

    explicit scaled_pair(const mopla_csr &csr) : norms(csr.cols), start(csr.cols + 1), A(csr), T(csr)
    {
        const auto *row_start = static_cast<const int64_t *>(csr.row_start);
        const auto *column = static_cast<const int32_t *>(csr.column);
        const int64_t entries = row_start[csr.rows];
        for (int64_t e = 0; e < entries; e++) {
            norms[column[e]] += csr.value[e] * csr.value[e];
            start[column[e] + 1]++;
        }
        for (double &norm : norms)
            norm = std::sqrt(norm);
        std::partial_sum(start.begin(), start.end(), start.begin());
        std::vector<int64_t> next = start;
        values.resize(entries);
        transposed_values.resize(entries);
        rows.resize(entries);
        for (int32_t row = 0; row < csr.rows; row++)
            for (int64_t e = row_start[row]; e < row_start[row + 1]; e++) {
                rows[next[column[e]]] = row;
                transposed_values[next[column[e]]++] = values[e] = csr.value[e] / norms[column[e]];
            }
        A.value = values.data();
        T = {sizeof T, csr.cols, csr.rows, start.data(),        rows.data(), transposed_values.data(),
             64,       32,       0,        MOPLA_TRIANGLES_BOTH};
    }
};

/* Returns the length that x had. */
static double normalise(int n, double *x)
{
    double squares;
    require(cublasDdot(blas(), n, x, 1, x, 1, &squares));
    const double factor = 1 / std::sqrt(squares);
    require(cublasDscal(blas(), n, &factor, x, 1));
    return std::sqrt(squares);
}

/* The faster of the two products in each direction. Sliced ELL would pad the constraints' and the global
 * column's slices. */
static std::unique_ptr<vendor_product> fastest_product(const mopla_csr &csr, double *x, double *y)
{
    double times[2];
    for (int k = 0; k < 2; k++) {
        vendor_product product(csr, vendor_forms[k], CUDA_R_64F, x, y);
        times[k] = product.supported ? repeated_seconds([&] { product.run(1); }) : INFINITY;
    }
    return std::make_unique<vendor_product>(csr, vendor_forms[times[1] < times[0]], CUDA_R_64F, x, y);
}

static double time_vendor(const gaia_problem &g, const lsqr_timing &fp64)
{
    const scaled_pair B(g.csr);
    const int m = static_cast<int>(g.csr.rows), n = static_cast<int>(g.csr.cols);
    const vector u = zeros(m), v = zeros(n), w = zeros(n), x = zeros(n);
    const auto A = fastest_product(B.A, v.get(), u.get()), T = fastest_product(B.T, u.get(), v.get());
    require(mopla_vector_upload(context(), m, g.b.data(), u.get()));
    const double time = gpu_seconds([&] {
        double phi_bar = normalise(m, u.get()), turn = 0;
        T->run();
        double alpha = normalise(n, v.get()), rho_bar = alpha;
        for (int64_t k = 0; k < fp64.report.iterations; k++) {
            const double one = 1;
            require(cublasDscal(blas(), n, &turn, w.get(), 1));
            require(cublasDaxpy(blas(), n, &one, v.get(), 1, w.get(), 1));
            A->run(-alpha);
            const double beta = normalise(m, u.get()), rho = std::hypot(rho_bar, beta),
                         step = rho_bar * phi_bar / (rho * rho);
            T->run(-beta);
            alpha = normalise(n, v.get());
            require(cublasDaxpy(blas(), n, &step, w.get(), 1, x.get(), 1));
            turn = -alpha * beta / (rho * rho);
            phi_bar *= beta / rho;
            rho_bar *= -alpha / rho;
        }
    });
    const std::vector<double> found = download(x, n);
    for (int j = 0; j < n; j++)
        require(std::abs(found[j] / B.norms[j] - fp64.x[j]) < 1e-4, "the baseline LSQR's answer is wrong");
    return time;
}

static void lsqr(benchmark::State &state, const std::string &name)
{
    const gaia_problem g = gaia_of(name);
    mopla_context *cpu;
    require(mopla_context_create(nullptr, &cpu) == MOPLA_OK, "there is no CPU context");
    const std::shared_ptr<mopla_context> owner(cpu, mopla_context_destroy);
    while (state.KeepRunning()) {
        const lsqr_timing fp64 = time_lsqr(context(), g, AS_RUNS, MOPLA_FP64),
                          ours = time_lsqr(context(), g, AS_RUNS, MOPLA_AUTO);
        report_early("Mopla's LSQR on " + name, ours.solve);
        const double vendor = time_vendor(g, fp64);
        report_early("cuSPARSE's LSQR on " + name, vendor);
        report_rate(state, ours.solve, solve_bytes(ours));
        state.counters["setup_ms"] = 1e3 * ours.setup;
        state.counters["iterations"] = static_cast<double>(ours.report.iterations);
        state.counters["over_vendor"] = vendor / ours.solve;
        state.counters["fp64_over_vendor"] = vendor / fp64.solve;
        state.counters["csr_over_vendor"] = vendor / time_lsqr(context(), g, AS_CSR, MOPLA_AUTO).solve;
        state.counters["over_cpu"] = time_lsqr(cpu, g, AS_RUNS, MOPLA_AUTO).solve / ours.solve;
    }
}

void add_gpu_lsqr_benchmarks()
{
    const std::string name = tiny ? "gaia:1" : "gaia:50000";
    add_benchmark("lsqr/" + name, [=](benchmark::State &state) { lsqr(state, name); });
}
