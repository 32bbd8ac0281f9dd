/* Factor a dense positive definite matrix that exists only as a function, in narrow tiles, and refine the
 * answer. */
#include <stdio.h>
#include <stdlib.h>

#include <mopla/mopla.h>

enum { N = 2000 };

/* a_ij = 1 / (1 + |i - j|)^2. */
static int fill(void *user, int64_t first_row, int64_t first_col, int rows, int cols, double *block,
                int64_t leading)
{
    (void)user;
    for (int j = 0; j < cols; j++)
        for (int i = 0; i < rows; i++) {
            const double distance = 1 + (double)llabs(first_row + i - first_col - j);
            block[i + j * leading] = 1 / (distance * distance);
        }
    return 0;
}

int main(void)
{
    static double b[N] = {1}, x[N];
    mopla_cholesky_options options = MOPLA_CHOLESKY_OPTIONS_INIT;
    options.accuracy = 1e-5;
    mopla_cholesky_info factor = MOPLA_CHOLESKY_INFO_INIT;
    mopla_refine_report report = MOPLA_REFINE_REPORT_INIT;
    mopla_context *ctx = NULL;
    mopla_operator *A = NULL, *L = NULL;

    const bool failed = mopla_context_create(NULL, &ctx) || mopla_symmetric_create(ctx, N, fill, NULL, &A) ||
                        mopla_cholesky_create(A, &options, &L) || mopla_cholesky_describe(L, &factor) ||
                        mopla_refine(A, L, NULL, 1, b, N, x, N, &report);
    if (failed)
        fprintf(stderr, "%s\n", mopla_context_message(ctx));
    else
        printf("a factor of %.0f%% of the FP64 triangle gave a residual of %.1e in %d steps\n",
               100.0 * (double)factor.bytes / (double)factor.fp64_bytes, report.relative_residual,
               (int)report.steps);

    mopla_operator_destroy(L);
    mopla_operator_destroy(A);
    mopla_context_destroy(ctx);
    return failed;
}
