/* Reading a matrix in whichever format its file has. */
#include "io/matrix/market_header.h"
#include "io/matrix/matrix_market.h"
#include "io/matrix/petsc.h"
#include "io/owned_csr.h"

static mopla_status open_matrix(mopla_context *ctx, const char *path, text_file *text)
{
    PASS(text_open(ctx, path, "Matrix Market", text));
    return text->petsc_integer_bytes ? MOPLA_OK : market_find_banner(text);
}

static mopla_status read_share(mopla_context *ctx, const char *path, mopla_csr **csr, double **b)
{
    mopla_status status;
    text_file text = {.ctx = ctx};
    stored_system s = {0};
    TRY(context_agree(ctx, open_matrix(ctx, path, &text)));
    TRY(CHECK_SAME(ctx, "file", text.petsc_integer_bytes));
    const system_part part = b ? OWN_ROWS_AND_RHS : OWN_ROWS;
    TRY(context_agree(ctx, (text.petsc_integer_bytes ? petsc_read : matrix_market_read)(&text, part, &s)));
    TRY(owned_csr_agree(ctx, owned_csr_create(ctx, &s.A, csr), csr));
    if (b) {
        *b = s.b;
        s.b = NULL;
    }
done:
    stored_system_release(ctx, &s);
    text_close(&text);
    return status;
}

mopla_status mopla_csr_read(mopla_context *ctx, const char *path, mopla_csr **csr)
{
    PASS(agree_if_usable(ctx, owned_csr_check(ctx, path, csr)));
    return read_share(ctx, path, csr, NULL);
}

mopla_status mopla_system_read(mopla_context *ctx, const char *path, mopla_csr **csr, double **b)
{
    const mopla_status has_place = BEGIN_CREATION(ctx, "right-hand side", b),
                       status = owned_csr_check(ctx, path, csr);
    PASS(agree_if_usable(ctx, status != MOPLA_OK ? status : has_place));
    return read_share(ctx, path, csr, b);
}
