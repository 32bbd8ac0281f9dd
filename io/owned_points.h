/* A mopla_points whose arrays belong to the library. */
#ifndef MOPLA_IO_OWNED_POINTS_H
#define MOPLA_IO_OWNED_POINTS_H

#include <mopla/io.h>

#include "core/context.h"

/* The arrays are left for the caller to fill. On failure *points is NULL. */
mopla_status owned_points_create(mopla_context *ctx, int64_t count, int64_t dimensions, bool has_components,
                                 mopla_points **points);

#endif
