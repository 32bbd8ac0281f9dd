#include "io/owned_csr.h"

#include "core/memory.h"

typedef struct owned_csr {
    mopla_csr csr;
    mopla_context *ctx;
    host_csr rows;
} owned_csr;

mopla_status owned_csr_check(mopla_context *ctx, const char *name, mopla_csr **csr)
{
    if (csr)
        *csr = NULL;
    if (!context_is_usable(ctx))
        return MOPLA_INVALID_INPUT;
    return name && csr ? MOPLA_OK : INVALID(ctx, "the matrix's name or the place for it is NULL");
}

mopla_status owned_csr_create(mopla_context *ctx, host_csr *rows, mopla_csr **csr)
{
    owned_csr *owned;
    PASS(HOST_NEW(ctx, 1, &owned));
    *owned = (owned_csr){rows_as_csr(rows), context_retain(ctx), *rows};
    *rows = (host_csr){0};
    *csr = &owned->csr;
    return MOPLA_OK;
}

mopla_status owned_csr_agree(mopla_context *ctx, mopla_status status, mopla_csr **csr)
{
    status = agree_if_usable(ctx, status);
    if (status != MOPLA_OK && csr) {
        mopla_csr_destroy(*csr);
        *csr = NULL;
    }
    return status;
}

void mopla_csr_destroy(mopla_csr *csr)
{
    if (!csr)
        return;
    owned_csr *owned = (owned_csr *)csr;
    mopla_context *ctx = owned->ctx;
    rows_release(ctx, &owned->rows);
    host_release(ctx, owned);
    mopla_context_destroy(ctx);
}
