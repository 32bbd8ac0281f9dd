/* The shape of the band: how wide A's runs are, and which rows are too long to cut. */
#include "core/memory.h"
#include "core/parallel.h"
#include "dense/vector.h"
#include "solvers/lsqr/band/band.h"

enum { SAMPLED_ROWS = 4096, CHUNK = 1 << 14, LEAST_SHARE = 1 << 14 };

int walk_copies(const mopla_operator *A, int64_t length)
{
    const int64_t entries = A->info.entries / context_ranks(A->ctx);
    const int64_t affordable = entries / max64(4 * length, LEAST_SHARE);
    return A->ctx->backend->separate_memory
               ? 1
               : (int)max64(1, min64(min64(A->ctx->threads, MAX_TASKS), affordable));
}

void walk_merge(mopla_context *ctx, const walk_sums *sums)
{
    for (int k = 1; k < sums->copies; k++)
        vector_axpby(ctx, sums->length, 1, sums->first + k * sums->length, 1, sums->first);
}

void band_walk(const mopla_operator *A, const row_walk *walk, const walk_sums *sums)
{
    vector_zero(A->ctx, sums->copies * sums->length, sums->first);
    A->ctx->backend->band->walk_rows(A->ctx, &operator_storage(A)->rows, walk, sums);
    walk_merge(A->ctx, sums);
}

/* The longest runs that hold a sixteenth of the entries, as far as the band stays shorter than A. */
static int choose_width(const mopla_operator *A, const double *entries_by_length)
{
    double all = 0, longer = 0;
    for (int k = 0; k < WIDEST_BAND; k++)
        all += entries_by_length[k];
    int width = WIDEST_BAND;
    while (width > 1 && !(16 * (longer += entries_by_length[width - 1]) > all))
        width--;
    return (int)max64(1, min64(width, A->info.entries / max64(A->distribution.cols.total, 1)));
}

/* Whether the rows are mostly single runs, so that the band is nearly all of A' A. */
static bool holds_whole_rows(const mopla_operator *A, const double *entries_by_length, int width)
{
    double entries = 0, runs = 0;
    for (int k = 0; k < WIDEST_BAND; k++) {
        entries += entries_by_length[k];
        runs += entries_by_length[k] / (k + 1) * (double)divide_up(k + 1, width);
    }
    return runs * (double)A->info.entries < 1.01 * entries * (double)A->distribution.rows.total;
}

/* The longest rows so far, in order, with one more than can be used. */
typedef struct longest_rows {
    int64_t rows[MOST_LONG_ROWS + 1];
    double lengths[MOST_LONG_ROWS + 1];
} longest_rows;

static void consider_row(longest_rows *list, int64_t row, double length)
{
    for (int k = MOST_LONG_ROWS; k >= 0 && length > list->lengths[k]; k--) {
        const bool moves_on = k > 0 && length > list->lengths[k - 1];
        list->rows[k] = moves_on ? list->rows[k - 1] : row;
        list->lengths[k] = moves_on ? list->lengths[k - 1] : length;
    }
}

/* A long row stands out from the mean, and from those that there is no room for. */
static mopla_status list_long_rows(const band_source *source, row_walk *walk)
{
    mopla_context *ctx = source->A->ctx;
    const int64_t m = source->A->info.rows;
    longest_rows list = {{0}, {0}};
    double *lengths;
    mopla_status status;
    TRY(HOST_NEW(ctx, min64(m, CHUNK), &lengths));
    for (int64_t first = 0; first < m; first += CHUNK) {
        const int64_t count = min64(CHUNK, m - first);
        TRY(ctx->backend->memory->download(ctx, walk->lengths + first, lengths,
                                           (size_t)count * sizeof *lengths));
        for (int64_t i = 0; i < count; i++)
            consider_row(&list, first + i, lengths[i]);
    }
    const double least = fmax((double)walk->long_length, 2 * list.lengths[MOST_LONG_ROWS]);
    for (; list.lengths[walk->long_count] > least; walk->long_count++)
        walk->long_rows[walk->long_count] = list.rows[walk->long_count];
done:
    host_release(ctx, lengths);
    return status;
}

mopla_status band_survey(const band_source *source, row_walk *walk, int *first_long, int *long_count,
                         bool *is_whole)
{
    mopla_operator *A = source->A;
    mopla_context *ctx = A->ctx;
    const int64_t m = max64(A->distribution.rows.total, 1);
    /* A run matrix's other rows are its constraints, however short. */
    const bool has_runs = operator_storage(A)->rows.parts->layout == LAYOUT_RUNS;
    *walk = (row_walk){WALK_SURVEY,
                       WIDEST_BAND,
                       1 / source->typical_norm,
                       source->roots,
                       .long_length = has_runs ? 0 : 2 * A->info.entries / m + LANES,
                       .stride = 2 * (m / SAMPLED_ROWS / 2) + 1,
                       .lengths = source->work,
                       .cols = A->info.cols};
    walk_sums sums = {.length = WIDEST_BAND, .copies = walk_copies(A, WIDEST_BAND)};
    double entries_by_length[WIDEST_BAND];
    if (operator_storage(A)->rows.may_repeat) { /* the diagonal is only estimated, and may not suit a band */
        walk->width = 1;
        *first_long = *long_count = 0;
        return MOPLA_OK;
    }
    mopla_status status;
    TRY(context_agree(ctx, DEVICE_NEW(ctx, sums.copies * sums.length, &sums.first)));
    vector_zero(ctx, A->info.rows, walk->lengths);
    band_walk(A, walk, &sums);
    ctx->communicator->sum(ctx, sums.first, sums.length);
    TRY(context_fetch(ctx, sums.first, entries_by_length, sizeof entries_by_length));
    TRY(context_agree(ctx, list_long_rows(source, walk)));
    walk->width = choose_width(A, entries_by_length);
    *is_whole = holds_whole_rows(A, entries_by_length, walk->width);

    /* Each long row costs a dense column, which is read twice an iteration. */
    const int64_t room = min64(MOST_LONG_ROWS, A->info.entries / max64(2 * A->distribution.cols.total, 1));
    const int64_t before = context_allreduce(ctx, REDUCE_EXSCAN, walk->long_count);
    *long_count = (int)min64(room, context_allreduce(ctx, REDUCE_SUM, walk->long_count));
    *first_long = (int)min64(before, *long_count);
    walk->long_count = (int)min64(walk->long_count, *long_count - *first_long);
done:
    device_release(ctx, sums.first);
    return status;
}
