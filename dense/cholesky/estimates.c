/* Estimates of a matrix's norms, and of its factor's size and error. For z of independent entries with mean 0
 * and variance 1, the mean of ||E z||^2 is ||E||_F^2, and that of z' A^-1 E z is the first-order change that
 * E makes in log det A (Hutchinson 1989). */
#include "dense/cholesky/estimates.h"

#include <inttypes.h>

#include "accessor/value_stats.h"
#include "core/memory.h"
#include "core/random.h"
#include "dense/vector.h"

enum { PROBES = SKETCH_COLS, SAMPLED_TILES = 64, LEAST_SKETCHED_TILE = 128 };

/* One block of A, in the first worker's scratch. */
typedef struct lone_block {
    const tiling *t;
    mopla_operator *A;
    int64_t first_row, first_col;
    tile T;
    double *diagonal; /* if not NULL, gets the block's */
} lone_block;

static mopla_status fill_lone_block(void *data, int64_t index, int worker)
{
    (void)index, (void)worker;
    const lone_block *job = data;
    PASS(job->A->kind->fill(job->A, job->first_row, job->first_col, &job->T));
    if (job->first_row == job->first_col)
        job->t->kernels->set_upper(job->t->ctx, &job->T, true);
    const tile along = tile_of_doubles(job->T.data, 1, job->T.cols, job->T.leading + 1),
               kept = tile_of_doubles(job->diagonal, 1, job->T.cols, 1);
    if (job->diagonal)
        job->t->kernels->convert(job->t->ctx, &along, &kept);
    return MOPLA_OK;
}

/* Sizes are in the order of their bits. */
static double largest_of_all(mopla_context *ctx, double size)
{
    return mopla_codec_double_of(
        (uint64_t)context_allreduce(ctx, REDUCE_MAX, (int64_t)mopla_codec_bits_of(fabs(size))));
}

/* Take the statistics of a block, and refuse an entry that is not finite. */
static mopla_status stats_of_block(lone_block job, value_stats *s)
{
    mopla_context *ctx = job.t->ctx;
    PASS(explain_fills(job.A, tiling_batch(job.t, 1, fill_lone_block, &job)));
    PASS(stats_on_device(ctx, (int64_t)job.T.rows * job.T.cols, job.T.data, s));
    if (stats_is_finite(s))
        return MOPLA_OK;
    return INVALID(ctx, "the entry in row %" PRId64 ", column %" PRId64 " is NaN or infinite",
                   job.first_row + s->first_nonfinite % job.T.rows + 1,
                   job.first_col + s->first_nonfinite / job.T.rows + 1);
}

static mopla_status stats_of_tile(const tiling *t, mopla_operator *A, int64_t i, int64_t j, value_stats *s)
{
    return stats_of_block(
        (lone_block){t, A, i * t->size, j * t->size, tiling_tile(t, i, j, t->scratch), NULL}, s);
}

static double unit_for(double largest)
{
    return largest > 0 ? ldexp(1, (int)max64(ilogb(largest), -1022) / 2 * 2) : 1;
}

mopla_status estimate_first_tile(const tiling *t, mopla_operator *A, double *unit, double *norm)
{
    mopla_context *ctx = t->ctx;
    value_stats s;
    PASS(stats_of_tile(t, A, 0, 0, &s));
    *unit = unit_for(stats_magnitude(&s));
    ctx->backend->vector->sum_squares(ctx, t->size * t->size, 1 / *unit, t->scratch, ctx->scalars);
    PASS(ctx->backend->memory->download(ctx, ctx->scalars, norm, sizeof *norm));
    *norm = sqrt(*norm);
    return MOPLA_OK;
}

static double room_of(mopla_context *ctx)
{
    return (double)host_capacity() +
           (double)(ctx->backend->separate_memory ? ctx->backend->memory->free_bytes(ctx) : 0);
}

