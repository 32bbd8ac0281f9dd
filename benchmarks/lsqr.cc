/* LSQR on gaia against PETSc's (petsc_lsqr.c) and SciPy's (scipy_lsqr.py). Mopla's time counts packing the
 * matrix and making its preconditioner; the peers are given theirs assembled and scaled. Their own stopping
 * tests would cost them a few more iterations, so they are told to take as many as Mopla does with scaled
 * columns and FP64 storage. */
#include <cmath>

#include "benchmarks/gaia.h"

static const struct {
    const char *name;
    gaia_form form;
    mopla_format storage;
    mopla_scaling scale;
} variants[] = {{"runs", AS_RUNS, MOPLA_AUTO, MOPLA_SCALING_AUTO},
                {"runs_blocks", AS_RUNS, MOPLA_AUTO, MOPLA_SCALING_BLOCKS},
                {"runs_columns", AS_RUNS, MOPLA_FP64, MOPLA_SCALING_COLUMNS},
                {"csr", AS_CSR, MOPLA_AUTO, MOPLA_SCALING_AUTO},
                {"wrapped", WRAPPED, MOPLA_AUTO, MOPLA_SCALING_AUTO}};

static void against_peers(benchmark::State &state, const std::string &name)
{
    const gaia_problem g = gaia_of(name);
    const char *python = std::getenv("PYTHON");
    while (state.KeepRunning()) {
        lsqr_timing t;
        cost spent = cost_of([&] { t = time_lsqr(context(), g, AS_RUNS, MOPLA_AUTO, MOPLA_SCALING_AUTO); });
        spent.seconds = t.setup + t.solve;
        report_solve(state, spent, t.matrix.bytes + t.report.workspace_bytes,
                     t.report.normal_residual_norm / (t.report.matrix_norm * t.report.residual_norm));
        state.counters["of_bandwidth"] = solve_bytes(t) / t.solve / read_bandwidth();
        std::string fp64_iterations;
        for (const auto &v : variants) {
            if (&v != variants)
                t = time_lsqr(context(), g, v.form, v.storage, v.scale);
            state.counters[v.name + std::string("_s")] = t.setup + t.solve;
            state.counters[v.name + std::string("_iterations")] = static_cast<double>(t.report.iterations);
            if (v.scale == MOPLA_SCALING_COLUMNS)
                fp64_iterations = std::to_string(t.report.iterations);
        }
        const peer_run petsc =
                           run_petsc(mopla_context_threads(context()), {"petsc_lsqr", name, fp64_iterations}),
                       scipy = run_peer(
                           {python ? python : "python3", SCIPY_LSQR, MOPLA_LIBRARY, name, fp64_iterations});
        report_peer(state, "petsc", petsc, spent.seconds);
        report_peer(state, "scipy", scipy, spent.seconds);
        state.SetLabel(std::string(petsc.configuration.empty() ? petsc_absence + std::string(". ") : "") +
                       (scipy.configuration.empty() ? "SciPy is missing or failed." : ""));
        for (const auto &v : variants)
            if (std::isfinite(std::min(petsc.seconds, scipy.seconds)))
                state.counters[v.name + std::string("_over_peer")] =
                    std::min(petsc.seconds, scipy.seconds) / state.counters[v.name + std::string("_s")];
    }
}

static void alone(benchmark::State &state, const std::string &name)
{
    const gaia_problem g = gaia_of(name);
    while (state.KeepRunning()) {
        const lsqr_timing t = time_lsqr(context(), g, AS_RUNS, MOPLA_AUTO, MOPLA_SCALING_AUTO);
        state.SetIterationTime(t.solve / static_cast<double>(t.report.iterations));
        state.counters["iterations"] = static_cast<double>(t.report.iterations);
        state.counters["setup_s"] = t.setup;
        state.counters["bytes"] = static_cast<double>(t.matrix.bytes + t.report.workspace_bytes);
        state.counters["matrix_of_csr"] =
            static_cast<double>(t.matrix.bytes) / static_cast<double>(t.matrix.fp64_bytes);
        state.counters["of_bandwidth"] = solve_bytes(t) / t.solve / read_bandwidth();
    }
}

void add_lsqr_benchmarks()
{
    const std::string compared = quick ? "gaia:4000" : "gaia:20000";
    add_benchmark("lsqr/" + compared + "/peers",
                  [=](benchmark::State &state) { against_peers(state, compared); });
    if (quick)
        return;
    for (const std::string name : {"gaia:5000", "gaia:20000", "gaia:50000"})
        add_benchmark("lsqr/" + name + "/iteration", [=](benchmark::State &state) { alone(state, name); });
}
