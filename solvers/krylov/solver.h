/* What the methods share: the solver's workspace, and the state of one solve. */
#ifndef MOPLA_SOLVERS_KRYLOV_SOLVER_H
#define MOPLA_SOLVERS_KRYLOV_SOLVER_H

#include <mopla/solver.h>

#include "core/operator/operator.h"
#include "solvers/cancel.h"
#include "solvers/krylov/basis.h"
#include "solvers/krylov/lifting.h"
#include "solvers/krylov/null_space.h"
#include "solvers/krylov/weights.h"
#include "solvers/precond/smoother/relaxation.h"
#include "solvers/system.h"

enum { MOST_VECTORS = 7, MOST_ATTEMPTS = 12, WORK_SCALARS = 3 * (MAX_PIECES + 1) };

struct mopla_solver {
    mopla_context *ctx;
    mopla_operator *given_A, *given_M; /* M may be NULL */
    mopla_operator *A, *M;             /* those, or their twins: see numbering.c */
    double *internal_b, *internal_x;   /* for the twins */
    mopla_solver_options options;
    int64_t n, order;        /* this process's rows, and those of all */
    mopla_method method;     /* for which the workspace is ready */
    mopla_operator *factors; /* M, if the method that was named is the direct solve */
    struct solve *running;   /* the one that last called the monitor; or NULL */
    bool weighs;             /* false for an inner solve, whose caller judges the result */
    matrix_form form;        /* found when a method or the null space needs it */
    lifting lifting;
    mopla_method least_method; /* that has not failed on A's present values: CG, MINRES or GMRES */
    bool has_bicgstab_failed;
    double *vectors[MOST_VECTORS];
    double *scalars;
    krylov_basis basis;
    basis_shape first_shape; /* from which that has grown */
    relaxation relaxation;
    equation_weights weights;
    null_space null_space; /* a duplicate uses its leader's */
    double *consistent_b;  /* and room for the starting x; or NULL */
    mopla_attempt attempts[MOST_ATTEMPTS];
    int64_t attempt_count;
};

/* Whether CG and MINRES set the fixed rows first. A named MINRES with no preconditioner needs that only for
 * symmetry, and otherwise takes the textbook's steps. */
static inline bool solver_lifts(const mopla_solver *solver)
{
    return solver->form.lifts && !(solver->options.method == MOPLA_METHOD_MINRES &&
                                   solver->form.is_symmetric && !solver->M && !solver->weights.scaling);
}

/* The caller's b, while a solve runs on a part of it. */
typedef struct whole_system {
    const double *b;
    double b_norm, tolerance;
} whole_system;

/* How the residual has fallen since a method began with its preconditioner. */
typedef struct rate_watch {
    int64_t revision, began;      /* M's revision, and the iteration after which it began */
    int64_t recorded_at;          /* when M was last given a record */
    double least, recorded_least; /* the least residual: now, and then */
    double iterations_left;       /* at the rate of the last record */
    bool by_matrix;               /* CG has broken down, since the matrix is not definite */
    bool is_left;                 /* CG has stopped, since M has become one for another method */
    const char *reason;           /* why M wishes to change; or NULL */
} rate_watch;

/* One solve. Methods leave x alone and gather a correction; only a check of the true residual moves x. They
 * work in units of a power of two near the residual's norm, so that their squares stay in range.
 *
 * A solve begins on the equations as given. Where rows are uneven, it goes on with weights once it has met
 * the tolerance without them, or cannot. From then on every residual norm here is the weighted one. */
typedef struct solve {
    mopla_solver *solver;
    mopla_solver *leader; /* the caller's: another one if this solve is one of several at a time */
    int64_t column;
    const double *b;
    double *x, *given_x;
    double *correction; /* the iterate is x + unit * (correction + pending_alpha * pending) */
    double unit;
    const double *pending;
    double pending_alpha;
    mopla_operator *M;     /* the caller's, the weights' scaling, or NULL */
    const double *weights; /* or NULL */
    int stalls;            /* checks since then at which it should have halved */
    bool at_check;         /* the correction is the iterate itself */
    bool by_size_only;     /* the weights do not yet take account of x */
    bool reweighed;        /* the last check was the first with weights */
    double b_norm, tolerance;
    read_precision width;  /* at which the iterations read A */
    mopla_format format;   /* the narrowest in which they do */
    double checked;        /* the true residual of the iterate, at the last check */
    double checked_before; /* the same at the check before */
    double best;           /* the true residual of x */
    double last_halved;    /* the true residual when it last halved */
    double *start;         /* a copy of the starting x, if there is a null space */
    whole_system whole;    /* zeros unless b has a part in the null space */
    rate_watch watch;
    const char *advice; /* for the message, if the solve is stuck */
    mopla_attempt attempts[MOST_ATTEMPTS];
    cancel_request *cancellation;
    mopla_report report; /* its residual is that of x */
} solve;

