/** Least squares by LSQR (Paige and Saunders 1982): minimise ||b - A x||^2 + damp^2 ||x||^2. */
#ifndef MOPLA_LSQR_H
#define MOPLA_LSQR_H

#include <math.h>

#include <mopla/solver.h>

typedef struct mopla_lsqr mopla_lsqr;

typedef enum mopla_scaling {
    /** Iterate on A as it is, unless its columns' units prove too unlike for that. */
    MOPLA_SCALING_NONE = 0,
    /** Iterate as if each column had norm 1. That changes which of several solutions is the shortest, and the
     *  norms in the stopping rules. The damping keeps its meaning. */
    MOPLA_SCALING_COLUMNS,
    /** Precondition as MOPLA_SCALING_BLOCKS does where that should pay, but keep the solution and the
     * stopping rules of MOPLA_SCALING_NONE. */
    MOPLA_SCALING_AUTO,
    /** As MOPLA_SCALING_COLUMNS, and precondition with a factor of the blocks that adjacent columns form. */
    MOPLA_SCALING_BLOCKS
} mopla_scaling;

typedef struct mopla_lsqr_options {
    size_t size;
    double damp; /**< toward zero, wherever x starts */
    double atol, btol;
    double conlim;          /**< give up once the condition estimate reaches this; 0 for 2^52, the most */
    int64_t max_iterations; /**< counting those before a checkpoint. Negative: 20 n, and at least 200,000 */
    mopla_scaling scale;
    mopla_monitor monitor;
    void *monitor_user;
    /** One for each row, in the context's memory: the inverse of its variance, or 0 to leave it out. They are
     *  copied. All that is said of A and b is then true of them with each row times the root of its weight.
     */
    const double *weights;
    /** Takes the place of Mopla's own. It is symmetric positive definite, and near the inverse of
     *  A' A + damp^2 I. For a right preconditioner R, give R R'. */
    mopla_operator *preconditioner;
} mopla_lsqr_options;

#define MOPLA_LSQR_OPTIONS_INIT                                                                          \
    {                                                                                                    \
        sizeof(mopla_lsqr_options), 0, 1e-10, 1e-10, 1e8, -1, MOPLA_SCALING_AUTO, NULL, NULL, NULL, NULL \
    }
MOPLA_API void mopla_lsqr_options_init(mopla_lsqr_options *options, size_t size);

/** Which of mopla_lsqr_solve's two inequalities held. */
typedef enum mopla_lsqr_rule {
    MOPLA_RULE_NONE = 0,
    MOPLA_RULE_RESIDUAL,
    MOPLA_RULE_NORMAL_RESIDUAL
} mopla_lsqr_rule;

/** The norms are for the x returned, from the exact matrix, without any scaling. */
typedef struct mopla_lsqr_report {
    size_t size;
    mopla_stop stop;
    mopla_lsqr_rule rule;
    int64_t iterations;
    double residual_norm;        /**< ||b - A x|| */
    double normal_residual_norm; /**< ||A' (b - A x) - damp^2 x|| */
    double solution_norm;
    double matrix_norm; /**< ||A||_F with the damping; estimated unless A is packed, runs, or sorted CSR */
    double condition_estimate;       /**< in the Frobenius norm, with the damping and the scaling */
    int64_t checks;                  /**< how often the true residuals were computed */
    int64_t widened_at;              /**< the iteration after which all of A's bits were read, or -1 */
    int64_t resumed_at;              /**< the checkpoint's iteration, or -1 */
    mopla_format_set matrix_formats; /**< what the iterations read */
    bool rounded_matrix;             /**< the answer is for a matrix whose exact values were discarded */
    int64_t matrix_bytes, workspace_bytes;
    int64_t scale; /**< the mopla_scaling that found the answer; never MOPLA_SCALING_AUTO */
    /** The iteration at which a preconditioned solve had met a rule and last began to look for a
     *  shorter solution; or -1. */
    int64_t solved_at;
} mopla_lsqr_report;

#define MOPLA_LSQR_REPORT_INIT                                                                               \
    {                                                                                                        \
        sizeof(mopla_lsqr_report), MOPLA_STOP_ERROR, MOPLA_RULE_NONE, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, \
            0, 0                                                                                             \
    }

/** A may have any shape and rank, and needs mopla_apply_transposed. The preconditioner is made here, and all
 *  workspace is taken: one vector of A's rows and eight of its columns; four more of its columns for a
 *  preconditioner; and three and one more if the rows' sizes differ over 4,096-fold. A solve allocates
 *  nothing, unless A is dense, or it or the options have changed since. */
MOPLA_API mopla_status mopla_lsqr_create(mopla_operator *A, const mopla_lsqr_options *options,
                                         mopla_lsqr **lsqr);
MOPLA_API void mopla_lsqr_destroy(mopla_lsqr *lsqr);

/** For later solves; not from the monitor. */
MOPLA_API mopla_status mopla_lsqr_set_options(mopla_lsqr *lsqr, const mopla_lsqr_options *options);

