/* What AmgX appends to the entries of a Matrix Market file: the diagonal, b and a solution. */
#ifndef MOPLA_IO_MATRIX_AMGX_H
#define MOPLA_IO_MATRIX_AMGX_H

#include "io/matrix/market_entries.h"

static inline bool amgx_appends(const amgx_line *amgx)
{
    return amgx->has_diagonal || amgx->has_rhs || amgx->has_solution;
}

/* Read to the end of the file. The diagonal joins the reader's entries. Unless b is NULL, *b gets the
 * right-hand side if there is one; the caller frees it. */
mopla_status amgx_read_appended(market_reader *r, double **b);

#endif
