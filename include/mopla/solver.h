/** Iterative solvers for A x = b. */
#ifndef MOPLA_SOLVER_H
#define MOPLA_SOLVER_H

#include <mopla/operator.h>

typedef struct mopla_solver mopla_solver;

#define MOPLA_MAX_RESTART 2000

typedef enum mopla_method {
    /** The first of CG, MINRES and GMRES that suits A and M; a function is taken to be symmetric. With the
       automatic preconditioner it may end in the direct solve. */
    MOPLA_METHOD_AUTO = 0,
    MOPLA_METHOD_CG,       /**< conjugate gradients: A and M symmetric and definite, of either sign */
    MOPLA_METHOD_GMRES,    /**< restarted, on a packed basis */
    MOPLA_METHOD_BICGSTAB, /**< two products an iteration, and no basis */
    /** Jacobi relaxation, x += omega D^-1 (b - A x), for a sparse A with no M. If A is segmented, each slice
     *  of its rows reads more segments as it needs them; a reordered A is widened whole. */
    MOPLA_METHOD_RELAX,
    MOPLA_METHOD_MINRES, /**< A symmetric, and M symmetric and definite */
    MOPLA_METHOD_FGMRES, /**< GMRES with MOPLA_FLEXIBLE_ALWAYS */
    /** Sparse LU on the host, refined by GMRES, for a sparse A on one rank with no M. */
    MOPLA_METHOD_DIRECT
} mopla_method;

/** Why a solve ended. */
typedef enum mopla_stop {
    MOPLA_STOP_ERROR = 0, /**< the status says which */
    MOPLA_STOP_CONVERGED,
    MOPLA_STOP_LIMIT,
    MOPLA_STOP_STAGNATED, /**< the true residual no longer falls */
    MOPLA_STOP_BREAKDOWN, /**< A or M does not suit the method, or gave a value that is not finite */
    MOPLA_STOP_CANCELLED,
    MOPLA_STOP_ILL_CONDITIONED, /**< LSQR's condition estimate reached its limit */
    MOPLA_STOP_DIVERGED         /**< relaxation's residual and its updates both grew 1e10-fold */
} mopla_stop;

typedef struct mopla_progress {
    size_t size;
    int64_t iteration;
    double relative_residual; /**< of the equilibrated equations, once a solve has turned to those */
    bool checked;             /**< that residual is the true one, and not the recurrence's */
    mopla_format format;      /**< in which this iteration read the matrix; MOPLA_AUTO for a callback */
    double relative_normal_residual; /**< in LSQR, ||B' r|| / (||B||_F ||r||); otherwise 0 */
    int64_t column;                  /**< in mopla_solve_columns, from 0; otherwise 0 */
} mopla_progress;

/** Called at the start, after each iteration and after each check. Non-zero cancels the solve, and on one
 *  process is the last call. On a GPU, CG and relaxation run up to 7 iterations ahead of it, and those count
 *  in the report. On several ranks all monitors get the same calls, which go on until the next sum has told
 *  all. */
typedef int (*mopla_monitor)(void *user, const mopla_progress *progress);

/** Whether M may vary between GMRES's iterations, which takes twice the basis. */
typedef enum mopla_flexibility {
    MOPLA_FLEXIBLE_AUTO = 0, /**< if M is a function */
    MOPLA_FLEXIBLE_NEVER,
    MOPLA_FLEXIBLE_ALWAYS
} mopla_flexibility;

typedef struct mopla_solver_options {
    size_t size;
    mopla_method method;
    double rtol, atol;
    int64_t max_iterations; /**< negative: 20 n, and at least 200,000 */
    mopla_monitor monitor;
    void *monitor_user;
    double omega; /**< of relaxation: above 0 and below 2 */
    /** GMRES's iterations between restarts, at most MOPLA_MAX_RESTART. 0 starts with 30, and doubles that up
     *  to 480 whenever a cycle gains too little. */
    int64_t restart;
    /** Of GMRES's basis: a floating format. MOPLA_AUTO is fp32, unless the basis and A fit in the cache; it
     *  turns to fp64 if rounding spoils a cycle. */
    mopla_format basis_storage;
    mopla_flexibility flexible;
} mopla_solver_options;

#define MOPLA_SOLVER_OPTIONS_INIT                                                                    \
    {                                                                                                \
        sizeof(mopla_solver_options), MOPLA_METHOD_AUTO, 1e-10, 0, -1, NULL, NULL, 1, 0, MOPLA_AUTO, \
            MOPLA_FLEXIBLE_AUTO                                                                      \
    }
MOPLA_API void mopla_solver_options_init(mopla_solver_options *options, size_t size);

typedef struct mopla_report {
    size_t size;
    mopla_stop stop;
    mopla_method method; /**< that ran last; never MOPLA_METHOD_AUTO */
    int64_t iterations;
    double residual_norm;     /**< ||b - A x|| for the x returned, from the exact matrix */
    double relative_residual; /**< the same over ||b||; 0 if b = 0 */
    /** A lower estimate of the preconditioned matrix's condition number, from CG or GMRES; or 0. */
    double condition_estimate;
    int64_t checks;     /**< how often the true residual was computed */
    int64_t widened_at; /**< the iteration after which automatic storage read all bits, or -1 */
    mopla_format_set matrix_formats, preconditioner_formats; /**< what the iterations read */
    int64_t matrix_bytes, preconditioner_bytes, workspace_bytes;
    bool rounded_matrix; /**< the answer is for a matrix whose exact values were discarded */
    int64_t restart;     /**< GMRES's, at the end; 0 for other methods */
    mopla_format_set basis_formats;
    int64_t basis_bytes; /**< besides the workspace */
    /** The relative residual that the stopping test judged. It is relative_residual, unless the equations
     * were equilibrated: then it is larger. */
    double equilibrated_residual;
    int64_t null_vectors; /**< the dimension of the null space that the solver knows of */
    double inconsistency; /**< the norm of b's part in that space, which no x can meet, over the norm of b */
    int64_t attempts;     /**< see mopla_solver_describe_attempt */
    double setup_seconds; /**< the part of the solve's time that went into building preconditioners */
} mopla_report;

