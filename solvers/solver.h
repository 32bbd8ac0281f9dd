/* What the methods share: the solver's workspace, and the state of one solve. */
#ifndef MOPLA_SOLVERS_SOLVER_H
#define MOPLA_SOLVERS_SOLVER_H

#include <mopla/solver.h>

#include "core/operator.h"

enum { WORK_VECTORS = 4, WORK_SCALARS = 3 * (MAX_QUEUED_ITERATIONS + 2) };

struct mopla_solver {
    mopla_context *ctx;
    mopla_operator *A, *M; /* M may be NULL */
    mopla_solver_options options;
    int64_t n;
    int64_t checked_revision; /* of A, when its symmetry last held */
    double *vectors[WORK_VECTORS];
    double *scalars;
};

/* One solve. Methods leave x alone and gather a correction; only a check of the true residual moves x. They
 * work in units of a power of two near the residual's norm, so that their squares stay in range. */
typedef struct solve {
    mopla_solver *solver;
    const double *b;
    double *x;
    double *correction; /* the iterate is x + unit * correction */
    double unit;
    double b_norm, tolerance;
    read_width width;    /* at which the iterations read A */
    double checked;      /* the true residual of the iterate, at the last check */
    double milestone;    /* the true residual when it last halved */
    bool cancelled;      /* by the monitor */
    int stalls;          /* checks since then at which it should have */
    mopla_report report; /* its residual is that of x */
} solve;

/* Put the iterate's true residual in `residual`, unscaled, and its norm in s->checked. x takes the iterate if
 * that is better than its own, or if `keep` and it is finite. The correction is then unscaled too: see
 * solve_rescale. */
mopla_status solve_check(solve *s, bool keep, double *residual);

/* After a check, bring the correction back to units, and copy `residual` to r in them. `anew` picks new
 * units. */
void solve_rescale(solve *s, bool anew, const double *residual, double *r);

/* Count a check, given what the recurrence expected and how far off it was. False once the solve has
 * stagnated. */
bool solve_is_gaining(solve *s, double expected, double gap);

/* Tell the monitor. False once it has cancelled. */
bool solve_announce(solve *s, double residual, bool checked);

/* From now on, read all of A's bits. */
void solve_widen(solve *s);

static inline bool solve_is_lossy(const solve *s)
{
    return s->width == WIDTH_NARROW && s->solver->A->lossy;
}

static inline bool solve_may_widen(const solve *s)
{
    return s->width == WIDTH_NARROW && s->solver->A->may_widen;
}

/* Check a caller's b, and where its x is. */
mopla_status check_system(mopla_context *ctx, int64_t rows, const double *b, int64_t cols, const double *x);

static inline int64_t iteration_limit(int64_t asked, int64_t n)
{
    return asked >= 0 ? asked : max64(200000, 20 * min64(n, INT64_MAX / 20));
}

/* A power of two near a positive norm, whose reciprocal is normal too. */
static inline double unit_near(double norm)
{
    return ldexp(1, (int)max64(-1000, min64(ilogb(norm), 1000)));
}

/* Each sets s->report.stop, and on a breakdown the message. A status is for failures outside the method. */
mopla_status cg_solve(solve *s);

#endif
