/* Products with several columns. */
#include <inttypes.h>

#include "core/memory.h"
#include "core/operator/operator.h"

mopla_status apply_as_column(mopla_operator *A, read_precision width, const product *p)
{
    (void)width;
    const int64_t n = A->info.rows;
    const tile x = tile_of_doubles(p->x, n, 1, max64(n, 1)), y = tile_of_doubles(p->y, n, 1, max64(n, 1));
    return A->kind->apply_columns(A, &x, &y);
}

static int64_t span_of(const tile *T)
{
    return T->rows > 0 && T->cols > 0 ? (T->cols - 1) * T->leading + T->rows : 0;
}

mopla_status check_columns(mopla_context *ctx, const char *name, int64_t rows, int64_t columns,
                           const double *array, int64_t leading, tile *T)
{
    if (columns < 0 || columns > INT32_MAX || leading < rows || leading > INT32_MAX)
        return INVALID(ctx, "%s cannot have %" PRId64 " columns of %" PRId64 " that start %" PRId64 " apart",
                       name, columns, rows, leading);
    *T = tile_of_doubles(array, rows, columns, max64(leading, 1));
    if (!array && span_of(T) > 0)
        return INVALID(ctx, "%s is NULL", name);
    return CHECK_ON_DEVICE(ctx, name, span_of(T), array);
}

mopla_status check_apart(mopla_context *ctx, const tile *X, const tile *Y)
{
    return vectors_overlap(X->data, span_of(X), Y->data, span_of(Y))
               ? INVALID(ctx, "X and Y of a product overlap")
               : MOPLA_OK;
}

mopla_status check_operands(const mopla_operator *A, int64_t columns, const double *X, int64_t ldx,
                            const double *Y, int64_t ldy, tile *from, tile *to)
{
    mopla_status status;
    TRY(check_columns(A->ctx, "X", A->info.cols, columns, X, ldx, from));
    TRY(check_columns(A->ctx, "Y", A->info.rows, columns, Y, ldy, to));
    TRY(check_apart(A->ctx, from, to));
done:
    PASS(context_agree(A->ctx, status));
    return CHECK_SAME(A->ctx, "number of columns", (double)columns);
}

bool columns_overlap(int64_t columns, const double *X, int64_t ldx, int64_t x_length, const double *Y,
                     int64_t ldy, int64_t y_length)
{
    return x_length > 0 && y_length > 0 &&
           vectors_overlap(X, (columns - 1) * ldx + x_length, Y, (columns - 1) * ldy + y_length);
}

/* Columns `first` onwards of the arrays at which p's first product starts. */
static column_products group_from(const column_products *p, int64_t first, int64_t columns, int64_t ldx,
                                  int64_t ldy)
{
    column_products group = {(int)min64(COLUMNS_AT_ONCE, columns - first), p->alpha, .beta = p->beta};
    for (int j = 0; j < group.count; j++) {
        group.x[j] = p->x[0] ? p->x[0] + (first + j) * ldx : NULL;
        group.y[j] = p->y[0] ? p->y[0] + (first + j) * ldy : NULL;
    }
    return group;
}

static mopla_status check_all_products(const mopla_operator *A, const column_products *p, int64_t columns,
                                       int64_t ldx, int64_t ldy)
{
    for (int64_t j = 0; j < columns; j++) {
        const column_products one = group_from(p, j, j + 1, ldx, ldy);
        PASS(check_product(A->ctx, A->info.cols, one.x[0], A->info.rows, one.y[0]));
    }
    return MOPLA_OK;
}

static mopla_status apply_in_groups(mopla_operator *A, column_products p, int64_t columns, int64_t ldx,
                                    int64_t ldy)
{
    for (int64_t first = 0; first < columns; first += COLUMNS_AT_ONCE) {
        const column_products group = group_from(&p, first, columns, ldx, ldy);
        A->kind->apply_together(A, READ_EXACT, &group);
    }
    return synchronize_all(A->ctx, MOPLA_OK);
}

mopla_status mopla_apply_columns(mopla_operator *A, int64_t columns, double alpha, const double *X,
                                 int64_t ldx, double beta, double *Y, int64_t ldy)
{
    if (!A)
        return MOPLA_INVALID_INPUT;
    const bool fits = columns >= 0 && ldx >= A->info.cols && ldy >= A->info.rows;
    PASS(context_agree(A->ctx, fits ? MOPLA_OK
                                    : INVALID(A->ctx,
                                              "%" PRId64 " columns with ldx = %" PRId64 " and ldy = %" PRId64
                                              " do not suit a %" PRId64 " x %" PRId64 " operator",
                                              columns, ldx, ldy, A->info.rows, A->info.cols)));
    if (A->kind->apply_columns && alpha == 1 && beta == 0) {
        tile from, to;
        PASS(check_operands(A, columns, X, ldx, Y, ldy, &from, &to));
        return synchronize_all(A->ctx, A->kind->apply_columns(A, &from, &to));
    }
    PASS(CHECK_SAME(A->ctx, "number of columns", (double)columns));
    if (A->kind->apply_together && columns > 1) {
        const column_products first = {0, alpha, beta, {X}, {Y}};
        PASS(context_agree(A->ctx, check_all_products(A, &first, columns, ldx, ldy)));
        if (!context_allreduce(A->ctx, REDUCE_MAX,
                               columns_overlap(columns, X, ldx, A->info.cols, Y, ldy, A->info.rows)))
            return apply_in_groups(A, first, columns, ldx, ldy);
    }
    for (int64_t j = 0; j < columns; j++)
        PASS(mopla_apply(A, alpha, X ? X + j * ldx : NULL, beta, Y ? Y + j * ldy : NULL));
    return MOPLA_OK;
}
