/* Finding the table among a file's records: its width, its header, and how its numbers are written. */
#include "io/table/table.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/words.h"
#include "io/text/cells.h"

enum { SAMPLED_RECORDS = 64, SUMMARY_ROWS = 8 };

struct mopla_table {
    mopla_context *ctx;
    cells cells;
    char *name;
    const record *header; /* or NULL */
    const record *body;
    int64_t rows, columns;
    bool has_decimal_commas;
    int header_shift; /* 1 where R has left the column of row names out of the header */
};

static bool is_missing(const char *text)
{
    static const char *const marks[] = {"", "NA", "N/A", "#N/A", "NaN", "NULL", "None"};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (same_word(text, marks[i]))
            return true;
    return false;
}

/* Loosely: enough to tell data from names. */
static bool looks_numeric(const char *text)
{
    const char *digits = text + strspn(text, "+-.,");
    return *digits >= '0' && *digits <= '9' && !text[strspn(text, "0123456789+-.,eEdD")];
}

static int64_t count_numeric(const cells *c, const record *r)
{
    int64_t count = 0;
    for (int64_t k = 0; k < r->filled; k++)
        count += looks_numeric(cell_text(c, r, k));
    return count;
}

/* The body's usual record: of the first few, the one with the most like it, and of those the most numbers. */
static const record *find_model(const cells *c)
{
    const record *end = c->records + min64(c->record_count, SAMPLED_RECORDS), *model = c->records;
    int64_t best = -1;
    for (const record *r = c->records; r < end; r++) {
        int64_t score = 0;
        for (const record *other = c->records; other < end; other++)
            score += other->cells == r->cells && count_numeric(c, r) > 0;
        score = (score << 20) + count_numeric(c, r);
        if (score >= best) {
            best = score;
            model = r;
        }
    }
    return model;
}

/* Where the model has numbers, data have them, or marks of missing ones, in half of the places, and text in
 * one at most. A header may have years for names. */
static bool is_data(const cells *c, const record *r, const record *model)
{
    int64_t places = 0, numbers = 0, words = 0;
    for (int64_t k = 0; k < model->filled; k++)
        if (looks_numeric(cell_text(c, model, k))) {
            const char *text = cell_text(c, r, k);
            places++;
            *(looks_numeric(text) || is_missing(text) ? &numbers : &words) += *text != '\0';
        }
    return places > 0 && 2 * numbers >= places && words <= 1;
}

static int64_t count_named(const cells *c, const record *r)
{
    int64_t count = 0;
    for (int64_t k = 0; k < r->filled; k++)
        count += *cell_text(c, r, k) && !looks_numeric(cell_text(c, r, k)) && !is_missing(cell_text(c, r, k));
    return count;
}

/* The header is the record before the data that names the most columns; of equals, the
 * first after the last empty line. What precedes it is a title. What follows it is the body, even where that
 * is text. `model` is a typical record of the data. NULL if there is no header. */
static const record *find_header(const cells *c, const record *model)
{
    if (count_numeric(c, model) == 0)
        return c->records;
    const record *header = NULL;
    int64_t most = 0;
    for (const record *r = c->records; r < model && !(header && is_data(c, r, model)); r++) {
        const int64_t named = count_named(c, r);
        const bool fits = r->filled >= model->filled - 1 && r->filled <= 2 * model->cells &&
                          (named > 1 || r->filled == model->filled);
        const bool apart = header && r->line > r[-1].line + 1;
        if (fits && !is_data(c, r, model) && named + apart > most) {
            most = named;
            header = r;
        }
    }
    return header;
}

/* One word above pairs of whole numbers may be a title, or the header of one column with decimal commas. */
static bool may_be_one_column(const mopla_table *table)
{
    const cells *c = &table->cells;
    bool ambiguous = !table->header && table->columns == 2 && c->separator == ',' &&
                     table->body == c->records + 1 && c->records->cells == 1 &&
                     !strchr(cell_text(c, c->records, 0), ' ');
    for (const record *r = table->body; r < table->body + table->rows && ambiguous; r++)
        ambiguous = !strchr(cell_text(c, r, 0), '.') && !strpbrk(cell_text(c, r, 1), ".-");
    return ambiguous;
}

/* 0, 1, 2 and so on, perhaps after an index, above values none of which is written as a whole number. */
static bool may_have_numbered_columns(const mopla_table *table)
{
    const cells *c = &table->cells;
    if (table->header || table->rows <= 3)
        return false;
    const int64_t first = !*cell_text(c, table->body, 0);
    bool ambiguous = table->columns > first + 1;
    for (int64_t k = first; k < table->columns && ambiguous; k++) {
        char number[24];
        snprintf(number, sizeof number, "%" PRId64, k - first);
        ambiguous = strcmp(cell_text(c, table->body, k), number) == 0;
    }
    for (const record *r = table->body + 1; r < table->body + table->rows && ambiguous && !first; r++) {
        const char *last = cell_text(c, r, table->columns - 1);
        ambiguous = !looks_numeric(last) || strpbrk(last, ".,eE");
    }
    return ambiguous;
}

