#include "solvers/precond/amg/schur.h"

#include <inttypes.h>

#include "core/memory.h"
#include "dense/vector.h"

void second_field_release(mopla_context *ctx, second_field *second)
{
    host_release(ctx, second->host_rows);
    device_release(ctx, second->rows);
    device_release(ctx, second->vectors);
    mopla_operator_destroy(second->given);
}

/* (*internal)[row] is the internal number of the caller's row. */
static mopla_status flag_rows(const mopla_operator *A, const int32_t *fields, const matrix_form *form,
                              int32_t **internal, uint8_t **is_second, int64_t *count)
{
    const int64_t n = A->info.rows;
    PASS(HOST_NEW(A->ctx, 2 * n, internal));
    PASS(HOST_NEW(A->ctx, n, is_second));
    int32_t *order = *internal + n;
    if (A->twin)
        PASS(A->ctx->backend->memory->download(A->ctx, A->order, order, (size_t)n * sizeof *order));
    for (int32_t k = 0; k < n; k++) {
        const int32_t row = A->twin ? order[k] : k;
        (*internal)[row] = k;
        *count += (*is_second)[row] =
            fields ? fields[row] != 0 : form->roles && form->roles[k] == ROW_CONSTRAINT;
    }
    return MOPLA_OK;
}

static mopla_status list_rows(const mopla_operator *A, const int32_t *internal, const uint8_t *is_second,
                              second_field *second)
{
    mopla_context *ctx = A->ctx;
    PASS(HOST_NEW(ctx, second->count, &second->host_rows));
    for (int64_t row = 0, k = 0; row < A->info.rows; row++)
        if (is_second[row])
            second->host_rows[k++] = internal[row];
    PASS(DEVICE_NEW(ctx, second->count, &second->rows));
    PASS(DEVICE_NEW(ctx, 2 * second->count + A->info.rows, &second->vectors));
    return ctx->backend->memory->upload(ctx, second->host_rows, second->rows,
                                        (size_t)second->count * sizeof *second->rows);
}

static mopla_status check_given(mopla_context *ctx, const mopla_operator *S, const second_field *second)
{
    if (S && S->ctx != ctx)
        return INVALID(ctx, "the matrix and the Schur complement belong to different contexts");
    return !S || (S->info.rows == second->count && S->info.cols == second->count)
               ? MOPLA_OK
               : INVALID(ctx,
                         "the Schur complement is %" PRId64 " x %" PRId64
                         ", but the second field has %" PRId64 " unknowns",
                         S->info.rows, S->info.cols, second->count);
}

mopla_status fields_create(mopla_operator *A, const mopla_multigrid_options *o, const matrix_form *form,
                           node_layout *first, second_field *second)
{
    mopla_context *ctx = A->ctx;
    mopla_status status;
    int32_t *internal = NULL;
    uint8_t *is_second = NULL;
    /* A matrix with more constraints than other unknowns is no saddle point. */
    if (context_allreduce(ctx, REDUCE_MAX, o->fields != NULL) ||
        (form->constraints > 0 && 2 * form->constraints <= A->info.total_rows))
        TRY(context_agree(ctx, flag_rows(A, o->fields, form, &internal, &is_second, &second->count)));
    second->total = context_allreduce(ctx, REDUCE_SUM, second->count);
    TRY(context_agree(ctx, check_given(ctx, o->schur, second)));
    if (is_second && second->total > 0)
        TRY(context_agree(ctx, list_rows(A, internal, is_second, second)));
    second->given = operator_retain(o->schur);
    TRY(layout_create(A, o, second->total > 0 ? is_second : NULL, first));
done:
    host_release(ctx, internal);
    host_release(ctx, is_second);
    return status;
}

/* `diagonal` is zero in the second field. A row that reaches no other gets its largest entry. */
static double schur_entry(int32_t row, int32_t count, const int32_t *columns, const double *values,
                          const double *diagonal)
{
    double sum = 0, largest = 0;
    for (int32_t k = 0; k < count; k++) {
        const double size = fabs(values[k]), pivot = fabs(diagonal[columns[k]]);
        sum += columns[k] == row ? size : pivot > 0 ? size / pivot * size : 0;
        largest = fmax(largest, size);
    }
    return isnormal(sum) ? sum : isnormal(largest) ? largest : 1;
}

static mopla_status read_diagonal(mopla_operator *A, const second_field *second, double *diagonal)
{
    mopla_context *ctx = A->ctx;
    double *on_device;
    PASS(DEVICE_NEW(ctx, A->info.rows, &on_device));
    matrix_extract_diagonal(A, on_device);
    const mopla_status status =
        ctx->backend->memory->download(ctx, on_device, diagonal, (size_t)A->info.rows * sizeof *diagonal);
    device_release(ctx, on_device);
    for (int64_t k = 0; k < second->count; k++)
        diagonal[second->host_rows[k]] = 0;
    return status;
}

mopla_status schur_invert_diagonal(mopla_operator *A, const second_field *second, double **inverse)
{
    mopla_context *ctx = A->ctx;
    mopla_status status;
    row_reader reader;
    int32_t *columns = NULL;
    double *diagonal = NULL, *entries = NULL;
    TRY(context_agree(ctx, reader_open(A, &reader)));
    TRY(context_agree(ctx, HOST_NEW(ctx, reader.longest + 1, &columns)));
    TRY(context_agree(ctx, HOST_NEW(ctx, reader.rows + reader.ghosts + reader.longest + 1, &diagonal)));
    TRY(context_agree(ctx, HOST_NEW(ctx, second->count, &entries)));
    TRY(context_agree(ctx, read_diagonal(A, second, diagonal)));
    TRY(reader_fill_ghosts(&reader, diagonal));
    double *values = diagonal + reader.rows + reader.ghosts;
    for (int64_t k = 0; k < second->count; k++) {
        const int32_t row = second->host_rows[k];
        entries[k] =
            1 / schur_entry(row, reader_row(&reader, row, columns, values), columns, values, diagonal);
    }
    status = context_agree(ctx, MOVE_TO_DEVICE(ctx, second->count, &entries));
    *inverse = entries;
    entries = NULL;
done:
    reader_close(&reader);
    host_release(ctx, columns);
    host_release(ctx, diagonal);
    host_release(ctx, entries);
    return status;
}

mopla_status schur_apply(mopla_operator *A, int sign, bool triangular, const second_field *second,
                         const double *inverse, const double *b, double *x)
{
    mopla_context *ctx = A->ctx;
    const vector_kernels *kernels = ctx->backend->vector;
    const mopla_view diagonal = view_of_doubles(inverse);
    double *r = second->vectors, *z = r + second->count, *Ax = z + second->count;
    kernels->gather(ctx, second->count, second->rows, MOPLA_FP64, b, r);
    if (triangular) {
        PASS(operator_apply(A, READ_NARROW, x, Ax, NULL));
        kernels->gather(ctx, second->count, second->rows, MOPLA_FP64, Ax, z);
        vector_axpby(ctx, second->count, sign, z, -1, r);
    }
    if (second->given)
        PASS(operator_apply(second->given, READ_EXACT, r, z, NULL));
    else
        kernels->diagonal_apply(ctx, second->count, &diagonal, r, z);
    kernels->scatter(ctx, second->count, second->rows, z, &(product){.alpha = 1, .y = x});
    return MOPLA_OK;
}
