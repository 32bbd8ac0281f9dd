/* The packed matrix as an operator: its products, and the first and last steps of making one. */
#include "sparse/matrix/matrix.h"

#include <inttypes.h>

#include "accessor/array.h"
#include "accessor/plan/plan.h"
#include "core/memory.h"
#include "dense/vector.h"
#include "sparse/csr/resident.h"
#include "sparse/matrix/off_diagonal.h"
#include "sparse/sliced/kernels.h"

static mopla_status multiply(mopla_operator *base, read_precision width, const product *p)
{
    const sparse_matrix *A = (const sparse_matrix *)base;
    off_diagonal_start(A, p->x);
    for (const matrix_part *part = A->parts; part < A->parts + A->part_count; part++)
        base->ctx->backend->sliced->multiply(base->ctx, &part->pattern, part_values(part, width),
                                             width == READ_NARROW ? A->shift : NULL, p);
    off_diagonal_finish(A, width, p);
    return MOPLA_OK;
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
    int64_t reach = 0;
    for (const matrix_part *part = A->parts; part < A->parts + A->part_count; part++)
        reach = max64(reach, sliced_reach(&part->pattern));
    if (!matrix_gains_by_joining(A) || 4 * reach > n)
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
        base->ctx->backend->sliced->extract_blocks(base->ctx, &part->pattern, &part->values.exact, blocks);
}

row_storage *matrix_storage(const mopla_operator *A)
{
    return &((sparse_matrix *)A)->storage;
}

void matrix_release(mopla_operator *base)
{
    sparse_matrix *A = (sparse_matrix *)base;
    off_diagonal_release(A);
    for (int64_t i = 0; i < A->all_parts; i++)
        part_release(base->ctx, &A->parts[i]);
    device_release(base->ctx, A->shift);
    row_storage_release(base->ctx, &A->storage);
    host_release(base->ctx, A->parts);
}

const operator_kind sparse_kind = {.apply = multiply,
                                   .scales = true,
                                   .dots = true,
                                   .only_kernels = true,
                                   .storage = matrix_storage,
                                   .prepare_fused = off_diagonal_prepare_fused,
                                   .fused_product = off_diagonal_fused_product,
                                   .cg_update_direction = update_and_multiply,
                                   .extract_blocks = extract_blocks,
                                   .check_symmetry = matrix_check_symmetry,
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
                    (double)options.cache_bytes));
    PASS(context_agree(ctx, find_distribution(ctx, kind, rows, cols, options.own_cols, &layout)));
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
                  (A->storage.same_pattern ? info->rows * (int64_t)sizeof *A->storage.same_pattern : 0);
    for (const matrix_part *part = A->parts; part < A->parts + A->all_parts; part++) {
        const int64_t pattern = pattern_bytes(part), narrow_bytes = view_bytes(&part->values.narrow);
        info->bytes += pattern + view_bytes(&part->values.exact) + (values->copied ? narrow_bytes : 0);
        info->iteration_bytes += pattern + narrow_bytes;
    }
    operator_total_storage(&A->base);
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
    PASS(matrix_keep_row_sums(A));
    matrix_describe_storage(A);
    return synchronize_all(ctx, MOPLA_OK);
}

/* Pack a CSR that is on the GPU where it lies. *A stays NULL if the host must convert it, or name its fault.
 */
static mopla_status pack_resident(mopla_context *ctx, const mopla_csr *csr,
                                  const mopla_sparse_options *options, sparse_matrix **A)
{
    resident_csr arrays;
    mopla_status status = resident_inspect(ctx, csr, &arrays);
    host_release(ctx, arrays.same_pattern);
    if (status != MOPLA_OK || !arrays.sorted)
        return status == MOPLA_INVALID_INPUT ? MOPLA_OK : status;
    PASS(matrix_begin(ctx, &sparse_kind, arrays.view.rows, arrays.view.cols, options, A));
    return matrix_add_resident(*A, &arrays.view, &arrays.values);
}

static mopla_status pack_whole(mopla_context *ctx, const mopla_csr *csr, const mopla_sparse_options *options,
                               sparse_matrix **A)
{
    mopla_status status;
    host_csr rows;
    value_stats values;
    TRY(rows_import(ctx, csr, 0, &rows, &values));
    TRY(matrix_begin(ctx, &sparse_kind, rows.rows, rows.cols, options, A));
    TRY(matrix_add_rows(*A, &rows, &values));
done:
    rows_release(ctx, &rows);
    return status;
}

/* Pack this process's rows a part at a time, since splitting copies them. */
static mopla_status pack_share(sparse_matrix *A, const mopla_csr *csr)
{
    mopla_context *ctx = A->base.ctx;
    const splitting s = matrix_splitting(A, NULL);
    checked_csr given;
    mopla_status status = csr_check(ctx, csr, s.first_row, &given);
    for (int64_t begin = 0, end = 0; status == MOPLA_OK && (end < given.csr.rows || A->part_count == 0);
         begin = end) {
        host_csr rows;
        value_stats values;
        while (end < given.csr.rows && given.start[end] - given.start[begin] < PART_ENTRIES)
            end = min64(end + PANEL_ROWS, given.csr.rows);
        A->expected_entries = given.start[given.csr.rows];
        status = rows_split(ctx, &s, &given, 0, begin, end, &rows, &values);
        status = status == MOPLA_OK ? matrix_add_rows(A, &rows, &values) : status;
        rows_release(ctx, &rows);
    }
    csr_release_checked(ctx, &given);
    return status;
}

mopla_status mopla_sparse_create(mopla_context *ctx, const mopla_csr *csr,
                                 const mopla_sparse_options *options, mopla_operator **created)
{
    PASS(BEGIN_TOGETHER(ctx, "matrix", created));
    mopla_status status;
    sparse_matrix *A = NULL;
    mopla_csr share;
    if (context_is_alone(ctx)) {
        if (ctx->backend->separate_memory)
            TRY(pack_resident(ctx, csr, options, &A));
        if (!A)
            TRY(pack_whole(ctx, csr, options, &A));
    } else {
        TRY(context_agree(ctx, csr_read_description(ctx, csr, &share)));
        TRY(matrix_begin(ctx, &sparse_kind, share.rows, share.cols, options, &A));
        TRY(context_agree(ctx, pack_share(A, &share)));
    }
    TRY(matrix_end(A));
    *created = operator_retain(&A->base);
done:
    mopla_operator_destroy((mopla_operator *)A);
    return status;
}
