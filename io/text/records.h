/* Reading lines of fields from a file too large to hold as a table. One separator serves the whole file, so
 * that a name may contain the others. It is guessed from a sample of the first lines. */
#ifndef MOPLA_IO_TEXT_RECORDS_H
#define MOPLA_IO_TEXT_RECORDS_H

#include "io/text/text.h"

enum { RECORD_FIELDS = 16, SAMPLE_RECORDS = 64 };

typedef struct record {
    int64_t line_number;
    int count;
    field fields[RECORD_FIELDS];
    bool unclosed;              /* a quote was left open */
    bool quoted;                /* the first field was in quotes */
    bool has_attributes;        /* a dictionary was cut from its end */
    bool has_spaced_attributes; /* only spaces separated that dictionary from the fields */
    bool has_marked_name;       /* its second field starts as a comment would */
    bool indented, fills_margin;
    char *rest; /* the unsplit end of a line with more than RECORD_FIELDS fields, or NULL */
} record;

typedef struct record_file {
    text_file text;
    char separator; /* a space stands for any blanks */
    /* A line that could as well be split at its blanks, if nothing tells which is meant; or 0. */
    int64_t two_way_line;
    int margin; /* columns on the left that are empty, and not counted */
    /* In a file separated by tabs: the usual line's count of fields, and a bit for each that is a number. */
    int usual_count;
    uint32_t usual_numbers;
    bool has_begun;        /* a record was read, or skipped */
    int64_t doubtful_line; /* the first comment after has_begun that starts like a name, as #ai does; or 0 */
    int64_t opening_line;  /* the last such comment before has_begun, which is likelier to be a title; or 0 */
    /* The sample of the first lines. */
    char *copy;
    record sample[SAMPLE_RECORDS];
    int sampled;
    const char *comment; /* the first comment, after its mark; or "" */
    bool has_banner;     /* of Matrix Market */
} record_file;

/* Open a file, and guess its separator. */
mopla_status records_open(mopla_context *ctx, const char *path, const char *expected_format,
                          record_file *file);
void records_close(record_file *file);

/* Before any line is read: leave out the first columns if they are empty, as in a spreadsheet that starts at
 * B. */
void records_drop_margin(record_file *file);

/* Replace the guessed separator, and split the sample again. Call it before any line is read. */
void records_use_separator(record_file *file, char separator);

/* Read the next line with fields after line `skipped`. r->count is 0 at the end of the file. */
mopla_status records_next(record_file *file, int64_t skipped, record *r);

/* Replace the record's fields by the next ones, from r->rest. */
void records_continue(const record_file *file, record *r);

/* Whether something in one column of the sample, from record `first` on, is also in the other. */
bool records_share_a_name(const record_file *file, const record *first, int column, int other_column);

/* Whether a column of the sample counts up from 0 or 1, from record `first` on. */
bool records_count_rows(const record_file *file, const record *first, int column);

/* Whether records_count_rows holds, and the next two columns mostly hold names that are not numbers. */
bool records_number_pairs(const record_file *file, const record *first, int column);

bool field_is_number(field f);

/* Whether a field is one of the words in "|a|b|", ignoring letter case, spaces and punctuation. */
bool field_is_among(field f, const char *words);

/* The index of the record's first field that is among those words, or else `otherwise`. */
int record_find_word(const record *r, const char *words, int otherwise);

#endif
