/* The caller's function or array as a dense operator. */
#include "dense/tile/user_matrix.h"

#include <inttypes.h>

#include "core/memory.h"
#include "dense/tile/general.h"
#include "dense/tile/symmetric.h"

enum { STRIP_ENTRIES = 1 << 22 };

typedef struct user_matrix {
    mopla_operator base;
    mopla_fill_function function; /* NULL for an array in back-end memory */
    void *user;
    const entry_source *source; /* or NULL */
    const double *array;
    int64_t lda;
    double *owned; /* the array, if it is a copy of ours */
    dense_traits traits;
    double *staging; /* for a GPU, whose tasks all run on one host thread */
    int64_t staging_entries;
} user_matrix;

static mopla_status call_function(const user_matrix *A, int64_t first_row, int64_t first_col, const tile *T)
{
    return A->function(A->user, first_row, first_col, T->rows, T->cols, T->data, T->leading) == 0
               ? MOPLA_OK
               : MOPLA_CALLBACK_FAILED;
}

static mopla_status fill_through_host(user_matrix *A, int64_t first_row, int64_t first_col, const tile *T)
{
    mopla_context *ctx = A->base.ctx;
    const int64_t entries = (int64_t)T->rows * T->cols;
    if (entries > A->staging_entries) {
        PASS(HOST_RESIZE(ctx, 0, entries, &A->staging));
        A->staging_entries = entries;
    }
    const tile staged = tile_of_doubles(A->staging, T->rows, T->cols, T->rows);
    PASS(call_function(A, first_row, first_col, &staged));
    return ctx->backend->memory->upload(ctx, A->staging, T->data, (size_t)entries * sizeof(double));
}

static mopla_status fill(mopla_operator *base, int64_t first_row, int64_t first_col, const tile *T)
{
    user_matrix *A = (user_matrix *)base;
    if (A->function)
        return base->ctx->backend->separate_memory ? fill_through_host(A, first_row, first_col, T)
                                                   : call_function(A, first_row, first_col, T);
    const tile part = tile_of_doubles(A->array + first_row + first_col * A->lda, T->rows, T->cols, A->lda);
    base->ctx->backend->tiles->convert(base->ctx, &part, T);
    return MOPLA_OK;
}

static mopla_status distribute(mopla_operator *base, int64_t tile_size, process_grid grid)
{
    const user_matrix *A = (const user_matrix *)base;
    return A->source ? A->source->distribute(A->user, tile_size, grid) : MOPLA_OK;
}

static dense_traits traits(const mopla_operator *base)
{
    return ((const user_matrix *)base)->traits;
}

static void release(mopla_operator *base)
{
    device_release(base->ctx, ((user_matrix *)base)->owned);
    const user_matrix *A = (const user_matrix *)base;
    if (A->source)
        A->source->release(A->user);
    host_release(base->ctx, A->staging);
}

static const operator_kind symmetric_kind = {.apply = apply_as_column,
                                             .apply_transposed = apply_as_column,
                                             .apply_columns = symmetric_apply_columns,
                                             .fill = fill,
                                             .distribute = distribute,
                                             .traits = traits,
                                             .release = release};

static const operator_kind general_kind = {.apply = apply_as_column,
                                           .apply_columns = general_apply_columns,
                                           .fill = fill,
                                           .distribute = distribute,
                                           .traits = traits,
                                           .general = true,
                                           .release = release};

static mopla_status create(mopla_context *ctx, const operator_kind *kind, int64_t n, bool has_source,
                           mopla_operator **A)
{
    if (A)
        *A = NULL;
    if (!context_is_usable(ctx))
        return MOPLA_INVALID_INPUT;
    if (!A || !has_source)
        return INVALID(ctx, "a dense matrix needs its entries and a place for its handle, and one is NULL");
    if (n < 0 || n > INT32_MAX)
        return INVALID(ctx, "a dense matrix cannot have order %" PRId64 ": it must be 0 to %d", n, INT32_MAX);
    *A = operator_allocate(ctx, kind, sizeof(user_matrix), n, n);
    return *A ? MOPLA_OK : MOPLA_OUT_OF_MEMORY;
}

static mopla_status from_function(mopla_context *ctx, const operator_kind *kind, int64_t n,
                                  mopla_fill_function function, void *user, mopla_operator **A)
{
    PASS(create(ctx, kind, n, function != NULL, A));
    ((user_matrix *)*A)->function = function;
    ((user_matrix *)*A)->user = user;
    return MOPLA_OK;
}

