/* Random points in the unit cube, and the nearest neighbours of each. */
#ifndef MOPLA_IO_PROBLEMS_NEIGHBOURS_H
#define MOPLA_IO_PROBLEMS_NEIGHBOURS_H

#include "core/context.h"

enum { MAX_NEIGHBOURS = 16 };

typedef struct point {
    double x[3];
} point;

typedef struct point_cloud {
    int64_t count;
    int neighbours_each; /* fewer than MAX_NEIGHBOURS only if there are too few points */
    point *points;
    int32_t *neighbours; /* MAX_NEIGHBOURS for each point */
} point_cloud;

/* Draw the points and find their neighbours. The caller frees the two arrays. */
mopla_status point_cloud_create(mopla_context *ctx, int64_t count, point_cloud *cloud);

static inline double squared_distance(const point *a, const point *b)
{
    double sum = 0;
    for (int d = 0; d < 3; d++)
        sum += (a->x[d] - b->x[d]) * (a->x[d] - b->x[d]);
    return sum;
}

#endif
