/** Iterative refinement: answers of FP64 accuracy from narrow LU or Cholesky factors. */
#ifndef MOPLA_REFINE_H
#define MOPLA_REFINE_H

#include <mopla/cholesky.h>

/** In the order in which they are tried. */
typedef enum mopla_refinement {
    MOPLA_REFINEMENT_CLASSICAL = 0, /**< x += F (b - A x) */
    MOPLA_REFINEMENT_GMRES,         /**< with F as its preconditioner, since that stalled */
    MOPLA_REFINEMENT_FP64           /**< the same two, after F was made again in FP64 */
} mopla_refinement;

/** Why narrow factors were given up. */
typedef enum mopla_fallback {
    MOPLA_FALLBACK_NONE = 0,
    MOPLA_FALLBACK_SINGULAR,   /**< a pivot was no larger than their rounding */
    MOPLA_FALLBACK_NOT_FINITE, /**< they overflowed */
    MOPLA_FALLBACK_STALLED     /**< neither kind of refinement converged */
} mopla_fallback;

typedef struct mopla_refine_options {
    size_t size;
    int64_t max_steps; /**< classical ones before GMRES, and again after it, with each set of factors */
    /** GMRES's iterations, over all columns. Negative: 60 and n / 100 more, which cost less than falling
     *  back. */
    int64_t max_gmres_iterations;
    bool fall_back;             /**< false keeps the factors as they are, and fails instead */
    mopla_work_monitor monitor; /**< follows a fall-back, and is given 1 at each step */
    void *monitor_user;
    /** The condition estimate from which the matrix counts as singular. 0 is 2^52, where no digit of x is
     *  sure. With INFINITY none is made. */
    double max_condition;
} mopla_refine_options;

#define MOPLA_REFINE_OPTIONS_INIT                                 \
    {                                                             \
        sizeof(mopla_refine_options), 30, -1, true, NULL, NULL, 0 \
    }
MOPLA_API void mopla_refine_options_init(mopla_refine_options *options, size_t size);

typedef struct mopla_refine_report {
    size_t size;
    mopla_refinement refinement;
    mopla_fallback fallback; /**< also if that happened before this call */
    int64_t steps;           /**< classical ones after the first solve; the most for any column */
    int64_t gmres_iterations;
    double backward_error; /**< ||b - A x|| / (||A|| ||x||) in the infinity norm; the most for any column */
    double relative_residual; /**< ||b - A x|| / ||b||, likewise */
    /** Of the equilibrated matrix, in the infinity norm: a lower bound, and usually a close one. 0 if none
     *  was made. */
    double condition_estimate;
} mopla_refine_report;

#define MOPLA_REFINE_REPORT_INIT                                                                    \
    {                                                                                               \
        sizeof(mopla_refine_report), MOPLA_REFINEMENT_CLASSICAL, MOPLA_FALLBACK_NONE, 0, 0, 0, 0, 0 \
    }

/** Solve A X = B with `factors`, from mopla_lu_create or mopla_cholesky_create of this A. B and X are in the
 *  context's memory, by columns, and do not overlap; X is only written. options and report may be NULL.
 *
 *  Returns MOPLA_OK only if each column has ||b - A x|| <= max(4, sqrt(n)) 2^-53 ||A|| ||x|| in the infinity
 *  norm, and so have each row and the equilibrated system. Where good factors stall, n takes sqrt(n)'s place:
 *  that bounds the rounding of the residual itself. Whatever its units, each equation must also have
 *  |b - A x| <= (n + 2) 2^-52 |A| |x|; there an unknown counts as at least 2^-106 of the largest.
 *
 *  MOPLA_SINGULAR means that A is singular to working precision. If the report's backward error is finite, X
 *  then holds what the factors made of it. The first call with a set of factors makes the condition
 *  estimate, even with no columns.
 *
 *  A column that fails does not stop the others. MOPLA_OVERFLOW means that a solution is outside a double's
 *  range. A fall-back replaces the factors for later calls; if it fails they are unchanged. */
MOPLA_API mopla_status mopla_refine(mopla_operator *A, mopla_operator *factors,
                                    const mopla_refine_options *options, int64_t columns, const double *B,
                                    int64_t ldb, double *X, int64_t ldx, mopla_refine_report *report);

/** As a phrase, such as "the narrow factors overflowed"; "" for none, and NULL for an unknown value. */
MOPLA_API const char *mopla_fallback_reason(mopla_fallback fallback);

#endif
