/* Peers that run as programs of their own. */
#include <cstdio>
#include <sstream>

#include "benchmarks/common.h"

peer_run run_peer(const std::vector<std::string> &command)
{
    std::string quoted;
    for (const std::string &word : command) {
        quoted += " '";
        for (const char c : word)
            quoted += c == '\'' ? R"('\'')" : std::string(1, c);
        quoted += "'";
    }
    peer_run best;
    FILE *output = popen(quoted.c_str(), "r"); // NOLINT(cert-env33-c): every word is quoted
    for (char line[256]; output && std::fgets(line, sizeof line, output);) {
        peer_run run;
        if (std::istringstream(line) >> run.configuration >> run.seconds >> run.iterations >> run.residual &&
            run.seconds < best.seconds)
            best = run;
    }
    return output && pclose(output) == 0 ? best : peer_run();
}

#ifdef PETSC_MPIEXEC
const char *const petsc_absence = "PETSc failed";
#else
const char *const petsc_absence = "PETSc is missing";
#endif

peer_run run_petsc([[maybe_unused]] int ranks, [[maybe_unused]] const std::vector<std::string> &command)
{
#ifdef PETSC_MPIEXEC
    std::vector<std::string> words = {"env", "OMP_NUM_THREADS=1",   PETSC_MPIEXEC,
                                      "-n",  std::to_string(ranks), PEER_FOLDER "/" + command[0]};
    words.insert(words.end(), command.begin() + 1, command.end());
    return run_peer(words);
#else
    return {};
#endif
}

void report_peer(benchmark::State &state, const std::string &name, const peer_run &peer, double our_seconds)
{
    if (peer.configuration.empty())
        return;
    state.counters["over_" + name] = peer.seconds / our_seconds;
    state.counters[name + "_s"] = peer.seconds;
    state.counters[name + "_iterations"] = peer.iterations;
    state.counters[name + "_accuracy"] = peer.residual;
}
