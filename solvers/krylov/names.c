/* The names of the methods and of the reasons for stopping, as messages and reports give them. */
#include <mopla/solver.h>

const char *mopla_method_name(mopla_method method)
{
    static const char *const names[] = {
        [MOPLA_METHOD_AUTO] = "auto",        [MOPLA_METHOD_CG] = "CG",
        [MOPLA_METHOD_GMRES] = "GMRES",      [MOPLA_METHOD_BICGSTAB] = "BiCGSTAB",
        [MOPLA_METHOD_RELAX] = "relaxation", [MOPLA_METHOD_MINRES] = "MINRES",
        [MOPLA_METHOD_FGMRES] = "FGMRES",    [MOPLA_METHOD_DIRECT] = "direct",
    };
    return (size_t)method < sizeof names / sizeof *names ? names[method] : NULL;
}

const char *mopla_stop_name(mopla_stop stop)
{
    static const char *const names[] = {
        [MOPLA_STOP_ERROR] = "error",
        [MOPLA_STOP_CONVERGED] = "converged",
        [MOPLA_STOP_LIMIT] = "limit reached",
        [MOPLA_STOP_STAGNATED] = "stagnated",
        [MOPLA_STOP_BREAKDOWN] = "breakdown",
        [MOPLA_STOP_CANCELLED] = "cancelled",
        [MOPLA_STOP_ILL_CONDITIONED] = "ill-conditioned",
        [MOPLA_STOP_DIVERGED] = "diverged",
    };
    return (size_t)stop < sizeof names / sizeof *names ? names[stop] : NULL;
}
