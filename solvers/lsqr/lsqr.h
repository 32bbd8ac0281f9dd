/* What LSQR's files share. Residuals are in units of a power of two near ||b||, and the scaled matrix's
 * columns have norms near 1, so that all squares stay in range. */
#ifndef MOPLA_SOLVERS_LSQR_LSQR_H
#define MOPLA_SOLVERS_LSQR_LSQR_H

#include <mopla/lsqr.h>

#include "core/operator/operator.h"
#include "solvers/cancel.h"
#include "solvers/lanczos.h"
#include "solvers/lsqr/columns.h"
#include "solvers/rows.h"
#include "solvers/system.h"

/* The true norms of one iterate. */
typedef struct lsqr_norms {
    double residual, normal, x; /* ||r||, ||B' r|| and ||N x||, which the stopping rules use */
    double gap;                 /* between B' r and the recurrence's */
    double plain_residual, plain_normal, plain_x; /* the report's: neither scaled nor in units */
} lsqr_norms;

/* All that a solve depends on, besides its vectors. io/stored/checkpoint_header.h lists what a checkpoint
 * holds of it. */
typedef struct lsqr_state {
    /* The problem. */
    double damp, unit, b_norm, b_signature;
    double matrix_norm, typical_norm; /* ||B||_F, and the root mean square of [A; damp I]'s column norms */
    int64_t scale, narrow_format;     /* as the options ask */
    double column_spread;             /* the largest column's norm over the smallest's */
    bool scaled;                      /* N has the columns' own norms, and not the typical one */
    int64_t preconditioned;

    int64_t iteration, checks, widened_at;
    int64_t narrow;     /* the iterations read a rounded matrix */
    int64_t started;    /* the recurrence has taken its first true residual */
    int64_t checked_at; /* when a check was last acted on */

    /* The recurrence. tau is ||B' r|| with a sign, and `length` the same for N p. The iterate is x + step w,
     * and the next direction is w = v + turn w: step = phi / rho, and turn = -theta / rho. */
    double alpha, beta, length, rho_bar, per_rho, tau, residual, step, turn;
    double normal_share; /* ||B' r|| over |tau|, which a preconditioner measures in its own norm */
    double x_norm;       /* ||N x||, a step late */
    double bidiagonal_squares, w_squares; /* their product estimates the condition number's square */
    lanczos spectrum;                     /* of B' B, while it is read narrow */
    double condition;

    /* Convergence. */
    double peak;                                     /* of |tau|, since the last check */
    double aim;                                      /* the share of the tolerances that calls for a check */
    double residual_last_halved, normal_last_halved; /* the true norms when they last halved */
    int64_t stalls;                                  /* checks since then at which one should have halved */
    lsqr_norms best;

    /* The search for a shorter solution: see shortest.c. */
    int64_t solved_at, confirmed_at; /* when it began, and when it found none; or -1 */
    int64_t searching;               /* it is unfinished, and x has not moved since it began */
    int64_t moves;                   /* how often it has shortened x */
} lsqr_state;

/* Reductions, in back-end memory. They follow Atu, so that one sum serves them and its shared columns.
 */
typedef struct lsqr_sums {
    double rows, before[COLUMN_SUMS], after[COLUMN_SUMS];
} lsqr_sums;

enum { LSQR_SUM_COUNT = sizeof(lsqr_sums) / sizeof(double) };

enum { COLUMN_VECTORS = 8, SAVED_COLUMN_VECTORS = 7, SIGNATURE_STREAM = 100 };

/* The row guard: the test that heavy rows do not hide light ones. Its vectors exist only if the rows are very
 * uneven. */
typedef struct row_guard {
    int64_t revision; /* of A, when its rows were measured */
    double spread;
    double *sizes, *residual, *terms, *Atu;
    mopla_lsqr *equilibrated; /* see equations.c; or NULL */
} row_guard;

/* What measuring the columns found, and for which matrix. */
typedef struct column_record {
    int64_t revision; /* of A, or -1 */
    double damp, matrix_norm, typical_norm, spread;
} column_record;

