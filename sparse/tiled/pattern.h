/* Laying out the tiles of a reordered matrix, and packing its values. */
#ifndef MOPLA_SPARSE_TILED_PATTERN_H
#define MOPLA_SPARSE_TILED_PATTERN_H

#include "sparse/csr/host_csr.h"
#include "sparse/tiled/tiled.h"
#include "sparse/values.h"

/* Give the tiles of grow_tiles their slices, halos and indices, on the host. It sorts each tile's rows. */
mopla_status tiled_lay_out(mopla_context *ctx, const host_csr *A, const uint8_t *same_pattern,
                           tiled *pattern);

/* Move a pattern's arrays to the back end. Even after a failure, no array is in both structs. */
mopla_status tiled_move_to_device(mopla_context *ctx, tiled *host, tiled *device);

/* Free the arrays by host_release or device_release. */
void tiled_release(mopla_context *ctx, void (*release)(mopla_context *, void *), tiled *pattern);
int64_t tiled_bytes(const tiled *pattern);

/* Pack the rows that the pattern was laid out for. Both are on the host, and the values end in back-end
 * memory. */
mopla_status tiled_pack(mopla_context *ctx, const matrix_values *value_format, const tiled *pattern,
                        const csr_view *rows, matrix_values *values);

/* Pack other sorted rows, which are in the memory that `place` says, into a pattern in back-end memory. */
mopla_status tiled_repack(mopla_context *ctx, const matrix_values *value_format, const tiled *pattern,
                          const csr_view *rows, memory_place place, matrix_values *values);

#endif
