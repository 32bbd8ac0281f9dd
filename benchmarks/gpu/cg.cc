/* CG to a true residual of 1e-10, against the fastest CG that cuSPARSE and cuBLAS make. Both start from CSR
 * on the host. The baseline's inverse blocks are given to it for nothing. */
#include <cmath>
#include <map>
#include <optional>

#include "benchmarks/gpu/vendor.h"

static const double tolerance = 1e-10;

/* The FP64 inverse of A's diagonal blocks of one size, as CSR. */
struct inverse_blocks {
    int size;
    std::vector<int64_t> start;
    std::vector<int32_t> column;
    std::vector<double> value;
};

static mopla_csr as_csr(const inverse_blocks &D)
{
    const auto n = static_cast<int64_t>(D.start.size()) - 1;
    return {sizeof(mopla_csr),   n, n, D.start.data(), D.column.data(), D.value.data(), 64, 32, 0,
            MOPLA_TRIANGLES_BOTH};
}

static inverse_blocks invert_blocks(mopla_operator *A, int64_t n, int size)
{
    mopla_operator *M = blocks_of(A, size, MOPLA_FP64);
    inverse_blocks D = {size, std::vector<int64_t>(n + 1), std::vector<int32_t>(n * size),
                        std::vector<double>(n * size)};
    for (int j = 0; j < size; j++) {
        std::vector<double> units(n);
        for (int64_t row = j; row < n; row += size)
            units[row] = 1;
        const vector image = zeros(n);
        require(mopla_apply(M, 1, upload(units.data(), n).get(), 0, image.get()));
        const std::vector<double> entries = download(image, n);
        for (int64_t row = 0; row < n; row++) {
            D.start[row + 1] = (row + 1) * size;
            D.column[row * size + j] = static_cast<int32_t>(row / size * size + j);
            D.value[row * size + j] = entries[row];
        }
    }
    mopla_operator_destroy(M);
    return D;
}

class vendor_cg
{
  public:
    vendor_cg(const mopla_csr &csr, const vendor_form &form, const inverse_blocks &D)
        : n(static_cast<int>(csr.rows)), r(zeros(n)), z(zeros(n)), p(zeros(n)), q(zeros(n)),
          A(csr, form, CUDA_R_64F, p.get(), q.get())
    {
        if (D.size == 1)
            diagonal = upload(D.value.data(), n);
        else
            M.emplace(as_csr(D), form, CUDA_R_64F, r.get(), z.get());
    }

    bool supported() const
    {
        return A.supported;
    }

    /* geam and dgmm save passes, but are written for matrices, and may be slow on one column. */
    void tune(const mopla_csr &blocks, const vendor_form &form)
    {
        const double by_geam = repeated_seconds([&] { turn(0.5); });
        turns_by_geam = false;
        turns_by_geam = by_geam < repeated_seconds([&] { turn(0.5); });
        if (!diagonal)
            return;
        const double by_dgmm = repeated_seconds([&] { precondition(); });
        M.emplace(blocks, form, CUDA_R_64F, r.get(), z.get());
        if (by_dgmm < repeated_seconds([&] { precondition(); }))
            M.reset();
    }

    /* From x = 0. Returns the iterations. If the recurrence has drifted, it goes on from the true residual.
     */
    int solve(const double *b, double *x)
    {
        const double target = tolerance * tolerance * dot(b, b);
        int iterations = 0;
        require(cudaMemsetAsync(x, 0, n * sizeof *x, nullptr));
        combine(1, b, 0, b, r.get());
        while (dot(r.get(), r.get()) > target) {
            iterations += iterate(x, iterations == 0 ? target : target / 4);
            require(iterations < 100000, "the baseline CG does not converge");
            combine(1, x, 0, x, p.get());
            A.run();
            combine(1, b, -1, q.get(), r.get());
        }
        return iterations;
    }

  private:
    int iterate(double *x, double aim)
    {
        int k = 0;
        /* The norm is a pass of its own, so it is taken at every fourth iteration. */
        for (double rho = 0; k < 100000 && (k % 4 != 0 || dot(r.get(), r.get()) > aim); k++) {
            precondition();
            const double previous = rho;
            rho = dot(r.get(), z.get());
            turn(k > 0 ? rho / previous : 0);
            A.run();
            const double step = rho / dot(p.get(), q.get()), back = -step;
            require(cublasDaxpy(blas(), n, &step, p.get(), 1, x, 1));
            require(cublasDaxpy(blas(), n, &back, q.get(), 1, r.get(), 1));
        }
        return k;
    }

    void precondition()
    {
        if (M)
            M->run();
        else
            require(cublasDdgmm(blas(), CUBLAS_SIDE_LEFT, n, 1, r.get(), n, diagonal.get(), 1, z.get(), n));
    }

    /* p = z + beta p. */
    void turn(double beta)
    {
        const double one = 1;
        if (turns_by_geam)
            return combine(1, z.get(), beta, p.get(), p.get());
        require(cublasDscal(blas(), n, &beta, p.get(), 1));
        require(cublasDaxpy(blas(), n, &one, z.get(), 1, p.get(), 1));
    }

    double dot(const double *x, const double *y) const
    {
        double sum;
        require(cublasDdot(blas(), n, x, 1, y, 1, &sum));
        return sum;
    }