static bool has_one_mark(const char *text, char mark)
{
    const char *first = strpbrk(text, ".,");
    return first && *first == mark && !strpbrk(first + 1, ".,") && looks_numeric(text);
}

/* Guess the decimal mark from the points and commas that cannot mark thousands. Semicolons between the cells
 * are evidence for commas too. */
static bool has_decimal_commas(const mopla_table *table)
{
    const cells *c = &table->cells;
    int64_t commas = 0, points = 0;
    for (const record *r = table->body; r < table->body + table->rows; r++)
        for (int64_t k = 0; k < r->filled; k++) {
            const char *text = cell_text(c, r, k);
            commas +=
                has_one_mark(text, ',') && (c->separator == ';' || !may_mark_thousands(field_of(text), ','));
            points += has_one_mark(text, '.') && !may_mark_thousands(field_of(text), '.');
        }
    return commas > points;
}

static bool is_total(const char *text)
{
    static const char *const labels[] = {"total", "totals", "grand total", "sum", "average", "mean"};
    for (size_t i = 0; i < sizeof labels / sizeof *labels; i++)
        if (same_word(text, labels[i]))
            return true;
    return false;
}

/* A cell of several lines, with a row's worth of separators for each. */
static bool swallows_rows(const mopla_table *table, const record *r)
{
    const cells *c = &table->cells;
    for (int64_t k = 0; k < r->filled && c->separator != ' ' && table->columns > 2; k++) {
        int64_t lines = 0, separators = 0;
        for (const char *text = cell_text(c, r, k); *text; text++) {
            lines += *text == '\n';
            separators += text[0] == c->separator && text[1] != ' ';
        }
        if (lines > 0 && separators >= lines * (table->columns - 2) + 1)
            return true;
    }
    return false;
}

static mopla_status check_row(mopla_table *table, const record *r)
{
    cells *c = &table->cells;
    c->text.line_number = r->line;
    /* Between spaces, nothing shows which cell of a short row is the empty one. */
    if (r->filled > table->columns || (c->separator == ' ' && r->cells < table->columns))
        return TEXT_ERROR(&c->text, "there are %" PRId64 " cells, but the table has %" PRId64 " columns%s",
                          r->filled, table->columns,
                          c->separator == ','
                              ? "; decimal commas need semicolons between the cells, or quotes"
                          : c->separator == ' ' ? "; write a missing value as NA"
                                                : "");
    if (swallows_rows(table, r))
        return TEXT_ERROR(&c->text,
                          "a quote ends here that takes in whole rows above it: remove any stray quote");
    if (table->body + table->rows - r <= SUMMARY_ROWS && is_total(cell_text(c, r, 0)))
        return TEXT_ERROR(&c->text, "the row '%s' looks like a summary and not data: remove it, or rename it",
                          cell_text(c, r, 0));
    return MOPLA_OK;
}

static mopla_status find_table(mopla_table *table)
{
    cells *c = &table->cells;
    if (!c->records)
        return INVALID(table->ctx, "%s is empty", table->name);
    const record *model = find_model(c);
    const record *header = table->header = find_header(c, model);
    table->body = header ? header + 1 : c->records;
    while (!header && !is_data(c, table->body, model))
        table->body++;
    table->rows = c->records + c->record_count - table->body;
    table->header_shift =
        header &&
        (model->starts_quoted ? header->cells == model->cells - 1 || header->cells == model->filled - 1
                              : header->cells == model->filled - 1 && c->separator != ',');
    table->columns = header ? header->cells + table->header_shift : model->cells;
    for (const record *r = table->body; r < table->body + table->rows; r++)
        PASS(check_row(table, r));
    if (may_be_one_column(table))
        return INVALID(
            table->ctx,
            "%s may have two columns, or one with decimal commas: name each column, and use decimal points",
            table->name);
    if (may_have_numbered_columns(table))
        return INVALID(
            table->ctx,
            "the first row of %s may be data, or the column numbers that pandas writes: name each column",
            table->name);
    table->has_decimal_commas = has_decimal_commas(table);
    return MOPLA_OK;
}

mopla_status table_from_text(text_file *text, mopla_table **created)
{
    PASS(HOST_NEW(text->ctx, 1, created));
    mopla_table *table = *created;
    *table = (mopla_table){.ctx = context_retain(text->ctx)};
    PASS(cells_read(text, &table->cells));
    const size_t bytes = strlen(table->cells.text.name) + 1;
    PASS(HOST_NEW(table->ctx, (int64_t)bytes, &table->name));
    table->cells.text.name = memcpy(table->name, table->cells.text.name, bytes);
    return find_table(table);
}

