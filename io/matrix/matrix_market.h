/* Reading Matrix Market (Boisvert, Pozo and Remington 1996). */
#ifndef MOPLA_IO_MATRIX_MATRIX_MARKET_H
#define MOPLA_IO_MATRIX_MATRIX_MARKET_H

#include "io/text/banner.h"
#include "io/text/text.h"
#include "sparse/csr/host_csr.h"

/* Read the rest of a file whose current line is the banner. With `shares`, only this process's rows are kept.
 */
mopla_status matrix_market_read(text_file *text, bool shares, host_csr *A);

/* Read such a file as a graph, with values only if it is `weighted`. Parallel edges are not merged. The edges
 * go to the processes round-robin. */
mopla_status matrix_market_read_graph(text_file *text, bool weighted, triplets *arcs, int64_t *nodes,
                                      bool *undirected);

#endif
