/* Matrices that are split by rows, and their solvers, give the answers of one process. */
#include "tests/mpi/ranks.h"

/* Unsorted, with duplicates, and with columns on all ranks. */
static const mopla_csr *scattered(int64_t rows, int64_t cols)
{
    matrix *A = matrix_new(rows, cols, 9 * rows);
    const double *values = random_values(9 * rows);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t k = 0; k < row % 10; k++)
            matrix_add(A, row, (int64_t)(random_bits() % (uint64_t)cols), values[9 * row + k]);
    return matrix_done(A);
}

static double *product_of(__typeof__(applied) *apply, mopla_operator *A, const double *x)
{
    return joined(share_of_y(A), apply(A, part_of(share_of_x(A), x)));
}

/* x is split as the rows, whole on every rank, and partly both. */
START_TEST(products_do_not_depend_on_the_ranks)
{
    const mopla_csr *wholes[] = {scattered(61, 61), scattered(50, 23), scattered(37, 70)};
    const mopla_format formats[] = {MOPLA_FP16, MOPLA_AUTO, MOPLA_SEG16};
    const double *x = random_values(70), *narrow[3];
    for (int k = 0; k < 3; k++) {
        mopla_operator *A;
        const mopla_sparse_options options = storing_as(formats[k]);
        OK(mopla_sparse_create(ctx, wholes[k], &options, &A));
        narrow[k] = applied_narrow(keep_operator(A), x);
    }
    for (int lopsided = 0; lopsided < 2; lopsided++) {
        use_ranks(lopsided ? 0 : 24);
        for (int k = 0; k < 3; k++) {
            const mopla_csr *whole = wholes[k];
            mopla_sparse_options options = storing_as(formats[k]);
            options.own_cols = k == 2 ? share_of(60, false).own : -1;
            mopla_operator *A = packed_share(whole, share_of(whole->rows, lopsided), options);
            ck_assert_int_eq(info_of(A).shared_cols, ranks == 1 || k == 0 ? 0 : k == 1 ? 23 : 10);
            expect_close(whole->rows, product_of(applied, A, x), reference_product(whole, x, false), 1e-14);
            expect_close(whole->rows, product_of(applied_narrow, A, x), narrow[k], 1e-14);
            const share cols = share_of_x(A);
            double *y = on_device(info_of(A).cols, part_of(cols, x)),
                   *expected = reference_product(transposed(whole), x, false);
            OK(mopla_apply_transposed(A, 2, on_device(info_of(A).rows, part_of(share_of_y(A), x)), 3, y));
            for (int64_t j = 0; j < cols.total; j++)
                expected[j] = 2 * expected[j] + 3 * x[j];
            expect_close(cols.total, joined(cols, on_host(info_of(A).cols, y)), expected, 1e-13);
        }
    }
}

START_TEST(a_huge_row_on_one_rank_does_not_hide_the_others)
{
    const mopla_csr *whole = SQUARE(3, 1e30, -1, 0, -1, 2, -1, 0, -1, 1);
    use_ranks(0);
    mopla_operator *A = packed_share(whole, share_of(3, false), storing_as(MOPLA_AUTO));
    for (int method = 0; method <= MOPLA_METHOD_RELAX; method++) {
        const mopla_solver_options options = using_method((mopla_method)method);
        double *x = filled(3, 0);
        OK(solved(A, NULL, &options, part_of(share_of_y(A), VECTOR(1e30, 0, 0)), x).status);
        expect_close(3, joined(share_of_x(A), x), VECTOR(1, 1, 1), 4e-9);
    }
}

/* 3 times the double nearest a third rounds to 1, and only a compensated sum across the ranks sees the rest.
 */
START_TEST(a_residual_is_compensated_across_ranks)
{
    use_ranks(0);
    mopla_operator *A =
        packed_share(SQUARE(3, 1, 0, 3, 0, 1, 0, 3, 0, 1), share_of(3, false), storing_as(MOPLA_AUTO));
    mopla_solver_options options = using_method(MOPLA_METHOD_GMRES);
    options.rtol = 0;
    options.max_iterations = 0;
    const outcome result = solved(A, NULL, &options, part_of(share_of_y(A), VECTOR(1, 0, 1.0 / 3)),
                                  part_of(share_of_x(A), VECTOR(0, 0, 1.0 / 3)));
    ck_assert(result.status == MOPLA_NOT_CONVERGED && result.report.residual_norm == 0x1p-54);
}

