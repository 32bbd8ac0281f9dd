/* The back end's kernels for rows in any layout. */
#ifndef MOPLA_SPARSE_MATRIX_KERNELS_H
#define MOPLA_SPARSE_MATRIX_KERNELS_H

#include "sparse/matrix/row_pass.h"

typedef struct rows_kernels {
    void (*pass_rows)(mopla_context *ctx, const matrix_part *part, const row_pass *pass);
} rows_kernels;

#endif
