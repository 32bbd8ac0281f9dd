/* Analysing a pattern, which happens once. */
#ifndef MOPLA_SPARSE_SLICED_PATTERN_H
#define MOPLA_SPARSE_SLICED_PATTERN_H

#include "sparse/sliced/layout.h"

/* Cut sorted rows into slices with the kernels of `table`, in whose memory both the rows and the pattern are.
 * Sets same_pattern[i], on the host, to whether row i has the pattern of the row before. It may be NULL. */
mopla_status pattern_create(mopla_context *ctx, const backend *table, const csr_view *rows,
                            uint8_t *same_pattern, sliced *pattern);

/* The most back-end memory that pattern_create takes besides the pattern. */
int64_t pattern_workspace_bytes(const csr_view *rows);

/* Move a pattern's arrays to the back end. Even after a failure, no array is in both structs. */
mopla_status pattern_move_to_device(mopla_context *ctx, sliced *host, sliced *device);

#endif
