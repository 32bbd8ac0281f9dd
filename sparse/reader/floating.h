/* The floating parts of a symmetric matrix: the connected parts of its graph in which all rows sum to zero. A
 * constant on such a part is a null vector. */
#ifndef MOPLA_SPARSE_READER_FLOATING_H
#define MOPLA_SPARSE_READER_FLOATING_H

#include "core/operator/operator.h"

/* (*part)[row], which the caller frees, becomes the number of the row's floating part, among the *count of
 * all processes; or -1. `tolerance` is as for sums_to_zero. Collective. */
mopla_status find_floating_parts(mopla_operator *A, double tolerance, double **part, int64_t *count);

#endif
