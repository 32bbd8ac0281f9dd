/* Reading one vector or several columns, as Matrix Market, PETSc's binary format or a row of numbers a line.
 */
#include <ctype.h>
#include <stdlib.h>

#include <mopla/io.h>

#include "core/memory.h"
#include "io/matrix/matrix_market.h"
#include "io/matrix/petsc.h"

/* Skip titles, headers and comments, up to a banner or a line that is all numbers. A missing value is no
 * title. */
static mopla_status find_start(text_file *text)
{
    for (;;) {
        PASS(text_next_line(text));
        if (!text->line || is_matrix_market_banner(text->line))
            return MOPLA_OK;
        text_split(text, 1);
        bool numeric = text->field_count > 0;
        for (int i = 0; i < text->field_count && i < MAX_FIELDS; i++) {
            const field f = text->fields[i];
            char *stop;
            strtod_l(f.text, &stop, text->c_locale);
            numeric &= stop == f.text + f.length || field_is(f, "NA") || *f.text == '#' ||
                       (stop > f.text && strspn(f.text, "0123456789+-.,eEdD") >= (size_t)f.length);
        }
        if (numeric)
            return MOPLA_OK;
    }
}

static mopla_status refuse_length(const text_file *text, int64_t length, int64_t n)
{
    return INVALID(text->ctx, "%s has %" PRId64 " values, but %" PRId64 " are needed", text->name, length, n);
}

typedef struct columns {
    int64_t rows, count;
    bool may_be_several;
    uint64_t empty_cells; /* of the first row */
    double *values;
} columns;

static mopla_status take_room(mopla_context *ctx, int64_t count, columns *c)
{
    c->count = count;
    PASS(host_check_capacity(ctx, "reading the columns", 8.0 * (double)c->rows * (double)count));
    return HOST_NEW(ctx, c->rows * count, &c->values);
}

/* One row counts as one column. */
static mopla_status take_matrix(const text_file *text, const host_csr *A, columns *c)
{
    const int64_t n = c->rows;
    const bool several = c->may_be_several && A->rows == n && A->cols > 1;
    if (!several && A->rows != 1 && A->cols != 1)
        return INVALID(text->ctx, "%s is a %" PRId64 " x %" PRId64 " matrix, not %s of %" PRId64, text->name,
                       A->rows, A->cols, c->may_be_several ? "a vector or columns" : "a vector", n);
    if (!several && A->rows * A->cols != n)
        return refuse_length(text, A->rows * A->cols, n);
    PASS(take_room(text->ctx, several ? A->cols : 1, c));
    memset(c->values, 0, (size_t)(n * c->count) * sizeof *c->values);
    for (int64_t row = 0; row < A->rows; row++)
        for (int64_t e = A->start[row]; e < A->start[row + 1]; e++)
            c->values[row + A->column[e] * A->rows] = A->value[e];
    return MOPLA_OK;
}

static mopla_status take_vectors(const text_file *text, stored_system *s, columns *c)
{
    if (s->length != c->rows)
        return refuse_length(text, s->length, c->rows);
    if (s->vectors > 1 && !c->may_be_several)
        return INVALID(text->ctx, "%s has %" PRId64 " vectors, but one is needed", text->name, s->vectors);
    c->count = s->vectors;
    c->values = s->b;
    s->b = NULL;
    return MOPLA_OK;
}

static mopla_status read_as_system(text_file *text, columns *c)
{
    mopla_status status;
    stored_system s = {0};
    TRY((text->petsc_integer_bytes ? petsc_read : matrix_market_read)(text, VECTORS_OR_MATRIX, &s));
    TRY(s.b ? take_vectors(text, &s, c) : take_matrix(text, &s.A, c));
done:
    stored_system_release(text->ctx, &s);
    return status;
}

static const char *end_of(field f)
{
    return f.text + f.length;
}

/* Whether this one character is all that lies between fields j - 1 and j. */
static bool is_joined_by(const text_file *text, int j, char mark)
{
    return text->fields[j].text == end_of(text->fields[j - 1]) + 1 && text->fields[j].text[-1] == mark;
}

/* The fields of the first row of numbers. Bare commas part them only if nothing else does, and if they cannot
 * be one number's decimal comma. */
static int count_columns(text_file *text)
{
    text_split(text, 0);
    const int all = text->field_count;
    int words = all;
    for (int j = 1; j < all && j < MAX_FIELDS; j++)
        words -= is_joined_by(text, j, ',');
    const field first = text->fields[0], second = text->fields[all > 1];
    const bool parts =
        all > MAX_FIELDS || (words == 1 && (all > 2 || !isdigit((unsigned char)*second.text) ||
                                            memchr(first.text, '.', (size_t)(end_of(second) - first.text))));
    text_split(text, parts ? all : words);
    return text->field_count;
}

/* A bit for each pair of neighbouring fields that could be one number with its thousands marked, as 1,234.5
 * is. */
static uint64_t thousands_marks(const text_file *text)
{
    uint64_t marks = 0;
    for (int j = 1; j < text->field_count && j < 64; j++) {
        const field left = text->fields[j - 1];
        const char *digits = left.text + (*left.text == '-');
        const size_t count = strspn(digits, "0123456789");
        if ((is_joined_by(text, j, ',') || is_joined_by(text, j, ' ')) && count <= 3 &&
            digits + count == end_of(left) && strspn(text->fields[j].text, "0123456789") == 3)
            marks |= (uint64_t)1 << j;
    }
    return marks;
}

/* A hash of where a row has empty cells, which splitting passes over. Those that are in every row, as a
 * margin is, do no harm. */
