#include "io/text/records.h"

#include <stdio.h>

#include "core/memory.h"
#include "core/words.h"

enum { LONGEST_GROUP = 256 }; /* in bytes, so that a line of open brackets is not read again for each */

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

bool field_is_number(field f)
{
    int digits = 0;
    for (int i = 0; i < f.length; i++) {
        digits += is_digit(f.text[i]);
        if (!is_digit(f.text[i]) && !strchr(digits ? "+-.,eEdD" : "+-.", f.text[i]))
            return false;
    }
    return digits > 0;
}

bool field_is_among(field f, const char *words)
{
    char word[32] = "|";
    int length = 1;
    for (int i = 0; i < f.length && length < (int)sizeof word - 2; i++)
        if (!strchr(" _-.:", f.text[i]))
            word[length++] = lower_case(f.text[i]);
    word[length] = '|';
    return strstr(words, word) != NULL;
}

static bool is_blank(char c, char separator)
{
    return (c == ' ' || c == '\t') && (c != separator || c == ' ');
}

static bool ends_field(char c, char separator)
{
    return c == '\0' || c == separator || (separator == ' ' && c == '\t');
}

/* The end of a word that a separator cannot cut: a Python tuple, such as "(0, (1, 2))", or one in quotes. If
 * none opens here, `first`. */
static char *end_of_group(char *first, char separator)
{
    int depth = 1;
    for (char *c = first + 1; *c && *c != '\t' && c - first < LONGEST_GROUP; c++)
        if ((depth += *first == '"' ? -(*c == '"') : (*c == '(') - (*c == ')')) == 0)
            return ends_field(c[1], separator) || c[1] == ' ' ? c + 1 : first;
    return first;
}

/* Take one field, without its quotes, and return what follows its separator. libcsv cannot do this, since a
 * tuple or a quoted word within a field also protects its separators. */
static char *take_field(char *c, char separator, field *f, bool *unclosed)
{
    char *first = c, *out = c;
    if (*c == '"') {
        for (c++; *c && (*c != '"' || c[1] == '"'); c += 1 + (*c == '"'))
            *out++ = *c;
        *unclosed |= *c == '\0';
        c += *c != '\0';
    }
    for (const char *group_end = c; c < group_end || !ends_field(*c, separator); c++) {
        if ((*c == '(' || *c == '"') && c >= group_end && (out == first || out[-1] == ' '))
            group_end = end_of_group(c, separator);
        *out++ = *c;
    }
    char *next = c + (*c != '\0');
    while (out > first && is_blank(out[-1], ' '))
        out--;
    *out = '\0';
    *f = (field){first, (int)(out - first)};
    return next;
}

/* A comment starts a line, or follows two fields; so do the attributes that NetworkX writes in braces. Empty
 * fields at the end do not count. */
static void split(char *c, char separator, bool starts_line, record *r)
{
    r->count = 0;
    r->rest = NULL;
    r->unclosed = r->has_marked_name = false;
    for (int k = 0;; k++) {
        while (is_blank(*c, separator))
            c++;
        const bool may_end = k != 1 || !starts_line;
        if (!*c || (may_end && (*c == '#' || *c == '%')) || (k == 2 && *c == '{'))
            return;
        if (k == RECORD_FIELDS) {
            r->rest = c;
            return;
        }
        r->quoted = k == 0 ? *c == '"' : r->quoted;
        r->has_marked_name |= *c == '#' || *c == '%';
        c = take_field(c, separator, &r->fields[k], &r->unclosed);
        r->count = r->fields[k].length > 0 ? k + 1 : r->count;
    }
}

void records_continue(const record_file *file, record *r)
{
    split(r->rest, file->separator, false, r);
}

/* NetworkX ends a line with a dictionary, which may hold any separator. */
static void cut_attributes(char *line, record *r)
{
    r->has_attributes = r->has_spaced_attributes = false;
    char *brace = strchr(line, '{');
    while (brace && !(brace > line && strchr(" \t,;|", brace[-1]) && brace[1] && strchr("}'\"", brace[1])))
        brace = strchr(brace + 1, '{');
    const char *last = brace ? strrchr(brace, '}') : NULL;
    if (!last || last[1 + strspn(last + 1, " \t")] != '\0')
        return;
    *brace = '\0';
    r->has_attributes = true;
    r->has_spaced_attributes =
        brace[-1] == ' ' && brace - 1 > line && !strchr(",;|", brace[-2]) && !strchr(line, '\t');
}

/* What follows the empty columns, or NULL if the line has something in them. */
static char *skip_margin(const record_file *file, char *c)
{
    for (int k = 0; k < file->margin; k++) {
        c += strspn(c, " ");
        c += c[0] == '"' && c[1] == '"' ? 2 : 0;
        if (*c++ != file->separator)
            return NULL;
    }
    return c;
}

/* On one of the first lines that has all its tabs. */
static bool is_whole_name(const record_file *file, field f)
{
    for (const record *r = file->sample; r < file->sample + file->sampled; r++)
        for (int k = 0; k < r->count && r->count == file->usual_count; k++)
            if (r->fields[k].length == f.length && memcmp(r->fields[k].text, f.text, (size_t)f.length) == 0)
                return true;
    return false;
}

/* A space between two words may be within a name, and so may one between a word and a number: Apollo 11. */
static bool space_can_part(const record_file *file, field left, field right)
{
    return field_is_number(left) ? field_is_number(right) || is_whole_name(file, right)
                                 : field_is_number(right) && is_whole_name(file, left);
}

/* Whether it has the numbers and words of the file's usual line once spaces count as tabs, and too few
 * without. */
