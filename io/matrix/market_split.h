/* Sharing the parsing of a Matrix Market file among the processes. */
#ifndef MOPLA_IO_MATRIX_MARKET_SPLIT_H
#define MOPLA_IO_MATRIX_MARKET_SPLIT_H

#include "io/matrix/market_entries.h"

/* Leave each reader, and its text, as market_read_entries would; but a graph's edges stay where they were
 * parsed. Unless every process has a plain file, nothing is read. Collective. */
mopla_status market_read_split(market_reader *r);

#endif
