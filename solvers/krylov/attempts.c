/* The record of a solve's attempts: its stretches with one method and one preconditioner. */
#include <inttypes.h>

#include "core/parallel.h"
#include "solvers/krylov/solver.h"

static const char *name_of(const mopla_operator *M)
{
    return !M ? "none" : M->info.levels > 0 ? "amg" : M->kind->refresh ? "block-jacobi" : "other";
}

/* While an attempt is open, its counts are those of the solve at its start. */
void attempt_begin(solve *s, double now)
{
    s->report.attempts = min64(s->report.attempts + 1, MOST_ATTEMPTS);
    s->attempts[s->report.attempts - 1] = (mopla_attempt){
        sizeof(mopla_attempt), s->solver->method, name_of(s->solver->M), s->report.iterations, now, NULL};
    if (s->solver->M && s->solver->M->info.levels > 0 && solve_may_widen(s))
        solve_widen(s); /* each check of a narrow matrix would cost a cycle */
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
