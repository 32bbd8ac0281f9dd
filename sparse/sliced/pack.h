/* Packing the values of CSR rows into a pattern's slices. */
#ifndef MOPLA_SPARSE_SLICED_PACK_H
#define MOPLA_SPARSE_SLICED_PACK_H

#include "sparse/csr/host_csr.h"
#include "sparse/sliced/sliced.h"
#include "sparse/values.h"

/* Pack sorted rows. `place` says which memory holds them and the pattern. The values end in back-end memory.
 */
mopla_status values_pack(mopla_context *ctx, const matrix_values *value_format, const sliced *pattern,
                         const csr_view *rows, memory_place place, matrix_values *values);

/* What a layout supplies to have its values packed in the same way. */
typedef struct row_packer {
    const void *pattern;
    const csr_view *rows;
    int64_t value_count;
    /* Run the layout's `pack` kernel of this table. */
    void (*pack)(mopla_context *ctx, const backend *table, const struct row_packer *p,
                 const mopla_view *values, double *strays);
    /* On the host: fail, and name an entry that the pattern lacks. */
    mopla_status (*refuse_stray)(mopla_context *ctx, const struct row_packer *p, const mopla_view *values);
} row_packer;

mopla_status values_pack_by(mopla_context *ctx, const matrix_values *value_format, const row_packer *p,
                            memory_place place, matrix_values *values);

/* Fail because an entry is not in the pattern, for callers that cannot say which entry. */
mopla_status refuse_stray_entry(mopla_context *ctx);

#endif