static double entries_of_process(mopla_context *ctx, int64_t n)
{
    return (double)n * (double)n / 2 / context_ranks(ctx);
}

bool estimate_is_small(mopla_context *ctx, int64_t n)
{
    return !context_allreduce(ctx, REDUCE_MAX, entries_of_process(ctx, n) * sizeof(double) > room_of(ctx));
}

/* L's tiles fall off faster than A's, so it is refused only if four fifths of an estimate would not fit. */
mopla_status estimate_room(const tiling *t, double bytes, double accuracy)
{
    const double room = room_of(t->ctx);
    if (bytes * 0.8 <= room)
        return MOPLA_OK;
    return FAILURE(t->ctx, MOPLA_OUT_OF_MEMORY,
                   "the factor of order %" PRId64
                   " needs about %.0f GB at accuracy %g, and there are %.0f GB: use a smaller problem, a "
                   "looser accuracy or more memory",
                   t->n, bytes / 1e9, accuracy, room / 1e9);
}

/* The size of a tile's largest entry, on every process. */
static mopla_status find_largest(const tiling *t, mopla_operator *A, int64_t i, int64_t j, double *largest)
{
    value_stats s = stats_empty();
    PASS(context_agree(t->ctx, owns(t, i, j) ? stats_of_tile(t, A, i, j, &s) : MOPLA_OK));
    *largest = largest_of_all(t->ctx, stats_magnitude(&s));
    return MOPLA_OK;
}

/* The bytes of the factor, were each tile's entries all as large as its largest in A, and ||A||_F likewise.
 */
mopla_status estimate_fit(const tiling *t, mopla_operator *A, double accuracy)
{
    const double entries = entries_of_process(t->ctx, t->n);
    double largest[SAMPLED_TILES + 1], squares = 0, bytes = 0;
    if (estimate_is_small(t->ctx, t->n) || t->count < 2)
        return MOPLA_OK;
    for (int k = 0; k <= SAMPLED_TILES; k++) { /* the last is on the diagonal */
        const int64_t a = (int64_t)(random_uniform(1, k) * (double)t->count);
        const int64_t b = k == SAMPLED_TILES
                              ? a
                              : (a + 1 + (int64_t)(random_uniform(2, k) * (double)(t->count - 1))) % t->count;
        PASS(find_largest(t, A, max64(a, b), min64(a, b), &largest[k]));
    }
    for (int k = 0; k <= SAMPLED_TILES; k++)
        squares += pow(largest[k] / largest[SAMPLED_TILES], 2) /
                   (k < SAMPLED_TILES ? SAMPLED_TILES : (double)t->count);
    for (int k = 0; k < SAMPLED_TILES; k++)
        bytes +=
            entries / SAMPLED_TILES *
            mopla_codec_bytes(format_within(largest[k] / largest[SAMPLED_TILES], accuracy * sqrt(squares)));
    return estimate_room(t, bytes, accuracy);
}

mopla_status estimate_diagonal(const tiling *t, mopla_operator *A, double *diagonal, double *unit)
{
    mopla_context *ctx = t->ctx;
    mopla_status status;
    double largest = 0, *gathered = NULL;
    TRY(context_agree(ctx, DEVICE_NEW(ctx, t->n, &gathered)));
    vector_zero(ctx, t->n, gathered);
    for (int64_t first = 0, order; first < t->n && status == MOPLA_OK; first += order) {
        const int64_t i = first / t->size;
        value_stats s = stats_empty();
        order = min64(t->traits.least_strip, i * t->size + tiling_rows(t, i) - first);
        const lone_block job = {
            t, A, first, first, tile_of_doubles(t->scratch, order, order, order), gathered + first};
        status = owns(t, i, i) ? stats_of_block(job, &s) : MOPLA_OK;
        largest = fmax(largest, stats_magnitude(&s));
    }
    TRY(context_agree(ctx, status));
    *unit = unit_for(largest_of_all(ctx, largest));
    ctx->communicator->sum(ctx, gathered, t->n);
    TRY(context_fetch(ctx, gathered, diagonal, (size_t)t->n * sizeof *diagonal));
done:
    device_release(ctx, gathered);
    return status;
}

