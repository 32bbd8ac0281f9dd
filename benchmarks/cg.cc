/* CG to a true residual of 1e-10, against PETSc's (see petsc_cg.c). Mopla's time counts packing the matrix;
 * PETSc's does not count assembling its own. */
#include <filesystem>
#include <map>
#include <numeric>

#include "benchmarks/common.h"

namespace
{

struct cg_run {
    cost spent = {INFINITY, 0};
    mopla_status status = MOPLA_OK;
    mopla_report report = MOPLA_REPORT_INIT;
    mopla_operator_info matrix = MOPLA_OPERATOR_INFO_INIT, blocks = MOPLA_OPERATOR_INFO_INIT;
};

cg_run solve_once(const mopla_csr &csr, const double *b, mopla_format storage)
{
    const vector x = zeros(csr.rows);
    mopla_sparse_options options = MOPLA_SPARSE_OPTIONS_INIT;
    options.storage = storage;
    mopla_solver_options method = MOPLA_SOLVER_OPTIONS_INIT;
    method.method = MOPLA_METHOD_CG;
    mopla_operator *A = nullptr, *M = nullptr;
    mopla_solver *cg = nullptr;
    cg_run run;
    run.spent = cost_of([&] {
        if (!(run.status = mopla_sparse_create(context(), &csr, &options, &A)) &&
            !(run.status = mopla_block_jacobi_create(A, nullptr, &M)) &&
            !(run.status = mopla_solver_create(A, M, &method, &cg)))
            run.status = mopla_solve(cg, b, x.get(), &run.report);
    });
    if (cg) {
        mopla_operator_describe(A, &run.matrix);
        mopla_operator_describe(M, &run.blocks);
    }
    mopla_solver_destroy(cg);
    mopla_operator_destroy(M);
    mopla_operator_destroy(A);
    require(run.status);
    return run;
}

/* A short solve gets its best of several turns, as PETSc's does. */
cg_run solve(const mopla_csr &csr, const double *b, mopla_format storage)
{
    cg_run best;
    for (double total = 0; total < 0.25;) {
        const cg_run run = solve_once(csr, b, storage);
        total += run.spent.seconds;
        best = run.spent.seconds < best.spent.seconds ? run : best;
    }
    return best;
}

vector right_hand_side(const mopla_csr &csr, const std::string &kind)
{
    vector b = random_vector(csr.rows);
    const auto *start = static_cast<const int64_t *>(csr.row_start);
    for (int64_t row = 0; kind == "ones" && row < csr.rows; row++)
        b[row] = std::accumulate(csr.value + start[row], csr.value + start[row + 1], 0.0);
    return b;
}

/* An iteration reads both operators, and makes at least ten passes over a vector. */
void report_run(benchmark::State &state, const cg_run &run)
{
    const mopla_report &r = run.report;
    report_solve(state, run.spent, r.matrix_bytes + r.preconditioner_bytes + r.workspace_bytes,
                 r.relative_residual);
    const int64_t moved =
        r.iterations * (run.matrix.iteration_bytes + run.blocks.iteration_bytes + 80 * run.matrix.rows);
    state.counters["iterations"] = static_cast<double>(r.iterations);
    state.counters["of_bandwidth"] = static_cast<double>(moved) / run.spent.seconds / read_bandwidth();
    state.counters["matrix_bytes_an_entry"] =
        static_cast<double>(run.matrix.bytes) / static_cast<double>(run.matrix.entries);
    state.counters["bytes_over_fp64"] =
        static_cast<double>(run.matrix.bytes) / static_cast<double>(run.matrix.fp64_bytes);
}

/* The first run of a case tries every configuration of the family; later ones repeat the fastest. */
peer_run time_petsc(const std::string &name, const std::string &rhs, const std::string &family, int ranks)
{
    static std::map<std::string, std::string> fastest;
    std::string &choice = fastest[name + rhs + family + std::to_string(ranks)];
    peer_run run = run_petsc(ranks, {"petsc_cg", name, rhs, choice.empty() ? family : choice});
    choice = run.configuration;
    return run;
}

void report_petsc(benchmark::State &state, const peer_run &peer, const cg_run &ours)
{
    report_peer(state, "petsc", peer, ours.spent.seconds);
    state.SetLabel(peer.configuration.empty() ? petsc_absence : "PETSc " + peer.configuration);
}

void generated(benchmark::State &state, const std::string &name, const std::string &rhs)
{
    const mopla_csr &csr = problem(name);
    const vector b = right_hand_side(csr, rhs);
    const int cores = mopla_context_threads(context());
    while (state.KeepRunning()) {
        const cg_run run = solve(csr, b.get(), MOPLA_AUTO);
        report_petsc(state, time_petsc(name, rhs, "jacobi", cores), run);
        report_run(state, run);
    }
}

void against_stronger_preconditioners(benchmark::State &state, const std::string &name)
{
    const mopla_csr &csr = problem(name);
    const vector b = right_hand_side(csr, "random");
    while (state.KeepRunning()) {
        const cg_run run = solve(csr, b.get(), MOPLA_AUTO);
        report_run(state, run);
        for (const std::string family : {"icc", "gamg"})
            report_peer(state, "petsc_" + family,
                        time_petsc(name, "random", family, mopla_context_threads(context())),
                        run.spent.seconds);
    }
}

/* A matrix may be so small that PETSc is faster on one rank. */
void from_file(benchmark::State &state, const std::string &path)
{
    const mopla_csr &csr = problem(path);
    const vector b = right_hand_side(csr, "ones");
    while (state.KeepRunning()) {
        const cg_run run = solve(csr, b.get(), MOPLA_AUTO);
        state.counters["over_fp64"] = solve(csr, b.get(), MOPLA_FP64).spent.seconds / run.spent.seconds;
        const peer_run all = time_petsc(path, "ones", "jacobi", mopla_context_threads(context())),
                       one = time_petsc(path, "ones", "jacobi", 1);
        report_petsc(state, one.seconds < all.seconds ? one : all, run);
        report_run(state, run);
    }
}

} // namespace

void add_cg_benchmarks()
{
    std::vector<std::string> names = large_problems();
    names.emplace_back(quick ? "poisson:100" : "poisson:160");
    for (const std::string &name : names)
        for (const std::string rhs : {"ones", "random"})
            if (!quick || rhs == "random")
                add_benchmark(std::string("cg/").append(name).append("/").append(rhs),
                              [=](benchmark::State &state) { generated(state, name, rhs); });
    for (const std::string &name : names)
        if (!quick)
            add_benchmark("icc_and_gamg/" + name,
                          [=](benchmark::State &state) { against_stronger_preconditioners(state, name); });
}

void add_matrix_benchmarks(const std::string &path)
{
    add_benchmark("matrix/" + path,
                  [=](benchmark::State &state) { from_file(state, std::filesystem::absolute(path)); });
}
