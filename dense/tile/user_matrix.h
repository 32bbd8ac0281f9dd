/* A dense operator whose entries come from a function, for the library's own such functions. */
#ifndef MOPLA_DENSE_TILE_USER_MATRIX_H
#define MOPLA_DENSE_TILE_USER_MATRIX_H

#include "dense/tile/tiling.h"

typedef struct entry_source {
    mopla_fill_function fill;
    mopla_status (*distribute)(void *user, int64_t tile_size,
                               process_grid grid); /* as in an operator's kind */
    void (*release)(void *user);
} entry_source;

/* Create the operator, which takes `user` over, also on failure. Collective. */
mopla_status user_matrix_create(mopla_context *ctx, int64_t n, bool general, bool fills_in,
                                const entry_source *source, void *user, mopla_operator **A);

/* Get an operator with A's entries, for a call that reads them many times. If A is general and comes from the
 * host, and a GPU that works alone has room for it besides `reserved` bytes, that is a copy there. Otherwise
 * it is A. The caller destroys it, and keeps it no longer than the call, since a user may change the entries
 * afterwards. */
mopla_status user_matrix_make_resident(mopla_operator *A, double reserved, mopla_operator **resident);

#endif