enum { VECTORS, PRODUCTS, WORK, ERRORS, WEIGHTS };

static tile probe_block(const tiling *t, const estimates *a, int block, int blocks)
{
    return tile_of_doubles(a->probes + block * a->probe_count * t->n, t->n, blocks * a->probe_count, t->n);
}

/* The probes vary in size, or equal entries of an error would cancel for some signs. Their mean square is 1
 * over the unit, so that H Z is in range. */
static mopla_status prepare(const tiling *t, const double *weights, estimates *a)
{
    mopla_context *ctx = t->ctx;
    a->probe_count = weights ? 2 * PROBES : PROBES;
    const int64_t entries = WEIGHTS * a->probe_count * t->n;
    PASS(HOST_NEW(ctx, triangle_index(t->count, 0), &a->tile_norms));
    PASS(HOST_NEW(ctx, entries + t->n, &a->probes));
    for (int64_t i = 0; i < entries; i++)
        a->probes[i] = random_probe(3, i, 0) * sqrt(12.0 / 7) / sqrt(a->unit) *
                       (weights && i >= PROBES * t->n ? weights[i % t->n] : 1);
    for (int64_t i = 0; i < t->n; i++)
        a->probes[entries + i] = weights ? weights[i] : 1;
    return MOVE_TO_DEVICE(ctx, entries + t->n, &a->probes);
}

static mopla_status prepare_sketches(const tiling *t, estimates *a)
{
    tile_sketches *s = &a->sketches;
    const int64_t entries = triangle_index(t->count, 0) * SKETCH_ROWS * SKETCH_COLS;
    PASS(DEVICE_NEW(t->ctx, entries + t->size * SKETCH_ROWS, &s->entries));
    s->left = tile_of_doubles(s->entries + entries, t->size, SKETCH_ROWS, t->size);
    s->right = tile_part(probe_block(t, a, VECTORS, 1), 0, 0, t->n, SKETCH_COLS);
    s->scale = sqrt(a->unit);
    t->kernels->randomise(t->ctx, INT32_MAX, t->size, &s->left);
    return MOPLA_OK;
}

static double least_weight(const tiling *t, const double *weights, int64_t i)
{
    double least = 1;
    for (int row = 0; row < tiling_rows(t, i); row++)
        least = fmin(least, weights[i * t->size + row]);
    return least;
}

/* A lower bound on ||W H W||_F. No weight is above 1, so an error is no larger there than in H. */
static double weighted_norm(const tiling *t, const diagonal_scaling *s, const estimates *a)
{
    double squares = 0;
    for (int64_t i = 0; i < t->count; i++) {
        const double weight = least_weight(t, s->weights, i);
        for (int64_t j = 0; j <= i; j++)
            squares += (i == j ? 1 : 2) *
                       pow(a->tile_norms[triangle_index(i, j)] * weight * least_weight(t, s->weights, j), 2);
    }
    return fmax(sqrt(squares), s->diagonal_norm);
}

