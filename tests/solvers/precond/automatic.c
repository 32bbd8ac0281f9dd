/* The automatic preconditioner, and a hierarchy that proves weak. */
#include "tests/support/meshes.h"

static traced_outcome solved_for_ones(mopla_operator *A, mopla_operator *M)
{
    return solved_to(1e-8, A, M, MOPLA_NULL_NONE, NULL, filled(info_of(A).rows, 1));
}

/* Naming the method rules out the direct solve, which is the quickest on a chain. */
static traced_outcome solved_by_cg(mopla_operator *A, mopla_operator *M)
{
    mopla_solver_options options = using_method(MOPLA_METHOD_CG);
    options.rtol = 1e-8;
    return traced(options, A, M, filled(info_of(A).rows, 1));
}

static void expect_attempt(const mopla_attempt *attempt, const char *preconditioner, const char *ending)
{
    ck_assert_str_eq(attempt->preconditioner, preconditioner);
    ck_assert_str_eq(attempt->ending, ending);
}

START_TEST(a_short_solve_is_block_jacobi_to_the_bit)
{
    const mopla_csr *csr = generated("elasticity:3");
    mopla_operator *A = _i ? reordered(csr, MOPLA_AUTO) : packed(csr, MOPLA_AUTO),
                   *M = automatic_for(A, multigrid_defaults());
    const traced_outcome result = solved_for_ones(A, M);
    EXPECT_SAME(result.x, solved_for_ones(A, blocks_of(A, 0, MOPLA_AUTO)).x, csr->rows);
    ck_assert(result.report.attempts == 1 && info_of(M).levels == 0 && result.report.setup_seconds == 0);
    expect_attempt(result.attempts, "block-jacobi", "converged");
}

START_TEST(a_long_solve_turns_to_multigrid_and_later_ones_start_there)
{
    const mopla_csr *csr = diffusion_box(1200, 1, 1, 1, false);
    mopla_operator *A = _i ? reordered(csr, MOPLA_AUTO) : packed(csr, MOPLA_AUTO),
                   *M = automatic_for(A, multigrid_defaults());
    const traced_outcome result = solved_by_cg(A, M);
    OK(result.status);
    ck_assert(true_residual(csr, filled(csr->rows, 1), result.x) <= 1e-8 && result.report.attempts == 2);
    expect_attempt(&result.attempts[0], "block-jacobi", "too slow");
    expect_attempt(&result.attempts[1], "amg", "converged");
    ck_assert(result.attempts[0].iterations + result.attempts[1].iterations == result.report.iterations);
    ck_assert(result.report.iterations < csr->rows / 4 && result.report.setup_seconds > 0);
    ck_assert_int_eq(result.report.preconditioner_bytes, info_of(M).bytes);
    expect_attempt(solved_for_ones(A, M).attempts, "amg", "converged");
}

START_TEST(a_chain_turns_to_the_direct_solve)
{
    const mopla_csr *csr = diffusion_box(1200, 1, 1, 1, false);
    mopla_operator *A = packed(csr, MOPLA_AUTO);
    const traced_outcome result = solved_for_ones(A, automatic_for(A, multigrid_defaults()));
    ck_assert(true_residual(csr, filled(csr->rows, 1), result.x) <= 1e-8 && result.report.attempts == 2);
    expect_attempt(&result.attempts[1], "lu", "converged");
}

START_TEST(columns_that_go_together_all_follow_the_change)
{
    enum { COLUMNS = 3 };
    if (skips_long_run())
        return;
    const mopla_csr *csr = diffusion_box(1500, 2, 1, 1, false);
    const int64_t n = csr->rows;
    mopla_operator *A = reordered(csr, MOPLA_AUTO);
    mopla_solver_options options = using_method(MOPLA_METHOD_CG);
    mopla_report reports[COLUMNS] = {MOPLA_REPORT_INIT};
    double *B = random_values(COLUMNS * n), *X = on_device(COLUMNS * n, filled(COLUMNS * n, 0));
    mopla_solver *solver;
    options.rtol = 1e-8;
    OK(mopla_solver_create(A, automatic_for(A, multigrid_defaults()), &options, &solver));
    OK(mopla_solve_columns(solver, COLUMNS, on_device(COLUMNS * n, B), n, X, n, reports));
    mopla_solver_destroy(solver);
    for (int j = 0; j < COLUMNS; j++)
        ck_assert(reports[j].attempts == 2 && reports[j].iterations < 400 &&
                  true_residual(csr, B + j * n, on_host(n, X + j * n)) <= 1e-8);
}

/* A wrapped matrix's values grow fivefold unannounced, so that the old smoother diverges. */
START_TEST(a_cycle_that_breaks_down_is_rebuilt)
{
    const mopla_csr *csr = diffusion_box(10, 8, 6, 1, false), *resident = csr_on_device(csr, 64, 64, 0);
    const int64_t entries = row_begin(csr, csr->rows);
    mopla_operator *A;
    OK(mopla_sparse_wrap(ctx, resident, &A));
    mopla_operator *M = multigrid_of(keep_operator(A), multigrid_defaults());
    for (int64_t e = 0; e < entries; e++)
        ((double *)csr->value)[e] *= 5;
    OK(mopla_vector_upload(ctx, entries, csr->value, (double *)resident->value));
    const traced_outcome result = solved_for_ones(A, M);
    OK(result.status);
    expect_attempt(&result.attempts[0], "amg", "breakdown");
    ck_assert(result.report.attempts == 2 && result.report.method == MOPLA_METHOD_CG &&
              level_of(M, 0).format == MOPLA_FP32);
}

START_TEST(new_values_that_are_indefinite_end_cg)
{
    if (skips_long_run())
        return;
    const mopla_csr *definite = diffusion_box(1200, 1, 1, 1, false),
                    *csr = diffusion_box(1200, 1, 1, 1, false);
    mopla_operator *A = packed(definite, MOPLA_AUTO), *M = automatic_for(A, multigrid_defaults());
    OK(solved_by_cg(A, M).status);
    ((double *)csr->value)[1] = ((double *)csr->value)[2] = -9;
    OK(mopla_sparse_replace_values(A, csr));
    const traced_outcome result =
        solved_to(1e-3, A, M, MOPLA_NULL_NONE, NULL, reference_product(csr, random_values(csr->rows), false));
    OK(result.status);
    expect_attempt(&result.attempts[0], "amg", "breakdown");
    ck_assert(result.attempts[0].method == MOPLA_METHOD_CG && result.report.method != MOPLA_METHOD_CG);
}

TEST_FILE(kernels, automatic)
{
    tcase_add_loop_test(tests, a_short_solve_is_block_jacobi_to_the_bit, 0, 2);
    tcase_add_loop_test(tests, a_long_solve_turns_to_multigrid_and_later_ones_start_there, 0, 2);
    tcase_add_test(tests, a_chain_turns_to_the_direct_solve);
    tcase_add_test(tests, columns_that_go_together_all_follow_the_change);
    tcase_add_test(tests, a_cycle_that_breaks_down_is_rebuilt);
    tcase_add_test(tests, new_values_that_are_indefinite_end_cg);
}
