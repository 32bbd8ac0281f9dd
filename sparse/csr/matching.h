/* Scaling a square matrix, and matching its rows with its columns so that large entries come to the diagonal.
 */
#ifndef MOPLA_SPARSE_CSR_MATCHING_H
#define MOPLA_SPARSE_CSR_MATCHING_H

#include "sparse/csr/host_csr.h"

/* Row j of the new matrix is left[j] times A's row row_of[j], with each column k times right[k]. */
typedef struct matching {
    int32_t *row_of;
    double *left, *right;
    bool is_identity; /* each row has kept its place */
} matching;

/* When rows may move. They never do while no entry is far larger than the diagonal. */
typedef enum exchange {
    EXCHANGE_NEVER,
    EXCHANGE_IF_TINY, /* only if many diagonal entries are tiny: for a solver that pivots, and gains by a
                         symmetric pattern */
    EXCHANGE_FREELY
} exchange;

/* Replace A by the new matrix. Its diagonal is 1 or -1, unless rows that should move may not, or A is
 * structurally singular. */
mopla_status csr_match(mopla_context *ctx, exchange when, host_csr *A, matching *m);
void matching_release(mopla_context *ctx, matching *m);

#endif
