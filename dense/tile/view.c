/* The dense operators S A S and |A|, which change the tiles of A as they are read. */
#include "dense/tile/view.h"

#include "dense/tile/general.h"
#include "dense/tile/symmetric.h"

static mopla_status fill_scaled(mopla_operator *base, int64_t first_row, int64_t first_col, const tile *T)
{
    const dense_view *view = (const dense_view *)base;
    PASS(view->A->kind->fill(view->A, first_row, first_col, T));
    base->ctx->backend->tiles->scale(base->ctx, T, view->scales + first_row, view->scales + first_col, T);
    return MOPLA_OK;
}

static mopla_status fill_sizes(mopla_operator *base, int64_t first_row, int64_t first_col, const tile *T)
{
    mopla_operator *A = ((const dense_view *)base)->A;
    const tile resident = operator_dense_traits(A).resident;
    tile entries = *T;
    if (A->kind->general && resident.data)
        entries = tile_part(resident, first_row, first_col, T->rows, T->cols);
    else
        PASS(A->kind->fill(A, first_row, first_col, T));
    base->ctx->backend->tiles->take_sizes(base->ctx, &entries, &(size_floor){0}, T);
    return MOPLA_OK;
}

static mopla_status distribute(mopla_operator *base, int64_t tile_size, process_grid grid)
{
    mopla_operator *A = ((const dense_view *)base)->A;
    return A->kind->distribute ? A->kind->distribute(A, tile_size, grid) : MOPLA_OK;
}

static dense_traits traits(const mopla_operator *base)
{
    return (dense_traits){.fills_in = operator_dense_traits(((const dense_view *)base)->A).fills_in};
}

static dense_view view_of(const operator_kind *kind, mopla_operator *A, const double *scales)
{
    return (dense_view){{kind, A->ctx, .info = A->info}, A, scales};
}

dense_view view_scaled(mopla_operator *A, const double *scales)
{
    static const operator_kind kind = {.fill = fill_scaled, .distribute = distribute, .traits = traits};
    return view_of(&kind, A, scales);
}

dense_view view_sizes(mopla_operator *A)
{
    static const operator_kind symmetric = {.apply_columns = symmetric_apply_columns,
                                            .fill = fill_sizes,
                                            .distribute = distribute,
                                            .traits = traits},
                               general = {.apply_columns = general_apply_columns,
                                          .fill = fill_sizes,
                                          .distribute = distribute,
                                          .traits = traits,
                                          .general = true};
    return view_of(A->kind->general ? &general : &symmetric, A, NULL);
}