typedef struct preconditioning {
    mopla_operator *given, *band; /* either may be NULL */
    column_record made_for;       /* the band, or the finding that it does not pay */
    bool pays;
    mopla_operator *M;             /* whichever the solve uses */
    double *start, *z, *direction; /* for shortest.c. They exist with v.q, once there has been an M */
} preconditioning;

struct mopla_lsqr {
    mopla_context *ctx;
    mopla_operator *A;
    mopla_lsqr_options options;
    int64_t m, n; /* this process's lengths */
    distribution rows, cols;
    int64_t counted;  /* of its columns, in a sum over all processes */
    double *roots;    /* of the weights, or NULL */
    int64_t observed; /* the rows of all processes whose weight is not 0 */
    double *u;
    union {
        double *vectors[COLUMN_VECTORS]; /* Atu is the last of these */
        struct {
            double *best;
            column_vectors v;
        };
    };
    lsqr_sums *sums;
    lsqr_state state;
    bool solving, has_state; /* has_state: the state is consistent, and can be saved */
    row_guard guard;
    column_record measured;
    preconditioning pre;
    double misfit; /* ||r|| after the last solve, or NaN */
    mopla_lsqr_errors_info errors;
    double A_signature; /* NaN until a checkpoint needs it */
};

/* The state of one solve. An inner solve has no b: it solves B' B z = pull, or B z = 0 if pull is NULL. */
typedef struct lsqr_run {
    mopla_lsqr *lsqr;
    const double *b, *pull;
    double *x; /* holds the iterate that was last checked */
    bool inner;
    bool has_residual; /* the last check left r in u */
    int64_t resumed_at;
    int64_t pause_at; /* an earlier limit than the options have, or 0 */
    lsqr_norms checked;
    mopla_lsqr_rule rule; /* that the checked iterate meets */
    /* If the iterate meets the iteration's own rule, the factor by which it fails the further tests. */
    double shortfall;
    bool rows_hide; /* the row guard is the test that it fails */
    cancel_request cancellation;
    mopla_stop stop;
} lsqr_run;

/* iteration.c */

/* Run a stage on all the columns. Its sums are local, unless they are fetched. */
mopla_status lsqr_pass(mopla_lsqr *lsqr, column_pass pass, lsqr_sums *fetched);

/* A fused product with the weights, after which Atu and the sums so far are summed over all processes.
 * Collective. */
mopla_status lsqr_fused_product(mopla_lsqr *lsqr, read_precision width, fused_product s);

/* y = alpha x + beta y. The shared columns go by themselves, so that they are rounded alike on all processes.
 */
void lsqr_combine_columns(const mopla_lsqr *lsqr, double alpha, const double *x, double beta, double *y);

column_pass lsqr_pass_of(const mopla_lsqr *lsqr, column_stage stage);

/* Find the sizes of the columns and the norm of B. May overwrite u and `best`. */
mopla_status lsqr_measure_columns(mopla_lsqr *lsqr);

/* Set N to the columns' sizes if `scaled`, and otherwise to the typical size. */
void lsqr_scale(mopla_lsqr *lsqr, bool scaled);
mopla_status lsqr_iterate(lsqr_run *run);

/* Put the iterate in run->x and measure it. The state stays as it is, and B' r is left in Atu. */
mopla_status lsqr_check(lsqr_run *run);

/* After a check, go on from the true residual. lsqr_restart drops the search direction, and
 * lsqr_replace_residual keeps it. */
mopla_status lsqr_restart(lsqr_run *run);
mopla_status lsqr_replace_residual(lsqr_run *run);

/* rules.c */

#define USUAL_CONLIM 1e8 /* a lower one is set to regularise */

enum { UNLIKE_COLUMNS = 1 << 10 }; /* columns whose norms differ by more are taken to differ in units */
enum { UNEVEN_ROWS = 1 << 12 };    /* rows whose sizes differ by more need the row guard */

