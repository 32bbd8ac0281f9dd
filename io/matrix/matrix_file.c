/* Reading a matrix in whichever format its file has. */
#include "io/matrix/market_header.h"
#include "io/matrix/matrix_market.h"
#include "io/owned_csr.h"

static mopla_status open_matrix(mopla_context *ctx, const char *path, mopla_csr **csr, text_file *text)
{
    PASS(owned_csr_check(ctx, path, csr));
    PASS(text_open(ctx, path, "Matrix Market", text));
    return market_find_banner(text);
}

mopla_status mopla_csr_read(mopla_context *ctx, const char *path, mopla_csr **csr)
{
    if (!context_is_usable(ctx))
        return owned_csr_check(ctx, path, csr);
    mopla_status status;
    text_file text = {.ctx = ctx};
    stored_system s = {0};
    TRY(context_agree(ctx, open_matrix(ctx, path, csr, &text)));
    TRY(context_agree(ctx, matrix_market_read(&text, OWN_ROWS, &s)));
    TRY(owned_csr_agree(ctx, owned_csr_create(ctx, &s.A, csr), csr));
done:
    stored_system_release(ctx, &s);
    text_close(&text);
    return status;
}
