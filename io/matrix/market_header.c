#include "io/matrix/market_header.h"

#include "io/matrix/stored_system.h"
#include "io/text/banner.h"

mopla_status market_read_banner(text_file *text, market_header *h)
{
    text->line += after_banner_word(text->line) - text->line;
    text_split(text, 4);
    if (text->field_count < 4)
        return TEXT_ERROR(text,
                          "the banner must read like '%%%%MatrixMarket matrix coordinate real general'");
    const field object = text->fields[0], layout = text->fields[1], type = text->fields[2],
                symmetry = text->fields[3];
    h->is_vector = field_is(object, "vector");
    h->is_array = field_is(layout, "array");
    h->is_pattern = field_is(type, "pattern");
    h->mirror = field_is(symmetry, "symmetric") || field_is(symmetry, "hermitian") ? 1
                : field_is(symmetry, "skew-symmetric")                             ? -1
                                                                                   : 0;
    if (!h->is_vector && !field_is(object, "matrix"))
        return TEXT_ERROR(text, "the banner has '%.*s' where matrix or vector belongs", SHOWN(object));
    if (!h->is_array && !field_is(layout, "coordinate"))
        return TEXT_ERROR(text, "the banner has '%.*s' where coordinate or array belongs", SHOWN(layout));
    if (field_is(type, "complex"))
        return TEXT_ERROR(text, "the values are complex, and Mopla takes only real ones");
    if (!h->is_pattern && !field_is(type, "real") && !field_is(type, "double") &&
        !field_is(type, "integer") && !field_is(type, "unsigned-integer"))
        return TEXT_ERROR(text, "the banner has '%.*s' where real, integer or pattern belongs", SHOWN(type));
    if (h->mirror == 0 && !field_is(symmetry, "general"))
        return TEXT_ERROR(text, "the banner has '%.*s' where general, symmetric or skew-symmetric belongs",
                          SHOWN(symmetry));
    if (h->is_array && h->is_pattern)
        return TEXT_ERROR(text, "an array has values, so it cannot be a pattern");
    return MOPLA_OK;
}

mopla_status market_read_size(text_file *text, market_header *h)
{
    const int dimensions = h->is_vector ? 1 : 2, expected = dimensions + !h->is_array;
    PASS(text_next_record(text, expected));
    if (!text->line)
        return TEXT_ERROR(text, "the file ends before its size line");
    if (text->field_count != expected)
        return TEXT_ERROR(text, "the size line has %d numbers, but must give rows%s%s", text->field_count,
                          h->is_vector ? "" : ", columns", h->is_array ? "" : ", entries");
    h->cols = 1;
    PASS(text_integer(text, text->fields[0], "number of rows", &h->rows));
    if (!h->is_vector)
        PASS(text_integer(text, text->fields[1], "number of columns", &h->cols));
    if (check_dimensions(text->ctx, h->rows, h->cols) != MOPLA_OK)
        return TEXT_ERROR(text, "%s", text->ctx->message);
    if (h->mirror != 0 && h->rows != h->cols)
        return TEXT_ERROR(text, "a %" PRId64 " x %" PRId64 " matrix cannot be symmetric", h->rows, h->cols);
    if (h->is_array)
        h->entries = h->mirror == 0 ? h->rows * h->cols : h->rows * (h->rows + (int64_t)h->mirror) / 2;
    else
        PASS(text_integer(text, text->fields[dimensions], "number of entries", &h->entries));
    if (h->entries < 0)
        return TEXT_ERROR(text, "the number of entries is negative");
    if (check_empty_lines(text->ctx, h->rows, h->cols, h->entries) != MOPLA_OK)
        return TEXT_ERROR(text, "%s", text->ctx->message);
    return MOPLA_OK;
}

/* The third line of such a file begins with its type, like RSA or pua. */
static bool is_harwell_boeing(const text_file *text)
{
    const char *c = text->line;
    return text->line_number == 3 && strlen(c) > 14 && strchr("RCPIrcpi", c[0]) &&
           strchr("SUHZRsuhzr", c[1]) && strchr("AEae", c[2]) && c[3] == ' ';
}

mopla_status market_find_banner(text_file *text)
{
    do {
        PASS(text_next_line(text));
        if (text->line && is_matrix_market_banner(text->line))
            return MOPLA_OK;
        if (text->line && is_harwell_boeing(text))
            return INVALID(
                text->ctx,
                "%s is a Harwell-Boeing or Rutherford-Boeing file: get the matrix's Matrix Market version, "
                "or convert it with scipy.io.hb_read and scipy.io.mmwrite",
                text->name);
    } while (text->line && text->line_number <= MAX_LINES_ABOVE_BANNER);
    if (text->line_number == 0)
        return INVALID(text->ctx, "%s is empty", text->name);
    text->line_number = 1;
    return TEXT_ERROR(text,
                      "there is no banner such as '%%%%MatrixMarket matrix coordinate real general', here or "
                      "in the next %d lines",
                      MAX_LINES_ABOVE_BANNER);
}
