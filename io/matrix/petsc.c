#include "io/matrix/petsc.h"

#include "core/memory.h"
#include "io/matrix/petsc_objects.h"
#include "io/owned_csr.h"
#include "io/text/banner.h"

/* Consecutive numbers of one size, which pass through the text's buffer. */
typedef struct number_run {
    const binary_file *file;
    int64_t offset, left; /* of those that are not yet in the buffer */
    int bytes;
    const char *next, *end;
} number_run;

static inline mopla_status next_number(number_run *run, int64_t *number)
{
    if (run->next == run->end) {
        const int count = (int)min64(run->left, READ_BYTES / run->bytes), bytes = count * run->bytes;
        PASS(binary_read(run->file, run->offset, bytes, run->file->text->buffer));
        run->next = run->file->text->buffer;
        run->end = run->next + bytes;
        run->offset += bytes;
        run->left -= count;
    }
    *number = big_endian(run->next, run->bytes);
    run->next += run->bytes;
    return MOPLA_OK;
}

static number_run integers_from(const binary_file *file, const petsc_object *o, int64_t first, int64_t count)
{
    const int bytes = file->text->petsc_integer_bytes;
    return (number_run){file, o->integers_at + first * bytes, count, .bytes = bytes};
}

static mopla_status read_values(const binary_file *file, int64_t offset, int64_t count, double *values)
{
    number_run run = {file, offset, count, .bytes = sizeof *values};
    for (int64_t k = 0, bits; k < count; k++) {
        PASS(next_number(&run, &bits));
        memcpy(values + k, &bits, sizeof *values);
    }
    return MOPLA_OK;
}

/* The sum stops just past the header's count, so that it cannot overflow. */
static mopla_status read_row_starts(const binary_file *file, const petsc_object *o, int64_t first,
                                    host_csr *A)
{
    mopla_context *ctx = file->text->ctx;
    number_run run = integers_from(file, o, first, A->rows);
    PASS(HOST_NEW(ctx, A->rows + 1, &A->start));
    A->start[0] = 0;
    for (int64_t row = 0, length = o->cols; row < A->rows; row++) {
        if (!o->is_dense)
            PASS(next_number(&run, &length));
        if (length < 0)
            return INVALID(ctx, "%s: row %" PRId64 " has a negative length", file->text->name,
                           first + row + 1);
        A->start[row + 1] = A->start[row] + min64(length, o->values + 1 - A->start[row]);
    }
    return MOPLA_OK;
}

static mopla_status read_columns(const binary_file *file, const petsc_object *o, int64_t first,
                                 int64_t before, host_csr *A)
{
    number_run run = integers_from(file, o, o->rows + before, rows_entries(A));
    for (int64_t row = 0, column; row < A->rows; row++)
        for (int64_t e = A->start[row]; e < A->start[row + 1]; e++) {
            PASS(next_number(&run, &column));
            if (column < 0 || column >= A->cols)
                return INVALID(file->text->ctx,
                               "%s: row %" PRId64 " has the column index %" PRId64 ", but the %" PRId64
                               " columns count from 0",
                               file->text->name, first + row + 1, column, A->cols);
            A->column[e] = (int32_t)column;
        }
    return MOPLA_OK;
}

/* As for a Matrix Market array, zeros are not stored but -0 is. */
static void drop_dense_zeros(host_csr *A)
{
    int64_t kept = 0;
    for (int64_t row = 0; row < A->rows; row++) {
        for (int64_t column = 0; column < A->cols; column++) {
            A->column[kept] = (int32_t)column;
            A->value[kept] = A->value[row * A->cols + column];
            kept += mopla_codec_bits_of(A->value[kept]) != 0;
        }
        A->start[row + 1] = kept;
    }
}

/* `before` counts the entries of the rows above `first`. */
static mopla_status read_entries(const binary_file *file, const petsc_object *o, int64_t first,
                                 int64_t before, host_csr *A)
{
    mopla_context *ctx = file->text->ctx;
    const int64_t count = rows_entries(A);
    PASS(host_check_capacity(ctx, "reading the matrix", 12.0 * (double)count));
    PASS(HOST_NEW(ctx, count, &A->column));
    PASS(HOST_NEW(ctx, count, &A->value));
    if (!o->is_dense)
        PASS(read_columns(file, o, first, before, A));
    PASS(read_values(file, o->values_at + 8 * before, count, A->value));
    if (o->is_dense)
        drop_dense_zeros(A);
    PASS(csr_sort_and_sum(ctx, A));
    return check_stored_values(ctx, file->text->name, A, first);
}

