#include "io/text/cells.h"

#include <csv.h>

#include "core/memory.h"
#include "io/text/separator.h"

enum { SAMPLED_LINES = 64, MAX_COLUMNS = 1 << 16, MAX_TABLE_BYTES = 1 << 28 };

/* Make room for `more` items. Capacities are powers of two, so need not be kept. */
#define GROW(ctx, count, more, pointer)                                     \
    (!*(pointer) || capacity_for((count) + (more)) > capacity_for(count)    \
         ? HOST_RESIZE(ctx, count, capacity_for((count) + (more)), pointer) \
         : MOPLA_OK)

static int64_t capacity_for(int64_t count)
{
    return count == 0 ? 0 : (int64_t)2 << ilogb((double)max64(count, 1024));
}

/* The file's lines, each ending in a line feed. */
typedef struct contents {
    char *text;
    int64_t bytes;
} contents;

static mopla_status read_lines(text_file *text, contents *all)
{
    for (;;) {
        PASS(text_next_line(text));
        if (!text->line)
            return MOPLA_OK;
        text_plain_signs(text->line);
        const int64_t length = (int64_t)strlen(text->line);
        if (all->bytes + length + 1 >= MAX_TABLE_BYTES || text->stored_bytes >= MAX_TABLE_BYTES)
            return INVALID(text->ctx, "%s is larger than a table's limit of %d MiB", text->name,
                           MAX_TABLE_BYTES >> 20);
        PASS(GROW(text->ctx, all->bytes, length + 1, &all->text));
        memcpy(all->text + all->bytes, text->line, (size_t)length);
        all->bytes += length;
        all->text[all->bytes++] = '\n';
    }
}

typedef struct parsing {
    cells *c;
    record open;
    mopla_status status;
} parsing;

static mopla_status add_cell(parsing *p, const char *text, int64_t length)
{
    cells *c = p->c;
    if (p->open.cells == MAX_COLUMNS)
        return TEXT_ERROR(&c->text, "there are more columns than the limit of %d", MAX_COLUMNS);
    for (; length > 0 && *text == ' '; length--)
        text++;
    while (length > 0 && text[length - 1] == ' ')
        length--;
    PASS(GROW(c->text.ctx, c->pool_bytes, length + 1, &c->pool));
    PASS(GROW(c->text.ctx, c->cell_count, 1, &c->starts));
    c->starts[c->cell_count++] = c->pool_bytes;
    memcpy(c->pool + c->pool_bytes, text, (size_t)length);
    c->pool_bytes += length;
    c->pool[c->pool_bytes++] = '\0';
    p->open.cells++;
    p->open.filled = length > 0 ? p->open.cells : p->open.filled;
    return MOPLA_OK;
}

/* The text is NULL for an empty cell without quotes, which is what a run of spaces makes. */
static void take_cell(void *text, size_t length, void *data)
{
    parsing *p = data;
    if (p->status == MOPLA_OK && (text || p->c->separator != ' '))
        p->status = add_cell(p, text ? text : "", (int64_t)length);
}

static void take_record(int ending, void *data)
{
    (void)ending;
    parsing *p = data;
    cells *c = p->c;
    p->open.line = c->text.line_number;
    if (p->status == MOPLA_OK && p->open.filled > 0 &&
        (p->status = GROW(c->text.ctx, c->record_count, 1, &c->records)) == MOPLA_OK)
        c->records[c->record_count++] = p->open;
    p->open = (record){.first_cell = c->cell_count};
}

static void forget_records(cells *c)
{
    host_release(c->text.ctx, c->pool);
    host_release(c->text.ctx, c->starts);
    host_release(c->text.ctx, c->records);
    *c = (cells){.text = c->text};
}

/* The length of a comment's mark and the spaces after it; 0 if the line is none. */
static size_t comment_mark(const char *line)
{
    return line[0] == '#' && (line[1] == ' ' || line[1] == '#') ? strspn(line, "# ") : 0;
}

