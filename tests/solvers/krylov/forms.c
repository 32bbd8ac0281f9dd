/* Systems that users bring: the other sign, identity rows, empty rows, constraints and indefinite matrices.
 */
#include "tests/support/meshes.h"

enum { PRECONDITIONERS = 5 };

static mopla_operator *preconditioner(int kind, mopla_operator *A, mopla_multigrid_options options)
{
    return kind == 0   ? NULL
           : kind == 1 ? blocks_of(A, 0, MOPLA_AUTO)
           : kind == 2 ? multigrid_of(A, options)
           : kind == 3 ? ilu_of(A, 0, MOPLA_AUTO)
                       : automatic_for(A, options);
}

static mopla_report report_with(int kind, mopla_method method, const mopla_csr *csr)
{
    mopla_operator *A = kind % 2 ? reordered(csr, MOPLA_FP64) : packed(csr, MOPLA_AUTO);
    return expect_traced(method, csr, A, preconditioner(kind, A, multigrid_defaults())).report;
}

START_TEST(a_negative_definite_matrix_takes_the_iterations_of_cg)
{
    const mopla_csr *csr = diffusion_box(12, 9, 1, 1, false);
    const mopla_report negative = report_with(_i, MOPLA_METHOD_AUTO, altered(csr, -1, 0, 0));
    ck_assert(negative.method == MOPLA_METHOD_CG && negative.attempts == 1);
    ck_assert_int_le(negative.iterations, report_with(_i, MOPLA_METHOD_AUTO, csr).iterations + 1);
}

START_TEST(a_negative_function_and_a_negative_floating_body_go_to_cg_too)
{
    const mopla_csr *held = altered(diffusion_box(30, 1, 1, 1, false), -1, 0, 0),
                    *floating = altered(diffusion_box(60, 1, 1, 1, true), -1, 0, 0);
    expect_traced(MOPLA_METHOD_CG, held, as_functions(packed(held, MOPLA_AUTO)), NULL);
    mopla_operator *A = packed(floating, MOPLA_AUTO);
    const double *b = reference_product(floating, random_values(floating->rows), false);
    const traced_outcome result =
        solved_to(1e-8, A, multigrid_of(A, multigrid_defaults()), MOPLA_NULL_AUTO, NULL, b);
    OK(result.status);
    ck_assert(result.report.method == MOPLA_METHOD_CG && result.report.null_vectors == 1 &&
              true_residual(floating, b, result.x) <= 1e-8);
}

/* The same system, with the columns of its identity rows cleared too. */
static const mopla_csr *condensed(const mopla_csr *csr, int stride)
{
    const mopla_csr *copy = with_identity_rows(csr, stride);
    for (int64_t row = 0; row < csr->rows; row++)
        for (int64_t e = row_begin(copy, row); e < row_begin(copy, row + 1); e++)
            ((double *)copy->value)[e] *= column_at(copy, e) == row || column_at(copy, e) % stride;
    return copy;
}

/* In the truss, a fixed row is one of its node's three. */
START_TEST(identity_rows_are_lifted_for_cg)
{
    mopla_multigrid_options unused;
    const int kind = _i % PRECONDITIONERS;
    const mopla_csr *csr = _i < PRECONDITIONERS ? diffusion_box(12, 9, 1, 1, false) : truss(4, 3, 2, &unused);
    const mopla_report lifted = report_with(kind, MOPLA_METHOD_AUTO, with_identity_rows(csr, 17));
    ck_assert(lifted.method == MOPLA_METHOD_CG && lifted.attempts == 1);
    ck_assert_double_le((double)lifted.iterations,
                        1.1 * (double)report_with(kind, MOPLA_METHOD_CG, condensed(csr, 17)).iterations + 1);
}

START_TEST(identity_rows_need_not_have_the_sign_of_the_rest)
{
    const mopla_csr *csr = with_identity_rows(altered(diffusion_box(12, 9, 1, 1, false), -1, 0, 0), 17);
    const mopla_report report = report_with(_i, MOPLA_METHOD_AUTO, csr);
    ck_assert(report.method == MOPLA_METHOD_CG && report.attempts == 1);
}

START_TEST(a_zeroed_row_is_lifted_too)
{
    const mopla_csr *csr = with_identity_rows(diffusion_box(12, 9, 1, 1, false), 17);
    for (int64_t e = row_begin(csr, 17); e < row_begin(csr, 18); e++)
        ((double *)csr->value)[e] = 0;
    mopla_operator *A = packed(csr, MOPLA_AUTO), *M = preconditioner(_i, A, multigrid_defaults());
    double *b = random_values(csr->rows);
    b[17] = 0;
    const traced_outcome result = solved_to(1e-8, A, M, MOPLA_NULL_AUTO, NULL, b);
    OK(result.status);
    ck_assert(result.report.method == MOPLA_METHOD_CG && true_residual(csr, b, result.x) <= 1e-8);
    b[17] = 1;
    ck_assert_int_eq(solved_to(1e-8, A, M, MOPLA_NULL_AUTO, NULL, b).status, MOPLA_NOT_CONVERGED);
}