static mopla_status read_matrix(const binary_file *file, const petsc_object *o, bool shares, host_csr *A)
{
    mopla_context *ctx = file->text->ctx;
    if (!o->kind)
        return INVALID(ctx, "%s is a PETSc file with no matrix in it", file->text->name);
    const distribution rows =
        shares ? row_distribution(ctx, o->rows) : (distribution){o->rows, .own = o->rows};
    *A = (host_csr){.rows = rows.own, .cols = o->cols};
    const mopla_status status = read_row_starts(file, o, rows.first, A);
    PASS(shares ? context_agree(ctx, status) : status);
    const distribution entries =
        shares ? distribution_of_shares(ctx, rows_entries(A)) : (distribution){.total = rows_entries(A)};
    if (entries.total != o->values)
        return INVALID(
            ctx, "%s: the rows' lengths do not add up to the %" PRId64 " entries that the header promises",
            file->text->name, o->values);
    return read_entries(file, o, rows.first, entries.first, A);
}

/* They are alike, and follow one another from the first. */
static mopla_status read_vectors(const binary_file *file, const petsc_object *first, int64_t count,
                                 stored_system *s)
{
    mopla_context *ctx = file->text->ctx;
    const int64_t n = s->length = first->rows, stride = first->values_at - first->start + 8 * n;
    s->vectors = count;
    PASS(host_check_capacity(ctx, "reading the vectors", 8.0 * (double)n * (double)count));
    PASS(HOST_NEW(ctx, n * count, &s->b));
    for (int64_t j = 0; j < count; j++)
        PASS(read_values(file, first->values_at + j * stride, n, s->b + j * n));
    for (int64_t k = 0; k < n * count; k++)
        if (!isfinite(s->b[k]))
            return INVALID(ctx, "%s: value %" PRId64 " of vector %" PRId64 " is not finite", file->text->name,
                           k % n + 1, k / n + 1);
    return MOPLA_OK;
}

static mopla_status read_part(const binary_file *file, const petsc_contents *c, system_part part,
                              stored_system *s)
{
    mopla_context *ctx = file->text->ctx;
    const char *name = file->text->name;
    if (part == VECTORS_OR_MATRIX && c->vectors > 0 && !c->matrix.kind && !c->are_columns)
        return INVALID(ctx,
                       "the %" PRId64 " vectors in %s differ in length, or have other objects between them",
                       c->vectors, name);
    if (part == VECTORS_OR_MATRIX && c->vectors > 0)
        return read_vectors(file, &c->vector, c->matrix.kind ? 1 : c->vectors, s);
    if (part == VECTORS_OR_MATRIX && c->matrices > 1)
        return INVALID(
            ctx, "%s has %" PRId64 " matrices: write the one that holds the columns to a file of its own",
            name, c->matrices);
    PASS(read_matrix(file, &c->matrix, part_is_shared(part), &s->A));
    if (part != OWN_ROWS_AND_RHS || c->vectors == 0)
        return MOPLA_OK;
    if (c->vector.rows != c->matrix.rows)
        return INVALID(ctx,
                       "the first vector in %s has %" PRId64
                       " values, so it is no right-hand side for the %" PRId64 " rows of its matrix",
                       name, c->vector.rows, c->matrix.rows);
    return read_vectors(file, &c->vector, 1, s);
}

mopla_status petsc_read(text_file *text, system_part part, stored_system *s)
{
    mopla_context *ctx = text->ctx;
    binary_file file;
    petsc_contents c = {0};
    mopla_status status = binary_open(text, &file);
    if (status == MOPLA_OK)
        status = petsc_list_contents(&file, &c);
    TRY(part_is_shared(part) ? context_agree(ctx, status) : status);
    if (part_is_shared(part))
        TRY(CHECK_SAME(ctx, "file", (double)file.bytes, (double)c.matrix.kind, (double)c.matrix.rows,
                       (double)c.matrix.cols, (double)c.matrix.values, (double)c.vectors));
    TRY(read_part(&file, &c, part, s));
done:
    binary_close(&file);
    return status;
}
