/* The Cholesky and LU factorisations of one tile or panel. Each halves its columns until they are few (Toledo
 * 1997; Gustavson 1997), so that LAPACK has next to none of the work, and its speed hardly matters. */
#include <mopla/lu.h>

#include "cpu/dense/host.h"
#include "dense/lapack.h"

enum { CHOLESKY_LEAF = 32, LU_LEAF = 8 };

/* The first half of the columns. Multiples of 16 fill the micro-kernel's panels. */
static int head_of(int cols)
{
    return cols <= 16 ? 8 : 16 * (int)divide_up(cols / 2, 16);
}

/* Returns the pivot that failed, from 1; or 0. */
static int factor_symmetric(mopla_context *ctx, const tile *D)
{
    int failed = 0;
    if (D->rows <= CHOLESKY_LEAF) {
        dpotrf_("L", &D->rows, D->data, &(int){(int)D->leading}, &failed, 1);
        return failed;
    }
    const int head = head_of(D->rows), tail = D->rows - head;
    const tile first = tile_part(*D, 0, 0, head, head), below = tile_part(*D, head, 0, tail, head),
               last = tile_part(*D, head, head, tail, tail);
    if ((failed = factor_symmetric(ctx, &first)))
        return failed;
    ctx->host->tiles->trsm(ctx, RIGHT_TRANSPOSED, &first, &below);
    ctx->host->tiles->syrk(ctx, &below, &last);
    return (failed = factor_symmetric(ctx, &last)) ? head + failed : 0;
}

mopla_status cpu_potrf(mopla_context *ctx, const tile *D, int *failed_pivot)
{
    *failed_pivot = factor_symmetric(ctx, D);
    return MOPLA_OK;
}

/* Exchange each of `count` rows from `first` with its pivot's, in turn. A NaN may leave any pivot. */
MOPLA_INLINE void exchange_codes(mopla_format format, const tile P, const int *pivots, int first, int count)
{
    for (int col = 0; col < P.cols; col++) {
        void *codes = tile_column(&P, col).data;
        for (int row = first; row < first + count; row++) {
            const int other = pivots[row] > row && pivots[row] <= P.rows ? pivots[row] - 1 : row;
            const uint64_t displaced = mopla_load_code(format, codes, row);
            mopla_store_code(format, codes, row, mopla_load_code(format, codes, other));
            mopla_store_code(format, codes, other, displaced);
        }
    }
}

static void exchange_rows(const tile *P, const int *pivots, int first, int count)
{
    if (P->format == MOPLA_FP64)
        exchange_codes(MOPLA_FP64, *P, pivots, first, count);
    else
        exchange_codes(MOPLA_FP32, *P, pivots, first, count);
}

/* Returns the first zero pivot, or 0. Pivots count from 1. */
static int factor_general(mopla_context *ctx, const tile *P, int *pivots)
{
    int zero = 0;
    if (P->cols <= LU_LEAF) {
        if (P->format == MOPLA_FP64)
            dgetrf_(&P->rows, &P->cols, P->data, &(int){(int)P->leading}, pivots, &zero);
        else
            sgetrf_(&P->rows, &P->cols, P->data, &(int){(int)P->leading}, pivots, &zero);
        return zero;
    }
    const int head = head_of(P->cols), tail = P->cols - head, below = P->rows - head;
    const tile left = tile_part(*P, 0, 0, P->rows, head), right = tile_part(*P, 0, head, P->rows, tail),
               corner = tile_part(*P, 0, 0, head, head), U = tile_part(*P, 0, head, head, tail),
               rest = tile_part(*P, head, head, below, tail);
    zero = factor_general(ctx, &left, pivots);
    exchange_rows(&right, pivots, 0, head);
    ctx->host->tiles->trsm(ctx, LEFT_UNIT_LOWER, &corner, &U);
    ctx->host->tiles->gemm(
        ctx, &(tile_product){tile_part(*P, head, 0, below, head), U, rest, .alpha = -1, .beta = 1});
    const int later_zero = factor_general(ctx, &rest, pivots + head);
    for (int j = head; j < P->cols; j++)
        pivots[j] += head;
    exchange_rows(&left, pivots, head, tail);
    return zero || !later_zero ? zero : head + later_zero;
}

mopla_status cpu_getrf(mopla_context *ctx, const tile *P, int64_t *pivots)
{
    int found[MOPLA_MAX_LU_BLOCK];
    pivots[0] = factor_general(ctx, P, found);
    for (int j = 0; j < P->cols; j++)
        pivots[j + 1] = found[j];
    return MOPLA_OK;
}

/* It needs none. */
mopla_status cpu_reserve_getrf(mopla_context *ctx, const tile *P)
{
    (void)ctx, (void)P;
    return MOPLA_OK;
}