    /* sum = alpha x + beta y, in one pass. It may be y. */
    void combine(double alpha, const double *x, double beta, const double *y, double *sum) const
    {
        require(cublasDgeam(blas(), CUBLAS_OP_N, CUBLAS_OP_N, n, 1, &alpha, x, n, &beta, y, n, sum, n));
    }

    int n;
    bool turns_by_geam = true;
    vector r, z, p, q;
    vendor_product A;
    std::optional<vendor_product> M;
    std::shared_ptr<double> diagonal;
};

struct timing {
    double setup = INFINITY, solve = INFINITY, iterations = 0, joules = NAN;
    const vendor_form *form = nullptr;
    int block = 0;
};

/* A solve takes seconds, so the first one's loading of kernels hardly shows, and not in a median. */
static void measure(timing &t, bool with_energy, const std::function<void()> &solve)
{
    t.solve = gpu_seconds(solve);
    t.joules = with_energy ? joules(solve) : NAN;
}

static timing time_vendor(const mopla_csr &csr, mopla_operator *A, timing t, const vector &b,
                          bool with_energy)
{
    const inverse_blocks D = invert_blocks(A, csr.rows, t.block);
    const vector x = zeros(csr.rows), image = zeros(csr.rows);
    std::optional<vendor_cg> cg;
    t.setup = gpu_seconds([&] { cg.emplace(csr, *t.form, D); });
    if (!cg->supported())
        return {};
    cg->tune(as_csr(D), *t.form);
    measure(t, with_energy, [&] { t.iterations = cg->solve(b.get(), x.get()); });
    require(mopla_apply(A, 1, x.get(), 0, image.get()));
    require(relative_difference(image, b, csr.rows) <= 1.1 * tolerance, "the baseline CG's answer is wrong");
    return t;
}

/* The configurations with the fastest solve, and the fastest with its set-up. Found once for each problem. */
static std::pair<timing, timing> choose_baselines(const mopla_csr &csr, mopla_operator *A, int natural_block,
                                                  const vector &b)
{
    timing solving, overall;
    for (int block = 1; block <= natural_block; block += std::max(natural_block - 1, 1))
        for (const vendor_form &form : vendor_forms) {
            const timing t = time_vendor(csr, A, {0, 0, 0, NAN, &form, block}, b, false);
            solving = t.solve < solving.solve ? t : solving;
            overall = t.setup + t.solve < overall.setup + overall.solve ? t : overall;
        }
    require(solving.form != nullptr, "cuSPARSE supports none of its forms");
    return {solving, overall};
}

static void cg(benchmark::State &state, const std::string &name, bool ones)
{
    const mopla_csr &csr = problem(name);
    const int64_t n = csr.rows;
    const vector b = random_vector(n), x = zeros(n);
    while (state.KeepRunning()) {
        mopla_operator *A, *M;
        mopla_solver *solver;
        mopla_report report = MOPLA_REPORT_INIT;
        mopla_operator_info blocks = MOPLA_OPERATOR_INFO_INIT;
        timing ours;
        ours.setup = gpu_seconds([&] {
            require(mopla_sparse_create(context(), &csr, nullptr, &A));
            require(mopla_block_jacobi_create(A, nullptr, &M));
            require(mopla_solver_create(A, M, nullptr, &solver));
        });
        require(mopla_operator_describe(M, &blocks));
        if (ones)
            require(mopla_apply(A, 1, upload(std::vector<double>(n, 1).data(), n).get(), 0, b.get()));

        static std::map<std::string, std::pair<timing, timing>> chosen;
        measure(ours, !ones, [&] {
            require(cudaMemsetAsync(x.get(), 0, n * sizeof(double), nullptr));
            require(mopla_solve(solver, b.get(), x.get(), &report));
        });
        report_early("Mopla's CG on " + name, ours.solve);
        if (!chosen.count(name))
            chosen[name] = choose_baselines(csr, A, blocks.largest_block, b);
        const auto [for_solving, for_all] = chosen[name];
        const timing solving = time_vendor(csr, A, for_solving, b, !ones);
        const bool same = for_all.form == for_solving.form && for_all.block == for_solving.block;
        const timing overall = same ? solving : time_vendor(csr, A, for_all, b, false);

        state.SetIterationTime(ours.solve);
        state.SetLabel(std::string(solving.form->name) + ", blocks of " + std::to_string(solving.block));
        state.counters["setup_ms"] = 1e3 * ours.setup;
        state.counters["iterations"] = static_cast<double>(report.iterations);
        state.counters["vendor_iterations"] = solving.iterations;
        state.counters["over_vendor"] = solving.solve / ours.solve;
        state.counters["over_vendor_with_setup"] =
            (overall.setup + overall.solve) / (ours.setup + ours.solve);
        if (!std::isnan(ours.joules + solving.joules)) {
            state.counters["joules"] = ours.joules;
            state.counters["vendor_joules"] = solving.joules;
        }
        mopla_solver_destroy(solver);
        mopla_operator_destroy(M);
        mopla_operator_destroy(A);
    }
}

void add_gpu_cg_benchmarks(const std::string &name)
{
    for (const bool ones : {true, false})
        add_benchmark("cg/" + name + (ones ? "/ones" : "/random"),
                      [=](benchmark::State &state) { cg(state, name, ones); });
}
