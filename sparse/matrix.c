#include "sparse/matrix.h"

#include "accessor/array.h"
#include "core/memory.h"
#include "dense/vector.h"
#include "sparse/pattern.h"

static mopla_status multiply(mopla_operator *base, read_width width, const product *p)
{
    const sparse_matrix *A = (const sparse_matrix *)base;
    for (const matrix_part *part = A->parts; part < A->parts + A->part_count; part++)
        base->ctx->backend->sparse->multiply(base->ctx, &part->pattern, part_values(part, width),
                                             width == WIDTH_NARROW ? A->shift : NULL, p);
    return MOPLA_OK;
}

static void extract_blocks(const mopla_operator *base, const dense_blocks *blocks)
{
    const sparse_matrix *A = (const sparse_matrix *)base;
    for (const matrix_part *part = A->parts; part < A->parts + A->part_count; part++)
        base->ctx->backend->sparse->extract_blocks(base->ctx, &part->pattern, &part->values.exact, blocks);
}

static void release_part(mopla_context *ctx, matrix_part *part)
{
    if (part->layout == LAYOUT_RUNS) {
        device_release(ctx, part->runs.pieces);
        device_release(ctx, part->runs.indices);
    } else {
        device_release(ctx, part->pattern.slices);
        device_release(ctx, part->pattern.indices);
    }
    values_release(ctx, &part->values);
}

void matrix_release(mopla_operator *base)
{
    sparse_matrix *A = (sparse_matrix *)base;
    for (int64_t i = 0; i < A->part_count; i++)
        release_part(base->ctx, &A->parts[i]);
    device_release(base->ctx, A->shift);
    host_release(base->ctx, A->parts);
}

const operator_kind sparse_kind = {.apply = multiply,
                                   .scales = true,
                                   .dots = true,
                                   .extract_blocks = extract_blocks,
                                   .check_symmetry = matrix_check_symmetry,
                                   .release = matrix_release};

sparse_matrix *as_sparse_matrix(mopla_operator *A)
{
    return A->kind == &sparse_kind ? (sparse_matrix *)A : NULL;
}

void matrix_extract_blocks(const mopla_operator *A, const dense_blocks *blocks, int64_t entries)
{
    vector_zero(A->ctx, entries, blocks->entries);
    A->kind->extract_blocks(A, blocks);
}

void matrix_extract_diagonal(const mopla_operator *A, double *diagonal)
{
    matrix_extract_blocks(A, &(dense_blocks){.entries = diagonal}, A->info.rows);
}

void mopla_sparse_options_init(mopla_sparse_options *options, size_t size)
{
    const mopla_sparse_options defaults = MOPLA_SPARSE_OPTIONS_INIT;
    sized_init(&defaults, options, size);
}

mopla_status matrix_begin(mopla_context *ctx, const operator_kind *kind, int64_t rows, int64_t cols,
                          const mopla_sparse_options *given, sparse_matrix **A)
{
    mopla_sparse_options options = MOPLA_SPARSE_OPTIONS_INIT;
    PASS(sized_read(ctx, "mopla_sparse_options", given, &options));
    PASS(check_format(ctx, options.storage));
    if (options.discard_exact && options.storage == MOPLA_AUTO)
        return INVALID(ctx, "discard_exact needs a named storage format");
    PASS(check_dimensions(ctx, rows, cols));
    *A = operator_allocate(ctx, kind, sizeof **A, rows, cols);
    if (!*A)
        return MOPLA_OUT_OF_MEMORY;
    (*A)->options = options;
    (*A)->values = survey_empty();
    return kind->extract_blocks ? HOST_NEW(ctx, rows, &(*A)->base.repeats) : MOPLA_OK;
}

mopla_status matrix_add_part(sparse_matrix *A, part_layout layout, matrix_part **part)
{
    PASS(HOST_RESIZE(A->base.ctx, A->part_count, A->part_count + 1, &A->parts));
    *part = memset(&A->parts[A->part_count++], 0, sizeof **part);
    (*part)->layout = layout;
    return MOPLA_OK;
}

