/* Solve a system that is held in the caller's own CSR arrays. */
#include <stdio.h>

#include <mopla/mopla.h>

int main(void)
{
    const int32_t row_start[] = {0, 2, 5, 8, 10};
    const int32_t column[] = {0, 1, 0, 1, 2, 1, 2, 3, 2, 3};
    const double value[] = {2, -1, -1, 2, -1, -1, 2, -1, -1, 2};
    const double b[] = {0, 0, 0, 5};
    double x[4] = {0};

    const mopla_csr csr = mopla_csr_from_int32(4, 4, row_start, column, value);
    mopla_context *ctx = NULL;
    mopla_operator *A = NULL, *M = NULL;
    mopla_solver *cg = NULL;
    mopla_report report = MOPLA_REPORT_INIT;

    /* NULL options are the defaults. MOPLA_OK is 0, so the chain ends at the first failure. */
    const bool failed = mopla_context_create(NULL, &ctx) || mopla_sparse_create(ctx, &csr, NULL, &A) ||
                        mopla_preconditioner_create(A, NULL, &M) || mopla_solver_create(A, M, NULL, &cg) ||
                        mopla_solve(cg, b, x, &report);
    if (failed)
        fprintf(stderr, "%s\n", mopla_context_message(ctx));
    else
        printf("x = (%g, %g, %g, %g) after %d iterations, with a residual of %.1e\n", x[0], x[1], x[2], x[3],
               (int)report.iterations, report.relative_residual);

    mopla_solver_destroy(cg);
    mopla_operator_destroy(M);
    mopla_operator_destroy(A);
    mopla_context_destroy(ctx);
    return failed;
}
