/* Real patterns, which mix every kind of slice and block, through the product and a few iterations. */
#include <glob.h>

#include "tests/support/support.h"

START_TEST(real_matrices_multiply_and_iterate)
{
    static const char *const folders[] = {"spd", "general", "lsq"};
    glob_t files;
    ck_assert(glob(data_path(folders[_i], "*.mtx*"), 0, NULL, &files) == 0);
    for (size_t f = 0; f < files.gl_pathc; f++) {
        mopla_csr *csr;
        OK(mopla_csr_read(ctx, files.gl_pathv[f], &csr));
        mopla_operator *A = packed_as_if_large(keep_csr(csr));
        const double *x = random_values(csr->cols), *b = applied(A, x);
        expect_product(csr, x, b, 0);
        mopla_solver_options options = MOPLA_SOLVER_OPTIONS_INIT;
        options.max_iterations = 30;
        for (int max_block = 0; _i == 0 && max_block <= MOPLA_MAX_JACOBI_BLOCK; max_block += 16) {
            double *guess = filled(csr->rows, 0);
            const outcome result = solved(A, blocks_of(A, max_block, MOPLA_AUTO), &options, b, guess);
            ck_assert(result.status == MOPLA_OK || result.report.stop == MOPLA_STOP_LIMIT);
            ck_assert_double_eq_tol(result.report.relative_residual, true_residual(csr, b, guess), 1e-12);
        }
    }
    globfree(&files);
}

TEST_FILE(data, layouts)
{
    tcase_add_loop_test(tests, real_matrices_multiply_and_iterate, 0, 3);
}
