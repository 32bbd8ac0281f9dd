/* What a Matrix Market file says above its entries. */
#ifndef MOPLA_IO_MATRIX_MARKET_HEADER_H
#define MOPLA_IO_MATRIX_MARKET_HEADER_H

#include "io/text/text.h"

typedef struct market_header {
    bool is_vector, is_array, is_pattern;
    double mirror; /* 1 if symmetric, -1 if skew-symmetric, else 0 */
    int64_t rows, cols, entries;
} market_header;

/* Make the banner the current line. */
mopla_status market_find_banner(text_file *text);

/* Read the current line as the banner; and then the lines down to the one with the size. */
mopla_status market_read_banner(text_file *text, market_header *h);
mopla_status market_read_size(text_file *text, market_header *h);

#endif
