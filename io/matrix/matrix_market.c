#include "io/matrix/matrix_market.h"

#include "core/memory.h"
#include "core/words.h"
#include "io/owned_csr.h"
#include "io/text/plain_lines.h"

enum {
    MAX_EMPTY =
        1 << 24, /* rows and columns take memory too, so a few bytes of header must not claim billions */
    FIRST_CAPACITY = 1 << 16,
    BYTES_PER_ENTRY = 28, /* as a triplet and as CSR */
    BYTES_PER_EDGE = 13   /* likewise, without a value */
};

typedef struct header {
    bool is_vector, is_array, is_pattern;
    double mirror; /* 1 if symmetric, -1 if skew-symmetric, else 0 */
    int64_t rows, cols, entries;
} header;

static mopla_status read_banner(text_file *text, header *h)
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

static mopla_status read_size(text_file *text, header *h)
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
    const int64_t longest = max64(h->rows, h->cols);
    const char *lines = longest == h->rows ? "rows" : "columns";
    if (longest - MAX_EMPTY > 2 * min64(h->entries, longest))
        return TEXT_ERROR(
            text, "%" PRId64 " %s with %" PRId64 " entries would leave more than the limit of %d %s empty",
            longest, lines, h->entries, MAX_EMPTY, lines);
    return MOPLA_OK;
}

typedef struct reader {
    text_file *text;
    header header;
    plain_lines plain;
    triplets entries;
    int64_t capacity;
    bool drops_values, wants_weights;
    int shares, turn;    /* how many processes share the entries; and the edges before this one's next */
    distribution rows;   /* that it keeps of a matrix; a graph's total is 0 */
    int64_t row, column; /* from 1: of the entry being read */
    int64_t line_above, line_below; /* the first with an entry in each triangle */
} reader;

/* Room grows with what the file has really held, never with what its header promises. */
static mopla_status add_entry(reader *r, int64_t row, int64_t column, double value)
{
    mopla_context *ctx = r->text->ctx;
    triplets *t = &r->entries;
    if (t->count == r->capacity) {
        if (r->capacity > 0 && !r->header.is_array &&
            host_check_capacity(ctx, "that",
                                (r->drops_values ? BYTES_PER_EDGE : BYTES_PER_ENTRY) *
                                    (double)r->header.entries / r->shares) != MOPLA_OK)
            return FAILURE(ctx, MOPLA_OUT_OF_MEMORY, "%s: the header promises %" PRId64 " entries, and %s",
                           r->text->name, r->header.entries, ctx->message);
        r->capacity = r->shares > 1 ? max64(FIRST_CAPACITY, 2 * r->capacity)
                                    : min64(max64(FIRST_CAPACITY, 16 * r->capacity), r->header.entries);
        PASS(triplets_resize(ctx, r->capacity, !r->drops_values, t));
    }
    if (t->value)
        t->value[t->count] = value;
    t->row[t->count] = (int32_t)row;
    t->column[t->count++] = (int32_t)column;
    return MOPLA_OK;
}

/* A process that shares the rows mirrors the entries here, as it may need one without the other. */
static mopla_status keep_entry(reader *r, double value)
{
    const int64_t row = r->row - 1, column = r->column - 1;
    if (r->wants_weights && value < 0)
        return TEXT_ERROR(r->text, "the weight %g is negative", value);
    if (r->shares == 1)
        return add_entry(r, row, column, value);
    if (r->rows.total == 0) {
        r->turn = (r->turn > 0 ? r->turn : r->shares) - 1;
        return r->turn == 0 ? add_entry(r, row, column, value) : MOPLA_OK;
    }
    if (distribution_place(r->rows, row) >= 0)
        PASS(add_entry(r, row - r->rows.first, column, value));
    if (r->header.mirror != 0 && row != column && distribution_place(r->rows, column) >= 0)
        PASS(add_entry(r, column - r->rows.first, row, r->header.mirror * value));
    return MOPLA_OK;
}

/* Arrays go down the columns: from the diagonal if symmetric, and from below it if skew. */
static void step_down_array(reader *r)
{
    if (r->column == 0 || ++r->row > r->header.rows) {
        r->column++;
        r->row = r->header.mirror == 0 ? 1 : r->column + (r->header.mirror < 0);
    }
}

static mopla_status check_position(reader *r)
{
    text_file *text = r->text;
    const header *h = &r->header;
    if (r->row < 1 || r->row > h->rows || r->column < 1 || r->column > h->cols)
        return TEXT_ERROR(
            text, "the entry (%" PRId64 ", %" PRId64 ") is outside the %" PRId64 " x %" PRId64 " matrix%s",
            r->row, r->column, h->rows, h->cols,
            r->row == 0 || r->column == 0 ? ": Matrix Market counts from 1" : "");
    if (h->mirror == 0 || r->row == r->column)
        return MOPLA_OK;
    int64_t *first = r->row < r->column ? &r->line_above : &r->line_below;
    *first = *first ? *first : text->line_number;
    if (r->line_above && r->line_below)
        return TEXT_ERROR(text,
                          "a symmetric file holds one triangle, but line %" PRId64
                          " is in the upper and line %" PRId64
                          " in the lower: if it has both, its banner should say general",
                          r->line_above, r->line_below);
    return MOPLA_OK;
}

