/* The values of a packed matrix: choosing their storage, and packing them. */
#ifndef MOPLA_SPARSE_VALUES_H
#define MOPLA_SPARSE_VALUES_H

#include <mopla/sparse.h>

#include "sparse/csr/rows.h"
#include "sparse/matrix/part.h"

mopla_status values_plan(mopla_context *ctx, const mopla_sparse_options *options, const survey *s,
                         int64_t entries, matrix_values *plan);

/* Pack sorted rows in the place where they and the pattern are. The values end in back-end memory. */
mopla_status values_pack(mopla_context *ctx, const matrix_values *plan, const sliced *pattern,
                         const csr_view *rows, memory_place place, matrix_values *values);

/* The same for an array on the host that is in the order of the layout already. */
mopla_status values_pack_array(mopla_context *ctx, const matrix_values *plan, int64_t count,
                               const double *array, matrix_values *values);

/* Bring `count` packed values to another plan, unless they follow it already. */
mopla_status values_convert(mopla_context *ctx, const matrix_values *plan, int64_t count,
                            matrix_values *values);

void values_release(mopla_context *ctx, matrix_values *values);

/* The refusal of an entry that a pattern lacks, where it cannot be named. */
mopla_status refuse_stray_entry(mopla_context *ctx);

#endif
