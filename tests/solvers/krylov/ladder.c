/* The automatic choice beyond multigrid, and the direct solve. */
#include "tests/support/meshes.h"

static const mopla_attempt *last_attempt(const traced_outcome *result)
{
    return &result->attempts[result->report.attempts - 1];
}

START_TEST(an_indefinite_band_is_soon_solved_and_the_attempts_add_up)
{
    const mopla_csr *csr = random_tridiagonal(on_slow_gpu() ? 300 : 10000);
    mopla_operator *A = packed(csr, MOPLA_AUTO), *M = automatic_for(A, multigrid_defaults());
    const traced_outcome result = expect_traced(MOPLA_METHOD_AUTO, csr, A, M);
    int64_t iterations = 0;
    for (const mopla_attempt *a = result.attempts; a <= last_attempt(&result); a++)
        iterations += a->iterations;
    ck_assert(iterations == result.report.iterations && iterations < 200);
    ck_assert(result.report.method == MOPLA_METHOD_DIRECT && result.attempts->method == MOPLA_METHOD_CG);
    ck_assert_str_eq(result.attempts->ending, "breakdown");
    ck_assert_str_eq(last_attempt(&result)->preconditioner, "lu");
    ck_assert_int_eq(expect_traced(MOPLA_METHOD_AUTO, csr, A, M).report.attempts, 1);

    /* A method that is named takes M back to a rung that suits it. */
    mopla_solver_options minres = using_method(MOPLA_METHOD_MINRES);
    minres.max_iterations = 3;
    ck_assert_str_eq(traced(minres, A, M, filled(csr->rows, 1)).attempts->preconditioner, "block-jacobi");
}

START_TEST(a_named_method_climbs_to_incomplete_factors_and_no_further)
{
    const mopla_csr *csr = random_tridiagonal(300);
    mopla_operator *A = reordered(csr, MOPLA_AUTO);
    const traced_outcome result = expect_traced(_i ? MOPLA_METHOD_BICGSTAB : MOPLA_METHOD_GMRES, csr, A,
                                                automatic_for(A, multigrid_defaults()));
    ck_assert(strncmp(last_attempt(&result)->preconditioner, "ilu", 3) == 0);
}

START_TEST(the_direct_solve_pivots_and_follows_new_values)
{
    const mopla_csr *csr = SQUARE(3, 1e-30, 2, 1, 1e20, 1e-30, 3e20, 1, 1, 1e-30),
                    *other = SQUARE(3, 4, 2, 1, 1, 5, 3, 1, 1, 6);
    const mopla_solver_options direct = using_method(MOPLA_METHOD_DIRECT);
    mopla_operator *A = _i ? reordered(csr, MOPLA_AUTO) : packed(csr, MOPLA_AUTO);
    mopla_solver *solver;
    OK(mopla_solver_create(A, NULL, &direct, &solver));
    for (int turn = 0; turn < 3; turn++) {
        mopla_report report = MOPLA_REPORT_INIT;
        double *x = on_device(3, filled(3, 0));
        OK(mopla_solve(solver, on_device(3, reference_product(turn ? other : csr, VECTOR(1, 2, 3), false)), x,
                       &report));
        for (int i = 0; i < 3; i++)
            EXPECT_NEAR(on_host(3, x)[i], i + 1, 1e-9);
        ck_assert(turn < 2 ? report.iterations == 1 && report.preconditioner_bytes > 0
                           : report.preconditioner_bytes == 0);
        OK(turn ? mopla_solver_set_options(solver, NULL) : mopla_sparse_replace_values(A, other));
    }
    mopla_solver_destroy(solver);
    FAILS(mopla_solver_create(A, blocks_of(A, 1, MOPLA_AUTO), &direct, &solver), MOPLA_INVALID_INPUT,
          "takes no preconditioner");
    FAILS(mopla_solver_create(as_functions(A), NULL, &direct, &solver), MOPLA_INVALID_INPUT,
          "needs a sparse matrix");
}

/* Central differences give entries far above the diagonal. Exchanging rows for them would spoil the symmetric
 * pattern. */
START_TEST(strong_convection_adds_little_fill_to_the_direct_solve)
{
    int64_t bytes[2];
    for (int k = 0; k < 2; k++) {
        const mopla_csr *csr = altered(diffusion_box(30, 30, 1, 1, false), 1, 0, k ? 40 : 0.1);
        bytes[k] = expect_traced(MOPLA_METHOD_DIRECT, csr, packed(csr, MOPLA_AUTO), NULL)
                       .report.preconditioner_bytes;
    }
    ck_assert_int_le(bytes[1], 5 * bytes[0] / 4);
}

/* The last has two rows that share their only column. */
START_TEST(a_singular_matrix_fails_with_its_cause)
{
    const mopla_csr *cases[] = {SQUARE(3, .1, .2, .3, .4, .5, .6, .7, .8, .9),
                                SQUARE(3, .1, -.1, 0, -.1, .4, -.3, 0, -.3, .3),
                                SQUARE(3, 0, 1, 0, 0, 2, 0, 1, 1, 1)};
    const mopla_solver_options direct = using_method(MOPLA_METHOD_DIRECT);
    mopla_operator *A = packed(cases[_i], MOPLA_AUTO);
    FAILS(solved(A, NULL, &direct, VECTOR(1, 0, 0), VECTOR(0, 0, 0)).status, MOPLA_SINGULAR,
          "singular to working precision");
    const traced_outcome result =
        traced(using_method(MOPLA_METHOD_AUTO), A, automatic_for(A, multigrid_defaults()), VECTOR(1, 0, 0));
    ck_assert(result.status == MOPLA_NOT_CONVERGED && result.report.iterations < 2000);
}

