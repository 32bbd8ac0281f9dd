/* What the readers of each format of matrix have in common. */
#ifndef MOPLA_IO_MATRIX_STORED_SYSTEM_H
#define MOPLA_IO_MATRIX_STORED_SYSTEM_H

#include "sparse/csr/host_csr.h"

typedef enum system_part {
    WHOLE_MATRIX,
    OWN_ROWS,         /* collective */
    OWN_ROWS_AND_RHS, /* likewise */
    VECTORS_OR_MATRIX /* the matrix only if the file has no vector */
} system_part;

static inline bool part_is_shared(system_part part)
{
    return part == OWN_ROWS || part == OWN_ROWS_AND_RHS;
}

/* A file's matrix, and its whole vectors one after another. Either is empty unless the file has it and the
 * part includes it. */
typedef struct stored_system {
    host_csr A;
    double *b;
    int64_t length, vectors;
} stored_system;

void stored_system_release(mopla_context *ctx, stored_system *s);

/* Rows and columns take memory too, so a few bytes of header must not claim billions. */
mopla_status check_empty_lines(mopla_context *ctx, int64_t rows, int64_t cols, int64_t entries);

/* Refuse a value that is not finite, with the file's name. */
mopla_status check_stored_values(mopla_context *ctx, const char *name, const host_csr *A, int64_t first_row);

#endif
