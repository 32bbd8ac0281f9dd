/* A caller's CSR that is checked and used where it lies, in back-end memory. */
#ifndef MOPLA_SPARSE_CSR_RESIDENT_H
#define MOPLA_SPARSE_CSR_RESIDENT_H

#include "sparse/csr/host_csr.h"

typedef struct resident_csr {
    csr_view view;
    value_stats values;
    bool sorted; /* every row is sorted, and has no duplicates */
    /* On the host: whether each row has the pattern of the row before. The caller frees it. */
    uint8_t *same_pattern;
} resident_csr;

mopla_status resident_inspect(mopla_context *ctx, const mopla_csr *csr, resident_csr *A);

#endif
