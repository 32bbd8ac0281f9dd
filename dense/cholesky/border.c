/* Forward substitution on one tile of columns: V_k = L_kk^-1 (B_k - sum over j < k of L_kj V_j), where the
 * bracket is compressed. A tile of columns needs no other, so each is one task, and only its own V is ever
 * kept.
 *
 * B_k is read once in full, for its sums and its sketch. With probes Z, the error E = L V - B is then
 * measured as (L' Z)' V - Z' B. */
#include "dense/cholesky/border.h"

#include "core/memory.h"
#include "core/random.h"
#include "dense/low_rank/cross.h"
enum { PROBES = SKETCH_ROWS, PROBE_STREAM = 11, BATCH_TASKS = 16 };

/* The workers share room for this many dense columns, and each has the least. A tile of columns that needs
 * more is halved. */
enum { ROOM = 512, LEAST_ROOM = 64 };

static int64_t task_columns(const cholesky *F)
{
    return divide_up(F->L.tiling.size, 2);
}

bool border_pays(const cholesky *F, int64_t columns)
{
    const tiling *t = &F->L.tiling;
    return F->report.tiles == MOPLA_TILES_LOW_RANK && !t->kernels->find_ranges && context_is_alone(t->ctx) &&
           !F->L.scales && columns >= t->size;
}

int64_t border_batch(const cholesky *F)
{
    return BATCH_TASKS * F->L.tiling.traits.workers * task_columns(F);
}

mopla_status border_create(const cholesky *F, tile weights, border *b)
{
    const tiling *t = &F->L.tiling;
    mopla_context *ctx = t->ctx;
    const int64_t n = t->n, workers = t->traits.workers, width = weights.cols + PROBES;
    *b = (border){F, .entries = (width + PROBES) * t->size +
                                (n + 16 * t->count) * max64(LEAST_ROOM, ROOM / workers)};
    PASS(compressor_create(t, F->unit, &b->compressor));
    PASS(DEVICE_NEW(ctx, n * (width + PROBES), &b->memory));
    PASS(DEVICE_NEW(ctx, workers * b->entries, &b->tile_memory));
    PASS(HOST_NEW(ctx, workers * t->count, &b->described));
    PASS(HOST_NEW(ctx, workers * t->count, &b->low_rank));
    PASS(HOST_NEW(ctx, workers * t->count, &b->dense));
    b->weights = tile_of_doubles(b->memory, n, width, n);
    b->coloured = tile_of_doubles(b->memory + n * width, n, PROBES, n);
    const tile given = tile_part(b->weights, 0, 0, n, weights.cols),
               Z = tile_part(b->weights, 0, weights.cols, n, PROBES);
    tall_copy(t, &weights, &given);
    for (int64_t k = 0; k < n * PROBES; k++)
        ((double *)Z.data)[k] = random_normal(PROBE_STREAM, k);
    return triangle_multiply(&F->L, true, &Z, &b->coloured);
}

void border_release(border *b)
{
    if (!b->F)
        return;
    mopla_context *ctx = b->F->base.ctx;
    compressor_release(&b->compressor);
    device_release(ctx, b->memory);
    device_release(ctx, b->tile_memory);
    host_release(ctx, b->described);
    host_release(ctx, b->low_rank);
    host_release(ctx, b->dense);
}

/* One tile of columns, on its way down. */
typedef struct descent {
    const border *b;
    const tiling *t;
    mopla_operator *B;
    int64_t first;
    int cols, worker;
    border_results results;
    tile shares, misses; /* weights_k' B_k, and the error's products with the probes so far */
    double *next, *end;  /* of the worker's memory */
    stored_tile *described;
    low_rank_tile *low_rank;
    tile *dense;
} descent;

