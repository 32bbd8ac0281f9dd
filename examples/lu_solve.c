/* Solve a dense system as with LAPACK's dgesv; then keep FP32 factors, and use them for a second right-hand
 * side. */
#include <stdio.h>

#include <mopla/mopla.h>

int main(void)
{
    const double array[] = {0.1, 3, 1, /* by columns */
                            2,   1, 0.7, 1, 0.3, 5};
    const double b[] = {7.1, 5.9, 17.4}, c[] = {1, 0, 0};
    double x[3], y[3];
    mopla_lu_options mixed = MOPLA_LU_OPTIONS_INIT;
    mixed.arithmetic = MOPLA_ARITHMETIC_MIXED;
    mopla_refine_report report = MOPLA_REFINE_REPORT_INIT;
    mopla_context *ctx = NULL;
    mopla_operator *A = NULL, *factors = NULL;

    const bool failed = mopla_context_create(NULL, &ctx) ||
                        mopla_lu_solve(ctx, 3, array, 3, NULL, 1, b, 3, x, 3, NULL) ||
                        mopla_dense_wrap(ctx, 3, array, 3, &A) || mopla_lu_create(A, &mixed, &factors) ||
                        mopla_refine(A, factors, NULL, 1, c, 3, y, 3, &report);
    if (failed)
        fprintf(stderr, "%s\n", mopla_context_message(ctx));
    else
        printf("x = (%g, %g, %g); y = (%g, %g, %g) after %d steps, with a backward error of %.0e\n", x[0],
               x[1], x[2], y[0], y[1], y[2], (int)report.steps, report.backward_error);

    mopla_operator_destroy(factors);
    mopla_operator_destroy(A);
    mopla_context_destroy(ctx);
    return failed;
}
