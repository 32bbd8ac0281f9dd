/* The packed matrix as an operator: its products, and the first and last steps of making one. */
#include "sparse/matrix/matrix.h"

#include <inttypes.h>

#include "accessor/array.h"
#include "accessor/plan/plan.h"
#include "core/memory.h"
#include "dense/vector.h"
#include "sparse/matrix/off_diagonal.h"
#include "sparse/matrix/twin.h"
#include "sparse/sliced/kernels.h"
#include "sparse/tiled/kernels.h"
#include "sparse/tiled/pattern.h"

enum {
    FEW_COLUMNS = 2,         /* which are quicker one by one */
    CACHED_COLUMN = 1 << 13, /* entries, of which eight columns fit the second cache */
    /* Bytes of the matrix to a row. With fewer, CG spends its time on the vectors, which its columns cannot
       share. */
    COSTLY_ROW = 128
};

static mopla_status multiply(mopla_operator *base, read_precision width, const product *p)
{
    const sparse_matrix *A = (const sparse_matrix *)base;
    const backend *kernels = base->ctx->backend;
    const uint32_t *shift = width == READ_NARROW ? A->shift : NULL;
    if (A->internal_y && p->beta == 0)
        return twin_multiply(A, width, p);
    off_diagonal_start(A, p->x);
    for (const matrix_part *part = A->parts; part < A->parts + A->part_count; part++)
        if (part->layout == LAYOUT_TILED)
            kernels->tiled->multiply(base->ctx, &part->tiles, part_values(part, width), shift, p);
        else
            kernels->sliced->multiply(base->ctx, &part->pattern, part_values(part, width), shift, p);
    off_diagonal_finish(A, width, p);
    return MOPLA_OK;
}

/* Whether a sliced matrix's entries are within a quarter of its rows of the diagonal. */
static bool is_banded(const sparse_matrix *A)
{
    int64_t reach = 0;
    for (const matrix_part *part = A->parts; part < A->parts + A->part_count; part++)
        reach = max64(reach, sliced_reach(&part->pattern));
    return 4 * reach <= A->base.info.rows;
}

/* If a product reads all over x, several columns would push each other out of the cache. */
static bool suits_columns(const sparse_matrix *A)
{
    return matrix_is_tiled(A) || A->base.info.cols <= CACHED_COLUMN || is_banded(A);
}

/* The off-diagonal block is small, and takes the columns one by one. */
static void multiply_together(mopla_operator *base, read_precision width, const column_products *p)
{
    const sparse_matrix *A = (const sparse_matrix *)base;
    const backend *kernels = base->ctx->backend;
    const uint32_t *shift = width == READ_NARROW ? A->shift : NULL;
    if (p->count <= FEW_COLUMNS || !suits_columns(A)) {
        for (int j = 0; j < p->count; j++)
            multiply(base, width, (product[]){column_product(p, j)});
        return;
    }
    off_diagonal_start(A, p->x[0]);
    for (const matrix_part *part = A->parts; part < A->parts + A->part_count; part++)
        if (part->layout == LAYOUT_TILED)
            kernels->tiled->multiply_columns(base->ctx, &part->tiles, part_values(part, width), shift, p);
        else
            kernels->sliced->multiply_columns(base->ctx, &part->pattern, part_values(part, width), shift, p);
    for (int j = 0; j < p->count; j++) {
        if (j > 0)
            off_diagonal_start(A, p->x[j]);
        off_diagonal_finish(A, width, (product[]){column_product(p, j)});
    }
}

static void update_direction_now(mopla_context *ctx, const direction_update *d, int64_t begin, int64_t end)
{
    ctx->backend->vector->cg_update_direction(ctx, end - begin, d->alpha, d->beta, d->z + begin, d->p + begin,
                                              d->x + begin);
}

/* CG's update of x and p, joined with z = A p. The entries that other processes need are updated first. Each
 * part then updates the rest, up to the last entry that it reads. */
static bool update_and_multiply(mopla_operator *base, read_precision width, const direction_update *d,
                                double *dot)
{
    const sparse_matrix *A = (const sparse_matrix *)base;
    const int64_t n = base->info.rows;
    if (matrix_is_tiled(A) || !matrix_gains_by_joining(A) || !is_banded(A))
        return false;
    direction_span span = {*d, .end = A->off_diagonal ? A->off_diagonal->unsent_begin : 0};
    const int64_t end = A->off_diagonal ? A->off_diagonal->unsent_end : n;
    const product p = {1, d->p, 0, d->z, dot, &span};
    update_direction_now(base->ctx, d, 0, span.end);
    update_direction_now(base->ctx, d, end, n);
    off_diagonal_start(A, d->p);
    for (const matrix_part *part = A->parts; part < A->parts + A->part_count; part++) {
        const sliced *rows = &part->pattern;
        span.begin = span.end;
        span.end =
            max64(span.begin,
                  min64(end, divide_up(rows->first_row + rows->rows + sliced_reach(rows), LANES) * LANES));
        base->ctx->backend->sliced->multiply(base->ctx, rows, part_values(part, width),
                                             width == READ_NARROW ? A->shift : NULL, &p);
    }
    off_diagonal_finish(A, width, &p);
    return true;
}