static void append(mopla_sparse_builder *builder, const mopla_csr *whole, int64_t first, int64_t count)
{
    OK(mopla_sparse_builder_append(builder,
                                   csr_on_device(rows_of(whole, (share){0, first, count, 0}), 32, 64, 1)));
}

START_TEST(a_matrix_is_built_in_blocks_and_takes_new_values)
{
    const mopla_csr *whole = generated("transport:4");
    const int64_t n = whole->rows, entries = row_begin(whole, n);
    const double *x = random_values(n);
    mopla_csr other = *whole;
    other.value = random_values(entries);
    use_ranks(0);
    const share rows = share_of(n, false);
    mopla_sparse_builder *builder;
    mopla_operator *A;
    OK(mopla_sparse_builder_create(ctx, rows.own, n, NULL, &builder));
    append(builder, whole, rows.first, rows.own / 3);
    ALL_FAIL(mopla_sparse_builder_finish(builder, &A), MOPLA_INVALID_INPUT, "the builder has only");
    append(builder, whole, rows.first + rows.own / 3, rows.own - rows.own / 3);
    OK(mopla_sparse_builder_finish(builder, &A));
    mopla_sparse_builder_destroy(builder);
    ck_assert(info_of(keep_operator(A)).entries == entries && info_of(A).first_row == rows.first);
    expect_product(whole, x, product_of(applied, A, x), 0);
    OK(mopla_sparse_replace_values(A, rows_of(&other, rows)));
    const mopla_csr *stray = rows_of(whole, rows);
    if (rank == ranks - 1)
        ((int64_t *)stray->column)[row_begin(stray, rows.own) - 1] = 0;
    ALL_FAIL(mopla_sparse_replace_values(A, stray), MOPLA_INVALID_INPUT, "not in the matrix's pattern");
    expect_product(&other, x, product_of(applied, A, x), 0);
}

START_TEST(columns_may_pass_32_bits)
{
    const int64_t own = INT32_MAX, cols = own * ranks, start[] = {0, 2}, column[] = {0, cols - 1};
    const mopla_csr csr = mopla_csr_from_int64(1, cols, start, column, VECTOR(1, 2));
    mopla_sparse_options options = MOPLA_SPARSE_OPTIONS_INIT;
    mopla_operator *A;
    use_ranks(0);
    if (ranks > 1)
        ALL_FAIL(mopla_sparse_create(ctx, &csr, &options, &A), MOPLA_INVALID_INPUT, "own_cols");
    options.own_cols = own;
    OK(mopla_sparse_create(ctx, &csr, &options, &A));
    const mopla_operator_info info = info_of(keep_operator(A));
    ck_assert(info.total_cols == cols && info.first_col == own * rank && info.entries == 2 * ranks);
}

typedef struct solver_case {
    const char *problem;
    mopla_method method;
    mopla_format storage;
    enum { NONE, POINT, BLOCKS, SMOOTHER, FUNCTION } preconditioner;
} solver_case;

static outcome solve_case(const solver_case *c, const mopla_csr *whole, share rows, const double *b,
                          double *x)
{
    mopla_operator *A = packed_share(whole, rows, storing_as(c->storage)), *M = NULL;
    mopla_solver_options options = using_method(c->method);
    options.rtol = on_slow_gpu() ? 1e-5 : 1e-10;
    if (c->preconditioner == SMOOTHER) {
        OK(mopla_smoother_create(A, 3, 0.8, &M));
        keep_operator(M);
    } else if (c->preconditioner == FUNCTION) {
        A = as_functions(A);
    } else if (c->preconditioner != NONE) {
        M = blocks_of(A, c->preconditioner == POINT, MOPLA_AUTO);
    }
    const outcome result = solved(A, M, &options, part_of(rows, b), x);
    OK(result.status);
    return result;
}