/* The first of the iteration's own rules that `norms` meet, with the tolerances times `aim`. */
mopla_lsqr_rule lsqr_rule_for(const lsqr_run *run, const lsqr_norms *norms, double aim);

/* The atol of the test with scaled columns, which a large condition estimate tightens. */
double lsqr_column_atol(const mopla_lsqr *lsqr);

/* The checked norms, as they would be with no scaling. */
lsqr_norms lsqr_norms_as_given(const lsqr_run *run);

/* After a check, set run->rule by the iteration's own rules and by the further tests. Collective. */
mopla_status lsqr_judge(lsqr_run *run);

/* equations.c. lsqr_prepare_equilibrated creates the solver for the equilibrated equations, if they may help;
 * the guard must have its vectors. lsqr_try_equilibrated runs it for a starting x. */

mopla_status lsqr_prepare_equilibrated(mopla_lsqr *lsqr);
mopla_status lsqr_try_equilibrated(lsqr_run *run);

/* guard.c */

/* Measure A's rows if they may have changed, and allocate the guard's vectors if the rows are uneven.
 * Overwrites u and Atu. Collective. */
mopla_status lsqr_prepare_guard(mopla_lsqr *lsqr);

/* convergence.c */

/* Iterate from the state until run->stop is set, and leave the answer in run->x and run->checked. */
mopla_status lsqr_converge(lsqr_run *run);
mopla_format lsqr_format(const mopla_lsqr *lsqr);
bool lsqr_is_ill_conditioned(const mopla_lsqr *lsqr);
void lsqr_report_progress(lsqr_run *run, const lsqr_norms *norms, bool checked);

/* Whether the run has stagnated at a normal residual that is only rounding. */
bool lsqr_has_reached_rounding(const lsqr_run *run);

/* Go on from v.x with these norms and no preconditioner. What was known in the old norms is void. */
void lsqr_change_norms(mopla_lsqr *lsqr, bool scaled);

/* shortest.c. lsqr_converge, and then undo what a preconditioner has added in the null space. */
mopla_status lsqr_converge_to_shortest(lsqr_run *run);

/* preconditioner.c */

/* Whether the options ask for the stopping rules and the shortest solution of A as it is. */
static inline bool lsqr_keeps_units(int64_t scale)
{
    return scale == MOPLA_SCALING_NONE || scale == MOPLA_SCALING_AUTO;
}

/* After the columns were measured, set pre.M as the options ask. If `required`, Mopla's own is made whether
 * or not it pays. Overwrites u. Collective. */
mopla_status lsqr_prepare_preconditioner(mopla_lsqr *lsqr, bool required);

/* Whether the options may call for one. */
bool lsqr_may_precondition(const mopla_lsqr *lsqr);

/* weights.c */

/* Take the weights of the options, which may be NULL. Collective. */
mopla_status lsqr_take_weights(mopla_lsqr *lsqr, const double *weights);

/* Multiply a vector of the rows by the roots of the weights. */
void lsqr_weigh(const mopla_lsqr *lsqr, double *rows);

/* workspace.c */

/* Create a solver with no row guard, which is enough for inner solves. Collective. */
mopla_status lsqr_create(mopla_operator *A, const mopla_lsqr_options *options, mopla_lsqr **created);

/* Set the state for a new solve, apart from x and what depends on A and b. */
void lsqr_reset(mopla_lsqr *lsqr);

/* Set the state's fields for b. Overwrites u. */
mopla_status lsqr_measure_rhs(mopla_lsqr *lsqr, const double *b);

/* lsqr.c */

/* mopla_lsqr_solve, with `begin` to set up the state: anew, or from a checkpoint. Collective. */
typedef mopla_status (*lsqr_beginning)(lsqr_run *run, const void *data);
mopla_status lsqr_solve_from(mopla_lsqr *lsqr, lsqr_beginning begin, const void *data, const double *b,
                             double *x, mopla_lsqr_report *report);

/* The status and the message for a run that has stopped. */
mopla_status lsqr_explain(const lsqr_run *run);

#endif
