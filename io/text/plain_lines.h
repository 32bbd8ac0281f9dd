/* The fast path for a table of numbers. Threads parse the buffered lines for as long as those are plain:
 * whole numbers and perhaps one finite value, between spaces or tabs. Any other line is left to
 * io/text/text.h. */
#ifndef MOPLA_IO_TEXT_PLAIN_LINES_H
#define MOPLA_IO_TEXT_PLAIN_LINES_H

#include "io/text/text.h"

typedef struct plain_line {
    int32_t integers[2];
    double value;
    char *next; /* the line after it */
} plain_line;

typedef struct plain_lines {
    int integers; /* in each line: up to 2 */
    bool has_value;
    plain_line *lines; /* the caller frees these */
    int64_t count, taken;
    int64_t reads; /* the text's count of reads when its buffer was last parsed */
} plain_lines;

/* Make the text's next line the current one and return it parsed; or NULL, if it has to be read the general
 * way. */
mopla_status plain_lines_next(plain_lines *plain, text_file *text, const plain_line **line);

#endif