/* Split up to `lines` lines. The comments that open a file are read without their marks, as NumPy writes its
 * header so; later ones are left out, unless they have cells, as a row labelled "# 10" does. */
static mopla_status split(cells *c, const contents *all, char separator, int64_t lines)
{
    forget_records(c);
    c->separator = separator;
    parsing p = {.c = c};
    struct csv_parser parser;
    csv_init(&parser, CSV_EMPTY_IS_NULL);
    csv_set_delim(&parser, (unsigned char)separator);
    csv_set_blk_size(&parser, 1 << 16);
    int64_t quoted_since = 0; /* the line on which a record began that goes on within quotes */
    bool opening = true;
    c->text.line_number = 0;
    for (const char *line = all->text, *end;
         line < all->text + all->bytes && c->text.line_number < lines && p.status == MOPLA_OK; line = end) {
        end = (const char *)memchr(line, '\n', (size_t)(all->text + all->bytes - line)) + 1;
        c->text.line_number++;
        size_t mark = quoted_since ? 0 : comment_mark(line);
        opening &= mark > 0;
        if (mark > 0 && !opening && (separator == ' ' || !memchr(line, separator, (size_t)(end - line))))
            continue;
        mark = opening ? mark : 0;
        const size_t length = (size_t)(end - line) - mark;
        const int64_t first_cell = p.open.first_cell;
        p.open.starts_quoted |= !quoted_since && *line == '"';
        if (csv_parse(&parser, line + mark, length, take_cell, take_record, &p) != length)
            p.status =
                FAILURE(c->text.ctx, MOPLA_OUT_OF_MEMORY, "out of memory while reading %s", c->text.name);
        if (p.open.first_cell != first_cell)
            quoted_since = 0;
        else if (!quoted_since && memchr(line, '"', (size_t)(end - line)))
            quoted_since = c->text.line_number;
        if (csv_get_buffer_size(&parser) > 2 * MAX_LINE_BYTES)
            break;
    }
    csv_free(&parser);
    c->text.line_number = quoted_since;
    if (p.status == MOPLA_OK && quoted_since && lines > SAMPLED_LINES)
        return TEXT_ERROR(&c->text, "a quote is opened and never closed");
    return p.status;
}

/* The most records with the same count of several cells; 0 unless that is half of them. */
static int64_t agreement(const cells *c)
{
    int64_t best = 0;
    for (int64_t model = 0; model < c->record_count; model++) {
        int64_t alike = 0;
        for (int64_t r = 0; r < c->record_count; r++)
            alike += c->records[r].cells == c->records[model].cells && c->records[r].cells > 1;
        best = max64(best, alike);
    }
    return 2 * best >= c->record_count ? best : 0;
}

typedef struct table_sample {
    cells *c;
    const contents *all;
} table_sample;

static mopla_status score_separator(void *sample, char separator, int64_t *score)
{
    const table_sample *table = sample;
    PASS(split(table->c, table->all, separator, SAMPLED_LINES));
    *score = agreement(table->c);
    return MOPLA_OK;
}

/* A file that not even spaces split evenly is read as CSV of one column. */
static mopla_status find_separator(cells *c, const contents *all, char *separator)
{
    table_sample table = {c, all};
    int64_t score = 1;
    PASS(guess_separator(score_separator, &table, separator));
    if (*separator == ' ')
        PASS(score_separator(&table, ' ', &score));
    if (score == 0)
        *separator = ',';
    return MOPLA_OK;
}

mopla_status cells_read(text_file *text, cells *c)
{
    mopla_context *ctx = text->ctx;
    *c = (cells){.text = *text};
    *text = (text_file){.ctx = ctx};
    mopla_status status;
    contents all = {0};
    char separator;
    TRY(read_lines(&c->text, &all));
    if (all.text) {
        TRY(find_separator(c, &all, &separator));
        TRY(split(c, &all, separator, INT64_MAX));
    }
done:
    host_release(ctx, all.text);
    return status;
}

void cells_release(cells *c)
{
    forget_records(c);
    text_close(&c->text);
}
