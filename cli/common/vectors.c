/* A solver's vectors, between files and the ranks that share them. Collective. */
#include "cli/common/vectors.h"

#include <string.h>

#include "cli/common/messages.h"
#include "cli/common/ranks.h"

vector_share share_of_rows(const mopla_operator_info *A)
{
    return (vector_share){A->total_rows, A->first_row, A->rows, 0};
}

vector_share share_of_cols(const mopla_operator_info *A)
{
    return (vector_share){A->total_cols, A->first_col, A->cols - A->shared_cols, A->shared_cols};
}

mopla_status create_vector(mopla_context *ctx, int64_t n, double **vector)
{
    return mopla_context_agree(ctx, mopla_vector_create(ctx, n, vector));
}

mopla_status upload_share(mopla_context *ctx, vector_share s, const double *whole, double *vector)
{
    mopla_status status = mopla_vector_upload(ctx, s.own, whole + s.first, vector);
    if (status == MOPLA_OK)
        status = mopla_vector_upload(ctx, s.shared, whole + s.total - s.shared, vector + s.own);
    return mopla_context_agree(ctx, status);
}

mopla_status fetch_vector(mopla_context *ctx, vector_share s, const double *vector, double *whole)
{
    mopla_status status = mopla_vector_download(ctx, s.own, vector, whole + s.first);
    if (status == MOPLA_OK)
        status = mopla_vector_download(ctx, s.shared, vector + s.own, whole + s.total - s.shared);
    ranks_gather(whole, s.first, s.own);
    return mopla_context_agree(ctx, status);
}

mopla_status read_vector(mopla_context *ctx, const char *path, vector_share s, double *whole, double *vector)
{
    const mopla_status status = mopla_context_agree(ctx, mopla_vector_read(ctx, path, s.total, whole));
    return status == MOPLA_OK ? upload_share(ctx, s, whole, vector) : status;
}

mopla_status read_system(mopla_context *ctx, const char *path, const char *rhs, mopla_csr **csr, double **b)
{
    *b = NULL;
    return rhs && strcmp(rhs, path) != 0 ? mopla_csr_read(ctx, path, csr)
                                         : mopla_system_read(ctx, path, csr, b);
}

mopla_status write_vector(mopla_context *ctx, const char *path, int64_t n, const double *whole)
{
    return mopla_context_agree(ctx, ranks_is_first() ? mopla_vector_write(ctx, path, n, whole) : MOPLA_OK);
}

mopla_status multiply_ones(mopla_context *ctx, mopla_operator *A, int64_t n, double *host, double *b)
{
    mopla_status status;
    double *ones = NULL;
    for (int64_t i = 0; i < n; i++)
        host[i] = 1;
    TRY(create_vector(ctx, n, &ones));
    TRY(mopla_context_agree(ctx, mopla_vector_upload(ctx, n, host, ones)));
    TRY(mopla_apply(A, 1, ones, 0, b));
done:
    mopla_vector_destroy(ctx, ones);
    return status;
}
