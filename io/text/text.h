/* Reading a text file, plain or gzipped, by lines, fields and numbers. */
#ifndef MOPLA_IO_TEXT_TEXT_H
#define MOPLA_IO_TEXT_TEXT_H

#include <inttypes.h>
#include <locale.h>
#include <string.h>
#include <zlib.h>

#include "core/context.h"

enum { MAX_LINE_BYTES = 1 << 20, READ_BYTES = 1 << 18, MAX_FIELDS = 128 };

typedef struct field {
    const char *text;
    int length;
} field;

static inline field field_of(const char *text)
{
    return (field){text, (int)strlen(text)};
}

typedef struct text_file {
    mopla_context *ctx;
    const char *name;
    gzFile file;
    locale_t c_locale;
    char *buffer, *next, *end; /* [next, end) is unread */
    int64_t stored_bytes;      /* the file's size on disk; 0 for a pipe */
    /* Whether the text is a regular file's bytes as they are stored, and whether it is a regular file's once
     * unzipped. Standard input is neither. */
    bool is_plain, is_gzipped;
    int descriptor;
    int petsc_integer_bytes; /* 0 unless this is PETSc's binary format, which has no lines */
    int64_t offset;          /* of `end` in the text */
    int64_t limit;           /* the end of the range that is being read; or -1, to read the text from zlib */
    int64_t reads;
    bool exhausted;
    char *line; /* the current one, without its ending; NULL at the end of the file */
    int64_t line_number;
    field fields[MAX_FIELDS];
    int field_count; /* may be more than are kept */
    bool has_decimal_commas;
    bool has_commas_between_fields;
    int64_t doubtful_point_line; /* the first with a point that may mark thousands; or 0 */
} text_file;

/* Open a file. Binary formats that people mistake for text are refused by name. */
mopla_status text_open(mopla_context *ctx, const char *path, const char *expected_format, text_file *text);
void text_close(text_file *text);

mopla_status text_next_line(text_file *text);

/* The offset of the first byte that is unread. */
static inline int64_t text_tell(const text_file *text)
{
    return text->offset - (text->end - text->next);
}

/* Read on from zlib, past the buffer. *count is less than `bytes` only at the end. */
mopla_status text_read_on(text_file *text, int bytes, char *to, int *count);

/* The rest are for a plain file. This reads bytes that the file had when it was opened. */
mopla_status text_read_at(const text_file *text, int64_t offset, int64_t bytes, void *to);

/* The first offset from this one on at which a line starts, or else the file's size. It gives up within a
 * line that is longer than the limit. */
mopla_status text_find_line_start(const text_file *text, int64_t offset, int64_t *start);

/* From now on, take the bytes [begin, end) for the rest of the text. */
mopla_status text_select(text_file *text, int64_t begin, int64_t end);

/* Text pasted from a web page or a document has no-break spaces and typographic minus signs: replace them. */
void text_plain_signs(char *line);

/* Split the line at spaces, tabs and semicolons, and at commas too unless that gives `expected` fields
 * already. A field that starts with % or # begins a comment. */
void text_split(text_file *text, int expected);

/* Split the next line that has fields. */
mopla_status text_next_record(text_file *text, int expected);

/* Parse a finite number, which may have a Fortran exponent or a decimal comma. */
mopla_status text_number(text_file *text, field f, double *value);
mopla_status text_weight(text_file *text, field f, double *value); /* the same, and not negative */
mopla_status text_integer(text_file *text, field f, const char *meaning, int64_t *value);

/* Whether a number looks like 1,234: up to three digits, the first not 0, then the mark and three more. */
bool may_mark_thousands(field number, char mark);

/* Whether the text is an error such as #N/A, which starts as a comment does but stands for a value. */
bool is_spreadsheet_error(const char *text);

bool field_is(field f, const char *word);

/* For "%.*s": a field cut to a length that suits a message. */
#define SHOWN(f) (int)min64((f).length, 40), (f).text

/* Invalid input, with the file and line before the message. */
#define TEXT_ERROR(text, ...) \
    (context_set_message((text)->ctx, __VA_ARGS__), text_locate(text), MOPLA_INVALID_INPUT)
void text_locate(const text_file *text);

#endif
