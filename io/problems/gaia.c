/* gaia:STARS, a model of the Gaia sphere reconstruction (Becciani et al. 2014). Each observation is of one
 * star, at a random time and scan angle. Its unknowns, in the order of the columns, are
 *
 *     5 for each star      position, parallax and proper motion
 *     3 axes of attitude   cubic B-splines in time
 *     6 groups             of instrumental parameters, of which the first are offsets
 *     1 global parameter
 *
 * A constant spin angle and constant offsets cancel, so each axis and group has a row that fixes its sum. */
#include "core/memory.h"
#include "core/parallel.h"
#include "core/random.h"
#include "io/problems/problems.h"

enum { STAR_ROWS = 200, STAR_UNKNOWNS = 5, AXES = 3, SPLINE = 4, GROUPS = 6, CONSTRAINTS = AXES + GROUPS };
enum {
    INDICES = 3 + GROUPS,
    WIDTH = STAR_UNKNOWNS + AXES * SPLINE + GROUPS + 1,
    BLOCK_ROWS = 16384,
    ROW_GRAIN = 512
};
enum { OBSERVATION_STREAM = 40, STAR_STREAM, SOLUTION_STREAM, NOISE_STREAM, ROW_DRAWS = 32 };
static const double noise = 0.01, mission_years = 5, turn = 6.283185307179586;

typedef struct gaia {
    int64_t observations, knots, group;
    int64_t attitude, instrument, global; /* the sections' first columns */
} gaia;

static gaia gaia_of(int64_t stars)
{
    gaia g = {.observations = STAR_ROWS * stars,
              .knots = stars * 3 / 20 + SPLINE,
              .group = stars / 60 + 1,
              .attitude = STAR_UNKNOWNS * stars};
    g.instrument = g.attitude + AXES * g.knots;
    g.global = g.instrument + GROUPS * g.group;
    return g;
}

double gaia_rows(double stars)
{
    return STAR_ROWS * stars + CONSTRAINTS;
}

int64_t gaia_cols(int64_t stars)
{
    return gaia_of(stars).global + 1;
}

distribution gaia_share(mopla_context *ctx, int64_t stars)
{
    distribution rows = distribution_even(ctx, STAR_ROWS * stars, STAR_ROWS);
    rows.total += CONSTRAINTS;
    rows.own += context_rank(ctx) == context_ranks(ctx) - 1 ? CONSTRAINTS : 0;
    return rows;
}

static void observe(const gaia *g, int64_t row, int64_t indices[INDICES], double values[WIDTH])
{
    int64_t draw = row * ROW_DRAWS;
#define DRAW() random_uniform(OBSERVATION_STREAM, draw++)
    const int64_t star = row / STAR_ROWS;
    const double time = DRAW(), angle = turn * DRAW(), years = mission_years * (time - 0.5);
    const double sine = sin(angle), cosine = cos(angle),
                 sun = turn * (years - random_uniform(STAR_STREAM, star));
    const double astrometry[STAR_UNKNOWNS] = {sine, cosine, 0.7 * sin(sun - angle), years * sine,
                                              years * cosine};
    memcpy(values, astrometry, sizeof astrometry);
    indices[0] = STAR_UNKNOWNS * star;

    const double place = time * (double)(g->knots - SPLINE + 1), t = place - floor(place), s = 1 - t;
    const double spline[SPLINE] = {s * s * s, 4 - 3 * t * t * (1 + s), 4 - 3 * s * s * (1 + t), t * t * t};
    indices[1] = g->attitude + min64((int64_t)place, g->knots - SPLINE);
    for (int axis = 0; axis < AXES; axis++) {
        const double lever = axis == AXES - 1 ? 1 : DRAW() - 0.5;
        for (int k = 0; k < SPLINE; k++)
            values[STAR_UNKNOWNS + axis * SPLINE + k] = lever * spline[k] / 6;
    }
    for (int k = 0; k < GROUPS; k++) {
        indices[2 + k] = g->instrument + k * g->group + (int64_t)(DRAW() * (double)g->group);
        values[WIDTH - 1 - GROUPS + k] = k == 0 ? 1 : 2 * DRAW() - 1;
    }
    indices[INDICES - 1] = g->global;
    values[WIDTH - 1] = 0.2 * DRAW() - 0.1;
    const double weight = 0.5 + DRAW();
    for (int k = 0; k < WIDTH; k++)
        values[k] *= weight;
#undef DRAW
}

static int64_t column_of(const gaia *g, const int64_t indices[INDICES], int entry)
{
    const int k = entry - STAR_UNKNOWNS;
    return k < 0               ? indices[0] + entry
           : k < AXES * SPLINE ? indices[1] + k / SPLINE * g->knots + k % SPLINE
                               : indices[2 + k - AXES * SPLINE];
}

typedef struct constraint {
    int64_t first, length;
    double value; /* makes the row about as long as one of its columns */
} constraint;

static constraint constraint_at(const gaia *g, int64_t row)
{
    const int64_t k = row - g->observations, length = k < AXES ? g->knots : g->group;
    return (constraint){k < AXES ? g->attitude + k * length : g->instrument + (k - AXES) * length, length,
                        sqrt((double)g->observations) / (double)length};
}

typedef struct gaia_job {
    gaia g;
    int64_t first;
    const host_csr *A;
    int64_t *indices;
    double *values;
} gaia_job;

