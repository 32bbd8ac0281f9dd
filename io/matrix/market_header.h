/* What a Matrix Market file says above its entries. */
#ifndef MOPLA_IO_MATRIX_MARKET_HEADER_H
#define MOPLA_IO_MATRIX_MARKET_HEADER_H

#include "io/text/text.h"

/* AmgX adds a line below the banner, such as "%%AMGX 3 3 diagonal rhs", to say what follows the entries. */
typedef struct amgx_line {
    bool has_diagonal, has_rhs, has_solution, counts_from_zero;
    int64_t block_rows, block_cols;
} amgx_line;

typedef struct market_header {
    bool is_vector, is_array, is_pattern;
    double mirror; /* 1 if symmetric, -1 if skew-symmetric, else 0 */
    int64_t rows, cols, entries;
    amgx_line amgx;
} market_header;

/* The values of the diagonal blocks that follow the entries. */
static inline int64_t market_diagonal_values(const market_header *h)
{
    return h->amgx.has_diagonal ? h->rows * h->amgx.block_cols : 0;
}

/* Make the banner the current line. */
mopla_status market_find_banner(text_file *text);

/* Read the current line as the banner; and then the lines down to the one with the size. */
mopla_status market_read_banner(text_file *text, market_header *h);
mopla_status market_read_size(text_file *text, market_header *h);

#endif
