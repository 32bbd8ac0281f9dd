/* Reading Matrix Market (Boisvert, Pozo and Remington 1996). */
#ifndef MOPLA_IO_MATRIX_MARKET_H
#define MOPLA_IO_MATRIX_MARKET_H

#include "io/text.h"
#include "sparse/rows.h"

bool is_matrix_market_banner(const char *line);

/* Read the rest of a file whose current line is the banner. Release A whether or not this succeeds. */
mopla_status matrix_market_read(text_file *text, csr_rows *A);

#endif
