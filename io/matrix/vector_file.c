/* Reading a vector, as Matrix Market or one number a line. */
#include <stdlib.h>

#include <mopla/io.h>

#include "core/memory.h"
#include "io/matrix/matrix_market.h"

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

static mopla_status read_as_matrix(text_file *text, int64_t n, double *values)
{
    mopla_status status;
    host_csr A = {0};
    TRY(matrix_market_read(text, false, &A));
    if (A.rows != 1 && A.cols != 1)
        TRY(INVALID(text->ctx, "%s is a %" PRId64 " x %" PRId64 " matrix, not a vector of %" PRId64,
                    text->name, A.rows, A.cols, n));
    if (A.rows * A.cols != n)
        TRY(refuse_length(text, A.rows * A.cols, n));
    memset(values, 0, (size_t)n * sizeof *values);
    for (int64_t row = 0; row < A.rows; row++)
        for (int64_t e = A.start[row]; e < A.start[row + 1]; e++)
            values[row + A.column[e]] = A.value[e];
done:
    rows_release(text->ctx, &A);
    return status;
}

static mopla_status read_as_lines(text_file *text, int64_t n, double *values)
{
    const int64_t first_line = text->line_number;
    int64_t count = 0;
    for (double value; text->line; count++) {
        if (text->field_count != 1)
            return TEXT_ERROR(text, "there are %d fields, but a vector has one number a line",
                              text->field_count);
        if (memchr(text->fields[0].text, ',', (size_t)text->fields[0].length) && !strpbrk(text->line, ";\""))
            return TEXT_ERROR(text,
                              "'%.*s' may be two columns or have a decimal comma: give one number a line, "
                              "with a decimal point",
                              SHOWN(text->fields[0]));
        PASS(text_number(text, text->fields[0], &value));
        if (count < n)
            values[count] = value;
        PASS(text_next_record(text, 1));
    }
    if (count == n)
        return MOPLA_OK;
    const mopla_status status = refuse_length(text, count, n);
    if (count > 0 && count < n && first_line > 1)
        context_set_message(
            text->ctx, "%s; the numbers start at line %" PRId64 ", and what is above was taken for a title",
            text->ctx->message, first_line);
    return status;
}

mopla_status mopla_vector_read(mopla_context *ctx, const char *path, int64_t n, double *values)
{
    if (!context_is_usable(ctx))
        return MOPLA_INVALID_INPUT;
    if (!path || n < 0 || (!values && n > 0))
        return INVALID(ctx, "reading a vector needs a path, a length of 0 or more and room for the values");
    mopla_status status;
    text_file text;
    double *read = NULL;
    TRY(text_open(ctx, path, "Matrix Market", &text));
    TRY(HOST_NEW(ctx, n, &read));
    TRY(find_start(&text));
    TRY(text.line && is_matrix_market_banner(text.line) ? read_as_matrix(&text, n, read)
                                                        : read_as_lines(&text, n, read));
    if (n > 0)
        memcpy(values, read, (size_t)n * sizeof *values);
done:
    host_release(ctx, read);
    text_close(&text);
    return status;
}
