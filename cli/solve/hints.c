/* What the user knows of the problem beside its matrix: points, near-null vectors and a null space. Files
 * cover all the unknowns, and the library takes this rank's. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/common/files.h"
#include "cli/common/print.h"
#include "cli/solve/solve.h"

/* The unknowns to a node that the points show; 0 if there are none, or one for each unknown and no
 * components. A second field's components do not count. */
static int64_t size_by_points(const linear_system *s, int64_t n)
{
    const mopla_points *p = s->points;
    const int64_t covered = s->points_skip_second ? n - s->second_count : n;
    int64_t size = p && p->count < covered ? covered / p->count : 0;
    for (int64_t k = 0; p && p->components && k < covered; k++)
        if (p->components[k] >= size && (s->points_skip_second || !s->place || s->place[k] >= 0))
            size = p->components[k] + 1;
    return size;
}

static bool can_be_read_again(const char *path)
{
    struct stat file;
    return !is_standard_stream(path) && stat(path, &file) == 0 && S_ISREG(file.st_mode);
}

/* The points of a saddle point may be those of its first field alone, and are taken so where both fit. */
static mopla_status read_points(mopla_context *ctx, const char *path, int64_t n, linear_system *s,
                                solve_outcome *outcome)
{
    const int64_t first_count = n - s->second_count;
    mopla_status status = mopla_points_read(ctx, path, n, &s->points);
    if (status == MOPLA_INVALID_INPUT && first_count < n && can_be_read_again(path)) {
        char for_all[sizeof outcome->message / 2];
        snprintf(for_all, sizeof for_all, "%s", mopla_context_message(ctx));
        status = mopla_points_read(ctx, path, first_count, &s->points);
        if (status == MOPLA_INVALID_INPUT && strcmp(for_all, mopla_context_message(ctx)) != 0)
            snprintf(outcome->message, sizeof outcome->message, "%s; or, for the first field alone, %s",
                     for_all, mopla_context_message(ctx));
    }
    s->points_skip_second =
        status == MOPLA_OK && first_count < n && s->points->count < n && first_count % s->points->count == 0;
    return status;
}

mopla_status load_points(mopla_context *ctx, const solve_request *request, int64_t n, linear_system *s,
                         solve_outcome *outcome)
{
    mopla_status status = MOPLA_OK;
    const int64_t named = request->block_size;
    if (request->coords)
        status = read_points(ctx, request->coords, n, s, outcome);
    else if (request->problem && may_use_multigrid(request) && (named == 0 || named == 3))
        status = mopla_problem_points(ctx, request->problem, &s->points);
    TRY(mopla_context_agree(ctx, status));
    const int64_t size = size_by_points(s, n);
    if (named > 0 && size > 0 && (s->points->components ? size > named : size != named)) {
        snprintf(outcome->message, sizeof outcome->message,
                 "--block-size is %" PRId64 ", but --coords has %" PRId64 " unknowns to a node%s", named,
                 size, s->second_count > 0 ? " in the first field" : "");
        status = MOPLA_INVALID_INPUT;
    }
done:
    return status;
}

int64_t regular_node_size(const solve_request *request, const linear_system *s, int64_t n)
{
    const int32_t *components = s->points ? s->points->components : NULL;
    const int64_t size = request->block_size > 0 ? request->block_size : size_by_points(s, n);
    if (size == 0 || s->second_count > 0 || n % size != 0)
        return 0;
    for (int64_t row = 0; components && row < n; row++)
        if (components[row] != row % size)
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

static int64_t covered_by_points(const linear_system *s)
{
    return s->share.total - (s->points_skip_second ? s->second_count : 0);
}

/* A node may lie on two ranks, so each unknown gets a point of its own, which stays zero if the file has none
 * for it. `components` may be NULL. */
static void take_own_points(const linear_system *s, double *coordinates, int32_t *components)
{
    const mopla_points *p = s->points;
    const int64_t size = covered_by_points(s) / p->count;
    for (int64_t i = 0; i < s->share.own; i++) {
        const int64_t row = user_row(s, s->share.first + i), k = s->points_skip_second ? s->place[row] : row;
        if (k < 0)
            continue;
        memcpy(coordinates + i * p->dimensions, p->coordinates + k / size * p->dimensions,
               (size_t)p->dimensions * sizeof *coordinates);
        if (components)
            components[i] = p->components ? p->components[k] : (int32_t)(k % size);
    }
}

static mopla_status take_own_fields(mopla_context *ctx, const linear_system *s, int32_t **fields,
                                    solve_outcome *outcome)
{
    *fields = calloc((size_t)s->share.own + 1, sizeof **fields);
    for (int64_t i = 0; *fields && i < s->share.own; i++)
        (*fields)[i] = s->place[user_row(s, s->share.first + i)] < 0;
    return agree_on_room(ctx, *fields != NULL, outcome);
}

mopla_status create_multigrid(mopla_context *ctx, const solve_request *request, linear_system *s,
                              solve_outcome *outcome)
{
    mopla_multigrid_options options = MOPLA_MULTIGRID_OPTIONS_INIT;
    const mopla_points *p = s->points;
    mopla_status status;
    double *coordinates = NULL, *near_null = NULL;
    int32_t *components = NULL, *fields = NULL;
    options.block_size = request->block_size;
    options.storage = request->blocks.storage;
    if (p) {
        options.coordinates = p->coordinates;
        options.components = p->components;
        options.points = p->count;
        options.dimensions = p->dimensions;
    }
    if (p && p->count > 0 && (ranks_count() > 1 || s->points_skip_second)) {
        const bool has_components = p->components || p->count < covered_by_points(s);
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
    if (request->fields || s->points_skip_second)
        TRY(take_own_fields(ctx, s, &fields, outcome));
    options.fields = fields;
    if (request->schur)
        TRY(create_schur_inverse(ctx, request->schur, &options.schur, outcome));
    TRY((request->preconditioner == PRECONDITIONER_AMG ? mopla_multigrid_create
                                                       : mopla_preconditioner_create)(s->A, &options, &s->M));
done:
    free(coordinates);
    free(components);
    free(fields);
    mopla_operator_destroy(options.schur);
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
