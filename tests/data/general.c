/* Real nonsymmetric matrices, with b = A times ones. */
#include "tests/support/meshes.h"

enum { MATRICES = 7 };

/* NULL if it is skipped. */
static const mopla_csr *load(char **fields)
{
    mopla_csr *csr;
    if (getenv("MOPLA_TEST_SMALL") && strtol(fields[1], NULL, 10) > 500) {
        skip_test("%s, as MOPLA_TEST_SMALL is set", fields[0]);
        return NULL;
    }
    OK(mopla_csr_read(ctx, data_path("general", fields[0]), &csr));
    return keep_csr(csr);
}

static outcome solve_for_ones(const mopla_csr *csr, mopla_operator *A, mopla_operator *M, mopla_method method)
{
    const mopla_solver_options options = using_method(method);
    double *b = reference_product(csr, filled(csr->rows, 1), false), *x = filled(csr->rows, 0);
    const outcome result = solved(A, M, &options, b, x);
    /* Relaxation stops just under the tolerance, and FP64 has its residual to about a hundredth of that. */
    ck_assert(result.status != MOPLA_OK || true_residual(csr, b, x) <= 1.01e-10);
    return result;
}

START_TEST(gmres_and_bicgstab_converge_on_wide_and_narrow_storage)
{
    char **fields = expected_row("general", _i);
    const mopla_csr *csr = load(fields);
    for (int turn = 0; csr && turn < 4; turn++) {
        mopla_operator *A = turn % 2 ? packed_as_if_large(csr) : packed(csr, MOPLA_AUTO), *M;
        if (strcmp(fields[3], "0") != 0) {
            FAILS(mopla_block_jacobi_create(A, NULL, &M), MOPLA_SINGULAR, "row 1 is zero");
            return;
        }
        const outcome result = solve_for_ones(csr, A, blocks_of(A, 0, MOPLA_AUTO),
                                              turn < 2 ? MOPLA_METHOD_GMRES : MOPLA_METHOD_BICGSTAB);
        OK(result.status);
    }
}

START_TEST(the_defaults_and_the_direct_solve_solve_every_matrix)
{
    const mopla_csr *csr = load(expected_row("general", _i));
    if (!csr)
        return;
    mopla_operator *A = packed(csr, MOPLA_AUTO);
    expect_traced(MOPLA_METHOD_AUTO, csr, A, automatic_for(A, multigrid_defaults()));
    OK(solve_for_ones(csr, A, NULL, MOPLA_METHOD_DIRECT).status);
}

START_TEST(relaxation_converges_where_the_spectral_radius_is_below_one)
{
    char **fields = expected_row("general", _i / 2);
    const mopla_csr *csr = load(fields);
    if (!csr)
        return;
    const outcome result =
        solve_for_ones(csr, packed(csr, _i % 2 ? MOPLA_SEG16 : MOPLA_SEG32), NULL, MOPLA_METHOD_RELAX);
    if (strcmp(fields[9], "refuse") == 0) {
        FAILS(result.status, MOPLA_SINGULAR, "row 1 is zero");
    } else if (strcmp(fields[9], "diverges") == 0) {
        ck_assert(result.report.stop == MOPLA_STOP_DIVERGED && result.report.iterations <= 50);
    } else {
        OK(result.status);
        ck_assert_int_le(result.report.iterations, strtol(fields[9], NULL, 10) * 11 / 10);
    }
}

START_TEST(lu_solves_those_that_defeat_jacobi)
{
    const mopla_csr *csr = load(expected_row("general", 5 + _i / 2));
    if (!csr)
        return;
    if (on_gpu() && getenv("MOPLA_TEST_SMALL") && _i % 2 == 0) {
        skip_test("an LU, as MOPLA_TEST_SMALL is set");
        return;
    }
    const int64_t n = csr->rows;
    double *A = filled(n * n, 0);
    for (int64_t row = 0; row < n; row++)
        for (int64_t e = row_begin(csr, row); e < row_begin(csr, row + 1); e++)
            A[row + column_at(csr, e) * n] = csr->value[e];
    const lu_outcome result = lu_solved(n, A, reference_product(csr, filled(n, 1), false),
                                        lu_with((mopla_arithmetic)(_i % 2), 128));
    ck_assert(result.status == MOPLA_OK && result.report.fallback == MOPLA_FALLBACK_NONE);
    for (int64_t i = 0; i < n; i++)
        EXPECT_NEAR(result.x[i], 1, 1e-7);
}

TEST_FILE(convergence, general)
{
    tcase_add_loop_test(tests, lu_solves_those_that_defeat_jacobi, 0, 4);
    tcase_add_loop_test(tests, gmres_and_bicgstab_converge_on_wide_and_narrow_storage, 0, MATRICES);
    tcase_add_loop_test(tests, the_defaults_and_the_direct_solve_solve_every_matrix, 0, MATRICES);
    tcase_add_loop_test(tests, relaxation_converges_where_the_spectral_radius_is_below_one, 0, 2 * MATRICES);
}
