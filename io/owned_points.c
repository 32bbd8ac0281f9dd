#include "io/owned_points.h"

#include "core/memory.h"

typedef struct owned_points {
    mopla_points points;
    mopla_context *ctx;
} owned_points;

mopla_status owned_points_create(mopla_context *ctx, int64_t count, int64_t dimensions, bool has_components,
                                 mopla_points **points)
{
    owned_points *owned;
    *points = NULL;
    PASS(HOST_NEW(ctx, 1, &owned));
    *owned = (owned_points){{sizeof owned->points, count, dimensions, NULL, NULL}, context_retain(ctx)};
    mopla_status status = HOST_NEW(ctx, count * dimensions, &owned->points.coordinates);
    if (status == MOPLA_OK && has_components)
        status = HOST_NEW(ctx, count, &owned->points.components);
    if (status == MOPLA_OK)
        *points = &owned->points;
    else
        mopla_points_destroy(&owned->points);
    return status;
}

void mopla_points_destroy(mopla_points *points)
{
    if (!points)
        return;
    mopla_context *ctx = ((owned_points *)points)->ctx;
    host_release(ctx, points->coordinates);
    host_release(ctx, points->components);
    host_release(ctx, points);
    mopla_context_destroy(ctx);
}