/* Read B_k in strips that stay in the cache. The sketch's right side is a block of the compressor's own. */
static mopla_status read_block(const descent *d, int64_t k, compression *m)
{
    const tiling *t = d->t;
    const tile weights = tiling_band(t, &d->b->weights, k);
    const int given = weights.cols - PROBES;
    for (int64_t first = 0, width = tiling_cached_columns(t, weights.rows); first < d->cols; first += width) {
        const tile strip = tile_part(m->W, 0, 0, weights.rows, min64(width, d->cols - first));
        PASS(d->B->kind->fill(d->B, k * t->size, d->first + first, &strip));
        tiling_multiply(t, (tile_product){weights, strip,
                                          tile_part(d->shares, 0, first, weights.cols, strip.cols), true,
                                          .alpha = 1});
    }
    const tile sums = tile_part(d->shares, 0, 0, given, d->cols),
               probed = tile_part(d->shares, given, 0, PROBES, d->cols);
    t->kernels->add(t->ctx, 1, &sums, 1, &d->results.sums);
    t->kernels->add(t->ctx, -1, &probed, 1, &d->misses);

    double entries[SKETCH_ROWS * SKETCH_COLS];
    const sketched_block block = {d->B,
                                  k * t->size,
                                  d->first,
                                  tile_of_doubles(entries, SKETCH_ROWS, SKETCH_COLS, SKETCH_ROWS),
                                  tile_part(weights, 0, given, weights.rows, PROBES),
                                  tile_of_doubles(d->b->compressor.random, d->cols, SKETCH_COLS, t->size),
                                  1};
    bool crossed;
    tiling_multiply(t, (tile_product){probed, block.right, block.sketch, .alpha = 1});
    PASS(cross_approximate(m, &block, d->b->F->allowed, &crossed));
    return crossed ? MOPLA_OK : d->B->kind->fill(d->B, k * t->size, d->first, &m->W);
}

static void solve_diagonal(const descent *d, int64_t k, tile V)
{
    pieces_solve(d->t, triangle_pieces(&d->b->F->L, k), whole_square(d->t, k), false, V, d->worker);
}

/* These two set V_k, and leave the squares of its columns in m->sample. */
static void keep_dense(descent *d, int64_t k, const compression *m)
{
    const tiling *t = d->t;
    const tile V = d->dense[k] = tile_of_doubles(d->next, m->W.rows, d->cols, m->W.rows);
    t->kernels->convert(t->ctx, &m->W, &V);
    solve_diagonal(d, k, V);
    t->kernels->measure(t->ctx, &V, 1, m->sample);
    tiling_add_product(t, 1, tiling_band(t, &d->b->coloured, k), true, V, d->misses);
}

/* V_k = P U', where it is U that the terms need orthonormal. */
static void keep_low_rank(descent *d, int64_t k, const compression *m, int rank)
{
    const tiling *t = d->t;
    const low_rank_tile made = low_rank_at(d->next, m->W.rows, d->cols, rank);
    const tile P = made.U, U = made.V, probed = tile_of_doubles(m->spare, PROBES, rank, PROBES),
               weighted = tile_of_doubles(m->B.data, d->cols, rank, d->cols);
    compression_deliver(m, &made);
    t->kernels->measure(t->ctx, &U, 1, m->sample);
    for (int j = 0; j < rank; j++) {
        const tile p = tile_part(P, 0, j, P.rows, 1), u = tile_part(U, 0, j, U.rows, 1);
        const double length = m->sample[j] > 0 ? sqrt(m->sample[j]) : 1;
        t->kernels->add(t->ctx, length, &p, 0, &p);
        t->kernels->add(t->ctx, 1 / length, &u, 0, &u);
    }
    solve_diagonal(d, k, P);
    d->low_rank[k] = (low_rank_tile){U, P};
    low_rank_weigh(t, &d->low_rank[k], weighted, m->small);
    memset(m->sample, 0, (size_t)d->cols * sizeof *m->sample);
    for (int64_t j = 0; j < rank; j++)
        for (int i = 0; i < d->cols; i++)
            m->sample[i] +=
                ((const double *)weighted.data)[i + j * d->cols] * ((const double *)U.data)[i + j * d->cols];
    tiling_multiply(t, (tile_product){tiling_band(t, &d->b->coloured, k), P, probed, true, .alpha = 1});
    tiling_multiply(t, (tile_product){probed, U, d->misses, .transpose_B = true, .alpha = 1, .beta = 1});
}