mopla_status matrix_count_rows(sparse_matrix *A, int64_t rows, int64_t entries, const survey *values,
                               matrix_values *plan)
{
    survey_merge(&A->values, values);
    A->rows_packed += rows;
    A->base.info.entries += entries;
    return values_plan(A->base.ctx, &A->options, &A->values, max64(A->base.info.entries, A->expected_entries),
                       plan);
}

mopla_status matrix_add_rows(sparse_matrix *A, const csr_rows *rows, const survey *values)
{
    mopla_context *ctx = A->base.ctx;
    mopla_status status;
    const row_run run = {rows, A->rows_packed};
    const csr_view view = rows_view(rows, A->rows_packed);
    sliced host = {0};
    matrix_values plan;
    matrix_part *part;
    uint8_t *unwanted = NULL; /* the repeats, of a kind that keeps none */
    TRY(matrix_count_rows(A, rows->rows, rows_entries(rows), values, &plan));
    TRY(matrix_add_part(A, LAYOUT_SLICED, &part));
    if (!A->base.repeats)
        TRY(HOST_NEW(ctx, rows->rows, &unwanted));
    TRY(pattern_create(ctx, &run, unwanted ? unwanted : A->base.repeats + run.first_row, &host));
    TRY(values_pack(ctx, &plan, &host, &view, ON_HOST, &part->values));
    TRY(pattern_move_to_device(ctx, &host, &part->pattern));
done:
    host_release(ctx, unwanted);
    host_release(ctx, host.slices);
    host_release(ctx, host.indices);
    return status;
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
    A->base.lossy = exact != narrow;
    A->base.may_widen = A->base.lossy && A->options.storage == MOPLA_AUTO;
    info->formats = format_set_of(exact) | format_set_of(narrow);
    info->iteration_formats = format_set_of(narrow);
    info->rounded = values->rounded;
    info->fp64_bytes = plain_csr_bytes(info);
    info->iteration_bytes = A->shift ? info->rows * (int64_t)sizeof *A->shift : 0;
    info->bytes =
        info->iteration_bytes + (A->base.repeats ? info->rows * (int64_t)sizeof *A->base.repeats : 0);
    for (const matrix_part *part = A->parts; part < A->parts + A->part_count; part++) {
        const int64_t pattern = pattern_bytes(part), narrow_bytes = view_bytes(&part->values.narrow);
        info->bytes += pattern + view_bytes(&part->values.exact) + (values->copied ? narrow_bytes : 0);
        info->iteration_bytes += pattern + narrow_bytes;
    }
}

mopla_status matrix_end(sparse_matrix *A)
{
    /* Early parts were packed on early evidence. One plan for all keeps a_ij and a_ji rounded alike. */
    mopla_context *ctx = A->base.ctx;
    matrix_values plan;
    PASS(values_plan(ctx, &A->options, &A->values, A->base.info.entries, &plan));
    for (matrix_part *part = A->parts; part < A->parts + A->part_count; part++)
        PASS(values_convert(ctx, &plan, part_value_count(part), &part->values));
    A->base.stored = (stored_rows){A->parts, A->part_count, .cols = A->base.info.cols};
    PASS(matrix_keep_row_sums(A));
    matrix_describe_storage(A);
    return ctx->backend->memory->wait(ctx);
}

mopla_status mopla_sparse_create(mopla_context *ctx, const mopla_csr *csr,
                                 const mopla_sparse_options *options, mopla_operator **created)
{
    PASS(BEGIN_CREATION(ctx, "matrix", created));
    PASS(context_check_alone(ctx, "sparse matrix"));
    mopla_status status;
    sparse_matrix *A = NULL;
    csr_rows rows;
    survey values;
    TRY(rows_import(ctx, csr, 0, &rows, &values));
    TRY(matrix_begin(ctx, &sparse_kind, rows.rows, rows.cols, options, &A));
    TRY(matrix_add_rows(A, &rows, &values));
    TRY(matrix_end(A));
    *created = operator_retain(&A->base);
done:
    mopla_operator_destroy((mopla_operator *)A);
    rows_release(ctx, &rows);
    return status;
}
