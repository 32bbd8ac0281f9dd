/* Analysing a pattern, which happens once and on the host. */
#ifndef MOPLA_SPARSE_SLICED_PATTERN_H
#define MOPLA_SPARSE_SLICED_PATTERN_H

#include "sparse/sliced/panel.h"

/* Slice the run, in host memory, and set repeats[i] to whether its row i has the pattern of the row before.
 * On failure the caller still frees the pattern's arrays. */
mopla_status pattern_create(mopla_context *ctx, const row_block *run, uint8_t *same_pattern, sliced *pattern);

/* Whether or not this succeeds, each array that is left is in one of the two, and NULL in the other. */
mopla_status pattern_move_to_device(mopla_context *ctx, sliced *host, sliced *device);

#endif
