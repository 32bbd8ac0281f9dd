/* Products and solves with a covariance and its factor, in place, for columns that are on the host. */
#ifndef MOPLA_SOLVERS_GEOSTAT_COLUMNS_H
#define MOPLA_SOLVERS_GEOSTAT_COLUMNS_H

#include "dense/cholesky/cholesky.h"

/* columns = L^-1 columns, or L'^-1 columns. */
mopla_status columns_solve(cholesky *factor, bool transposed, int64_t count, double *columns);

/* columns = L columns, or L' columns. */
mopla_status columns_multiply(cholesky *factor, bool transposed, int64_t count, double *columns);

/* columns = A columns. */
mopla_status columns_apply(mopla_operator *A, int64_t count, double *columns);

#endif
