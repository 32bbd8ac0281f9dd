/* Opening a file of records, and scoring the separators that its first lines might have. A name may contain
 * the separators that are not chosen. */
#include "core/memory.h"
#include "io/text/banner.h"
#include "io/text/records.h"
#include "io/text/separator.h"

/* As in "1 2 0,5", or "1 2<tab>3". */
static bool starts_with_two_numbers(field f)
{
    const int first = (int)strcspn(f.text, " \t"), gap = (int)strspn(f.text + first, " \t");
    return first + gap < f.length && field_is_number((field){f.text, first}) && f.text[first + gap] >= '0' &&
           f.text[first + gap] <= '9';
}

static bool suits_sample(record_file *file, char separator)
{
    records_use_separator(file, separator);
    int split_lines = 0;
    for (const record *r = file->sample; r < file->sample + file->sampled; r++) {
        if (r->has_spaced_attributes ||
            (r->count > 1 && starts_with_two_numbers(r->fields[0]) && !r->quoted && r > file->sample))
            return false;
        split_lines += r->count > 1 && !starts_with_two_numbers(r->fields[0]);
    }
    return split_lines > 0 && 2 * split_lines >= file->sampled;
}

/* Whether the sample has a comma anywhere but in a number after the first two fields. */
static bool has_comma_in_name(const record_file *file)
{
    for (const record *r = file->sample; r < file->sample + file->sampled; r++)
        for (int k = 0; k < r->count; k++)
            if (strchr(r->fields[k].text, ',') && (k < 2 || !field_is_number(r->fields[k])))
                return true;
    return false;
}

/* Bars are common within names, as in "gi|1,gi|2". They beat commas only if those are all decimal. */
static mopla_status score_separator(void *file, char separator, int64_t *score)
{
    *score = !suits_sample(file, separator) ? 0 : separator == '|' && has_comma_in_name(file) ? 1 : 2;
    return MOPLA_OK;
}

static field first_word(const char *text)
{
    text += strspn(text, " ");
    return (field){text, (int)strcspn(text, " ")};
}

/* The first with a space in it, or the count. */
static int spaced_field(const record *r)
{
    int k = 0;
    while (k < r->count && !strchr(r->fields[k].text, ' '))
        k++;
    return k;
}

/* 0 for a number. If case counts, words are like ann, York or USA. */
static int shape_of(field f, bool by_case)
{
    bool has_lower = false;
    for (int i = 0; i < f.length; i++)
        has_lower |= f.text[i] >= 'a' && f.text[i] <= 'z';
    return field_is_number(f) ? 0 : by_case && f.text[0] >= 'A' && f.text[0] <= 'Z' ? 2 + has_lower : 1;
}

/* As in "Smith,J Lee,K": a space parts two names with the same run of words and numbers. */
static bool has_like_halves(const record *r, bool by_case)
{
    const int middle = spaced_field(r);
    if (middle == 0 || r->count != 2 * middle + 1 || r->fields[middle].text[0] == '(')
        return false;
    for (int k = 0; k <= middle; k++) {
        const char *right = k == 0 ? strchr(r->fields[middle].text, ' ') : r->fields[middle + k].text;
        if (shape_of(first_word(r->fields[k].text), by_case) != shape_of(first_word(right), by_case))
            return false;
    }
    return true;
}

/* The separator can part the ends only if its lines have no better reading. Those that all have spaces may be
 * "Smith,J Lee,K", or "a b 0,5". The right reading is the one in which an edge's target is also a source. */
static void weigh_against_blanks(record_file *file)
{
    const char separator = file->separator;
    const record *halved = NULL;
    bool may_halve = false;
    for (const record *r = file->sample; r < file->sample + file->sampled; r++) {
        if (r->quoted || spaced_field(r) == r->count)
            return;
        halved = !halved && has_like_halves(r, true) ? r : halved;
        may_halve |= has_like_halves(r, false);
    }
    if (records_share_a_name(file, file->sample, 0, 1) || records_number_pairs(file, file->sample, 0))
        return;
    const int64_t line_number = (halved ? halved : file->sample)->line_number;

    records_use_separator(file, ' ');
    bool is_later = true,
         is_decimal = true; /* the separator is only after the ends; and there only in numbers */
    for (const record *r = file->sample; r < file->sample + file->sampled; r++) {
        is_later &=
            r->count > 2 && !strchr(r->fields[0].text, separator) && !strchr(r->fields[1].text, separator);
        for (int k = 2; k < r->count; k++)
            is_decimal &= !strchr(r->fields[k].text, separator) || field_is_number(r->fields[k]);
    }
    const bool connects = records_share_a_name(file, file->sample, 0, 1);
    if (connects && (may_halve || (is_later && is_decimal)))
        return;
    const record *last = file->sample + file->sampled - 1;
    const bool connects_later =
        file->sampled > 0 && last->count > 2 && strchr(last->fields[1].text, separator) &&
        strchr(last->fields[2].text, separator) && records_share_a_name(file, file->sample, 1, 2);
    records_use_separator(file, separator);
    file->two_way_line = halved || connects_later || (is_later && (connects || is_decimal)) ? line_number : 0;
}

/* The last of the longest lines stands for all, since the first may be a header. */
static void note_usual_line(record_file *file)
{
    for (const record *r = file->sample; r < file->sample + file->sampled; r++) {
        if (r->count < file->usual_count || r->rest)
            continue;
        file->usual_count = r->count;
        file->usual_numbers = 0;
        for (int k = 0; k < r->count; k++)
            file->usual_numbers |= (uint32_t)field_is_number(r->fields[k]) << k;
    }
    records_use_separator(file, '\t');
}

static void read_comments(record_file *file)
{
    file->comment = "";
    const char *line = file->text.next;
    for (int count = 0; *line && count < MAX_LINES_ABOVE_BANNER; count++) {
        line += strspn(line, " \t\r\n");
        file->has_banner |= is_matrix_market_banner(line);
        if (!*file->comment && (*line == '#' || *line == '%'))
            file->comment = line + strspn(line, "#% \t");
        line += strcspn(line, "\r\n");
    }
}

mopla_status records_open(mopla_context *ctx, const char *path, const char *expected_format,
                          record_file *file)
{
    *file = (record_file){0};
    PASS(text_open(ctx, path, expected_format, &file->text));
    PASS(HOST_NEW(ctx, READ_BYTES + 1, &file->copy));
    read_comments(file);
    char separator;
    PASS(guess_separator(score_separator, file, &separator));
    records_use_separator(file, separator);
    if (separator == '\t')
        note_usual_line(file);
    else if (separator != ' ')
        weigh_against_blanks(file);
    return MOPLA_OK;
}