mopla_status estimate_matrix(const tiling *t, mopla_operator *A, mopla_operator *H, const diagonal_scaling *s,
                             bool low_rank, estimates *a)
{
    *a = (estimates){.unit = s->unit};
    PASS(context_agree(t->ctx, prepare(t, s->weights, a)));
    const tile Z = probe_block(t, a, VECTORS, 1), HZ = probe_block(t, a, PRODUCTS, 1);
    const bool sketches = low_rank && t->size >= LEAST_SKETCHED_TILE && !t->kernels->find_ranges;
    PASS(context_agree(t->ctx, sketches ? prepare_sketches(t, a) : MOPLA_OK));
    PASS(symmetric_multiply(t, H, &Z, &HZ,
                            &(tile_survey){a->unit, a->tile_norms, sketches ? &a->sketches : NULL}));
    for (int64_t j = 0; j < t->count; j++)
        for (int64_t i = j; i < t->count; i++) {
            const double norm = a->tile_norms[triangle_index(i, j)];
            double largest;
            if (!isfinite(norm)) {
                PASS(find_largest(t, A, i, j, &largest));
                return FAILURE(
                    t->ctx, MOPLA_NOT_DEFINITE,
                    "the matrix is not positive definite: an entry of %g is far above its diagonal", largest);
            }
            a->norm += (i == j ? 1 : 2) * norm * norm;
        }
    a->norm = sqrt(a->norm);
    a->safe_norm = fmin(a->norm / s->spread, s->weights ? weighted_norm(t, s, a) : INFINITY);
    return MOPLA_OK;
}

void estimates_release(mopla_context *ctx, estimates *a)
{
    host_release(ctx, a->tile_norms);
    device_release(ctx, a->probes);
    device_release(ctx, a->sketches.entries);
}

/* Every process has all of x and y. */
static mopla_status local_dot(mopla_context *ctx, int64_t n, const double *x, const double *y, double *result)
{
    const mopla_view view = view_of_doubles(x);
    ctx->backend->vector->dot(ctx, n, &view, y, ctx->scalars);
    return ctx->backend->memory->download(ctx, ctx->scalars, result, sizeof *result);
}

/* The norm of the weighted probes of a block, whose rows are weighted too. It takes the workspace. */
static mopla_status weigh(const tiling *t, const estimates *a, int block, double *norm)
{
    const tile from = tile_part(probe_block(t, a, block, 1), 0, PROBES, t->n, PROBES),
               to = tile_part(probe_block(t, a, WORK, 1), 0, 0, t->n, PROBES);
    PASS(tall_scale(t, &from, probe_block(t, a, WEIGHTS, 0).data, &to));
    PASS(local_dot(t->ctx, PROBES * t->n, to.data, to.data, norm));
    *norm = sqrt(*norm);
    return MOPLA_OK;
}

mopla_status estimate_factor(const triangle *L, const estimates *a, mopla_cholesky_info *report,
                             double *scaled_error)
{
    const tiling *t = &L->tiling;
    mopla_context *ctx = t->ctx;
    const tile Z = probe_block(t, a, VECTORS, 1), HZ = probe_block(t, a, PRODUCTS, 1),
               work = probe_block(t, a, WORK, 1), EZ = probe_block(t, a, ERRORS, 1),
               both = probe_block(t, a, WORK, 2);
    const double root = sqrt(a->unit);
    double squares, effects = 0;
    PASS(triangle_multiply(L, true, &Z, &work));
    PASS(triangle_multiply(L, false, &work, &EZ));
    vector_axpby(ctx, a->probe_count * t->n, 1 / root, HZ.data, -1 / root, EZ.data);
    PASS(local_dot(ctx, PROBES * t->n, EZ.data, EZ.data, &squares));
    report->backward_error = *scaled_error = sqrt(squares / PROBES) / a->norm;
    if (a->probe_count > PROBES) {
        double error, size;
        PASS(weigh(t, a, ERRORS, &error));
        PASS(weigh(t, a, PRODUCTS, &size));
        report->backward_error = error / size;
    }

    vector_axpby(ctx, PROBES * t->n, root, EZ.data, 0, EZ.data);
    vector_axpby(ctx, PROBES * t->n, a->unit, Z.data, 0, work.data);
    PASS(triangle_solve(L, false, &both));
    for (int probe = 0; probe < PROBES; probe++) {
        double effect;
        PASS(local_dot(ctx, t->n, tile_column(&work, probe).data, tile_column(&EZ, probe).data, &effect));
        effects += effect * effect;
    }
    report->log_determinant_error = sqrt(effects / PROBES);
    return MOPLA_OK;
}
