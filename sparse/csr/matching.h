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

/* Replace A by the new matrix, whose diagonal is 1 or -1. Rows move only if some entry would otherwise be far
 * larger than that, and never if `keeps_symmetry`. A structurally singular A is left with zeros on the
 * diagonal. */
mopla_status csr_match(mopla_context *ctx, bool keeps_symmetry, host_csr *A, matching *m);
void matching_release(mopla_context *ctx, matching *m);

#endif