START_TEST(each_method_takes_about_the_iterations_of_one_process)
{
    static const solver_case cases[] = {{"diffusion:3", MOPLA_METHOD_AUTO, MOPLA_AUTO, POINT},
                                        {"elasticity:2", MOPLA_METHOD_CG, MOPLA_FP64, BLOCKS},
                                        {"poisson:4", MOPLA_METHOD_CG, MOPLA_AUTO, FUNCTION},
                                        {"transport:4", MOPLA_METHOD_AUTO, MOPLA_AUTO, SMOOTHER},
                                        {"transport:4", MOPLA_METHOD_BICGSTAB, MOPLA_FP32, POINT},
                                        {"transport:3", MOPLA_METHOD_RELAX, MOPLA_SEG16, NONE}};
    enum { CASES = sizeof cases / sizeof *cases };
    const mopla_csr *wholes[CASES];
    const double *b = random_values(64);
    mopla_report alone[CASES];
    for (int k = 0; k < CASES; k++) {
        const int64_t n = (wholes[k] = generated(cases[k].problem))->rows;
        alone[k] = solve_case(&cases[k], wholes[k], (share){n, 0, n, 0}, b, filled(n, 0)).report;
    }
    use_ranks(0);
    for (int k = 0; k < CASES; k++) {
        const share rows = share_of(wholes[k]->rows, k == 2);
        double *x = filled(rows.own, 0);
        const mopla_report report = solve_case(&cases[k], wholes[k], rows, b, x).report;
        expect_same_on_all(&report, sizeof report);
        EXPECT_NEAR(true_residual(wholes[k], b, joined(rows, x)), report.relative_residual, 1e-13);
        EXPECT(report.relative_residual <= (on_slow_gpu() ? 1e-5 : 1e-10) &&
                   report.method == alone[k].method &&
                   labs(report.iterations - alone[k].iterations) <= 3 + alone[k].iterations / 10,
               "case %d took %d iterations, not %d", k, (int)report.iterations, (int)alone[k].iterations);
    }
}

/* Its band is narrow enough for each rank's product to advance the search direction, but for what it sends.
 */
START_TEST(cg_on_a_band_takes_the_steps_of_one_process)
{
    const mopla_csr *whole = generated(on_slow_gpu() ? "poisson:4" : "poisson:33");
    const int64_t n = whole->rows;
    const double *b = random_values(n);
    mopla_solver_options options = using_method(MOPLA_METHOD_CG);
    options.max_iterations = 4;
    double *alone = filled(n, 0);
    solved(packed(whole, MOPLA_FP64), NULL, &options, b, alone);
    use_ranks(0);
    const share rows = share_of(n, false);
    double *x = filled(rows.own, 0);
    ck_assert(solved(packed_share(whole, rows, storing_as(MOPLA_FP64)), NULL, &options, part_of(rows, b), x)
                  .report.iterations == 4);
    const double tolerance = 100 * DBL_EPSILON * norm_of(n, alone), *found = joined(rows, x);
    for (int64_t i = 0; i < n; i++)
        EXPECT_NEAR(found[i], alone[i], tolerance);
}

/* Long rows of a grid make whole slices of waiting rows, and of others. */
START_TEST(a_smoother_is_the_same_operator)
{
    const mopla_csr *whole = generated("transport:9");
    const double *b = random_values(whole->rows);
    mopla_operator *M[2];
    OK(mopla_smoother_create(packed(whole, MOPLA_AUTO), 3, 0.8, &M[0]));
    const double *alone = applied(keep_operator(M[0]), b);
    use_ranks(0);
    OK(mopla_smoother_create(packed_share(whole, share_of(whole->rows, false), storing_as(MOPLA_FP64)), 3,
                             0.8, &M[1]));
    expect_close(whole->rows, product_of(applied, keep_operator(M[1]), b), alone, 1e-14);
}

/* The two unequal entries are at the same place on their ranks. */
START_TEST(an_asymmetry_between_ranks_is_found)
{
    matrix *A = matrix_new(2, 2 * ranks, 4);
    matrix_add(A, 0, 2 * rank, 4);
    matrix_add(A, 0, rank > 0 ? 0 : ranks > 1 ? 2 : 1, rank <= 1 ? 1 + rank : 0);
    if (ranks == 1) /* or it would be an identity row, which CG solves */
        matrix_add(A, 1, 0, 2);
    matrix_add(A, 1, 2 * rank + 1, 4);
    const mopla_solver_options cg = using_method(MOPLA_METHOD_CG);
    mopla_solver *solver;
    use_ranks(0);
    ALL_FAIL(mopla_solver_create(packed(matrix_done(A), MOPLA_AUTO), NULL, &cg, &solver), MOPLA_NOT_SYMMETRIC,
             "not symmetric");
}

