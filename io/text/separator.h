/* Guessing a file's separator. Each reader scores the candidates by how well they split its first lines. */
#ifndef MOPLA_IO_TEXT_SEPARATOR_H
#define MOPLA_IO_TEXT_SEPARATOR_H

#include "core/context.h"

/* Set *score to 0 if the separator does not suit the sample, and otherwise higher the better it does. */
typedef mopla_status (*separator_scorer)(void *sample, char separator, int64_t *score);

/* Choose the best of tab, semicolon, bar and comma; or a space if none of them suits. */
mopla_status guess_separator(separator_scorer score_of, void *sample, char *separator);

#endif