static mopla_status take_step(descent *d, int64_t k, bool *had_room)
{
    const border *b = d->b;
    const term_row row = {&b->F->L, k, d->described, d->low_rank, d->dense, true};
    compression m = compression_begin(&b->compressor, d->worker, tiling_rows(d->t, k), d->cols);
    int rank;
    PASS(read_block(d, k, &m));
    terms_subtract(&row, k, b->F->allowed, &m, d->worker);
    PASS(compression_find_rank(&m, b->F->allowed, &rank));
    const int64_t entries =
        rank < 0 ? low_rank_entries(m.W.rows, 0, d->cols) : low_rank_entries(m.W.rows, d->cols, rank);
    d->described[k] = (stored_tile){.format = TILE_DROPPED};
    *had_room = entries <= d->end - d->next;
    if (rank == 0 || !*had_room)
        return MOPLA_OK;
    if (rank < 0)
        keep_dense(d, k, &m);
    else
        keep_low_rank(d, k, &m, rank);
    d->next += entries;
    d->described[k] = (stored_tile){.norm = sqrt(fabs(sum_of(d->cols, m.sample))),
                                    .format = MOPLA_FP64,
                                    .low_rank_form.rank = (int)max64(rank, 0)};
    for (int i = 0; i < d->cols; i++)
        d->results.squares[i] += m.sample[i];
    return MOPLA_OK;
}

typedef struct border_job {
    const border *b;
    mopla_operator *B;
    int64_t first;
    border_results results;
} border_job;

/* The job's columns from `offset`. */
static mopla_status descend(const border_job *job, int64_t offset, int cols, int worker)
{
    const border *b = job->b;
    const tiling *t = &b->F->L.tiling;
    const border_results *all = &job->results;
    const int width = b->weights.cols;
    double *memory = b->tile_memory + worker * b->entries;
    descent d = {
        b,
        t,
        job->B,
        job->first + offset,
        cols,
        worker,
        {tile_part(all->sums, 0, offset, all->sums.rows, cols), all->squares + offset, all->errors + offset},
        tile_of_doubles(memory, width, cols, width),
        tile_of_doubles(memory + width * t->size, PROBES, cols, PROBES),
        memory + (width + PROBES) * t->size,
        memory + b->entries,
        b->described + worker * t->count,
        b->low_rank + worker * t->count,
        b->dense + worker * t->count};
    bool had_room = true;
    memset(d.results.sums.data, 0, tile_extent(&d.results.sums));
    memset(d.results.squares, 0, (size_t)cols * sizeof(double));
    memset(d.misses.data, 0, tile_extent(&d.misses));
    for (int64_t k = 0; k < t->count && had_room; k++)
        PASS(take_step(&d, k, &had_room));
    if (!had_room) {
        PASS(descend(job, offset, cols / 2, worker));
        return descend(job, offset + cols / 2, cols - cols / 2, worker);
    }
    t->kernels->measure(t->ctx, &d.misses, 1 / sqrt(PROBES), d.results.errors);
    return MOPLA_OK;
}

static mopla_status descend_task(void *data, int64_t index, int worker)
{
    const border_job *job = data;
    const int64_t cols = task_columns(job->b->F);
    return descend(job, index * cols, (int)min64(cols, job->results.sums.cols - index * cols), worker);
}

mopla_status border_solve(const border *b, mopla_operator *B, int64_t first, const border_results *results)
{
    return tiling_batch(&b->F->L.tiling, divide_up(results->sums.cols, task_columns(b->F)), descend_task,
                        &(border_job){b, B, first, *results});
}