/* Create a solver for an inner solve, which has no weights. It also runs on a grid: there each process has
 * whole vectors, so that all norms come out too large by one factor. */
mopla_status solver_create(mopla_operator *A, mopla_operator *M, const mopla_solver_options *given,
                           mopla_solver **created);

/* Another solver like this one, with a workspace of its own. Collective. */
mopla_status solver_duplicate(const mopla_solver *solver, mopla_solver **created);

/* solve.c. A solve is begun, run by a method unless its report then has a stop, and ended, even after a
 * failure. solve_end takes the status so far, and returns that of mopla_solve. Collective. */
solve solve_for(mopla_solver *solver, const double *b, double *x, cancel_request *cancellation);
mopla_status solve_begin(solve *s, mopla_report *report);
mopla_status solve_end(solve *s, mopla_status status, mopla_report *report);

/* singular.c. Once b's norm and the tolerance are set, turn to the part of b that an x can meet; and, after
 * the method has its verdict, turn back. Collective. */
mopla_status singular_begin(solve *s);
mopla_status singular_end(solve *s);

/* attempts.c. `now` is the clock's time. attempts_conclude ends the last, and leaves them all with the
 * caller's solver. */
void attempt_begin(solve *s, double now);
void attempt_end(solve *s, double now, const char *ending);
void attempts_conclude(solve *s);

/* numbering.c */

/* Set solver->A and M from the given ones. */
mopla_status numbering_choose(mopla_solver *solver);

/* Replace s->b and s->x by copies in the solver's numbering, if that is not the caller's. */
void numbering_enter(solve *s);

/* x += alpha from, for an x in the caller's numbering and a `from` in the solver's. */
void numbering_add(const mopla_solver *solver, double alpha, const double *from, double *x);

/* Put the iterate's true residual in `residual`, unscaled, and its norm in s->checked. x takes the iterate if
 * that is better than its own, or if `keep` and it is finite. The correction is then unscaled too: see
 * solve_rescale. Collective. */
mopla_status solve_check(solve *s, bool keep, double *residual);

/* solve_is_acceptable: whether x is good enough, if the solve can go no further. solve_verdict: the stop that
 * the last check calls for, or STILL_RUNNING. */
bool solve_is_acceptable(const solve *s);
mopla_stop solve_verdict(const solve *s);

/* Whether x's residual is no more than the rounding of A x, so that no solver could do better. It overwrites
 * vectors 1 and 2. Collective. */
mopla_status solve_is_at_floor(const solve *s, bool *is_at_floor);

/* After a check, make the iterate meet the fixed rows' equations, and check it again. Collective. */
mopla_status solve_lift(solve *s, double *residual);

/* Weigh the residuals of all later checks. While x is far from the answer its terms would mislead, so weights
 * `by_size_only` leave them out until the tolerance is near. */
mopla_status solve_take_weights(solve *s, bool by_size_only);

/* After a check, bring the correction back to units, and copy `residual` to r in them. `anew` picks new
 * units. */
void solve_rescale(solve *s, bool anew, const double *residual, double *r);

/* r = weights r. */
static inline void solve_weigh(const solve *s, double *r)
{
    if (s->weights)
        vector_multiply(s->solver->ctx, s->solver->n, r, s->weights, r);
}

/* *direction = M (r / weights), which is r itself or is put in z. `work` is another vector. */
mopla_status solve_precondition(const solve *s, const double *r, double *work, double *z,
                                const double **direction);

/* Count a check, given what the recurrence expected and how far off it was. False once the solve has
 * stagnated. */
bool solve_is_gaining(solve *s, double expected, double gap);

/* Call the monitor. Returns false once it has cancelled. Collective. */
bool solve_call_monitor(solve *s, double residual, bool checked);

/* Count and report an iteration, and return what ends the solve there, if anything. */
mopla_stop solve_count(solve *s, double residual);

/* Leave the message for an iteration that made a NaN or an infinity, and return its stop. */
mopla_stop solve_overflowed(const solve *s);

