/* Linear combinations of packed columns, for gemv and the Krylov basis. */
#ifndef MOPLA_CPU_DENSE_COLUMNS_H
#define MOPLA_CPU_DENSE_COLUMNS_H

#include "cpu/kernels.h"

enum { GEMV_COLUMNS = 4, COLUMN_AHEAD = 1024 /* bytes */ };

MOPLA_INLINE void prefetch_column(mopla_format format, const mopla_view *A, int64_t at)
{
    __builtin_prefetch(bytes_on(code_address(format_for(format, A), A->data, at), COLUMN_AHEAD));
}

/* y = beta x over [begin, end). With beta = 0, x is not read. x may be y. */
MOPLA_INLINE void scale_rows(double beta, const double *x, double *y, int64_t begin, int64_t end)
{
    if (beta == 0) {
        memset(y + begin, 0, (size_t)(end - begin) * sizeof *y);
        return;
    }
#pragma omp simd
    for (int64_t i = begin; i < end; i++)
        y[i] = beta * x[i];
}

/* y += alpha A x over these rows, a few columns at a time, so that y is seldom loaded and stored. */
MOPLA_INLINE void add_columns(mopla_format format, int planes, const gemv_shape shape, const mopla_view A,
                              double alpha, const double *x, double *y, int64_t begin, int64_t end)
{
    const int64_t leading = shape.leading;
    int64_t j = 0;
    for (; j + GEMV_COLUMNS <= shape.cols; j += GEMV_COLUMNS) {
        double weight[GEMV_COLUMNS];
        for (int c = 0; c < GEMV_COLUMNS; c++)
            weight[c] = alpha * x[j + c];
        int64_t i = begin;
        for (; i + LANES <= end; i += LANES) {
            vec sum = vec_load(y + i);
            for (int c = 0; c < GEMV_COLUMNS; c++)
                sum = vec_fma(vec_read(format, planes, &A, (j + c) * leading + i), vec_splat(weight[c]), sum);
            vec_store(y + i, sum);
        }
        for (; i < end; i++)
            for (int c = 0; c < GEMV_COLUMNS; c++)
                y[i] += mopla_load(format_for(format, &A), planes, &A, (j + c) * leading + i) * weight[c];
    }
    for (; j < shape.cols; j++)
        axpby_span(format, planes, alpha * x[j], &A, j * leading + begin, j * leading + end, 1, y + begin);
}

#endif