START_TEST(an_empty_row_costs_nothing)
{
    mopla_multigrid_options unused;
    const mopla_csr *csr = _i % 2 ? truss(4, 3, 2, &unused) : diffusion_box(12, 9, 1, 1, false);
    ck_assert_int_le(
        report_with(_i, MOPLA_METHOD_AUTO, side_by_side(csr, SQUARE(3, 0, 0, 0, 0, 0, 0, 0, 0, 0)))
            .iterations,
        report_with(_i, MOPLA_METHOD_AUTO, csr).iterations + 1);
}

/* Too few rows have a diagonal entry for block-Jacobi or for a saddle point, and ILU is not definite. */
START_TEST(minres_goes_on_without_an_automatic_preconditioner_that_is_not_definite)
{
    const mopla_csr *csr =
        SQUARE(5, 0, 0, 1, -1, 0, 0, 0, 2, 0, -1, 1, 2, 0, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1);
    const mopla_report report = report_with(4, MOPLA_METHOD_MINRES, csr);
    ck_assert(report.method == MOPLA_METHOD_MINRES && report.attempts == 2);
}

START_TEST(a_multiplier_gets_a_preconditioned_minres)
{
    enum { N = 50 };
    matrix *A = matrix_new(N + 1, N + 1, 5 * (int64_t)N);
    for (int row = 0; row <= N; row++)
        for (int column = 0; column <= N; column++)
            if ((row == N) != (column == N) || (row < N && abs(row - column) <= 1))
                matrix_add(A, row, column, row == N || column == N ? 1 : row == column ? 2 : -1);
    const mopla_report report = report_with(4, MOPLA_METHOD_AUTO, matrix_done(A));
    ck_assert(report.method == MOPLA_METHOD_MINRES && report.attempts == 1 && report.iterations < N / 2);
}

START_TEST(a_saddle_point_suits_each_general_method)
{
    const mopla_method methods[] = {MOPLA_METHOD_MINRES, MOPLA_METHOD_GMRES, MOPLA_METHOD_FGMRES,
                                    MOPLA_METHOD_BICGSTAB};
    const mopla_csr *csr = saddle_point(altered(diffusion_box(10, 8, 1, 1, false), _i < 4 ? 1 : -1, 0, 0), 5);
    const mopla_report report = report_with(2, methods[_i % 4], csr);
    ck_assert(report.method == methods[_i % 4]);
    ck_assert_int_le(report.iterations, _i % 4 ? 25 : 40);
}

/* The points are those of the first field's nodes. The caller's Schur complement is a multiple of the
 * identity, near the true one or far from it. */
START_TEST(a_saddle_point_takes_points_fields_and_a_schur_complement)
{
    mopla_multigrid_options options;
    const mopla_csr *K = truss(4, 3, 2, &options), *csr = saddle_point(K, 6);
    mopla_operator *A = reordered(csr, MOPLA_AUTO), *M;
    int32_t *fields = scratch(csr->rows, sizeof *fields);
    for (int64_t row = K->rows; row < csr->rows; row++)
        fields[row] = 1;
    const traced_outcome found = expect_traced(MOPLA_METHOD_AUTO, csr, A, multigrid_of(A, options));
    options.fields = fields;
    EXPECT_SAME(expect_traced(MOPLA_METHOD_AUTO, csr, A, multigrid_of(A, options)).x, found.x, csr->rows);
    const mopla_csr *identity =
        with_identity_rows(diffusion_box((int)(csr->rows - K->rows), 1, 1, 1, false), 1);
    options.schur = packed(altered(identity, 1e6, 0, 0), MOPLA_AUTO);
    const double *x = applied(multigrid_of(A, options), filled(csr->rows, 1));
    ck_assert(x[K->rows] == 1e6);
    expect_traced(MOPLA_METHOD_AUTO, csr, A, multigrid_of(A, options));
    options.schur = packed(K, MOPLA_AUTO);
    FAILS(mopla_multigrid_create(A, &options, &M), MOPLA_INVALID_INPUT, "the second field has 12 unknowns");
    fields[2] = 2;
    FAILS(mopla_multigrid_create(A, &options, &M), MOPLA_INVALID_INPUT, "unknown 3 has the field 2");
}

/* Each column of B sums to zero, as in an enclosed flow. */
START_TEST(a_constant_pressure_is_found_as_a_null_vector)
{
    const mopla_csr *csr =
        SQUARE(5, 4, -1, 0, 1, -1, -1, 4, -1, 2, -2, 0, -1, 4, -3, 3, 1, 2, -3, 0, 0, -1, -2, 3, 0, 0);
    mopla_operator *A = packed(csr, MOPLA_AUTO), *M = automatic_for(A, multigrid_defaults());
    const traced_outcome result =
        solved_to(1e-10, A, M, MOPLA_NULL_AUTO, NULL, reference_product(csr, VECTOR(1, 2, 3, 9, 5), false));
    OK(result.status);
    EXPECT_NEAR(result.x[3], 2, 1e-8);
    EXPECT_NEAR(result.x[4], -2, 1e-8);
    FAILS(solved_to(1e-10, A, M, MOPLA_NULL_AUTO, NULL, VECTOR(1, 1, 1, 1e-3, 0)).status, MOPLA_NOT_CONVERGED,
          "no x can meet");
}