/** Solve, starting from x. Of several solutions it finds the nearest to that, or 0 if b = 0. report may
 *  be NULL.
 *
 *  Let B be A with damp times the identity below it, and r = (b - A x, -damp x). Returns MOPLA_OK only if
 *
 *      ||r|| <= btol ||b|| + atol ||B||_F ||x||    or    ||B' r|| <= atol ||B||_F ||r||,
 *
 *  on the exact matrix, with the report's matrix_norm. With MOPLA_SCALING_COLUMNS or MOPLA_SCALING_BLOCKS
 *  that is for the scaled B and x. Otherwise the rule holds as it stands, and within 8 times the
 *  tolerances for the scaled ones too. Rows of very unlike size have a further test, which
 *  docs/least-squares.md describes.
 *
 *  On MOPLA_NOT_CONVERGED, which includes reaching conlim, and on MOPLA_CANCELLED, x holds the best iterate
 *  and the report says why. */
MOPLA_API mopla_status mopla_lsqr_solve(mopla_lsqr *lsqr, const double *b, double *x,
                                        mopla_lsqr_report *report);

/** Write a checkpoint, from the monitor or after a solve. It replaces an older file whole or not at all. The
 *  first of a solve, like resuming, briefly takes max(m, n) + n more doubles. All ranks call it, and the
 *  first writes one file, which suits any number of ranks. */
MOPLA_API mopla_status mopla_lsqr_save(mopla_lsqr *lsqr, const char *path);

/** mopla_lsqr_solve, going on from a checkpoint; x is only written. On a CPU with the same threads,
 *  instruction set, matrix storage and options, it ends with the bits of an uninterrupted solve. A file that
 *  is damaged, or is for another A, b, damping or scaling, is refused with MOPLA_INVALID_INPUT. Even then the
 *  last solve is forgotten. */
MOPLA_API mopla_status mopla_lsqr_resume(mopla_lsqr *lsqr, const char *path, const double *b, double *x,
                                         mopla_lsqr_report *report);

/** Every unknown's standard error after the last solve, in the context's memory: s times the root of the
 *  diagonal of (B' B)^-1. s^2 is ||r||^2 over m - rank; over m with damping; and over 1 if that is 0. An
 *  error is infinite if the data do not determine the unknown.
 *
 *  Up to 4,096 unknowns it factors B' B, in 12 n^2 bytes. With more, or if that is too ill-conditioned,
 *  it makes up to 512 further solves, which the monitor follows. mopla_lsqr_describe_errors gives the
 *  accuracy. */
MOPLA_API mopla_status mopla_lsqr_estimated_errors(mopla_lsqr *lsqr, double *errors);

/** The same without the factor s: the root of the diagonal of (B' B)^-1. */
MOPLA_API mopla_status mopla_lsqr_unit_errors(mopla_lsqr *lsqr, double *errors);

/** What the calls for errors have found since the last solve. */
typedef struct mopla_lsqr_errors_info {
    size_t size;
    int64_t rank; /**< of B, or -1. An estimate if many unknowns are undetermined: s is then within 0.5% */
    double deviation; /**< s, or NaN */
    /** Of each estimated error: a bound if they are exact but for rounding, and otherwise the standard
     * deviation of the sampling, 1/32. NaN until they are found. */
    double relative_error;
    /** The standard deviation of the least accurate entry of the blocks' covariances, over the product of the
     *  two standard errors. NaN until they are found. */
    double block_error;
} mopla_lsqr_errors_info;

#define MOPLA_LSQR_ERRORS_INFO_INIT                       \
    {                                                     \
        sizeof(mopla_lsqr_errors_info), -1, NAN, NAN, NAN \
    }

MOPLA_API mopla_status mopla_lsqr_describe_errors(const mopla_lsqr *lsqr, mopla_lsqr_errors_info *info);

/** The exact standard errors of `count` unknowns, counted from 0. Both arrays are in host memory. Each
 *  costs about a solve, as does finding that the rank is full. The monitor follows those, in a second
 *  workspace. The error is infinite if the data do not determine the unknown, up to a condition estimate
 *  of conlim or 1e8, whichever is more. It is NaN if its solve does not converge, which does not stop the
 *  others. */
MOPLA_API mopla_status mopla_lsqr_exact_errors(mopla_lsqr *lsqr, int64_t count, const int64_t *unknowns,
                                               double *errors);

/** The covariance matrix of `count` unknowns, counted from 0: s^2 times their entries of (B' B)^-1, each
 *  to 1e-6 of the product of their standard errors. Both arrays are in host memory, and `covariance` has
 *  count^2 entries. It takes a vector of A's columns for each unknown. An entry is infinite if the data
 *  do not determine one of its unknowns. */
MOPLA_API mopla_status mopla_lsqr_covariance(mopla_lsqr *lsqr, int64_t count, const int64_t *unknowns,
                                             double *covariance);

/** The covariance matrices of `count` blocks of `size` adjacent unknowns, at most 32, from unknown
 *  `first`. No row of A may have entries in two blocks, and no block may lie on two ranks.
 *
 *  `covariances` is `size` vectors like x, one after another, in the context's memory. Entry j of vector
 *  k is the covariance of unknown j with the k-th of its block, or 0 if j is in none. A block's own part
 *  is exact, and what the other unknowns add is sampled by 16 to 512 solves. mopla_lsqr_describe_errors
 *  gives the accuracy. */
MOPLA_API mopla_status mopla_lsqr_block_covariances(mopla_lsqr *lsqr, int64_t first, int64_t size,
                                                    int64_t count, double *covariances);

#endif