#define MOPLA_REPORT_INIT                                                                                    \
    {                                                                                                        \
        sizeof(mopla_report), MOPLA_STOP_ERROR, MOPLA_METHOD_AUTO, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, \
            0, 0, 0, 0, 0, 0                                                                                 \
    }

/** M is the preconditioner, or NULL. All workspace is taken here: a solve allocates nothing, unless A is
 *  dense, its rows prove to differ in size only then, it has a null space, or an automatic choice changes the
 * method, the basis or M. Later solves keep a basis that has grown. Returns MOPLA_NOT_SYMMETRIC if CG or
 * MINRES is named and A is not symmetric, apart from rows with no entry off the diagonal. Returns
 * MOPLA_SINGULAR if relaxation meets a zero on the diagonal, or if the direct solve finds A singular. */
MOPLA_API mopla_status mopla_solver_create(mopla_operator *A, mopla_operator *M,
                                           const mopla_solver_options *options, mopla_solver **solver);
MOPLA_API void mopla_solver_destroy(mopla_solver *solver);

/** For later solves; not from the monitor. On failure the solver keeps its options. */
MOPLA_API mopla_status mopla_solver_set_options(mopla_solver *solver, const mopla_solver_options *options);

typedef enum mopla_null_space {
    MOPLA_NULL_NONE = 0,
    /** For a symmetric sparse A: a constant on each connected part whose rows sum to zero; or else on a
       saddle point's second field, if A maps that to zero. */
    MOPLA_NULL_AUTO,
    MOPLA_NULL_CONSTANT, /**< the same, but named by the caller */
    MOPLA_NULL_GIVEN
} mopla_null_space;

/** Tell the solver which vectors a symmetric A maps to zero; at first it knows of none. Solves then find the
 *  least-squares x that is nearest to the start. If the null space was named, the tolerance is on the part of
 * b that an x can meet; if it was found, it is still on all of b. MOPLA_NULL_GIVEN takes `columns` vectors in
 * host memory, one after another. A named vector that A does not map to zero is refused, and the solver then
 * knows of none. */
MOPLA_API mopla_status mopla_solver_set_null_space(mopla_solver *solver, mopla_null_space kind,
                                                   int64_t columns, const double *vectors);

/** Solve A x = b, starting from x. b and x do not overlap, and report may be NULL.
 *
 *  Returns MOPLA_OK only if ||b - A x|| <= max(rtol ||b||, atol) on the exact matrix, and the equilibrated
 *  equations are within 8 times that relative tolerance: docs/sparse.md has the whole test. On
 *  MOPLA_NOT_CONVERGED and MOPLA_CANCELLED x holds the best iterate and the report says why. The best is the
 *  one with the least true residual, except that a run of CG cut short while it was still gaining returns its
 *  last, which has the least error in the energy norm. */
MOPLA_API mopla_status mopla_solve(mopla_solver *solver, const double *b, double *x, mopla_report *report);

/** From the monitor: put the present iterate in x, which is in the context's memory and is not the solve's.
 *  GMRES forms its iterate only at checks. On a GPU, CG and relaxation give the one that they have run ahead
 *  to. */
MOPLA_API mopla_status mopla_solver_iterate(mopla_solver *solver, double *x);

/** Solve for several columns, which start ldb and ldx entries apart, with one report each (or NULL). A column
 *  that does not converge does not stop the others; any other failure does. All reports have the first one's
 *  size.
 *
 *  CG on a large packed matrix advances up to eight columns together, and reads the matrix once for them all.
 * It then takes a workspace for each, and the monitor hears of the columns by turns. */
MOPLA_API mopla_status mopla_solve_columns(mopla_solver *solver, int64_t columns, const double *B,
                                           int64_t ldb, double *X, int64_t ldx, mopla_report *reports);

/** A stretch of a solve with one method and one preconditioner. The strings are the library's. */
typedef struct mopla_attempt {
    size_t size;
    int64_t method;             /**< a mopla_method */
    const char *preconditioner; /**< "block-jacobi", "amg", "ilu", "ilut", "lu", "other" or "none" */
    int64_t iterations;
    double seconds;     /**< with the building of its preconditioner, if the solve did that */
    const char *ending; /**< why the solve turned to the next; for the last, mopla_stop_name */
} mopla_attempt;

#define MOPLA_ATTEMPT_INIT                                         \
    {                                                              \
        sizeof(mopla_attempt), MOPLA_METHOD_AUTO, NULL, 0, 0, NULL \
    }

/** Attempt k, from 0, of the last solve. Of several columns, it is the one that made the most attempts. */
MOPLA_API mopla_status mopla_solver_describe_attempt(const mopla_solver *solver, int64_t k,
                                                     mopla_attempt *attempt);

/** "converged", "limit reached", "stagnated", "breakdown", "cancelled", "ill-conditioned", "diverged" or
 *  "error"; NULL for any other value. */
MOPLA_API const char *mopla_stop_name(mopla_stop stop);

/** "auto", "CG", "GMRES", "BiCGSTAB", "relaxation", "MINRES", "FGMRES" or "direct"; NULL for any other value.
 */
MOPLA_API const char *mopla_method_name(mopla_method method);

#endif