static bool lacks_a_tab(const record_file *file, const char *c)
{
    int count = 0, tabs = 0;
    for (const char *tab = strchr(c, '\t'); tab; tab = strchr(tab + 1, '\t'))
        tabs += tab[1] != '\0';
    if (tabs + 1 >= file->usual_count)
        return false;
    uint32_t numbers = 0;
    for (field last = {c, 0}; count <= file->usual_count && *(c += strspn(c, " \t")); c += last.length) {
        const field f = {c, (int)strcspn(c, " \t")};
        if (count > 0 && !memchr(last.text, '\t', (size_t)(c - last.text)) && !space_can_part(file, last, f))
            return false;
        numbers |= (uint32_t)field_is_number(f) << count++;
        last = f;
    }
    return count == file->usual_count && numbers == file->usual_numbers;
}

mopla_status records_next(record_file *file, int64_t skipped, record *r)
{
    text_file *text = &file->text;
    for (r->count = 0; r->count == 0;) {
        PASS(text_next_line(text));
        if (!text->line)
            break;
        r->line_number = text->line_number;
        text_plain_signs(text->line);
        char *line = skip_margin(file, text->line);
        r->fills_margin = !line;
        line = line ? line : text->line;
        const char *mark = line + strspn(line, " \t");
        file->has_begun |= skipped > 0 && text->line_number > skipped;
        if (text->line_number > skipped && !file->doubtful_line && (*mark == '#' || *mark == '%') &&
            mark[1] && !strchr(" \t#%-=", mark[1]))
            *(file->has_begun ? &file->doubtful_line : &file->opening_line) = text->line_number;
        const bool is_excels_hint =
            text->line_number == 1 && starts_with_word(mark, "sep=") && strlen(mark) == 5;
        r->indented = *line == ' ';
        cut_attributes(line, r);
        if (text->line_number > skipped && !is_excels_hint)
            split(line, file->usual_numbers && lacks_a_tab(file, line) ? ' ' : file->separator, true, r);
        if (text->line_number > skipped &&
            (is_spreadsheet_error(mark) ||
             (r->count > 1 && r->has_marked_name && is_spreadsheet_error(r->fields[1].text))))
            return TEXT_ERROR(text,
                              "a spreadsheet's error, such as #N/A, is in the place of a node or a weight");
        if (r->count > 0 && r->unclosed)
            return TEXT_ERROR(text, "a quote is not closed; a name cannot hold a line break");
        if (r->count == 1 && r->quoted && r->fields[0].text[0] == '#' && r->fields[0].text[1] == ' ')
            r->count = 0; /* a comment that a spreadsheet has quoted */
    }
    file->has_begun = true;
    return MOPLA_OK;
}

/* Split a copy of the whole lines that are in the buffer. A fault in them is left to the real reading. */
void records_use_separator(record_file *file, char separator)
{
    const text_file real = file->text;
    size_t bytes = (size_t)(real.end - real.next);
    memcpy(file->copy, real.next, bytes);
    while (real.end - real.buffer == READ_BYTES && bytes > 0 && !strchr("\r\n", file->copy[bytes - 1]))
        bytes--;
    file->copy[bytes] = '\0';
    file->text.next = file->copy;
    file->text.end = file->copy + bytes;
    file->text.exhausted = true;
    file->separator = separator;
    for (file->sampled = 0; file->sampled < SAMPLE_RECORDS; file->sampled++)
        if (records_next(file, 0, &file->sample[file->sampled]) != MOPLA_OK ||
            !file->sample[file->sampled].count)
            break;
    file->text = real;
    file->has_begun = false;
    file->doubtful_line = file->opening_line = 0;
}

void records_close(record_file *file)
{
    host_release(file->text.ctx, file->copy);
    text_close(&file->text);
}

void records_drop_margin(record_file *file)
{
    int margin = RECORD_FIELDS;
    for (const record *r = file->sample; r < file->sample + file->sampled; r++)
        for (int k = 0; k < margin && r->count > 1; k++)
            margin = r->fields[k].length > 0 ? k : margin;
    if (margin == 0 || margin == RECORD_FIELDS || file->separator == ' ')
        return;
    file->margin = margin;
    records_use_separator(file, file->separator);
}

bool records_share_a_name(const record_file *file, const record *first, int column, int other_column)
{
    const record *end = file->sample + file->sampled;
    for (const record *a = first; a < end; a++)
        for (const record *b = first; b < end && a->count > column; b++)
            if (b->count > other_column && a->fields[column].length > 0 &&
                strcmp(a->fields[column].text, b->fields[other_column].text) == 0)
                return true;
    return false;
}

bool records_count_rows(const record_file *file, const record *first, int column)
{
    const record *end = file->sample + file->sampled;
    const int start = first->count > column && field_is(first->fields[column], "1");
    for (const record *r = first; r < end; r++) {
        char number[16];
        snprintf(number, sizeof number, "%d", start + (int)(r - first));
        if (r->count <= column || !field_is(r->fields[column], number))
            return false;
    }
    return end - first > 1;
}

bool records_number_pairs(const record_file *file, const record *first, int column)
{
    const record *end = file->sample + file->sampled;
    int pairs = 0;
    for (const record *r = first; r < end; r++)
        pairs += r->count > column + 2 && !field_is_number(r->fields[column + 1]) &&
                 !field_is_number(r->fields[column + 2]);
    return 2 * pairs > end - first && records_count_rows(file, first, column);
}

int record_find_word(const record *r, const char *words, int otherwise)
{
    for (int k = 0; k < r->count; k++)
        if (field_is_among(r->fields[k], words))
            return k;
    return otherwise;
}
