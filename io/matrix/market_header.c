#include "io/matrix/market_header.h"

#include "core/words.h"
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

/* AmgX's earlier name was NVAMG. Like AmgX, this passes over words that it does not know; nor does it need
 * "sorted". One number is the size of a square block. */
static mopla_status read_amgx_line(text_file *text, amgx_line *amgx)
{
    char *c = text->line + strspn(text->line, " \t\"");
    const int length = starts_with_word(c, "%%AMGX") ? 6 : starts_with_word(c, "%%NVAMG") ? 7 : 0;
    if (length == 0 || !strchr(" \t\",;|\xc2", c[length]))
        return MOPLA_OK;
    char *line = text->line;
    text->line = c + length;
    text_split(text, MAX_FIELDS);
    text->line = line;
    for (int k = 0, sizes = 0; k < text->field_count && k < MAX_FIELDS; k++) {
        const field word = text->fields[k];
        amgx->has_diagonal |= field_is(word, "diagonal");
        amgx->has_rhs |= field_is(word, "rhs");
        amgx->has_solution |= field_is(word, "solution");
        amgx->counts_from_zero |= field_is(word, "base0");
        if (strspn(word.text, "0123456789") < (size_t)word.length)
            continue;
        PASS(text_integer(text, word, "block size", &amgx->block_cols));
        amgx->block_rows = sizes++ == 0 ? amgx->block_cols : amgx->block_rows;
    }
    return MOPLA_OK;
}

/* Blocks matter only to the diagonal: the entries, and the size line, count single values. */
static mopla_status check_diagonal(text_file *text, const market_header *h)
{
    const int64_t size = h->amgx.block_rows;
    if (h->rows != h->cols || size != h->amgx.block_cols || size < 1 || size > MAX_DIMENSION ||
        h->rows % size != 0)
        return TEXT_ERROR(text,
                          "the AmgX line promises a diagonal, but a %" PRId64 " x %" PRId64
                          " matrix has none of %" PRId64 " x %" PRId64 " blocks",
                          h->rows, h->cols, size, h->amgx.block_cols);
    if (h->is_array || h->mirror < 0 || (h->mirror > 0 && size > 1))
        return TEXT_ERROR(text, "AmgX's separate diagonal%s needs a banner that says coordinate and general",
                          size > 1 ? " of blocks" : "");
    return MOPLA_OK;
}

static mopla_status find_size_line(text_file *text, int fields, amgx_line *amgx)
{
    *amgx = (amgx_line){.block_rows = 1, .block_cols = 1};
    do {
        PASS(text_next_line(text));
        if (!text->line)
            return TEXT_ERROR(text, "the file ends before its size line");
        PASS(read_amgx_line(text, amgx));
        text_split(text, fields);
    } while (text->field_count == 0);
    return MOPLA_OK;
}

mopla_status market_read_size(text_file *text, market_header *h)
{
    const int dimensions = h->is_vector ? 1 : 2, expected = dimensions + !h->is_array;
    PASS(find_size_line(text, expected, &h->amgx));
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
    if (h->amgx.has_diagonal)
        PASS(check_diagonal(text, h));
    if (check_empty_lines(text->ctx, h->rows, h->cols, h->entries + market_diagonal_values(h)) != MOPLA_OK)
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