static uint64_t empty_cells(const text_file *text)
{
    uint64_t hash = 0;
    const char *c = text->line;
    for (int j = 0; j < text->field_count; c = end_of(text->fields[j]), j++)
        for (hash *= 31; c < text->fields[j].text; c++)
            hash += *c == ',' || *c == ';' || *c == '|' || *c == '\t';
    return hash;
}

static mopla_status read_row(text_file *text, int64_t row, const columns *c)
{
    if (text->field_count != c->count)
        return c->may_be_several
                   ? TEXT_ERROR(text, "the first row of numbers has %d field%s, but this one has %d",
                                (int)c->count, c->count == 1 ? "" : "s", text->field_count)
                   : TEXT_ERROR(text, "there are %d fields, but a vector has one number a line",
                                text->field_count);
    if (c->count == 1 && memchr(text->fields[0].text, ',', (size_t)text->fields[0].length) &&
        !strpbrk(text->line, ";\""))
        return TEXT_ERROR(text,
                          "'%.*s' may be two columns or have a decimal comma: give one number a line, with a "
                          "decimal point%s",
                          SHOWN(text->fields[0]),
                          c->may_be_several ? ", or part the columns by spaces or semicolons" : "");
    if (empty_cells(text) != c->empty_cells)
        return TEXT_ERROR(text, "a cell is empty, so the columns cannot be told apart: write 0 there");
    for (int j = 0; j < c->count; j++) {
        double value;
        PASS(text_number(text, text->fields[j], &value));
        if (row < c->rows)
            c->values[row + j * c->rows] = value;
    }
    return MOPLA_OK;
}

/* Programs that save tables often number the rows, and that column is no right-hand side. */
static mopla_status refuse_row_numbers(const text_file *text, const columns *c)
{
    bool counts = c->count > 1 && c->rows > 1 && (c->values[0] == 0 || c->values[0] == 1);
    for (int64_t row = 1; counts && row < c->rows; row++)
        counts = c->values[row] == c->values[0] + (double)row;
    return counts ? INVALID(text->ctx,
                            "the first column of %s may only number the rows: remove it, or save the columns "
                            "as Matrix Market",
                            text->name)
                  : MOPLA_OK;
}

static mopla_status read_as_lines(text_file *text, columns *c)
{
    const int64_t first_line = text->line_number, n = c->rows;
    const int width = text->line && c->may_be_several ? count_columns(text) : 1;
    if (width > MAX_FIELDS)
        return TEXT_ERROR(text,
                          "there are %d fields, and the limit is %d: save more columns as Matrix Market",
                          width, MAX_FIELDS);
    PASS(take_room(text->ctx, width, c));
    c->empty_cells = text->line && text->field_count == width ? empty_cells(text) : 0;
    uint64_t marks = n > 1 ? UINT64_MAX : 0;
    int64_t count = 0;
    for (; text->line; count++) {
        PASS(read_row(text, count, c));
        marks &= thousands_marks(text);
        PASS(text_next_record(text, width));
    }
    if (count == n && marks)
        return INVALID(text->ctx,
                       "the rows of %s may have their thousands marked, as in 1,234: remove the marks, or "
                       "part the columns by tabs or semicolons",
                       text->name);
    if (count == n)
        return refuse_row_numbers(text, c);
    const mopla_status status =
        width == 1
            ? refuse_length(text, count, n)
            : INVALID(text->ctx, "%s has %" PRId64 " rows of %d fields, but %" PRId64 " rows are needed",
                      text->name, count, width, n);
    if (count == 0 && first_line > 1)
        context_set_message(text->ctx, "%s; no line holds only numbers, so remove any column of names",
                            text->ctx->message);
    if (count > 0 && count < n && first_line > 1)
        context_set_message(
            text->ctx, "%s; the numbers start at line %" PRId64 ", and what is above was taken for a title",
            text->ctx->message, first_line);
    return status;
}

static mopla_status read_columns(mopla_context *ctx, const char *path, columns *c)
{
    mopla_status status;
    text_file text;
    TRY(text_open(ctx, path, "Matrix Market", &text));
    if (!text.petsc_integer_bytes)
        TRY(find_start(&text));
    const bool is_system = text.petsc_integer_bytes || (text.line && is_matrix_market_banner(text.line));
    TRY((is_system ? read_as_system : read_as_lines)(&text, c));
done:
    text_close(&text);
    return status;
}

mopla_status mopla_vector_read(mopla_context *ctx, const char *path, int64_t n, double *values)
{
    if (!context_is_usable(ctx))
        return MOPLA_INVALID_INPUT;
    if (!path || n < 0 || (!values && n > 0))
        return INVALID(ctx, "reading a vector needs a path, a length of 0 or more and room for the values");
    columns c = {.rows = n};
    const mopla_status status = read_columns(ctx, path, &c);
    if (status == MOPLA_OK && n > 0)
        memcpy(values, c.values, (size_t)n * sizeof *values);
    host_release(ctx, c.values);
    return status;
}

mopla_status mopla_columns_read(mopla_context *ctx, const char *path, int64_t rows, int64_t *count,
                                double **values)
{
    PASS(BEGIN_CREATION(ctx, "array", values));
    if (!path || rows < 0 || !count)
        return INVALID(ctx, "reading columns needs a path, 0 or more rows and a place for their number");
    columns c = {rows, .may_be_several = true};
    const mopla_status status = read_columns(ctx, path, &c);
    *count = status == MOPLA_OK ? c.count : 0;
    *values = status == MOPLA_OK ? c.values : NULL;
    host_release(ctx, status == MOPLA_OK ? NULL : c.values);
    return status;
}

void mopla_columns_destroy(mopla_context *ctx, double *values)
{
    if (context_is_usable(ctx))
        host_release(ctx, values);
}