static void csr_task(const void *data, parallel_task *task)
{
    const gaia_job *job = data;
    for (int64_t i = task->begin; i < task->end; i++) {
        int32_t *columns = job->A->column + job->A->start[i];
        double *values = job->A->value + job->A->start[i];
        if (job->first + i < job->g.observations) {
            int64_t indices[INDICES];
            observe(&job->g, job->first + i, indices, values);
            for (int k = 0; k < WIDTH; k++)
                columns[k] = (int32_t)column_of(&job->g, indices, k);
            continue;
        }
        const constraint c = constraint_at(&job->g, job->first + i);
        for (int64_t k = 0; k < c.length; k++) {
            columns[k] = (int32_t)(c.first + k);
            values[k] = c.value;
        }
    }
}

mopla_status generate_gaia(mopla_context *ctx, int64_t size, int64_t first, host_csr *A)
{
    const gaia g = gaia_of(size);
    PASS(HOST_NEW(ctx, A->rows + 1, &A->start));
    A->start[0] = 0;
    for (int64_t i = 0; i < A->rows; i++)
        A->start[i + 1] =
            A->start[i] + (first + i < g.observations ? WIDTH : constraint_at(&g, first + i).length);
    PASS(HOST_NEW(ctx, rows_entries(A), &A->column));
    PASS(HOST_NEW(ctx, rows_entries(A), &A->value));
    parallel_for(ctx, A->rows, ROW_GRAIN, csr_task, &(gaia_job){g, first, .A = A});
    return MOPLA_OK;
}

static void runs_task(const void *data, parallel_task *task)
{
    const gaia_job *job = data;
    for (int64_t i = task->begin; i < task->end; i++)
        observe(&job->g, job->first + i, job->indices + i * INDICES, job->values + i * WIDTH);
}

static mopla_status append_rows(mopla_context *ctx, int64_t size, distribution rows,
                                mopla_run_builder *builder)
{
    mopla_status status;
    gaia_job job = {.g = gaia_of(size), .first = rows.first};
    const int64_t end = min64(rows.first + rows.own, job.g.observations), block = min64(BLOCK_ROWS, rows.own);
    host_csr last = {.rows = rows.first + rows.own - end, .cols = gaia_cols(size)};
    TRY(HOST_NEW(ctx, block * INDICES, &job.indices));
    TRY(HOST_NEW(ctx, block * WIDTH, &job.values));
    for (; job.first < end; job.first += block) {
        const int64_t count = min64(block, end - job.first);
        parallel_for(ctx, count, ROW_GRAIN, runs_task, &job);
        TRY(mopla_run_builder_append(builder, count, job.indices, job.values));
    }
    TRY(generate_gaia(ctx, size, end, &last));
    const mopla_csr constraints = rows_as_csr(&last);
    if (last.rows > 0)
        TRY(mopla_run_builder_append_csr(builder, &constraints));
done:
    rows_release(ctx, &last);
    host_release(ctx, job.indices);
    host_release(ctx, job.values);
    return status;
}

mopla_status gaia_create_runs(mopla_context *ctx, int64_t size, const mopla_sparse_options *given,
                              mopla_operator **A)
{
    mopla_status status;
    const distribution rows = gaia_share(ctx, size);
    const mopla_section sections[] = {mopla_section_runs(1, STAR_UNKNOWNS, 0),
                                      mopla_section_runs(AXES, SPLINE, gaia_of(size).knots),
                                      mopla_section_listed(GROUPS), mopla_section_listed(1)};
    mopla_sparse_options options = MOPLA_SPARSE_OPTIONS_INIT;
    mopla_run_builder *builder = NULL;
    TRY(context_agree(ctx, sized_read(ctx, "mopla_sparse_options", given, &options)));
    options.own_cols = rows.own / STAR_ROWS * STAR_UNKNOWNS;
    TRY(mopla_run_builder_create(ctx, rows.own, gaia_cols(size), sizeof sections / sizeof *sections, sections,
                                 &options, &builder));
    TRY(context_agree(ctx, append_rows(ctx, size, rows, builder)));
    TRY(mopla_run_builder_finish(builder, A));
done:
    mopla_run_builder_destroy(builder);
    return status;
}

double gaia_solution(int64_t column)
{
    return 2 * random_uniform(SOLUTION_STREAM, column) - 1;
}

static double observed(const gaia *g, int64_t row)
{
    double sum = noise * random_normal(NOISE_STREAM, row), values[WIDTH];
    if (row >= g->observations) {
        const constraint c = constraint_at(g, row);
        for (int64_t k = 0; k < c.length; k++)
            sum += c.value * gaia_solution(c.first + k);
        return sum;
    }
    int64_t indices[INDICES];
    observe(g, row, indices, values);
    for (int k = 0; k < WIDTH; k++)
        sum += values[k] * gaia_solution(column_of(g, indices, k));
    return sum;
}

static void rhs_task(const void *data, parallel_task *task)
{
    const gaia_job *job = data;
    for (int64_t i = task->begin; i < task->end; i++)
        job->values[i] = observed(&job->g, job->first + i);
}

void gaia_observations(mopla_context *ctx, int64_t size, int64_t first, int64_t count, double *b)
{
    parallel_for(ctx, count, ROW_GRAIN, rhs_task, &(gaia_job){gaia_of(size), first, .values = b});
}
