/* Peers that run as programs of their own. */
#include <cstdio>
#include <sstream>

#include "benchmarks/common.h"

peer_run run_peer(const std::string &command)
{
    peer_run best;
    FILE *output = popen(command.c_str(), "r"); // NOLINT(cert-env33-c): the command holds no outside text
    for (char line[256]; output && std::fgets(line, sizeof line, output);) {
        peer_run run;
        if (std::istringstream(line) >> run.configuration >> run.seconds >> run.iterations >> run.residual &&
            run.seconds < best.seconds)
            best = run;
    }
    return output && pclose(output) == 0 ? best : peer_run();
}

#ifdef PETSC_MPIEXEC
std::string on_all_cores(const std::string &program)
{
    return "OMP_NUM_THREADS=1 '" PETSC_MPIEXEC "' -n " + std::to_string(mopla_context_threads(context())) +
           " '" + program + "'";
}
#endif