mopla_status mopla_table_read(mopla_context *ctx, const char *path, mopla_table **table)
{
    if (table)
        *table = NULL;
    if (!context_is_usable(ctx))
        return MOPLA_INVALID_INPUT;
    if (!path || !table)
        return INVALID(ctx, "the path or the place for the table's handle is NULL");
    text_file text;
    mopla_status status = text_open(ctx, path, "CSV", &text);
    if (status == MOPLA_OK)
        status = table_from_text(&text, table);
    text_close(&text);
    if (status != MOPLA_OK) {
        mopla_table_destroy(*table);
        *table = NULL;
    }
    return status;
}

void mopla_table_destroy(mopla_table *table)
{
    if (!table)
        return;
    mopla_context *ctx = table->ctx;
    cells_release(&table->cells);
    host_release(ctx, table->name);
    host_release(ctx, table);
    mopla_context_destroy(ctx);
}

int64_t mopla_table_rows(const mopla_table *table)
{
    return table ? table->rows : 0;
}

int64_t mopla_table_columns(const mopla_table *table)
{
    return table ? table->columns : 0;
}

const char *mopla_table_name(const mopla_table *table, int64_t column)
{
    if (!table || !table->header)
        return "";
    const char *name = cell_text(&table->cells, table->header, column - table->header_shift);
    return name + (column == 0 && name[0] == '#' && name[1]);
}

const char *mopla_table_cell(const mopla_table *table, int64_t row, int64_t column)
{
    return row >= 0 && row < mopla_table_rows(table) ? cell_text(&table->cells, &table->body[row], column)
                                                     : "";
}

int64_t mopla_table_line(const mopla_table *table, int64_t row)
{
    return row >= 0 && row < mopla_table_rows(table) ? table->body[row].line : 0;
}

static mopla_status refuse_name(const mopla_table *table, const char *name)
{
    if (!table->header)
        return INVALID(table->ctx,
                       "%s has no column '%s': it has no header, so give a number from 1 to %" PRId64,
                       table->name, name, table->columns);
    char names[MESSAGE_BYTES / 2] = "";
    for (int64_t k = 0, used = 0; k < table->columns && used < (int64_t)sizeof names; k++)
        if (*mopla_table_name(table, k))
            used += snprintf(names + used, sizeof names - (size_t)used, "%s%s", used ? ", " : "",
                             mopla_table_name(table, k));
    return INVALID(table->ctx, "%s has no column '%s': its columns are %s", table->name, name, names);
}

/* How many columns have this name; *column is the first. */
static int64_t find_name(const mopla_table *table, const char *name, bool any_case, int64_t *column)
{
    int64_t found = 0;
    for (int64_t k = table->columns; *name && k-- > 0;)
        if (any_case ? same_word(mopla_table_name(table, k), name)
                     : strcmp(mopla_table_name(table, k), name) == 0) {
            *column = k;
            found++;
        }
    return found;
}

mopla_status mopla_table_find(const mopla_table *table, const char *name, int64_t *column)
{
    if (!table || !name || !column)
        return table ? INVALID(table->ctx, "the name or the place for its column is NULL")
                     : MOPLA_INVALID_INPUT;
    int64_t found = find_name(table, name, false, column);
    found = found ? found : find_name(table, name, true, column);
    if (found > 1)
        return INVALID(table->ctx,
                       "%s has %" PRId64 " columns called '%s': give the number of one, such as %" PRId64,
                       table->name, found, name, *column + 1);
    if (found == 1)
        return MOPLA_OK;
    char *stop;
    const int64_t number = strtoll(name, &stop, 10);
    if (*stop || number < 1 || number > table->columns)
        return refuse_name(table, name);
    *column = number - 1;
    return MOPLA_OK;
}

mopla_status mopla_table_number(mopla_table *table, int64_t row, int64_t column, double *value)
{
    if (!table || !value || row < 0 || row >= table->rows || column < 0 || column >= table->columns)
        return table ? INVALID(table->ctx, "there is no such cell, or no place for its value")
                     : MOPLA_INVALID_INPUT;
    const char *text = mopla_table_cell(table, row, column);
    *value = NAN;
    if (is_missing(text))
        return MOPLA_OK;
    text_file *file = &table->cells.text;
    file->line_number = table->body[row].line;
    mopla_status status;
    file->has_decimal_commas = table->has_decimal_commas;
    if (!table->has_decimal_commas && has_one_mark(text, ',') && !may_mark_thousands(field_of(text), ','))
        status = TEXT_ERROR(file, "the file has decimal points, so '%.40s' is not a number", text);
    else if (table->has_decimal_commas && looks_numeric(text) && strchr(text, '.'))
        status = TEXT_ERROR(
            file,
            "the file has decimal commas, so the point in '%.40s' may mark thousands: remove such marks",
            text);
    else
        status = text_number(file, field_of(text), value);
    if (status != MOPLA_OK && *mopla_table_name(table, column))
        context_set_message(table->ctx, "%s, in column '%s'; write a missing value as NA",
                            table->ctx->message, mopla_table_name(table, column));
    else if (status != MOPLA_OK)
        context_set_message(table->ctx, "%s, in column %" PRId64 "; write a missing value as NA",
                            table->ctx->message, column + 1);
    return status;
}
