/* Splitting a line of text into fields, and reading them as numbers. */
#include "io/text/text.h"

#include <stdlib.h>

#include "core/words.h"

static bool is_separator(char c)
{
    return (unsigned char)c <= ' ' || c == ';' || c == '"' || c == '|';
}

bool is_spreadsheet_error(const char *c)
{
    static const char *const errors[] = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"};
    for (size_t k = 0; *c == '#' && k < sizeof errors / sizeof *errors; k++)
        if (starts_with_word(c, errors[k]))
            return true;
    return false;
}

static bool starts_comment(const char *c)
{
    return (*c == '%' || *c == '#') && !is_spreadsheet_error(c);
}

static void split_at(text_file *text, bool commas)
{
    text->field_count = 0;
    for (const char *c = text->line;;) {
        while (*c && (is_separator(*c) || *c == ','))
            c++;
        if (!*c || starts_comment(c))
            return;
        /* A comma within quotes, or between semicolons, is part of its field. */
        const char *first = c, comma = commas && !(c > text->line && c[-1] == '"') ? ',' : '\0';
        while (!is_separator(*c) && *c != comma)
            c++;
        int length = (int)(c - first);
        while (first[length - 1] == ',')
            length--;
        if (text->field_count < MAX_FIELDS)
            text->fields[text->field_count] = (field){first, length};
        text->field_count++;
    }
}

void text_plain_signs(char *line)
{
    char *out = strpbrk(line, "\xc2\xe2");
    if (!out)
        return;
    for (const char *c = out; *c;) {
        const bool space = strncmp(c, "\xc2\xa0", 2) == 0, minus = strncmp(c, "\xe2\x88\x92", 3) == 0;
        *out++ = (char)(space ? ' ' : minus ? '-' : *c);
        c += space ? 2 : minus ? 3 : 1;
    }
    *out = '\0';
}

void text_split(text_file *text, int expected)
{
    text_plain_signs(text->line);
    split_at(text, false);
    if (text->field_count == expected || strchr(text->line, ';') ||
        (text->has_decimal_commas && !text->has_commas_between_fields))
        return;
    split_at(text, true);
    text->has_commas_between_fields |= text->field_count == expected && !strpbrk(text->line, " \t");
}

mopla_status text_next_record(text_file *text, int expected)
{
    do {
        text->field_count = 0;
        PASS(text_next_line(text));
        if (text->line)
            text_split(text, expected);
    } while (text->line && text->field_count == 0);
    return MOPLA_OK;
}

bool field_is(field f, const char *word)
{
    return (size_t)f.length == strlen(word) && starts_with_word(f.text, word);
}

bool may_mark_thousands(field number, char mark)
{
    if (number.length < 5 || number.text[number.length - 4] != mark)
        return false;
    const char *digits = number.text + (*number.text == '-' || *number.text == '+');
    const size_t lead = strspn(digits, "0123456789");
    return *digits != '0' && lead >= 1 && lead <= 3 && digits + lead == number.text + number.length - 4 &&
           strspn(digits + lead + 1, "0123456789") == 3;
}

/* Respell what strtod does not read: D for E, Fortran's 1.5-100 without either, and a decimal comma. */
static mopla_status respelled_number(text_file *text, field f, double *value)
{
    char number[128], *out = number, *stop;
    for (int i = 0; i < f.length && out < number + sizeof number - 2; i++) {
        const char c = f.text[i];
        if ((c == '+' || c == '-') && i == f.length - 4 && memchr(f.text, '.', (size_t)i) &&
            f.text[i - 1] >= '0' && f.text[i - 1] <= '9')
            *out++ = 'e';
        *out++ = (char)(c == 'D' || c == 'd' ? 'e' : c);
    }
    *out = '\0';
    if (!text->has_decimal_commas && may_mark_thousands(f, ','))
        return TEXT_ERROR(
            text, "the comma in '%s' may be a decimal point or mark thousands: use a point, or nothing",
            number);
    char *comma = strchr(number, ',');
    if (comma)
        *comma = '.';
    *value = strtod_l(number, &stop, text->c_locale);
    if (stop != out || out - number < f.length)
        return TEXT_ERROR(text, "'%.*s' is not a number", SHOWN(f));
    text->has_decimal_commas |= comma != NULL;
    return MOPLA_OK;
}

mopla_status text_number(text_file *text, field f, double *value)
{
    char *stop;
    *value = strtod_l(f.text, &stop, text->c_locale);
    if (stop != f.text + f.length)
        PASS(respelled_number(text, f, value));
    if (!isfinite(*value))
        return TEXT_ERROR(text, "the value '%.*s' is not finite", SHOWN(f));
    if (!text->doubtful_point_line && may_mark_thousands(f, '.'))
        text->doubtful_point_line = text->line_number;
    if (text->doubtful_point_line && text->has_decimal_commas)
        return TEXT_ERROR(text,
                          "the file has decimal commas, so the point on line %" PRId64
                          " may mark thousands: remove such marks",
                          text->doubtful_point_line);
    return MOPLA_OK;
}

mopla_status text_weight(text_file *text, field f, double *value)
{
    if (f.length == 0)
        return TEXT_ERROR(text, "the weight is missing");
    PASS(text_number(text, f, value));
    return *value < 0 ? TEXT_ERROR(text, "the weight %.*s is negative", SHOWN(f)) : MOPLA_OK;
}

mopla_status text_integer(text_file *text, field f, const char *meaning, int64_t *value)
{
    int digits = 0;
    int64_t whole = 0;
    for (; digits < f.length && digits < 18 && f.text[digits] >= '0' && f.text[digits] <= '9'; digits++)
        whole = 10 * whole + (f.text[digits] - '0');
    *value = whole;
    if (digits == f.length)
        return MOPLA_OK;
    char *stop; /* some programs write every number as 1.0e+00 */
    const double number = strtod_l(f.text, &stop, text->c_locale);
    if (stop != f.text + f.length || number != floor(number))
        return TEXT_ERROR(text, "the %s '%.*s' is not a whole number", meaning, SHOWN(f));
    if (fabs(number) >= 1e18)
        return TEXT_ERROR(text, "the %s '%.*s' is too large", meaning, SHOWN(f));
    *value = (int64_t)number;
    return MOPLA_OK;
}
