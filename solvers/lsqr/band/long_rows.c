/* The few long rows U', such as constraints, which a band cannot hold. By Woodbury's identity, for a band C,
 *
 *     (C + U U')^-1 = C^-1 - Z Z',    where Z R = C^-1 U and R' R = I + U' C^-1 U.
 *
 * Z is found a column at a time, each row being added to the preconditioner of those before it. */
#include "core/memory.h"
#include "dense/kernels.h"
#include "dense/vector.h"
#include "solvers/lsqr/band/band.h"

void band_subtract_long_rows(const band *M, const double *x, double *y)
{
    mopla_context *ctx = M->base.ctx;
    const distribution cols = M->base.distribution.cols;
    const int64_t n = distribution_length(cols);
    if (M->long_count == 0)
        return;
    const mopla_view own = view_of_doubles(M->Z), shared = view_of_doubles(M->Z + cols.own);
    ctx->backend->dense->gemv(ctx, &(gemv_shape){true, distribution_counted(ctx, cols), M->long_count, n},
                              &own, &(product){.alpha = 1, .x = x, .y = M->coefficients});
    ctx->communicator->sum(ctx, M->coefficients, M->long_count);
    /* The shared columns go by themselves, so that they are rounded alike on all processes. */
    ctx->backend->dense->gemv(ctx, &(gemv_shape){false, cols.own, M->long_count, n}, &own,
                              &(product){-1, M->coefficients, 1, .y = y});
    if (cols.shared > 0)
        ctx->backend->dense->gemv(ctx, &(gemv_shape){false, cols.shared, M->long_count, n}, &shared,
                                  &(product){-1, M->coefficients, 1, .y = y + cols.own});
}

mopla_status band_absorb_long_rows(band *M, double typical_norm)
{
    mopla_context *ctx = M->base.ctx;
    const distribution cols = M->base.distribution.cols;
    const int64_t n = distribution_length(cols);
    const int count = M->long_count;
    mopla_status status;
    double *solved, square;
    TRY(context_agree(ctx, DEVICE_NEW(ctx, count > 0 ? n : 0, &solved)));
    for (M->long_count = 0; M->long_count < count; M->long_count++) {
        double *row = M->Z + M->long_count * n;
        vector_axpby(ctx, n, typical_norm, row, 0, row);
        TRY(operator_apply(&M->base, READ_EXACT, row, solved, NULL));
        TRY(vector_dot(ctx, distribution_counted(ctx, cols), row, solved, &square));
        vector_axpby(ctx, n, 1 / sqrt(1 + fmax(square, 0)), solved, 0, row);
    }
done:
    device_release(ctx, solved);
    return status;
}