static void extract_blocks(const mopla_operator *base, const dense_blocks *blocks)
{
    const sparse_matrix *A = (const sparse_matrix *)base;
    for (const matrix_part *part = A->parts; part < A->parts + A->part_count; part++)
        if (part->layout == LAYOUT_TILED)
            base->ctx->backend->tiled->extract_blocks(base->ctx, &part->tiles, &part->values.exact, blocks);
        else
            base->ctx->backend->sliced->extract_blocks(base->ctx, &part->pattern, &part->values.exact,
                                                       blocks);
}

row_storage *matrix_storage(const mopla_operator *A)
{
    return &((sparse_matrix *)A)->storage;
}

void matrix_release(mopla_operator *base)
{
    sparse_matrix *A = (sparse_matrix *)base;
    twin_release(A);
    off_diagonal_release(A);
    for (int64_t i = 0; i < A->all_parts; i++)
        part_release(base->ctx, &A->parts[i]);
    device_release(base->ctx, A->shift);
    row_storage_release(base->ctx, &A->storage);
    host_release(base->ctx, A->parts);
}

const operator_kind sparse_kind = {.apply = multiply,
                                   .scales = true,
                                   .expect_products = twin_expect_products,
                                   .apply_together = multiply_together,
                                   .dots = true,
                                   .only_kernels = true,
                                   .storage = matrix_storage,
                                   .prepare_fused = off_diagonal_prepare_fused,
                                   .fused_product = off_diagonal_fused_product,
                                   .cg_update_direction = update_and_multiply,
                                   .extract_blocks = extract_blocks,

                                   .release = matrix_release};

sparse_matrix *as_sparse_matrix(mopla_operator *A)
{
    return A->kind == &sparse_kind ? (sparse_matrix *)A : NULL;
}

void mopla_sparse_options_init(mopla_sparse_options *options, size_t size)
{
    const mopla_sparse_options defaults = MOPLA_SPARSE_OPTIONS_INIT;
    sized_init(&defaults, options, size);
}

static mopla_status read_options(mopla_context *ctx, int64_t rows, int64_t cols,
                                 const mopla_sparse_options *given, mopla_sparse_options *options)
{
    PASS(sized_read(ctx, "mopla_sparse_options", given, options));
    PASS(check_format(ctx, options->storage));
    options->storage = plan_storage(ctx, ID_MATRIX, options->storage);
    if (options->discard_exact && options->storage == MOPLA_AUTO)
        return INVALID(ctx, "discard_exact needs a named storage format");
    if ((uint64_t)options->reorder > MOPLA_REORDER_OFF)
        return INVALID(ctx, "%" PRId64 " is not a mopla_reorder", options->reorder);
    PASS(check_dimensions(ctx, rows, context_is_alone(ctx) ? cols : min64(cols, MAX_DIMENSION)));
    if (options->own_cols < -1 || options->own_cols > min64(cols, MAX_DIMENSION))
        return INVALID(ctx, "own_cols is %" PRId64 ", but must be 0 to %" PRId64 ", or -1", options->own_cols,
                       min64(cols, MAX_DIMENSION));
    return MOPLA_OK;
}

static mopla_status find_distribution(mopla_context *ctx, const operator_kind *kind, int64_t rows,
                                      int64_t cols, int64_t own_cols, operator_distribution *s)
{
    s->rows = distribution_of_shares(ctx, rows);
    s->cols = distribution_of_shares(ctx, context_is_alone(ctx)                           ? cols
                                          : own_cols >= 0                                 ? own_cols
                                          : kind == &sparse_kind && s->rows.total == cols ? rows
                                                                                          : 0);
    s->cols.shared = cols - s->cols.total;
    s->cols.total = cols;
    s->square = distributions_match(ctx, s->rows, s->cols);
    if (s->cols.shared < 0)
        return INVALID(ctx, "the ranks own %" PRId64 " columns, but the matrix has %" PRId64,
                       cols - s->cols.shared, cols);
    if (distribution_length(s->cols) > MAX_DIMENSION)
        return INVALID(ctx,
                       "a rank would have %" PRId64
                       " entries of x, and the limit is %d: share them out with own_cols",
                       distribution_length(s->cols), MAX_DIMENSION);
    return MOPLA_OK;
}

