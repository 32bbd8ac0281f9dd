#include "solvers/geostat/neighbours/neighbours.h"

#include "core/memory.h"
#include "core/parallel.h"
#include "dense/tile/kernels.h"
#include "dense/vector.h"
#include "solvers/geostat/model/kernels.h"
#include "solvers/geostat/neighbours/tree.h"

enum { TASK_SITES = 128 };

typedef struct finding {
    site_tree tree;
    int64_t first;
    int count;
    int32_t *neighbours;
} finding;

static void find_task(const void *data, parallel_task *task)
{
    const finding *job = data;
    for (int64_t row = task->begin; row < task->end; row++)
        site_tree_find_earlier(&job->tree, (int32_t)(job->first + row), job->count,
                               job->neighbours + row * job->count);
}

static mopla_status find_neighbours(neighbour_model *m)
{
    neighbour_pass *p = &m->pass;
    mopla_status status;
    finding job = {.first = p->first, .count = p->count};
    TRY(site_tree_create(m->ctx, m->data.n, m->data.tile_size, m->data.places, &job.tree));
    TRY(HOST_NEW(m->ctx, p->rows * p->count, &job.neighbours));
    parallel_for(m->ctx, p->rows, TASK_SITES, find_task, &job);
    TRY(MOVE_TO_DEVICE(m->ctx, p->rows * p->count, &job.neighbours));
    p->neighbours = job.neighbours;
done:
    site_tree_release(m->ctx, &job.tree);
    return status;
}

/* The sites of a task, and the doubles of a worker's workspace. */
static int64_t task_sites(const neighbour_model *m)
{
    return max64(TASK_SITES, m->ctx->backend->geostat->lanes);
}

static int64_t worker_entries(const neighbour_model *m)
{
    return min64(m->ctx->backend->geostat->lanes, max64(TASK_SITES, m->pass.rows)) *
           neighbour_work_entries(m->pass.count);
}

/* The columns, the same whitened, the residual, and the results. */
static mopla_status take_memory(neighbour_model *m)
{
    mopla_context *ctx = m->ctx;
    neighbour_pass *p = &m->pass;
    const int64_t n = m->data.n, entries = n * p->column_count;
    tile_traits traits;
    PASS(ctx->backend->tiles->begin(ctx, &traits));
    PASS(DEVICE_NEW(ctx, traits.workers * worker_entries(m), &m->work));
    PASS(DEVICE_NEW(ctx, 2 * entries + n + SITE_RESULTS * p->rows, &m->memory));
    PASS(HOST_NEW(ctx, n, &m->fetched));
    PASS(HOST_NEW(ctx, entries, &m->whitened.Q));
    p->columns = m->memory;
    p->whitened = m->memory + entries;
    p->results = p->whitened + entries + n;
    return ctx->backend->memory->upload(ctx, m->data.design, m->memory, (size_t)entries * sizeof(double));
}

mopla_status neighbours_create(mopla_context *ctx, const neighbour_data *data, int count, neighbour_model *m)
{
    const int64_t first = data->n * context_rank(ctx) / context_ranks(ctx),
                  end = data->n * (context_rank(ctx) + 1) / context_ranks(ctx);
    *m = (neighbour_model){ctx,
                           *data,
                           {data->sites, first, end - first, .count = count, .column_count = data->terms + 1},
                           .whitened = {data->n, data->terms, .Q = NULL}};
    PASS(context_agree(ctx, find_neighbours(m)));
    return context_agree(ctx, take_memory(m));
}

void neighbours_release(neighbour_model *m)
{
    const neighbour_pass *p = &m->pass;
    void *const on_device[] = {(void *)p->neighbours,
                               p->correlation.table,
                               p->slopes[BY_RANGE].table,
                               p->slopes[BY_SMOOTHNESS].table,
                               m->memory,
                               m->work};
    for (size_t k = 0; k < sizeof on_device / sizeof *on_device; k++)
        device_release(m->ctx, on_device[k]);
    host_release(m->ctx, m->fetched);
    host_release(m->ctx, m->whitened.Q);
}

