/* A solver's vectors, between files and ranks. `vector` is this rank's share, in the context's memory.
 * `whole` is a host array with room for all the entries. */
#ifndef MOPLA_CLI_COMMON_VECTORS_H
#define MOPLA_CLI_COMMON_VECTORS_H

#include <mopla/mopla.h>

typedef struct vector_share {
    int64_t total, first, own, shared; /* as in mopla_operator_info */
} vector_share;

vector_share share_of_rows(const mopla_operator_info *A);
vector_share share_of_cols(const mopla_operator_info *A);
mopla_status create_vector(mopla_context *ctx, int64_t n, double **vector);
mopla_status upload_share(mopla_context *ctx, vector_share s, const double *whole, double *vector);
mopla_status fetch_vector(mopla_context *ctx, vector_share s, const double *vector,
                          double *whole); /* gathers on the first rank */
mopla_status read_vector(mopla_context *ctx, const char *path, vector_share s, double *whole, double *vector);
/* Read a matrix. Unless `rhs` names another file, *b gets the whole right-hand side that the matrix's file
 * may hold. Otherwise it is NULL. mopla_columns_destroy frees it. */
mopla_status read_system(mopla_context *ctx, const char *path, const char *rhs, mopla_csr **csr, double **b);
mopla_status write_vector(mopla_context *ctx, const char *path, int64_t n, const double *whole);
mopla_status multiply_ones(mopla_context *ctx, mopla_operator *A, int64_t n, double *host, double *b);

#endif
