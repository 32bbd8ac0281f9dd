/* Recognising Matrix Market's first line, which every reader must tell from its own format. */
#ifndef MOPLA_IO_TEXT_BANNER_H
#define MOPLA_IO_TEXT_BANNER_H

#include <stdbool.h>

enum { MAX_LINES_ABOVE_BANNER = 100 };

bool is_matrix_market_banner(const char *line);

/* Whether a banner starts one of the first lines of a text. */
bool has_banner_ahead(const char *text);

/* What follows "%%MatrixMarket" in the line, or NULL if it is no banner. */
const char *after_banner_word(const char *line);

#endif
