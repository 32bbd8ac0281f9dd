/* LSQR on gaia against PETSc's (petsc_lsqr.c) and SciPy's (scipy_lsqr.py). Mopla's time counts packing the
 * matrix and finding its column norms; the peers are given theirs assembled and scaled. Their own stopping
 * tests would cost them a few more iterations, so they are told to take as many as FP64 storage does. */
#include <cmath>

#include "benchmarks/gaia.h"

static const struct {
    const char *name;
    gaia_form form;
    mopla_format storage;
} variants[] = {{"runs", AS_RUNS, MOPLA_AUTO},
                {"runs_fp64", AS_RUNS, MOPLA_FP64},
                {"csr", AS_CSR, MOPLA_AUTO},
                {"csr_seg32", AS_CSR, MOPLA_SEG32},
                {"wrapped", WRAPPED, MOPLA_AUTO}};

static void report_peer(benchmark::State &state, const std::string &name, const peer_run &peer)
{
    if (peer.configuration.empty())
        return;
    state.counters[name + "_s"] = peer.seconds;
    state.counters[name + "_iterations"] = peer.iterations;
    state.counters[name + "_accuracy"] = peer.residual;
}

static void against_peers(benchmark::State &state, const std::string &name)
{
    const gaia_problem g = gaia_of(name);
    while (state.KeepRunning()) {
        int64_t fp64_iterations = 0;
        for (const auto &v : variants) {
            const lsqr_timing t = time_lsqr(context(), g, v.form, v.storage);
            state.counters[v.name + std::string("_s")] = t.setup + t.solve;
            state.counters[v.name + std::string("_iterations")] = static_cast<double>(t.report.iterations);
            fp64_iterations = v.storage == MOPLA_FP64 ? t.report.iterations : fp64_iterations;
        }
        const std::string arguments = " " + name + " " + std::to_string(fp64_iterations);
        peer_run petsc;
#ifdef PETSC_LSQR
        petsc = run_peer(on_all_cores(PETSC_LSQR) + arguments);
#endif
        const peer_run scipy =
            run_peer("\"${PYTHON:-/usr/bin/python3}\" '" SCIPY_LSQR "' '" MOPLA_LIBRARY "'" + arguments);
        report_peer(state, "petsc", petsc);
        report_peer(state, "scipy", scipy);
        state.SetLabel(std::string(petsc.configuration.empty() ? "PETSc is missing or failed. " : "") +
                       (scipy.configuration.empty() ? "SciPy is missing or failed." : ""));
        state.SetIterationTime(state.counters["runs_s"]);
        for (const auto &v : variants)
            if (std::isfinite(std::min(petsc.seconds, scipy.seconds)))
                state.counters[v.name + std::string("_over_peer")] =
                    std::min(petsc.seconds, scipy.seconds) / state.counters[v.name + std::string("_s")];
    }
}

static void alone(benchmark::State &state, const std::string &name, gaia_form form, mopla_format storage)
{
    const gaia_problem g = gaia_of(name);
    while (state.KeepRunning()) {
        const lsqr_timing t = time_lsqr(context(), g, form, storage);
        state.SetIterationTime(t.solve / static_cast<double>(t.report.iterations));
        state.counters["iterations"] = static_cast<double>(t.report.iterations);
        state.counters["setup_s"] = t.setup;
        state.counters["bytes"] = static_cast<double>(t.matrix.bytes + t.report.workspace_bytes);
        state.counters["matrix_of_csr"] =
            static_cast<double>(t.matrix.bytes) / static_cast<double>(t.matrix.fp64_bytes);
        state.counters["of_read_bandwidth"] = solve_bytes(t) / t.solve / read_bandwidth();
    }
}

void add_lsqr_benchmarks()
{
    add_benchmark("lsqr/gaia:20000/peers",
                  [](benchmark::State &state) { against_peers(state, "gaia:20000"); });
    for (const std::string name : {"gaia:5000", "gaia:20000", "gaia:50000"})
        for (const auto &v : variants)
            add_benchmark("lsqr/" + name + "/iteration/" + v.name,
                          [=](benchmark::State &state) { alone(state, name, v.form, v.storage); });
}