mopla_status matrix_begin(mopla_context *ctx, const operator_kind *kind, int64_t rows, int64_t cols,
                          const mopla_sparse_options *given, sparse_matrix **A)
{
    mopla_sparse_options options = MOPLA_SPARSE_OPTIONS_INIT;
    operator_distribution layout;
    PASS(context_agree(ctx, read_options(ctx, rows, cols, given, &options)));
    PASS(CHECK_SAME(ctx, "number of columns, which is that of the whole matrix", (double)cols));
    PASS(CHECK_SAME(ctx, "options for a matrix", options.storage, !options.discard_exact,
                    (double)options.cache_bytes, (double)options.reorder));
    PASS(context_agree(ctx, find_distribution(ctx, kind, rows, cols, options.own_cols, &layout)));
    if (options.reorder == MOPLA_REORDER_ON && (!layout.square || kind != &sparse_kind))
        return INVALID(ctx,
                       "only a square CSR matrix can be reordered, with x and y split alike over any ranks");
    *A = operator_allocate_distributed(ctx, kind, sizeof **A, layout);
    PASS(context_agree(ctx, *A ? MOPLA_OK : MOPLA_OUT_OF_MEMORY));
    (*A)->options = options;
    (*A)->values = stats_empty();
    (*A)->ghosts.total = cols;
    return kind->extract_blocks ? context_agree(ctx, HOST_NEW(ctx, rows, &(*A)->storage.same_pattern))
                                : MOPLA_OK;
}

splitting matrix_splitting(sparse_matrix *A, remote_entries *replacing)
{
    return (splitting){A->base.distribution.cols, A->base.info.first_row, &A->ghosts,
                       !replacing && A->base.kind == &sparse_kind, replacing ? replacing : &A->remote};
}

static int64_t pattern_bytes(const matrix_part *part)
{
    const run_pattern *runs = &part->runs;
    if (part->layout == LAYOUT_TILED)
        return tiled_bytes(&part->tiles);
    return part->layout == LAYOUT_RUNS
               ? (runs->quads + runs->singles) * (int64_t)sizeof(run_piece) +
                     run_blocks(runs) * runs->block_index_bytes
               : part->pattern.slice_count * (int64_t)sizeof(slice) + part->pattern.index_bytes;
}

void matrix_describe_storage(sparse_matrix *A)
{
    mopla_operator_info *info = &A->base.info;
    const matrix_values *values = &A->parts[0].values;
    const mopla_format exact = view_reading(&values->exact), narrow = view_reading(&values->narrow);
    A->storage.lossy = exact != narrow;
    A->storage.may_widen = A->storage.lossy && A->options.storage == MOPLA_AUTO;
    info->formats = format_set_of(exact) | format_set_of(narrow);
    info->iteration_formats = format_set_of(narrow);
    info->rounded = values->rounded;
    info->entries = A->entries;
    info->fp64_bytes = plain_csr_bytes(info);
    info->iteration_bytes = A->shift ? info->rows * (int64_t)sizeof *A->shift : 0;
    info->bytes = info->iteration_bytes + off_diagonal_bytes(A) +
                  (A->internal_y ? info->rows * (int64_t)sizeof *A->internal_y : 0) +
                  (A->storage.same_pattern ? info->rows * (int64_t)sizeof *A->storage.same_pattern : 0);
    for (const matrix_part *part = A->parts; part < A->parts + A->all_parts; part++) {
        const int64_t pattern = pattern_bytes(part), narrow_bytes = view_bytes(&part->values.narrow);
        info->bytes += pattern + view_bytes(&part->values.exact) + (values->copied ? narrow_bytes : 0);
        info->iteration_bytes += pattern + narrow_bytes;
    }
    info->tiles =
        matrix_is_tiled(A) ? context_allreduce(A->base.ctx, REDUCE_SUM, A->parts->tiles.tile_count) : 0;
    operator_total_storage(&A->base);
    A->storage.is_costly = info->entries * (int64_t)sizeof(double) >= A->options.cache_bytes &&
                           (matrix_is_tiled(A) || info->iteration_bytes >= COSTLY_ROW * info->total_rows) &&
                           A->base.kind == &sparse_kind &&
                           !context_allreduce(A->base.ctx, REDUCE_MAX, !suits_columns(A));
    twin_follow(A);
}

/* Convert all parts to the format that suits the whole matrix, so that a_ij and a_ji are rounded alike. Each
 * part was packed by the statistics known at its time. */
static mopla_status follow_one_format(sparse_matrix *A)
{
    mopla_context *ctx = A->base.ctx;
    matrix_values value_format;
    stats_allreduce(ctx, &A->values);
    PASS(values_choose_format(ctx, &A->options, &A->values, context_allreduce(ctx, REDUCE_SUM, A->entries),
                              &value_format));
    for (matrix_part *part = A->parts; part < A->parts + A->all_parts; part++)
        PASS(values_convert(ctx, &value_format, part_value_count(part), &part->values));
    return MOPLA_OK;
}

mopla_status matrix_end(sparse_matrix *A)
{
    mopla_context *ctx = A->base.ctx;
    PASS(off_diagonal_create(A));
    PASS(context_agree(ctx, follow_one_format(A)));
    if (ctx->backend->needs_large_parts && A->base.kind == &sparse_kind)
        PASS(context_agree(ctx, matrix_join_parts(A)));
    A->storage.rows = (stored_rows){A->parts, A->part_count, .cols = A->base.info.cols};
    if (matrix_is_tiled(A))
        PASS(context_agree(ctx, twin_create(A)));
    PASS(matrix_keep_row_sums(A));
    matrix_describe_storage(A);
    return synchronize_all(ctx, MOPLA_OK);
}