static mopla_status read_any_line(reader *r, int64_t count, int64_t index[2], double *value)
{
    text_file *text = r->text;
    const int expected = r->plain.integers + r->plain.has_value;
    PASS(text_next_record(text, expected));
    if (!text->line)
        return TEXT_ERROR(
            text, "the file ends after %" PRId64 " of the %" PRId64 " entries that its header promises",
            count, r->header.entries);
    if (text->field_count != expected)
        return TEXT_ERROR(text,
                          "entry %" PRId64 " of %" PRId64 " has %d fields where the banner calls for %d%s",
                          count + 1, r->header.entries, text->field_count, expected,
                          text->field_count < expected ? ": is the file truncated?" : "");
    for (int k = 0; k < 2 && k < r->plain.integers; k++)
        PASS(text_integer(text, text->fields[k], k == 0 ? "row" : "column", &index[k]));
    return r->plain.has_value ? text_number(text, text->fields[expected - 1], value) : MOPLA_OK;
}

static mopla_status read_entry(reader *r, int64_t count)
{
    const header *h = &r->header;
    const plain_line *line;
    int64_t index[2] = {1, 1};
    double value = 1;
    PASS(plain_lines_next(&r->plain, r->text, &line));
    if (line) {
        for (int k = 0; k < 2 && k < r->plain.integers; k++)
            index[k] = line->integers[k];
        value = line->value;
    } else {
        PASS(read_any_line(r, count, index, &value));
    }
    if (h->is_array) {
        step_down_array(r);
        /* Zeros are not stored; -0 is, so that it reads back as written. */
        return mopla_codec_bits_of(value) == 0 ? MOPLA_OK : keep_entry(r, value);
    }
    r->row = index[0];
    r->column = index[1];
    PASS(check_position(r));
    if (h->mirror < 0 && r->row == r->column && value != 0)
        return TEXT_ERROR(r->text, "a skew-symmetric matrix has only zeros on its diagonal");
    return keep_entry(r, value);
}

static mopla_status read_entries(reader *r)
{
    text_file *text = r->text;
    const header *h = &r->header;
    r->plain = (plain_lines){.integers = h->is_array ? 0 : h->is_vector ? 1 : 2, .has_value = !h->is_pattern};
    for (int64_t count = 0; count < h->entries; count++)
        PASS(read_entry(r, count));
    PASS(text_next_record(text, 1));
    return text->line
               ? TEXT_ERROR(text, "there are more than the %" PRId64 " entries that the header promises",
                            h->entries)
               : MOPLA_OK;
}

mopla_status matrix_market_read(text_file *text, bool shares, host_csr *A)
{
    mopla_context *ctx = text->ctx;
    mopla_status status;
    reader r = {.text = text, .shares = shares ? context_ranks(ctx) : 1};
    value_stats values;
    TRY(read_banner(text, &r.header));
    TRY(read_size(text, &r.header));
    r.rows =
        shares ? row_distribution(ctx, r.header.rows) : (distribution){r.header.rows, .own = r.header.rows};
    TRY(read_entries(&r));
    TRY(rows_assemble(ctx, r.rows.own, r.header.cols, &r.entries, r.shares > 1 ? 0 : r.header.mirror, A));
    if (rows_check_values(ctx, A, r.rows.first, &values) != MOPLA_OK)
        TRY(INVALID(ctx, "%s: %s", text->name, ctx->message));
done:
    host_release(ctx, r.plain.lines);
    triplets_release(ctx, &r.entries);
    return status;
}

mopla_status matrix_market_read_graph(text_file *text, bool weighted, triplets *arcs, int64_t *nodes,
                                      bool *undirected)
{
    mopla_status status;
    reader r = {.text = text,
                .drops_values = !weighted,
                .wants_weights = weighted,
                .shares = context_ranks(text->ctx),
                .turn = context_rank(text->ctx) + 1};
    const header *h = &r.header;
    TRY(read_banner(text, &r.header));
    if (weighted && (h->is_pattern || h->mirror < 0))
        TRY(TEXT_ERROR(text, "%s",
                       h->is_pattern ? "a pattern has no weights"
                                     : "a skew-symmetric matrix has negative weights"));
    TRY(read_size(text, &r.header));
    if (h->rows != h->cols)
        TRY(TEXT_ERROR(text, "the matrix is %" PRId64 " x %" PRId64 ", and a graph needs a square one",
                       h->rows, h->cols));
    TRY(read_entries(&r));
    *nodes = h->rows;
    *undirected = h->mirror != 0;
done:
    *arcs = r.entries;
    host_release(text->ctx, r.plain.lines);
    return status;
}

/* The third line of such a file begins with its type, like RSA or pua. */
static bool is_harwell_boeing(const text_file *text)
{
    const char *c = text->line;
    return text->line_number == 3 && strlen(c) > 14 && strchr("RCPIrcpi", c[0]) &&
           strchr("SUHZRsuhzr", c[1]) && strchr("AEae", c[2]) && c[3] == ' ';
}

static mopla_status find_banner(text_file *text)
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

static mopla_status read_share(mopla_context *ctx, const char *path, mopla_csr **csr)
{
    PASS(owned_csr_check(ctx, path, csr));
    mopla_status status;
    text_file text;
    host_csr A = {0};
    TRY(text_open(ctx, path, "Matrix Market", &text));
    TRY(find_banner(&text));
    TRY(matrix_market_read(&text, true, &A));
    TRY(owned_csr_create(ctx, &A, csr));
done:
    rows_release(ctx, &A);
    text_close(&text);
    return status;
}

mopla_status mopla_csr_read(mopla_context *ctx, const char *path, mopla_csr **csr)
{
    return owned_csr_agree(ctx, read_share(ctx, path, csr), csr);
}