START_TEST(plain_minres_takes_a_step_for_each_eigenvalue)
{
    const mopla_csr *csr = SQUARE(3, 2, 0, 0, 0, -3, 0, 0, 0, 5);
    ck_assert_int_eq(report_with(0, MOPLA_METHOD_MINRES, csr).iterations, 3);
}

/* In exact arithmetic MINRES takes the steps of GMRES without restarts. */
START_TEST(minres_keeps_up_with_gmres_at_any_scale)
{
    const double scales[] = {1, 1e-150, 1e150};
    const mopla_csr *csr = altered(diffusion_box(8, 5, 1, 1, false), scales[_i], -0.7 * scales[_i], 0);
    const mopla_report report = report_with(0, MOPLA_METHOD_AUTO, csr);
    ck_assert(report.method == MOPLA_METHOD_MINRES);
    ck_assert_int_le(report_with(0, MOPLA_METHOD_MINRES, csr).iterations, 3 * csr->rows / 2);
    ck_assert_int_le(report_with(1, MOPLA_METHOD_MINRES, csr).iterations, 3 * csr->rows / 2);
}

START_TEST(minres_refuses_what_it_cannot_take)
{
    const mopla_solver_options minres = using_method(MOPLA_METHOD_MINRES);
    FAILS(
        solved(packed(SQUARE(2, 2, 1, 0.5, 2), MOPLA_AUTO), NULL, &minres, VECTOR(1, 1), VECTOR(0, 0)).status,
        MOPLA_NOT_SYMMETRIC, "not symmetric");
    mopla_operator *A = packed(SQUARE(3, 2, 1, 0, 1, -3, 1, 0, 1, 4), MOPLA_AUTO),
                   *M = blocks_of(A, 1, MOPLA_AUTO);
    FAILS(solved(A, M, &minres, VECTOR(1, 1, 1), VECTOR(0, 0, 0)).status, MOPLA_NOT_CONVERGED,
          "preconditioner is not definite");
    ck_assert(traced(using_method(MOPLA_METHOD_AUTO), A, M, VECTOR(1, 1, 1)).report.method ==
              MOPLA_METHOD_GMRES);
    const outcome singular =
        solved(packed(SQUARE(2, 1, 1, 1, 1), MOPLA_AUTO), NULL, &minres, VECTOR(1, 0), VECTOR(0, 0));
    FAILS(singular.status, MOPLA_NOT_CONVERGED, "stagnated");
    EXPECT_NEAR(singular.report.residual_norm, sqrt(0.5), 1e-12);
}

START_TEST(multigrid_solves_convection_and_waves)
{
    if (skips_long_run())
        return;
    const mopla_csr *box = diffusion_box(24, 20, 16, 1, false),
                    *csr = _i ? altered(box, 1, -0.15, 0) : altered(box, 1, 0.2, 0.4);
    const mopla_method method = _i ? MOPLA_METHOD_MINRES : MOPLA_METHOD_GMRES;
    ck_assert_int_le(3 * report_with(2, method, csr).iterations, report_with(1, method, csr).iterations);
}

TEST_FILE(kernels, forms)
{
    tcase_add_loop_test(tests, a_negative_definite_matrix_takes_the_iterations_of_cg, 0, PRECONDITIONERS);
    tcase_add_test(tests, a_negative_function_and_a_negative_floating_body_go_to_cg_too);
    tcase_add_loop_test(tests, identity_rows_are_lifted_for_cg, 0, 2 * PRECONDITIONERS);
    tcase_add_loop_test(tests, identity_rows_need_not_have_the_sign_of_the_rest, 0, PRECONDITIONERS);
    tcase_add_loop_test(tests, a_zeroed_row_is_lifted_too, 0, PRECONDITIONERS);
    tcase_add_loop_test(tests, an_empty_row_costs_nothing, 0, PRECONDITIONERS);
    tcase_add_test(tests, minres_goes_on_without_an_automatic_preconditioner_that_is_not_definite);
    tcase_add_test(tests, a_multiplier_gets_a_preconditioned_minres);
    tcase_add_loop_test(tests, a_saddle_point_suits_each_general_method, 0, 8);
    tcase_add_test(tests, a_saddle_point_takes_points_fields_and_a_schur_complement);
    tcase_add_test(tests, a_constant_pressure_is_found_as_a_null_vector);
    tcase_add_loop_test(tests, minres_keeps_up_with_gmres_at_any_scale, 0, 3);
    tcase_add_test(tests, plain_minres_takes_a_step_for_each_eigenvalue);
    tcase_add_test(tests, minres_refuses_what_it_cannot_take);
    tcase_add_loop_test(tests, multigrid_solves_convection_and_waves, 0, 2);
}