static mopla_status set_covariance(neighbour_model *m, const mopla_covariance *c, wanted_slopes wanted)
{
    neighbour_pass *p = &m->pass;
    const int64_t n = m->data.n;
    double *residual = p->whitened + n * p->column_count;
    p->inverse_range = 1 / c->range;
    p->nugget = c->nugget / c->variance;
    p->residual = wanted == NO_SLOPES ? NULL : residual;
    PASS(correlation_update(m->ctx, c->kernel, c->smoothness, &p->correlation));
    if (wanted == NO_SLOPES)
        return MOPLA_OK;
    PASS(correlation_update_slopes(m->ctx, c->kernel, c->smoothness, &p->slopes[BY_RANGE],
                                   wanted == ALL_SLOPES ? &p->slopes[BY_SMOOTHNESS] : NULL));
    memcpy(m->fetched, m->data.design + n * m->data.terms, (size_t)n * sizeof *m->fetched);
    for (int term = 0; term < m->data.terms; term++)
        for (int64_t i = 0; i < n; i++)
            m->fetched[i] -= m->coefficients[term] * m->data.design[i + term * n];
    return m->ctx->backend->memory->upload(m->ctx, m->fetched, residual, (size_t)n * sizeof *residual);
}

static mopla_status pass_task(void *data, int64_t index, int worker)
{
    const neighbour_model *m = data;
    const int64_t first = index * task_sites(m);
    m->ctx->backend->geostat->pass_sites(m->ctx, &m->pass, first, min64(first + task_sites(m), m->pass.rows),
                                         m->work + worker * worker_entries(m));
    return MOPLA_OK;
}

/* Sum the first `count` results over all the sites; the variances by their logarithms. */
static mopla_status sum_results(const neighbour_model *m, int count, double totals[SITE_RESULTS])
{
    mopla_context *ctx = m->ctx;
    const neighbour_pass *p = &m->pass;
    const size_t bytes = (size_t)count * sizeof *totals;
    for (int k = 0; k < count; k++) {
        PASS(context_fetch(ctx, p->results + k * p->rows, m->fetched, (size_t)p->rows * sizeof *m->fetched));
        long double total = 0;
        for (int64_t row = 0; row < p->rows; row++)
            total += k == SITE_VARIANCE ? log(m->fetched[row]) : m->fetched[row];
        totals[k] = (double)total;
    }
    PASS(context_agree_on_gpu(ctx, ctx->backend->memory->upload(ctx, totals, m->work, bytes)));
    ctx->communicator->sum(ctx, m->work, count);
    return context_fetch(ctx, m->work, totals, bytes);
}

mopla_status neighbours_evaluate(neighbour_model *m, const mopla_covariance *c, wanted_slopes wanted,
                                 neighbour_sums *sums)
{
    mopla_context *ctx = m->ctx;
    const int64_t n = m->data.n, entries = n * m->pass.column_count;
    double totals[SITE_RESULTS] = {0};
    PASS(context_agree(ctx, set_covariance(m, c, wanted)));
    vector_zero(ctx, entries, m->pass.whitened);
    PASS(context_agree(
        ctx, ctx->backend->tiles->batch(ctx, divide_up(m->pass.rows, task_sites(m)), pass_task, m)));
    PASS(sum_results(m, wanted == NO_SLOPES ? 1 : SITE_RESULTS, totals));
    ctx->communicator->sum(ctx, m->pass.whitened, entries);
    PASS(context_fetch(ctx, m->pass.whitened, m->whitened.Q, (size_t)entries * sizeof(double)));
    if (!isfinite(totals[SITE_VARIANCE]) || regression_factor(&m->whitened) >= 0)
        return FAILURE(ctx, MOPLA_NOT_DEFINITE,
                       "the covariance of a site and its neighbours is singular to working precision");
    sums->log_determinant = totals[SITE_VARIANCE];
    sums->squares = regression_solve(&m->whitened, m->whitened.Q + n * m->data.terms, m->coefficients);
    for (int by = 0, pair = SITE_INFORMATION; by < SLOPES; by++) {
        sums->determinant_slopes[by] = totals[SITE_DETERMINANT_SLOPES + by];
        sums->squares_slopes[by] = totals[SITE_SQUARES_SLOPES + by];
        for (int other = 0; other <= by; other++)
            sums->information[by][other] = sums->information[other][by] = totals[pair++];
    }
    return MOPLA_OK;
}