mopla_status user_matrix_create(mopla_context *ctx, int64_t n, bool general, bool fills_in,
                                const entry_source *source, void *user, mopla_operator **A)
{
    const mopla_status status =
        from_function(ctx, general ? &general_kind : &symmetric_kind, n, source->fill, user, A);
    if (status == MOPLA_OK) {
        ((user_matrix *)*A)->source = source;
        ((user_matrix *)*A)->traits.fills_in = fills_in;
    } else {
        source->release(user);
    }
    return operator_agree(ctx, status, A);
}

static int copy_from_host(void *user, int64_t first_row, int64_t first_col, int rows, int cols, double *block,
                          int64_t ld)
{
    const user_matrix *A = user;
    for (int64_t j = 0; j < cols; j++)
        memcpy(block + j * ld, A->array + first_row + (first_col + j) * A->lda, (size_t)rows * sizeof *block);
    return 0;
}

static mopla_status from_array(mopla_context *ctx, const operator_kind *kind, int64_t n, const double *array,
                               int64_t lda, mopla_operator **created)
{
    PASS(create(ctx, kind, n, array || n == 0, created));
    user_matrix *A = (user_matrix *)*created;
    A->array = array;
    A->lda = lda;
    mopla_status status = MOPLA_OK;
    if (lda < n || lda > INT64_MAX / 8 / max64(n, 1)) {
        status = INVALID(ctx, "columns of %" PRId64 " cannot start %" PRId64 " apart", n, lda);
    } else if (n > 0 && ctx->backend->memory->locate(ctx, array) != ON_HOST) {
        status = CHECK_ON_DEVICE(ctx, "the array", (n - 1) * lda + n, array);
    } else {
        A->function = copy_from_host;
        A->user = A;
    }
    if (lda <= INT32_MAX && (!ctx->backend->separate_memory || !A->function)) /* BLAS counts in 32 bits */
        A->traits.resident = tile_of_doubles(array, n, n, lda);
    if (status != MOPLA_OK) {
        mopla_operator_destroy(*created);
        *created = NULL;
    }
    return status;
}

/* A strip of columns at a time, unless the array can cross as it is. */
static mopla_status send_entries(user_matrix *A, double *array)
{
    mopla_context *ctx = A->base.ctx;
    const int64_t n = A->base.info.rows, width = max64(1, STRIP_ENTRIES / n);
    if (A->array && A->lda == n)
        return ctx->backend->memory->upload(ctx, A->array, array, (size_t)(n * n) * sizeof *array);
    for (int64_t first = 0; first < n; first += width) {
        const tile strip = tile_of_doubles(array + first * n, n, min64(width, n - first), n);
        PASS(explain_fills(&A->base, fill_through_host(A, 0, first, &strip)));
    }
    return MOPLA_OK;
}

mopla_status user_matrix_make_resident(mopla_operator *A, double reserved, mopla_operator **resident)
{
    mopla_context *ctx = A->ctx;
    const int64_t n = A->info.rows;
    const bool is_on_host =
        ctx->backend->separate_memory && A->kind == &general_kind && ((user_matrix *)A)->function;
    /* A quarter of the memory is left for workspace. */
    if (!is_on_host || n == 0 || !context_is_alone(ctx) ||
        8 * (double)n * (double)n + reserved > 0.75 * (double)ctx->backend->memory->free_bytes(ctx)) {
        *resident = operator_retain(A);
        return MOPLA_OK;
    }
    mopla_status status;
    double *array = NULL;
    *resident = NULL;
    TRY(DEVICE_NEW(ctx, n * n, &array));
    TRY(send_entries((user_matrix *)A, array));
    TRY(from_array(ctx, &general_kind, n, array, n, resident));
    ((user_matrix *)*resident)->owned = array;
    array = NULL;
done:
    device_release(ctx, array);
    return status;
}

mopla_status mopla_symmetric_create(mopla_context *ctx, int64_t n, mopla_fill_function function, void *user,
                                    mopla_operator **A)
{
    return operator_agree(ctx, from_function(ctx, &symmetric_kind, n, function, user, A), A);
}

mopla_status mopla_symmetric_wrap(mopla_context *ctx, int64_t n, const double *array, int64_t lda,
                                  mopla_operator **A)
{
    return operator_agree(ctx, from_array(ctx, &symmetric_kind, n, array, lda, A), A);
}

mopla_status mopla_dense_create(mopla_context *ctx, int64_t n, mopla_fill_function function, void *user,
                                mopla_operator **A)
{
    return operator_agree(ctx, from_function(ctx, &general_kind, n, function, user, A), A);
}

mopla_status mopla_dense_wrap(mopla_context *ctx, int64_t n, const double *array, int64_t lda,
                              mopla_operator **A)
{
    return operator_agree(ctx, from_array(ctx, &general_kind, n, array, lda, A), A);
}
