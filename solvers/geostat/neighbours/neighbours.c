#include "solvers/geostat/neighbours/neighbours.h"

#include "core/memory.h"
#include "core/parallel.h"
#include "dense/tile/kernels.h"
#include "dense/vector.h"
#include "solvers/geostat/model/kernels.h"

enum { TASK_SITES = 128, MOST_WORKER_ENTRIES = 1 << 24 };

typedef struct finding {
    const neighbour_pass *pass;
    neighbour_finder find;
    const void *job;
    int32_t *neighbours;
} finding;

static void find_task(const void *data, parallel_task *task)
{
    const finding *f = data;
    for (int64_t row = task->begin; row < task->end; row++)
        f->find(f->job, (int32_t)(f->pass->first + row), f->pass->count,
                f->neighbours + row * f->pass->count);
}

/* The sites of a task, and the doubles of a worker's workspace. */
static int64_t task_sites(const neighbour_sets *sets)
{
    return max64(TASK_SITES, min64(sets->ctx->backend->geostat->lanes,
                                   MOST_WORKER_ENTRIES / neighbour_work_entries(sets->pass.count)));
}

static int64_t worker_entries(const neighbour_sets *sets)
{
    return min64(sets->ctx->backend->geostat->lanes,
                 min64(task_sites(sets), max64(TASK_SITES, sets->pass.rows))) *
           neighbour_work_entries(sets->pass.count);
}

static mopla_status find_neighbours(neighbour_sets *sets, neighbour_finder find, const void *job)
{
    mopla_context *ctx = sets->ctx;
    neighbour_pass *p = &sets->pass;
    finding f = {p, find, job, NULL};
    tile_traits traits;
    PASS(ctx->backend->tiles->begin(ctx, &traits));
    PASS(host_check_capacity(ctx, "the table of neighbours", (double)p->rows * p->count * sizeof(int32_t)));
    PASS(DEVICE_NEW(ctx, traits.workers * worker_entries(sets), &sets->work));
    PASS(HOST_NEW(ctx, p->rows * p->count, &f.neighbours));
    parallel_for(ctx, p->rows, TASK_SITES, find_task, &f);
    PASS(MOVE_TO_DEVICE(ctx, p->rows * p->count, &f.neighbours));
    p->neighbours = f.neighbours;
    return MOPLA_OK;
}

mopla_status neighbours_create(mopla_context *ctx, int64_t first, int64_t sites, int count,
                               neighbour_finder find, const void *job, neighbour_sets *sets)
{
    const int64_t begin = sites * context_rank(ctx) / context_ranks(ctx),
                  end = sites * (context_rank(ctx) + 1) / context_ranks(ctx);
    *sets = (neighbour_sets){ctx, first, sites,
                             .pass = {.first = first + begin, .rows = end - begin, .count = count}};
    return context_agree(ctx, find_neighbours(sets, find, job));
}

static void find_earlier(const void *tree, int32_t site, int count, int32_t *nearest)
{
    site_tree_find_earlier(tree, site, count, nearest);
}

mopla_status neighbours_create_earlier(mopla_context *ctx, int64_t n, int64_t tile_size,
                                       const site_point *places, int count, neighbour_sets *sets)
{
    mopla_status status;
    site_tree tree;
    *sets = (neighbour_sets){0};
    TRY(context_agree(ctx, site_tree_create(ctx, n, tile_size, places, &tree)));
    TRY(context_agree(ctx, site_tree_order(ctx, &tree)));
    TRY(neighbours_create(ctx, 0, n, count, find_earlier, &tree, sets));
done:
    site_tree_release(ctx, &tree);
    return status;
}

void neighbours_release(neighbour_sets *sets)
{
    if (sets->ctx) {
        device_release(sets->ctx, (void *)sets->pass.neighbours);
        device_release(sets->ctx, sets->work);
    }
    *sets = (neighbour_sets){0};
}

static mopla_status pass_task(void *data, int64_t index, int worker)
{
    const neighbour_sets *sets = data;
    const int64_t first = index * task_sites(sets);
    sets->ctx->backend->geostat->pass_sites(sets->ctx, &sets->pass, first,
                                            min64(first + task_sites(sets), sets->pass.rows),
                                            sets->work + worker * worker_entries(sets));
    return MOPLA_OK;
}

