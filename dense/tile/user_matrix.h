/* A dense operator whose function is the library's own. */
#ifndef MOPLA_DENSE_TILE_USER_MATRIX_H
#define MOPLA_DENSE_TILE_USER_MATRIX_H

#include "dense/tile/tiling.h"

typedef struct entry_source {
    mopla_fill_function fill;
    mopla_status (*distribute)(void *user, int64_t tile_size,
                               process_grid grid); /* as in an operator's kind */
    void (*release)(void *user);
} entry_source;

/* On every process. It takes `user` over, also on failure. */
mopla_status user_matrix_create(mopla_context *ctx, int64_t n, bool general, const entry_source *source,
                                void *user, mopla_operator **A);

#endif
