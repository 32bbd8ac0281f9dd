/** Operators: matrices, preconditioners and the caller's own functions, behind one handle. */
#ifndef MOPLA_OPERATOR_H
#define MOPLA_OPERATOR_H

#include <mopla/context.h>
#include <mopla/format.h>

typedef struct mopla_operator mopla_operator;

/** Set y = A x and return 0. Anything else ends the calling function with MOPLA_CALLBACK_FAILED. With a CUDA
 *  context its GPU is current, and x may still be in the making: queue the work on the context's stream, and
 *  do not wait for it. */
typedef int (*mopla_apply_function)(void *user, const double *x, double *y);

/** Wrap a function as a matrix or a preconditioner. user is borrowed for the operator's life. Solvers take
 *  its symmetry on trust; they still check the residual that it gives. On several ranks, rows and cols are
 *  the lengths of this one's y and x, and the function sends its own messages. */
MOPLA_API mopla_status mopla_operator_create(mopla_context *ctx, int64_t rows, int64_t cols,
                                             mopla_apply_function apply, void *user, mopla_operator **A);

/** The same, with a second function that sets y = A' x. */
MOPLA_API mopla_status mopla_operator_create_with_transpose(mopla_context *ctx, int64_t rows, int64_t cols,
                                                            mopla_apply_function apply,
                                                            mopla_apply_function apply_transposed, void *user,
                                                            mopla_operator **A);

MOPLA_API void mopla_operator_destroy(mopla_operator *A);

/** y = alpha A x + beta y, from all the bits that A keeps. With beta = 0, y is not read. x and y do not
 *  overlap. In a packed matrix a zero counts as absent, so it does not carry a NaN from x into y. */
MOPLA_API mopla_status mopla_apply(mopla_operator *A, double alpha, const double *x, double beta, double *y);

/** The same, from the bits that a solver's iterations start with (iteration_formats in the info). */
MOPLA_API mopla_status mopla_apply_narrow(mopla_operator *A, double alpha, const double *x, double beta,
                                          double *y);

/** y = alpha A' x + beta y, likewise from all the bits. No transpose is stored, so the last bits of y depend
 *  on the number of threads, and on a GPU may differ between runs. Sparse and run matrices, symmetric dense
 *  ones, Cholesky factors and functions that were given a transpose have one; no other operator does. */
MOPLA_API mopla_status mopla_apply_transposed(mopla_operator *A, double alpha, const double *x, double beta,
                                              double *y);

/** mopla_apply for several columns, which start ldx and ldy entries apart. A packed matrix that is small,
 * banded or reordered is read once for every eight. */
MOPLA_API mopla_status mopla_apply_columns(mopla_operator *A, int64_t columns, double alpha, const double *X,
                                           int64_t ldx, double beta, double *Y, int64_t ldy);

/** An operator's shape and storage. A callback has no storage. On several ranks, rows and cols are the
 *  lengths of this rank's y and x, and the storage is that of all. */
typedef struct mopla_operator_info {
    size_t size;
    int64_t rows, cols;
    int64_t entries; /**< stored non-zeros, or the entries of all blocks */
    int64_t bytes;   /**< all that it holds: values, indices, scaling and any lossy copy */
    int64_t
        fp64_bytes; /**< of plain FP64 storage: CSR with 32-bit indices, the bare blocks, or FP64 levels */
    int64_t iteration_bytes; /**< what mopla_apply_narrow reads of it */
    mopla_format_set formats, iteration_formats;
    int64_t blocks; /**< of a preconditioner */
    int largest_block;
    bool rounded; /**< only a rounded matrix was kept, or factors are narrower than FP64 */
    /** Of the whole. This rank's y starts at first_row. Its x starts at first_col, and ends with the last
     *  shared_cols columns, which every rank has. */
    int64_t total_rows, total_cols, first_row, first_col, shared_cols;
    int64_t tiles;  /**< of a sparse matrix that was reordered; otherwise 0 */
    int64_t levels; /**< of multigrid; otherwise 0 */
} mopla_operator_info;

#define MOPLA_OPERATOR_INFO_INIT                                                              \
    {                                                                                         \
        sizeof(mopla_operator_info), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, false, 0, 0, 0, 0, 0, 0, 0 \
    }

MOPLA_API mopla_status mopla_operator_describe(const mopla_operator *A, mopla_operator_info *info);

#endif
