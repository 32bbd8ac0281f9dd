/* The record of a solve's attempts: its stretches with one method and one preconditioner. */
#include <inttypes.h>

#include "core/parallel.h"
#include "solvers/krylov/solver.h"

/* While an attempt is open, its counts are those of the solve at its start. */
void attempt_begin(solve *s, double now)
{
    const preconditioner_traits M = operator_preconditioner_traits(s->M ? s->solver->M : NULL);
    s->report.attempts = min64(s->report.attempts + 1, MOST_ATTEMPTS);
    s->attempts[s->report.attempts - 1] =
        (mopla_attempt){sizeof(mopla_attempt), s->solver->method, M.name, s->report.iterations, now, NULL};
    if ((M.is_costly || s->solver->method == MOPLA_METHOD_MINRES) && solve_may_widen(s))
        solve_widen(s); /* each check of a narrow matrix would cost a costly iteration, or a restart */
}

void attempt_end(solve *s, double now, const char *ending)
{
    mopla_attempt *attempt = &s->attempts[s->report.attempts - 1];
    attempt->iterations = s->report.iterations - attempt->iterations;
    attempt->seconds = now - attempt->seconds;
    attempt->ending = ending;
}

void attempts_conclude(solve *s)
{
    if (s->report.attempts == 0)
        return;
    attempt_end(s, clock_now(), mopla_stop_name(s->report.stop));
    if (s->report.attempts > s->leader->attempt_count) {
        s->leader->attempt_count = s->report.attempts;
        memcpy(s->leader->attempts, s->attempts, sizeof s->attempts);
    }
}

mopla_status mopla_solver_describe_attempt(const mopla_solver *solver, int64_t k, mopla_attempt *attempt)
{
    if (!solver)
        return MOPLA_INVALID_INPUT;
    if (k < 0 || k >= solver->attempt_count)
        return INVALID(solver->ctx,
                       "the last solve made %" PRId64
                       " attempts, counted from 0, so none is attempt %" PRId64,
                       solver->attempt_count, k);
    return sized_write(solver->ctx, "mopla_attempt", &solver->attempts[k], attempt);
}
