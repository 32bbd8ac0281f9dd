#include "io/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "core/memory.h"

void text_locate(const text_file *text)
{
    context_set_message(text->ctx, "%s, line %" PRId64 ": %s", text->name, text->line_number,
                        text->ctx->message);
}

/* Move what is unread to the front, and read more behind it. */
static mopla_status refill(text_file *text)
{
    const size_t unread = (size_t)(text->end - text->next);
    memmove(text->buffer, text->next, unread);
    const int count = gzread(text->file, text->buffer + unread, READ_BYTES);
    int code;
    gzerror(text->file, &code);
    if (code == Z_ERRNO)
        return INVALID(text->ctx, "cannot read %s: %s", text->name, strerror(errno));
    if (code == Z_MEM_ERROR)
        return FAILURE(text->ctx, MOPLA_OUT_OF_MEMORY, "out of memory while reading %s", text->name);
    if (code != Z_OK)
        return INVALID(text->ctx, "%s: the gzip data is %s", text->name,
                       code == Z_BUF_ERROR ? "truncated" : "damaged");
    text->next = text->buffer;
    text->end = text->buffer + unread + count;
    *text->end = '\0';
    text->exhausted = count == 0;
    text->reads++;
    return MOPLA_OK;
}

static mopla_status refuse_binary_formats(const text_file *text, const char *expected_format)
{
    static const struct {
        int offset;
        const char *magic, *advice;
    } formats[] = {
        {0, "MATLAB 5.0 MAT", "a MATLAB file: load it, as with scipy.io.loadmat, and write it"},
        {0, "MATLAB 7.3 MAT", "a MATLAB file: load it in MATLAB, and write it"},
        {257, "ustar", "a tar archive: unpack it with tar -xf, and give what is inside"},
        {0, "PK\3\4", "a zip archive, spreadsheet or .npz file: unpack it, or save it"},
        {0, "\xd0\xcf\x11\xe0", "an Excel workbook: save it"},
    };
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        const size_t length = strlen(formats[i].magic);
        if ((size_t)(text->end - text->next) >= (size_t)formats[i].offset + length &&
            memcmp(text->next + formats[i].offset, formats[i].magic, length) == 0)
            return INVALID(text->ctx, "%s is %s as %s", text->name, formats[i].advice, expected_format);
    }
    return MOPLA_OK;
}

mopla_status text_open(mopla_context *ctx, const char *path, const char *expected_format, text_file *text)
{
    const bool standard = strcmp(path, "-") == 0;
    *text = (text_file){.ctx = ctx, .name = standard ? "standard input" : path};
    PASS(HOST_NEW(ctx, MAX_LINE_BYTES + READ_BYTES + 2, &text->buffer));
    text->next = text->end = text->buffer;
    const int descriptor =
        standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return INVALID(ctx, "cannot open %s: %s", text->name, strerror(errno));
    text->c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    text->file = text->c_locale ? gzdopen(descriptor, "rb") : NULL;
    if (!text->file) {
        close(descriptor);
        return FAILURE(ctx, MOPLA_OUT_OF_MEMORY, "out of memory while opening %s", text->name);
    }
    gzbuffer(text->file, 1 << 16);
    PASS(refill(text));
    if (strncmp(text->next, "\xef\xbb\xbf", 3) == 0)
        text->next += 3;
    return refuse_binary_formats(text, expected_format);
}

void text_close(text_file *text)
{
    if (text->file)
        gzclose(text->file);
    if (text->c_locale)
        freelocale(text->c_locale);
    host_release(text->ctx, text->buffer);
}

mopla_status text_next_line(text_file *text)
{
    char *stop;
    /* Two bytes must be in hand at the stop, to tell CR from CRLF. */
    while (stop = text->next + strcspn(text->next, "\r\n"),
           stop + 1 >= text->end && !text->exhausted && stop - text->next <= MAX_LINE_BYTES)
        PASS(refill(text));
    text->line = text->next < text->end ? text->next : NULL;
    if (!text->line)
        return MOPLA_OK;
    text->line_number++;
    if (stop - text->next > MAX_LINE_BYTES)
        return TEXT_ERROR(text, "the line is longer than the limit of %d bytes", MAX_LINE_BYTES);
    if (*stop == '\0' && stop < text->end)
        return TEXT_ERROR(
            text, "a zero byte: the file is binary or UTF-16, and must be saved as plain text (UTF-8)");
    text->next = stop == text->end ? stop : stop + (stop[0] == '\r' && stop[1] == '\n' ? 2 : 1);
    *stop = '\0';
    return MOPLA_OK;
}

static bool is_separator(char c)
{
    return (unsigned char)c <= ' ' || c == ';' || c == '"' || c == '|';
}

static void split_at(text_file *text, bool commas)
{
    text->field_count = 0;
    for (const char *c = text->line;;) {
        while (*c && (is_separator(*c) || *c == ','))
            c++;
        if (!*c || *c == '%' || *c == '#')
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
    for (char *c = line; (c = strstr(c, "\xc2\xa0"));)
        c[0] = c[1] = ' ';
    for (char *c = line; (c = strstr(c, "\xe2\x88\x92"));) {
        memmove(c + 1, c + 3, strlen(c + 3) + 1);
        *c = '-';
    }
}

void text_split(text_file *text, int expected)
{
    text_plain_signs(text->line);
    split_at(text, false);
    if (text->field_count != expected && !text->has_decimal_commas && !strchr(text->line, ';'))
        split_at(text, true);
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
    return (size_t)f.length == strlen(word) && strncasecmp(f.text, word, (size_t)f.length) == 0;
}

bool may_mark_thousands(const char *number, char mark)
{
    number += *number == '-' || *number == '+';
    const size_t lead = strspn(number, "0123456789");
    return *number != '0' && lead >= 1 && lead <= 3 && number[lead] == mark &&
           strspn(number + lead + 1, "0123456789") == 3 && number[lead + 4] == '\0';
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
    if (!text->has_decimal_commas && may_mark_thousands(number, ','))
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
