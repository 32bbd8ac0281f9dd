/* A test of symmetry: u . A v = v . A u for random u and v. It takes two products and no transpose, wherever
 * the values are. u and v are scaled by the diagonal, so that every entry counts however the unknowns are
 * scaled. */
#include "dense/vector.h"
#include "sparse/matrix/matrix.h"

mopla_status matrix_measure_asymmetry(mopla_operator *A, const double *mask, double *const work[4],
                                      double *asymmetry)
{
    mopla_context *ctx = A->ctx;
    const int64_t n = A->info.rows;
    double *u = work[0], *v = work[1], *result = work[2], *diagonal = work[3];
    matrix_extract_diagonal(A, diagonal);
    ctx->backend->vector->randomise(ctx, n, 1, A->info.first_row, diagonal, u);
    ctx->backend->vector->randomise(ctx, n, 2, A->info.first_row, diagonal, v);
    for (int k = 0; mask && k < 2; k++) {
        const mopla_view view = view_of_doubles(mask);
        ctx->backend->vector->diagonal_apply(ctx, n, &view, work[k], work[k]);
    }

    /* Each side is a sum of n terms of random sign, so its natural size is their 2-norm. */
    double sides[2], size = 0;
    for (int side = 0; side < 2; side++) {
        const mopla_view left = view_of_doubles(side ? v : u);
        double terms;
        PASS(operator_apply(A, READ_EXACT, side ? u : v, result, NULL));
        PASS(vector_dot(ctx, n, left.data, result, &sides[side]));
        ctx->backend->vector->diagonal_apply(ctx, n, &left, result, result);
        PASS(vector_norm(ctx, n, result, &terms));
        size += terms;
    }
    *asymmetry = size > 0 ? fabs(sides[0] - sides[1]) / size : 0;
    return MOPLA_OK;
}
