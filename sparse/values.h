/* The values of a packed matrix: choosing their storage, and packing them. */
#ifndef MOPLA_SPARSE_VALUES_H
#define MOPLA_SPARSE_VALUES_H

#include <mopla/sparse.h>

#include "accessor/value_stats.h"
#include "accessor/view.h"

/* A matrix's stored values. Without data, the struct describes only a format, for any number of values. */
typedef struct matrix_values {
    mopla_view exact;  /* the most precise values that are kept */
    mopla_view narrow; /* what iterations read: exact, its leading planes, or a copy */
    bool copied;       /* narrow has its own data */
    bool rounded;      /* even `exact` has lost bits */
} matrix_values;

mopla_status values_choose_format(mopla_context *ctx, const mopla_sparse_options *options,
                                  const value_stats *s, int64_t entries, matrix_values *value_format);

/* The layout of `count` values in this format, still without data. */
matrix_values values_sized_for(const matrix_values *value_format, int64_t count);

/* Pack an array on the host that is already in the order of its layout. The values end in back-end memory. */
mopla_status values_pack_array(mopla_context *ctx, const matrix_values *value_format, int64_t count,
                               const double *array, matrix_values *values);

/* Convert `count` packed values to another format, unless they have it already. */
mopla_status values_convert(mopla_context *ctx, const matrix_values *value_format, int64_t count,
                            matrix_values *values);

void values_release(mopla_context *ctx, matrix_values *values);

#endif
