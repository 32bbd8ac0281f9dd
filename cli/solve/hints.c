/* What the user knows of the problem beside its matrix: points, near-null vectors and a null space. Files
 * cover all the unknowns, and the library takes this rank's. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/print.h"
#include "cli/solve/solve.h"

/* The unknowns to a node that the points show; 0 if there are none, or one for each unknown and no
 * components. */
static int64_t size_by_points(const mopla_points *p, int64_t n)
{
    int64_t size = p && p->count < n ? n / p->count : 0;
    for (int64_t row = 0; p && p->components && row < n; row++)
        size = p->components[row] < size ? size : p->components[row] + 1;
    return size;
}

mopla_status load_points(mopla_context *ctx, const solve_request *request, int64_t n, linear_system *s,
                         solve_outcome *outcome)
{
    mopla_status status = MOPLA_OK;
    const int64_t named = request->block_size;
    if (request->coords)
        status = mopla_points_read(ctx, request->coords, n, &s->points);
    else if (request->problem && may_use_multigrid(request) && (named == 0 || named == 3))
        status = mopla_problem_points(ctx, request->problem, &s->points);
    TRY(mopla_context_agree(ctx, status));
    const int64_t size = size_by_points(s->points, n);
    if (named > 0 && size > 0 && (s->points->components ? size > named : size != named)) {
        snprintf(outcome->message, sizeof outcome->message,
                 "--block-size is %" PRId64 ", but --coords has %" PRId64 " unknowns to a node", named, size);
        status = MOPLA_INVALID_INPUT;
    }
done:
    return status;
}

int64_t regular_node_size(const solve_request *request, const mopla_points *points, int64_t n)
{
    const int64_t size = request->block_size > 0 ? request->block_size : size_by_points(points, n);
    for (int64_t row = 0; size > 0 && points && points->components && row < n; row++)
        if (points->components[row] != row % size)
            return 0;
    return size;
}

/* Read whole columns, and keep this rank's part of each, one after another. */
static mopla_status read_own_columns(mopla_context *ctx, const char *path, const linear_system *s,
                                     int64_t *count, double **columns)
{
    const vector_share share = s->share;
    const mopla_status status =
        mopla_context_agree(ctx, mopla_columns_read(ctx, path, share.total, count, columns));
    for (int64_t j = 0; status == MOPLA_OK && j < *count; j++) {
        for (int64_t i = 0; i < share.own; i++)
            s->host[i] = (*columns)[j * share.total + user_row(s, share.first + i)];
        memcpy(*columns + j * share.own, s->host, (size_t)share.own * sizeof *s->host);
    }
    return status;
}

/* A node may lie on two ranks, so each unknown gets a point of its own. `components` may be NULL. */
static void take_own_points(const linear_system *s, double *coordinates, int32_t *components)
{
    const mopla_points *p = s->points;
    const int64_t size = s->share.total / p->count;
    for (int64_t i = 0; i < s->share.own; i++) {
        const int64_t row = user_row(s, s->share.first + i);
        memcpy(coordinates + i * p->dimensions, p->coordinates + row / size * p->dimensions,
               (size_t)p->dimensions * sizeof *coordinates);
        if (components)
            components[i] = p->components ? p->components[row] : (int32_t)(row % size);
    }
}

mopla_status create_multigrid(mopla_context *ctx, const solve_request *request, linear_system *s,
                              solve_outcome *outcome)
{
    mopla_multigrid_options options = MOPLA_MULTIGRID_OPTIONS_INIT;
    const mopla_points *p = s->points;
    mopla_status status;
    double *coordinates = NULL, *near_null = NULL;
    int32_t *components = NULL;
    options.block_size = request->block_size;
    options.storage = request->blocks.storage;
    if (p) {
        options.coordinates = p->coordinates;
        options.components = p->components;
        options.points = p->count;
        options.dimensions = p->dimensions;
    }
    if (p && p->count > 0 && ranks_count() > 1) {
        const bool has_components = p->components || p->count < s->share.total;
        options.points = s->share.own;
        options.coordinates = coordinates =
            calloc((size_t)(options.points * p->dimensions) + 1, sizeof *coordinates);
        options.components = components =
            has_components ? calloc((size_t)options.points + 1, sizeof *components) : NULL;
        TRY(agree_on_room(ctx, coordinates && (components || !has_components), outcome));
        take_own_points(s, coordinates, components);
    }
    const double start = seconds_now();
    if (request->near_null)
        TRY(read_own_columns(ctx, request->near_null, s, &options.near_null_count, &near_null));
    outcome->setup_seconds -= seconds_now() - start; /* reading is not counted */
    options.near_null = near_null;
    TRY((request->preconditioner == PRECONDITIONER_AMG ? mopla_multigrid_create
                                                       : mopla_preconditioner_create)(s->A, &options, &s->M));
done:
    free(coordinates);
    free(components);
    mopla_columns_destroy(ctx, near_null);
    return status;
}

mopla_status set_null_space(mopla_context *ctx, const solve_request *request, const linear_system *s,
                            solve_outcome *outcome)
{
    mopla_status status;
    int64_t count = 0;
    double *vectors = NULL;
    const double start = seconds_now();
    if (null_space_kind(request) == MOPLA_NULL_GIVEN)
        TRY(read_own_columns(ctx, request->null_space, s, &count, &vectors));
    outcome->setup_seconds -= seconds_now() - start;
    TRY(mopla_solver_set_null_space(s->solver, null_space_kind(request), count, vectors));
done:
    mopla_columns_destroy(ctx, vectors);
    return status;
}