/* Check and report the iterate, and set the report's stop: to `pending`, unless the check decides.
 * Collective. */
mopla_status solve_conclude(solve *s, mopla_stop pending, double *residual);

/* The residual at which to check next after a restart. It is the tolerance, but at least 256 epsilon times
 * the last true residual, or a tenth of that residual after a stall. */
double solve_target(const solve *s);

/* How many iterations to issue before looking at them: as many as the back end likes, but no more than the
 * target needs at twice the mean rate so far, since those past it would be wasted. */
int64_t solve_batch_length(const solve *s, double first_residual, double residual, double target);

/* A recurrence's least residual so far. */
typedef struct stagnation {
    double least;
    int64_t least_at;
} stagnation;

enum { GRACE_ITERATIONS = 1000 }; /* iterations that any run may spend without gain */

static inline stagnation stagnation_begin(const solve *s)
{
    return (stagnation){INFINITY, s->report.iterations};
}

/* Record an iteration's residual. True once half of the run, and GRACE_ITERATIONS, have passed without a new
 * least one. */
bool has_stagnated(stagnation *p, const solve *s, double residual);

/* From now on, read all of A's bits. */
void solve_widen(solve *s);

static inline bool solve_is_lossy(const solve *s)
{
    return s->width == READ_NARROW && operator_storage(s->solver->A)->lossy;
}

static inline bool solve_may_widen(const solve *s)
{
    return s->width == READ_NARROW && operator_storage(s->solver->A)->may_widen;
}

/* The unit roundoff of A as the iterations read it. */
static inline double solve_roundoff(const solve *s)
{
    return mopla_format_roundoff(solve_is_lossy(s) ? s->format : MOPLA_FP64);
}

/* methods.c */

/* Choose the method for these options and A's present values, and allocate its workspace. Collective. */
mopla_status method_prepare(mopla_solver *solver, const mopla_solver_options *options);

/* Bring solver->form up to date. Collective. */
mopla_status method_find_form(mopla_solver *solver);
void method_release(mopla_solver *solver);
void method_describe(const mopla_solver *solver, mopla_report *report);

/* Whether the rows are so uneven that the method must use weights from the start. */
bool method_starts_weighted(const mopla_solver *solver);

/* Run the method once, from a checked x whose residual is in vectors[2]. Collective. */
mopla_status method_run(solve *s);

/* Whether the method works in the norm of a symmetric M, and on a lifted system. */
static inline bool method_is_lanczos(mopla_method method)
{
    return method == MOPLA_METHOD_CG || method == MOPLA_METHOD_MINRES;
}

static inline bool can_change(const mopla_operator *M)
{
    return M && M->kind->judge;
}

/* watch.c. Those that return a status are collective. */

/* Start to watch the rate, after a check. */
void watch_begin(solve *s);

/* Record an iteration's residual. Each time that the iterations have grown by a half, M judges them. If it
 * wishes to change, or the solve is hopeless, *stop ends the method. */
mopla_status watch_iteration(solve *s, double residual, mopla_stop *stop);

/* Whether M has changed since the watch began, as another column's solve may make it. */
bool watch_has_new_preconditioner(const solve *s);

/* Have M judge the method so far, which has this stop. That sets s->watch.reason. */
mopla_status watch_report(solve *s, mopla_stop stop);

/* ladder.c. All are collective. */

/* Before a solve: have an automatic M suit the method that was named. */
mopla_status ladder_suit_method(mopla_solver *solver);

/* Let M change as it wishes, and begin a new attempt if it has. The method may then be another. */
mopla_status ladder_climb(solve *s);

/* After a method has stopped short: go on with another preconditioner, another method or weights, for as long
 * as one may help. */
mopla_status ladder_recover(solve *s);

basis_shape gmres_first_shape(const mopla_solver *solver, mopla_method method,
                              const mopla_solver_options *options);

/* The methods, each in its folder's convergence.c. Each sets s->report.stop, and on a breakdown the message.
 * A status is for failures outside the method. */
mopla_status cg_solve(solve *s);
/* CG on up to COLUMNS_AT_ONCE solves with one matrix. Each one's last message is kept in `causes`. */
mopla_status cg_solve_together(solve *const *solves, int count, char (*causes)[MESSAGE_BYTES]);
mopla_status minres_solve(solve *s);
mopla_status gmres_solve(solve *s);
mopla_status bicgstab_solve(solve *s);
mopla_status relax_solve(solve *s);

#endif