START_TEST(files_and_generators_give_each_rank_its_rows)
{
    const char *const problems[] = {"elasticity:2", "unstructured:40", "gaia:3", "rmat:4"};
    const mopla_csr *wholes[6];
    const char *const files[] = {write_file("skew.mtx",
                                            "%%MatrixMarket matrix coordinate real skew-symmetric\n"
                                            "14 14 4\n14 1 2\n8 2 3\n3 2 4\n14 1 5\n"),
                                 "symmetric.mtx"};
    mopla_csr *read;
    for (int k = 0; k < 4; k++)
        wholes[k] = generated(problems[k]);
    OK(mopla_csr_write(ctx, files[1], wholes[5] = wholes[0]));
    OK(mopla_csr_read(ctx, files[0], &read));
    wholes[4] = keep_csr(read);
    use_ranks(0);
    for (int k = 0; k < 6; k++) {
        OK(k < 4 ? mopla_problem_generate(ctx, problems[k], &read)
                 : mopla_csr_read(ctx, files[k - 4], &read));
        const double *x = random_values(keep_csr(read)->cols);
        ck_assert(read->rows <= (k == 2 ? 200 * (3 / ranks + 1) + 9 : wholes[k]->rows / ranks + 6));
        expect_product(wholes[k], x, product_of(applied, packed(read, MOPLA_AUTO), x), 0);
    }
    ALL_FAIL(mopla_csr_read(ctx, rank == ranks - 1 ? "absent.mtx" : files[0], &read), MOPLA_INVALID_INPUT,
             "absent.mtx");
    ck_assert(!read);
}

START_TEST(rows_are_dealt_to_the_tiles_of_a_dense_factor)
{
    const mopla_csr *wholes[] = {generated("transport:3"), generated("poisson:3")};
    const int64_t n = 27;
    const double *b = random_values(n);
    const mopla_lu_options lu = lu_with(MOPLA_ARITHMETIC_MIXED, 4);
    use_ranks(0);
    for (int k = 0; k < 2; k++) {
        mopla_operator *A, *F = NULL;
        double *x = on_device(n, b);
        OK((k ? mopla_symmetric_wrap_csr : mopla_dense_wrap_csr)(ctx, rows_of(wholes[k], share_of(n, false)),
                                                                 &A));
        double residual = 0;
        keep_operator(A);
        if (k == 0)
            OK(mopla_linpack_check(A, on_device(n, reference_product(wholes[k], b, false)), x, &residual));
        ck_assert(residual < 16);
        if (k == 0)
            OK(mopla_lu_create(A, &lu, &F));
        OK(mopla_refine(A, k ? factored(A, factoring_at(1e-6, 5)) : keep_operator(F), NULL, 1,
                        on_device(n, b), n, x, n, NULL));
        ck_assert(true_residual(wholes[k], b, on_host(n, x)) < 1e-14);
    }
}

START_TEST(a_plan_is_recorded_over_all_ranks_and_is_the_same_on_them)
{
    mopla_buffer *buffer;
    mopla_plan_info info = MOPLA_PLAN_INFO_INIT;
    use_ranks(0);
    OK(mopla_plan_begin_recording(ctx));
    OK(mopla_buffer_create(ctx, "a", rank == 1 ? 0 : 1, &buffer));
    OK(mopla_buffer_pack(buffer, VECTOR(rank - 1)));
    mopla_buffer_destroy(buffer);
    OK(mopla_plan_end_recording(ctx, 0));
    OK(mopla_plan_describe(ctx, "a", &info));
    ck_assert(info.lowest == -1 && info.highest == (ranks > 2 ? ranks - 2 : -1));
    write_file("own.yaml", rank == 0 ? "version: 1" : "version: 1\nbuffers: {a: fp16}");
    if (ranks > 1)
        ALL_FAIL(mopla_plan_read(ctx, "own.yaml"), MOPLA_INVALID_INPUT, "the same plan");
}

void add_sparse_tests(Suite *suite)
{
    add_test(suite, a_huge_row_on_one_rank_does_not_hide_the_others);
    add_test(suite, a_residual_is_compensated_across_ranks);
    add_test(suite, a_plan_is_recorded_over_all_ranks_and_is_the_same_on_them);
    add_test(suite, products_do_not_depend_on_the_ranks);
    add_test(suite, a_matrix_is_built_in_blocks_and_takes_new_values);
    add_test(suite, columns_may_pass_32_bits);
    add_test(suite, each_method_takes_about_the_iterations_of_one_process);
    add_test(suite, cg_on_a_band_takes_the_steps_of_one_process);
    add_test(suite, a_smoother_is_the_same_operator);
    add_test(suite, an_asymmetry_between_ranks_is_found);
    add_test(suite, files_and_generators_give_each_rank_its_rows);
    add_test(suite, rows_are_dealt_to_the_tiles_of_a_dense_factor);
}
