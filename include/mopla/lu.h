/** LU factorisation with partial pivoting, for the general matrices of dense.h; and the Linpack benchmark. */
#ifndef MOPLA_LU_H
#define MOPLA_LU_H

#include <mopla/refine.h>

#define MOPLA_MAX_LU_BLOCK 2048

/** In what the products of mixed arithmetic take their inputs. They add in FP32. */
typedef enum mopla_updates {
    MOPLA_UPDATES_AUTO = 0, /**< FP32; but FP16 on a GPU from order 8,192 */
    MOPLA_UPDATES_FP32,
    MOPLA_UPDATES_TF32, /**< this and the next need a GPU. Before the A100, TF32 is FP32 */
    MOPLA_UPDATES_FP16
} mopla_updates;

typedef struct mopla_lu_options {
    size_t size;
    mopla_arithmetic arithmetic;
    mopla_updates updates;
    /** Of the factors: a floating format. MOPLA_AUTO is fp64; mixed arithmetic takes only fp32. */
    mopla_format storage;
    bool look_ahead;    /**< factor the next block of columns while the others are updated */
    int64_t block_size; /**< 1 to MOPLA_MAX_LU_BLOCK, or 0 for one that suits the order and the device */
    /** With a GPU, the share of the columns that the CPU keeps and updates, up to 1. Negative measures the
     *  speeds of both, so that results may differ between runs. The CPU also takes what the GPU has no room
     *  for. */
    double cpu_share;
    int64_t gpu_bytes; /**< the most GPU memory for the factors, or -1 for what is free */
    mopla_work_monitor monitor;
    void *monitor_user;
} mopla_lu_options;

#define MOPLA_LU_OPTIONS_INIT                                                                            \
    {                                                                                                    \
        sizeof(mopla_lu_options), MOPLA_ARITHMETIC_FP64, MOPLA_UPDATES_AUTO, MOPLA_AUTO, true, 0, 0, -1, \
            NULL, NULL                                                                                   \
    }
MOPLA_API void mopla_lu_options_init(mopla_lu_options *options, size_t size);

/** Equilibrate and factor A, which is neither changed nor kept. As an operator the result is an inverse of A,
 *  as good as the factors' precision, and applied in FP64; mopla_refine makes its solutions exact.
 *  mopla_apply_transposed solves with the transpose of A.
 *
 *  A pivot that narrow factors lose in rounding or overflow makes it start again in FP64, where
 *  MOPLA_SINGULAR names a zero one. A NaN or an infinity in A is MOPLA_INVALID_INPUT. */
MOPLA_API mopla_status mopla_lu_create(mopla_operator *A, const mopla_lu_options *options,
                                       mopla_operator **factors);

/** The factors as they are now, after any fall-back. */
typedef struct mopla_lu_info {
    size_t size;
    mopla_arithmetic arithmetic;
    mopla_updates updates; /**< MOPLA_UPDATES_AUTO in FP64 arithmetic */
    mopla_format storage;
    mopla_fallback fallback;
    int64_t block_size;
    int64_t bytes;           /**< all that they hold, of which */
    int64_t host_bytes;      /**< a GPU's have this much on the host */
    int64_t workspace_bytes; /**< that making them took besides */
    double cpu_share;
} mopla_lu_info;

#define MOPLA_LU_INFO_INIT                                                                                 \
    {                                                                                                      \
        sizeof(mopla_lu_info), MOPLA_ARITHMETIC_FP64, MOPLA_UPDATES_AUTO, MOPLA_AUTO, MOPLA_FALLBACK_NONE, \
            0, 0, 0, 0, 0                                                                                  \
    }

MOPLA_API mopla_status mopla_lu_describe(const mopla_operator *factors, mopla_lu_info *info);

/** mopla_dense_wrap, mopla_lu_create and mopla_refine in one call: LAPACK's dgesv, but A and B stay as they
 *  are. A may be wherever mopla_dense_wrap takes it. */
MOPLA_API mopla_status mopla_lu_solve(mopla_context *ctx, int64_t n, const double *A, int64_t lda,
                                      const mopla_lu_options *options, int64_t columns, const double *B,
                                      int64_t ldb, double *X, int64_t ldx, mopla_refine_report *report);

/** Linpack's matrix, with entries uniform on (-0.5, 0.5) that are generated whenever they are read. b, in the
 *  context's memory, gets its right-hand side unless it is NULL. */
MOPLA_API mopla_status mopla_linpack_create(mopla_context *ctx, int64_t n, double *b, mopla_operator **A);

/** ||A x - b|| / (2^-53 (||A|| ||x|| + ||b||) n) in the infinity norm, for a general dense A. It is infinite
 *  if x is not finite. Linpack passes below 16. */
MOPLA_API mopla_status mopla_linpack_check(mopla_operator *A, const double *b, const double *x,
                                           double *scaled_residual);

#endif
