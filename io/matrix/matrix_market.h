/* Reading Matrix Market (Boisvert, Pozo and Remington 1996). */
#ifndef MOPLA_IO_MATRIX_MATRIX_MARKET_H
#define MOPLA_IO_MATRIX_MATRIX_MARKET_H

#include "io/matrix/stored_system.h"
#include "io/text/banner.h"
#include "io/text/text.h"

/* Read the rest of a file whose current line is the banner. */
mopla_status matrix_market_read(text_file *text, system_part part, stored_system *s);

/* Read such a file as a graph, with values only if it is `weighted`. Parallel edges are not merged. Each
 * process gets about as many edges. Collective. */
mopla_status matrix_market_read_graph(text_file *text, bool weighted, triplets *arcs, int64_t *nodes,
                                      bool *undirected);

#endif