static int64_t whitened_entries(const neighbour_sets *sets, const pass_request *r)
{
    return sets->sites * (r->column_count + 1 + (r->with_weights ? 2 * sets->pass.count + 1 : 0));
}

static mopla_status upload(mopla_context *ctx, const void *from, void *to, int64_t count, size_t item_bytes)
{
    return count > 0 ? ctx->backend->memory->upload(ctx, from, to, (size_t)count * item_bytes) : MOPLA_OK;
}

/* Run this process's share. *memory holds what is whitened, and then the results, the columns and the slopes.
 */
static mopla_status run_share(neighbour_sets *sets, const pass_request *r, double **memory)
{
    mopla_context *ctx = sets->ctx;
    neighbour_pass *p = &sets->pass;
    const int64_t length = p->block.rows.stride, whitened = whitened_entries(sets, r),
                  results = first_site_result(r->slope_count) * p->rows,
                  columns = length * (r->column_count + r->residual_count);
    PASS(DEVICE_NEW(
        ctx, whitened + results + columns + r->slope_count * (int64_t)(sizeof(pass_slope) / sizeof(double)),
        memory));
    double *given = *memory + whitened + results;
    *p = (neighbour_pass){p->block,
                          p->first,
                          p->rows,
                          p->neighbours,
                          p->count,
                          given,
                          r->column_count,
                          *memory + (p->first - sets->first),
                          sets->sites,
                          r->with_weights,
                          (const pass_slope *)(given + columns),
                          r->slope_count,
                          r->residual_count,
                          *memory + whitened};
    vector_zero(ctx, whitened, *memory);
    PASS(upload(ctx, r->columns, given, length * r->column_count, sizeof(double)));
    PASS(upload(ctx, r->residuals, given + length * r->column_count, length * r->residual_count,
                sizeof(double)));
    PASS(upload(ctx, r->slopes, given + columns, r->slope_count, sizeof(pass_slope)));
    return ctx->backend->tiles->batch(ctx, divide_up(p->rows, task_sites(sets)), pass_task, sets);
}

/* `fetched` has room for this process's rows. */
static mopla_status sum_results(const neighbour_sets *sets, double *fetched, double *totals)
{
    mopla_context *ctx = sets->ctx;
    const neighbour_pass *p = &sets->pass;
    const int count = first_site_result(p->slope_count);
    for (int k = 0; k < count; k++) {
        PASS(context_fetch(ctx, p->results + k * p->rows, fetched, (size_t)p->rows * sizeof *fetched));
        long double total = 0;
        for (int64_t row = 0; row < p->rows; row++)
            total += fetched[row];
        totals[k] = (double)total;
    }
    PASS(context_agree_on_gpu(ctx, upload(ctx, totals, sets->work, count, sizeof *totals)));
    ctx->communicator->sum(ctx, sets->work, count);
    return context_fetch(ctx, sets->work, totals, (size_t)count * sizeof *totals);
}

mopla_status neighbours_pass(const neighbour_sets *sets, const covariance_block *block, const pass_request *r)
{
    mopla_context *ctx = sets->ctx;
    const double *variances = r->whitened + r->column_count * sets->sites;
    neighbour_sets running = *sets;
    mopla_status status;
    double *memory = NULL;
    running.pass.block = *block;
    TRY(context_agree(ctx, run_share(&running, r, &memory)));
    if (r->slope_count > 0)
        TRY(sum_results(&running, r->whitened, r->totals));
    ctx->communicator->sum(ctx, memory, whitened_entries(sets, r));
    TRY(context_fetch(ctx, memory, r->whitened, (size_t)whitened_entries(sets, r) * sizeof *memory));
    for (int64_t i = 0; i < sets->sites; i++)
        if (!(variances[i] > 0 && isfinite(variances[i])))
            TRY(FAILURE(ctx, MOPLA_NOT_DEFINITE,
                        "the covariance of a site and its neighbours is not positive definite"));
done:
    device_release(ctx, memory);
    return status;
}
