/** Compressed sparse rows, in the forms that callers have them. */
#ifndef MOPLA_CSR_H
#define MOPLA_CSR_H

#include <mopla/context.h>

typedef enum mopla_triangles {
    MOPLA_TRIANGLES_BOTH = 0, /**< every entry is given */
    MOPLA_TRIANGLES_ONE       /**< a symmetric matrix, as its upper or its lower triangle */
} mopla_triangles;

/** Arrays that a call reads, and neither changes nor keeps unless it says so. With a CUDA context each may be
 *  in host or in GPU memory. Columns may come in any order, and duplicates are summed. Values must be finite.
 *  rows and cols are at most 2^31 - 1. On several ranks these are one rank's whole rows, and cols may be
 *  larger. */
typedef struct mopla_csr {
    size_t size;
    int64_t rows, cols;
    const void *row_start; /**< rows + 1 offsets into column and value, counted from base */
    const void *column;
    const double *value;
    int row_start_bits, column_bits; /**< 32 or 64 */
    int base;                        /**< 0, or 1 as in Fortran */
    mopla_triangles triangles;
} mopla_csr;

/** Describe zero-based arrays. These are inline because the struct's size must be the caller's. */
static inline mopla_csr mopla_csr_from_int32(int64_t rows, int64_t cols, const int32_t *row_start,
                                             const int32_t *column, const double *value)
{
    const mopla_csr csr = {sizeof csr, rows, cols, row_start, column, value, 32, 32, 0, MOPLA_TRIANGLES_BOTH};
    return csr;
}

static inline mopla_csr mopla_csr_from_int64(int64_t rows, int64_t cols, const int64_t *row_start,
                                             const int64_t *column, const double *value)
{
    const mopla_csr csr = {sizeof csr, rows, cols, row_start, column, value, 64, 64, 0, MOPLA_TRIANGLES_BOTH};
    return csr;
}

/** Facts about the whole matrix, with duplicates summed and a triangle mirrored. */
typedef struct mopla_csr_info {
    size_t size;
    bool symmetric;   /**< it equals its transpose exactly */
    int64_t nonzeros; /**< stored zeros are not counted */
    double sum, frobenius_norm;
} mopla_csr_info;

#define MOPLA_CSR_INFO_INIT                    \
    {                                          \
        sizeof(mopla_csr_info), false, 0, 0, 0 \
    }

MOPLA_API mopla_status mopla_csr_describe(mopla_context *ctx, const mopla_csr *csr, mopla_csr_info *info);

#endif