/* CG would go back to block-Jacobi, which the zeros on the diagonal rule out. */
START_TEST(cg_on_a_saddle_point_breaks_down_and_ends)
{
    const mopla_csr *csr = saddle_point(diffusion_box(10, 8, 1, 1, false), 5);
    mopla_operator *A = packed(csr, MOPLA_AUTO);
    FAILS(traced(using_method(MOPLA_METHOD_CG), A, automatic_for(A, multigrid_defaults()),
                 random_values(csr->rows))
              .status,
          MOPLA_NOT_CONVERGED, "not positive definite");
}

START_TEST(a_tolerance_below_the_rounding_does_not_climb)
{
    const mopla_csr *csr = altered(diffusion_box(8, 5, 1, 1, false), 1, 3, 0.3);
    mopla_operator *A = packed(csr, MOPLA_AUTO);
    const traced_outcome result = solved_to(1e-19, A, automatic_for(A, multigrid_defaults()), MOPLA_NULL_NONE,
                                            NULL, random_values(csr->rows));
    FAILS(result.status, MOPLA_NOT_CONVERGED, "stagnated");
    ck_assert_int_eq(result.report.attempts, 1);
}

START_TEST(a_large_saddle_point_starts_with_bicgstab)
{
    if (skips_long_run())
        return;
    const mopla_csr *csr = saddle_point(diffusion_box(32, 30, 28, 1, false), 5);
    mopla_operator *A = packed(csr, MOPLA_AUTO);
    const mopla_report report =
        expect_traced(MOPLA_METHOD_AUTO, csr, A, automatic_for(A, multigrid_defaults())).report;
    ck_assert(report.method == MOPLA_METHOD_BICGSTAB && report.attempts == 1 && report.iterations < 20);
}

static mopla_status build_each_rung(job *j)
{
    const mopla_ilu_options with_fill = {sizeof with_fill, 0.01, 2, MOPLA_AUTO};
    const mopla_solver_options direct = using_method(MOPLA_METHOD_DIRECT);
    mopla_multigrid_options options;
    mopla_sparse_options storage = storing_as(MOPLA_AUTO);
    storage.reorder = MOPLA_REORDER_ON;
    const mopla_csr *csr = saddle_point(with_identity_rows(truss(1, 2, 2, &options), 11), 3);
    STEP(job_begin(j));
    STEP(mopla_sparse_create(j->ctx, csr, &storage, &j->A));
    STEP(mopla_multigrid_create(j->A, &options, &j->M));
    STEP(mopla_ilu_create(j->A, &with_fill, &j->point));
    STEP(mopla_sparse_create(
        j->ctx, side_by_side(with_identity_rows(diffusion_box(15, 1, 1, 1, false), 7), SQUARE(1, 0)), NULL,
        &j->small));
    STEP(mopla_block_jacobi_create(j->small, NULL, &j->wrapped));
    STEP(mopla_ilu_create(j->small, NULL, &j->built));
    STEP(mopla_solver_create(j->small, j->built, NULL, &j->solver));
    mopla_solver_destroy(j->solver);
    STEP(mopla_solver_create(j->A, NULL, &direct, &j->solver));
    return mopla_solve(j->solver, j->b, j->x, NULL);
}

START_TEST(each_allocation_may_fail)
{
    if (skips_long_run())
        return;
    expect_clean_failures(build_each_rung, 200);
}

/* A solve passes over a rung for which there is no memory, or else fails cleanly. */
START_TEST(each_allocation_of_a_climb_may_fail)
{
    if (skips_long_run())
        return;
    const mopla_csr *csr = random_tridiagonal(200);
    const double *b = random_values(csr->rows), *device_b = on_device(csr->rows, b);
    mopla_operator *A = packed(csr, MOPLA_AUTO), *M;
    double *x = on_device(csr->rows, b);
    const int64_t live = allocated.live;
    bool failed = true;
    for (int failing = 1; failed; failing++) {
        mopla_solver *solver;
        OK(mopla_vector_upload(ctx, csr->rows, b, x));
        OK(mopla_preconditioner_create(A, NULL, &M));
        OK(mopla_solver_create(A, M, NULL, &solver));
        allocated.fail_at = allocated.made + failing;
        const mopla_status status = mopla_solve(solver, device_b, x, NULL);
        failed = allocated.made >= allocated.fail_at;
        allocated.fail_at = 0;
        EXPECT(status == MOPLA_OK || (failed && status == MOPLA_OUT_OF_MEMORY), "allocation %d: %s", failing,
               mopla_context_message(ctx));
        mopla_solver_destroy(solver);
        mopla_operator_destroy(M);
        EXPECT(allocated.live == live && (failed || failing > 20), "allocation %d leaks", failing);
    }
}

TEST_FILE(kernels, ladder)
{
    tcase_add_test(tests, an_indefinite_band_is_soon_solved_and_the_attempts_add_up);
    tcase_add_loop_test(tests, a_named_method_climbs_to_incomplete_factors_and_no_further, 0, 2);
    tcase_add_loop_test(tests, the_direct_solve_pivots_and_follows_new_values, 0, 2);
    tcase_add_test(tests, strong_convection_adds_little_fill_to_the_direct_solve);
    tcase_add_loop_test(tests, a_singular_matrix_fails_with_its_cause, 0, 3);
    tcase_add_test(tests, cg_on_a_saddle_point_breaks_down_and_ends);
    tcase_add_test(tests, a_tolerance_below_the_rounding_does_not_climb);
    tcase_add_test(tests, a_large_saddle_point_starts_with_bicgstab);
    tcase_add_test(tests, each_allocation_may_fail);
    tcase_add_test(tests, each_allocation_of_a_climb_may_fail);
}
