#include "io/matrix/market_entries.h"

#include "core/memory.h"

enum {
    FIRST_CAPACITY = 1 << 16,
    BYTES_PER_ENTRY = 28, /* as a triplet and as CSR */
    BYTES_PER_EDGE = 13   /* likewise, without a value */
};

/* Arrays go down the columns: from the diagonal if symmetric, and from below it if skew. */
static int64_t top_of_column(const market_reader *r)
{
    return r->header.mirror == 0 ? 1 : r->column + (r->header.mirror < 0);
}

void market_begin(market_reader *r)
{
    const market_header *h = &r->header;
    r->plain = (plain_lines){.integers = h->is_array ? 0 : h->is_vector ? 1 : 2, .has_value = !h->is_pattern};
    r->column = 1;
    r->row = top_of_column(r) - 1;
}

void market_release(market_reader *r)
{
    host_release(r->text->ctx, r->plain.lines);
    triplets_release(r->text->ctx, &r->entries);
}

void market_step_down_array(market_reader *r, int64_t steps)
{
    for (r->row += steps; r->row > r->header.rows && r->column < r->header.cols;) {
        r->column++;
        r->row += top_of_column(r) - 1 - r->header.rows;
    }
}

/* Room grows with what the file has really held, never with what its header promises: fast up to the likely
 * share, and slowly past it. */
mopla_status market_reserve(market_reader *r, int64_t more)
{
    mopla_context *ctx = r->text->ctx;
    const market_header *h = &r->header;
    const int64_t needed = r->entries.count + more;
    if (needed <= r->capacity)
        return MOPLA_OK;
    const bool is_cut_short =
        r->text->is_plain && h->entries > r->text->stored_bytes; /* its end will say so */
    if (r->capacity > 0 && !h->is_array && !is_cut_short &&
        host_check_capacity(ctx, "that",
                            (r->drops_values ? BYTES_PER_EDGE : BYTES_PER_ENTRY) * (double)h->entries /
                                r->shares) != MOPLA_OK)
        return FAILURE(ctx, MOPLA_OUT_OF_MEMORY, "%s: the header promises %" PRId64 " entries, and %s",
                       r->text->name, h->entries, ctx->message);
    const int64_t most = h->entries + market_diagonal_values(h),
                  likely = most / r->shares + most / r->shares / 8,
                  grown = r->capacity < likely ? min64(16 * r->capacity, likely) : 2 * r->capacity;
    r->capacity = max64(needed, min64(max64(FIRST_CAPACITY, grown), most));
    return triplets_resize(ctx, r->capacity, !r->drops_values, &r->entries);
}

static bool is_own_entry(market_reader *r)
{
    if (!r->is_graph)
        return distribution_place(r->rows, r->row - 1) >= 0 ||
               (r->header.mirror != 0 && distribution_place(r->rows, r->column - 1) >= 0);
    r->turn = (r->turn > 0 ? r->turn : r->shares) - 1;
    return r->turn == 0;
}

mopla_status market_keep_entry(market_reader *r)
{
    triplets *t = &r->entries;
    if (!is_own_entry(r))
        return MOPLA_OK;
    PASS(market_reserve(r, 1));
    if (t->value)
        t->value[t->count] = r->value;
    t->row[t->count] = (int32_t)(r->row - 1);
    t->column[t->count++] = (int32_t)(r->column - 1);
    return MOPLA_OK;
}

static mopla_status check_position(market_reader *r)
{
    text_file *text = r->text;
    const market_header *h = &r->header;
    if (r->row < 1 || r->row > h->rows || r->column < 1 || r->column > h->cols)
        return TEXT_ERROR(
            text, "the entry (%" PRId64 ", %" PRId64 ") is outside the %" PRId64 " x %" PRId64 " matrix%s",
            r->row - h->amgx.counts_from_zero, r->column - h->amgx.counts_from_zero, h->rows, h->cols,
            h->amgx.counts_from_zero        ? ": the AmgX line says base0"
            : r->row == 0 || r->column == 0 ? ": Matrix Market counts from 1"
                                            : "");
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

static mopla_status read_fields(market_reader *r, int64_t index[2])
{
    text_file *text = r->text;
    const int expected = r->plain.integers + r->plain.has_value;
    if (text->field_count != expected)
        return TEXT_ERROR(text,
                          "entry %" PRId64 " of %" PRId64 " has %d fields where the banner calls for %d%s",
                          r->count + 1, r->header.entries, text->field_count, expected,
                          text->field_count < expected ? ": is the file truncated?" : "");
    for (int k = 0; k < 2 && k < r->plain.integers; k++)
        PASS(text_integer(text, text->fields[k], k == 0 ? "row" : "column", &index[k]));
    return r->plain.has_value ? text_number(text, text->fields[expected - 1], &r->value) : MOPLA_OK;
}

mopla_status market_parse_entry(market_reader *r, bool *found)
{
    const market_header *h = &r->header;
    const plain_line *line;
    int64_t index[2] = {1, 1};
    PASS(plain_lines_next(&r->plain, r->text, &line));
    if (!line)
        PASS(text_next_record(r->text, r->plain.integers + r->plain.has_value));
    if (!(*found = line || r->text->line))
        return MOPLA_OK;
    r->value = line ? line->value : 1;
    for (int k = 0; line && k < 2 && k < r->plain.integers; k++)
        index[k] = line->integers[k];
    if (!line)
        PASS(read_fields(r, index));
    if (!h->is_array) {
        r->row = index[0] + h->amgx.counts_from_zero;
        r->column = h->is_vector ? 1 : index[1] + h->amgx.counts_from_zero;
        PASS(check_position(r));
        if (h->mirror < 0 && r->row == r->column && r->value != 0)
            return TEXT_ERROR(r->text, "a skew-symmetric matrix has only zeros on its diagonal");
    }
    if (r->is_graph && !r->drops_values && r->value < 0)
        return TEXT_ERROR(r->text, "the weight %g is negative", r->value);
    return MOPLA_OK;
}

mopla_status market_read_entries(market_reader *r)
{
    for (bool found; r->count < r->header.entries; r->count++) {
        PASS(market_parse_entry(r, &found));
        if (!found)
            break;
        if (r->header.is_array)
            market_step_down_array(r, 1);
        if (market_stores(&r->header, r->value))
            PASS(market_keep_entry(r));
    }
    return MOPLA_OK;
}
