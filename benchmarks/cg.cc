/* CG to a true residual of 1e-10, against the fastest of PETSc's configurations (see petsc_cg.c).
 * Mopla's time counts packing the matrix; PETSc's does not count assembling its own. */
#include <map>
#include <numeric>

#include "benchmarks/common.h"

static double time_mopla(const mopla_csr &csr, const double *b, mopla_report *report)
{
    const vector x = zeros(csr.rows);
    mopla_operator *A, *M;
    mopla_solver *cg;
    const double time = seconds([&] {
        require(mopla_sparse_create(context(), &csr, nullptr, &A));
        require(mopla_block_jacobi_create(A, nullptr, &M));
        require(mopla_solver_create(A, M, nullptr, &cg));
        require(mopla_solve(cg, b, x.get(), report));
    });
    mopla_solver_destroy(cg);
    mopla_operator_destroy(M);
    mopla_operator_destroy(A);
    return time;
}

/* The first run of a case tries every configuration; later ones repeat the fastest. */
static peer_run time_petsc([[maybe_unused]] const std::string &arguments)
{
    peer_run best;
#ifdef PETSC_CG
    static std::map<std::string, std::string> fastest;
    best = run_peer(on_all_cores(PETSC_CG) + " " + arguments + " " + fastest[arguments]);
    fastest[arguments] = best.configuration;
#endif
    return best;
}

static void cg(benchmark::State &state, const std::string &name, const std::string &rhs)
{
    const mopla_csr &csr = problem(name);
    const vector b = random_vector(csr.rows);
    const auto *start = static_cast<const int64_t *>(csr.row_start);
    for (int64_t row = 0; rhs == "ones" && row < csr.rows; row++)
        b[row] = std::accumulate(csr.value + start[row], csr.value + start[row + 1], 0.0);
    const std::string arguments = name + " " + rhs;
    while (state.KeepRunning()) {
        mopla_report report = MOPLA_REPORT_INIT;
        const double time = time_mopla(csr, b.get(), &report);
        state.SetIterationTime(time);
        state.counters["iterations"] = static_cast<double>(report.iterations);
        const peer_run peer = time_petsc(arguments);
        state.SetLabel(peer.configuration.empty() ? "PETSc is missing or failed"
                                                  : "PETSc " + peer.configuration);
        if (!peer.configuration.empty()) {
            state.counters["over_petsc"] = peer.seconds / time;
            state.counters["petsc_s"] = peer.seconds;
            state.counters["petsc_iterations"] = peer.iterations;
            state.counters["petsc_residual"] = peer.residual;
        }
    }
}

void add_cg_benchmarks()
{
    for (const char *name : large_problems)
        for (const char *rhs : {"ones", "random"})
            add_benchmark(std::string("cg/") + name + "/" + rhs,
                          [=](benchmark::State &state) { cg(state, name, rhs); });
}
