/** Arrays of doubles in fewer bits, and the dense kernels that read them.
 *
 *  A packed array holds one format and a power-of-two scale. A segmented array holds each double as two
 *  32-bit or four 16-bit planes, so that one lossless copy can be read at several widths.
 *
 *  A `reading` picks that width: MOPLA_AUTO for all that the array holds, or a format that it can give. Two
 *  segments give seg32 and fp64; four give seg16, seg32, seg48 and fp64. A segmented array that holds a NaN,
 *  an infinity or a value whose leading segment would overflow, is always read at full width. */
#ifndef MOPLA_ARRAY_H
#define MOPLA_ARRAY_H

#include <mopla/context.h>
#include <mopla/format.h>

typedef struct mopla_array mopla_array;

/** Where one reading of an array lies, for mopla_load in codec.h. */
typedef struct mopla_view {
    size_t size;
    mopla_format format;  /**< of each plane */
    int planes;           /**< how many are read: 1 for a packed array */
    int64_t plane_stride; /**< in codes */
    double scale;         /**< value = decoded code * scale */
    void *data;           /**< in the context's memory; owned by the array */
} mopla_view;

#define MOPLA_VIEW_INIT                               \
    {                                                 \
        sizeof(mopla_view), MOPLA_AUTO, 0, 0, 0, NULL \
    }

/** Pack n values from the context's memory, rounding each once to nearest. MOPLA_AUTO takes a format that
 *  holds them all exactly.
 *
 *  scale is a power of two, or 0 for one that suits the values; fp64 and the seg formats take only 0 or 1.
 *  Returns MOPLA_OVERFLOW if a value does not fit. */
MOPLA_API mopla_status mopla_array_pack(mopla_context *ctx, int64_t n, const double *values,
                                        mopla_format format, double scale, mopla_array **array);

/** Keep n values from the context's memory, with every bit, as 2 or 4 segments. */
MOPLA_API mopla_status mopla_array_segment(mopla_context *ctx, int64_t n, const double *values, int segments,
                                           mopla_array **array);

MOPLA_API void mopla_array_destroy(mopla_array *array);

MOPLA_API int64_t mopla_array_length(const mopla_array *array);
MOPLA_API int64_t mopla_array_bytes(const mopla_array *array);

/** The view is valid for the array's life. */
MOPLA_API mopla_status mopla_array_get_view(const mopla_array *array, mopla_format reading, mopla_view *view);

/** Widen all its values into the context's memory. */
MOPLA_API mopla_status mopla_array_unpack(const mopla_array *array, mopla_format reading, double *values);

/** *result = x . y, with result in host memory. */
MOPLA_API mopla_status mopla_dot(const mopla_array *x, mopla_format reading, const double *y, double *result);

/** y += alpha x. */
MOPLA_API mopla_status mopla_axpy(const mopla_array *x, mopla_format reading, double alpha, double *y);

/** y = alpha A x + beta y, or the same with A transposed. The array holds A, of rows by cols, by columns that
 *  start lda entries apart. With beta = 0, y is not read. x and y do not overlap. */
MOPLA_API mopla_status mopla_gemv(const mopla_array *A, mopla_format reading, bool transposed, int64_t rows,
                                  int64_t cols, int64_t lda, double alpha, const double *x, double beta,
                                  double *y);

#endif
