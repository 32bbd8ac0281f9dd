/* Analysing a pattern, which happens once and on the host. */
#ifndef MOPLA_SPARSE_SLICED_PATTERN_H
#define MOPLA_SPARSE_SLICED_PATTERN_H

#include "sparse/sliced/panel.h"

/* Cut a block of rows into slices, in host memory. Sets same_pattern[i] to whether row i has the pattern of
 * the row before. */
mopla_status pattern_create(mopla_context *ctx, const row_block *block, uint8_t *same_pattern,
                            sliced *pattern);

/* Move a pattern's arrays to the back end. Even after a failure, no array is in both structs. */
mopla_status pattern_move_to_device(mopla_context *ctx, sliced *host, sliced *device);

#endif
