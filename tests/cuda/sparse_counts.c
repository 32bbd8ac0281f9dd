/* What the sparse kernels cost, by the emulator's exact counts. Each test prints its figures. */
#include "tests/support/meshes.h"

START_TEST(the_product_uses_the_sectors_that_it_touches)
{
    const char *name = _i ? "elasticity:10" : "diffusion:20";
    const mopla_csr *csr = generated(name);
    emulator_begin_watching();
    mopla_operator *A = packed_as_if_large(csr);
    emulator_end_watching();
    double *x = on_device(csr->rows, random_values(csr->rows)),
           *y = on_device(csr->rows, filled(csr->rows, 0));
    emulator_take_counts();
    OK(mopla_apply_narrow(A, 1, x, 0, y));
    const gpu_counts c = emulator_take_counts();
    const double used = (double)c.bytes_loaded / (32 * (double)c.sectors);
    printf("%s: the product uses %.1f%% of the matrix's sectors\n", name, 100 * used);
    ck_assert(c.launches == 1 && c.bytes_loaded >= info_of(A).iteration_bytes);
    ck_assert_double_ge(used, 0.85);
}

/* Just over one part of the builder's. */
START_TEST(a_built_matrix_is_packed_on_the_gpu_and_multiplied_in_one_launch)
{
    enum { PART = 1 << 22 };
    const mopla_csr *csr = generated("elasticity:27");
    mopla_sparse_builder *builder;
    mopla_operator *A;
    const int64_t entries = row_begin(csr, csr->rows);
    ck_assert_int_gt(entries, PART);
    OK(mopla_sparse_builder_create(ctx, csr->rows, csr->cols, NULL, &builder));
    emulator_take_counts();
    OK(mopla_sparse_builder_append(builder, csr));
    OK(mopla_sparse_builder_finish(builder, &A));
    mopla_sparse_builder_destroy(builder);
    keep_operator(A);
    const gpu_counts sending = emulator_take_counts();
    ck_assert_int_lt(sending.bus_bytes, 13 * entries);
    ck_assert_int_ge(sending.bus_bytes - sending.pageable_bytes, 12 * PART); /* the second part is short */
    const double *x = random_values(csr->rows);
    expect_product(csr, x, applied(A, x), 0);
    const gpu_counts c = emulator_take_counts();
    ck_assert(c.launches == 1 && c.most_blocks == 24);
}

START_TEST(a_resident_matrix_stays_on_the_gpu)
{
    const mopla_csr *csr = generated("poisson:16"), *resident = csr_on_device(csr, 32, 32, 0);
    emulator_take_counts();
    mopla_operator *A = packed(resident, MOPLA_AUTO);
    OK(mopla_sparse_replace_values(A, resident));
    wrapped_matrix(resident);
    ck_assert_int_le(emulator_take_counts().bus_bytes, 5 * csr->rows); /* a flag for each row, four times */
}

static gpu_counts count_cg(mopla_operator *A, mopla_operator *M, int64_t iterations, double *x)
{
    mopla_solver_options options = using_method(MOPLA_METHOD_CG);
    options.rtol = 1e-15;
    options.max_iterations = iterations;
    emulator_take_counts();
    ck_assert_int_eq(solved(A, M, &options, filled(info_of(A).rows, 1), x).report.iterations, iterations);
    return emulator_take_counts();
}

/* Its condition number is 1e5, so CG is far from done. */
static const mopla_csr *second_difference(int64_t n)
{
    matrix *A = matrix_new(n, n, 3 * n);
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = i > 0 ? i - 1 : 0; j <= i + 1 && j < n; j++)
            matrix_add(A, i, j, i == j ? 2 : -1);
    return matrix_done(A);
}

/* The difference between two solves leaves out their beginning and end. */
START_TEST(eight_iterations_of_cg_are_24_kernels_in_one_launch_with_one_wait)
{
    enum { N = 1200, FEW = 40, MORE = 64 };
    double *x[2];
    for (int graphs = 0; graphs < 2; graphs++) {
        setenv("MOPLA_CUDA_GRAPHS", graphs ? "1" : "0", 1);
        use_threads(0);
        mopla_operator *A = packed(second_difference(N), MOPLA_AUTO),
                       *M = _i ? blocks_of(A, _i * _i, MOPLA_AUTO) : NULL;
        const gpu_counts few = count_cg(A, M, FEW, filled(N, 0)),
                         many = count_cg(A, M, FEW + MORE, x[graphs] = filled(N, 0));
        ck_assert_int_eq(many.kernels - few.kernels, 3 * MORE);
        ck_assert_int_eq(many.waits - few.waits, MORE / 8);
        ck_assert_int_eq(many.launches - few.launches, graphs ? MORE / 8 : 3 * MORE);
        ck_assert_int_le(many.bus_bytes - few.bus_bytes, 64 * MORE);
    }
    unsetenv("MOPLA_CUDA_GRAPHS");
    EXPECT_SAME(x[0], x[1], N);
}

typedef struct replacement {
    mopla_operator *A;
    const mopla_csr *csr;
} replacement;

static int replace_at_56(void *user, const mopla_progress *progress)
{
    const replacement *r = user;
    return progress->iteration == 56 && mopla_sparse_replace_values(r->A, r->csr) != MOPLA_OK;
}

START_TEST(a_graph_is_not_replayed_on_values_that_were_replaced)
{
    enum { N = 600 };
    const mopla_csr *csr = second_difference(N);
    replacement r = {packed(csr, MOPLA_AUTO), csr};
    mopla_solver_options options = using_method(MOPLA_METHOD_CG);
    options.max_iterations = 96;
    options.monitor = replace_at_56;
    options.monitor_user = &r;
    mopla_solver *solver;
    double *x = on_device(N, filled(N, 0)), *expected = filled(N, 0);
    OK(mopla_solver_create(r.A, NULL, &options, &solver));
    FAILS(mopla_solve(solver, on_device(N, filled(N, 1)), x, NULL), MOPLA_NOT_CONVERGED, "96");
    mopla_solver_destroy(solver);
    count_cg(r.A, NULL, 96, expected);
    EXPECT_SAME(on_host(N, x), expected, N);
}

START_TEST(a_long_upload_may_come_from_the_gpu)
{
    const int64_t n = 1 << 20;
    const double *values = random_values(n);
    double *x = on_device(n, filled(n, 0));
    OK(mopla_vector_upload(ctx, n, on_device(n, values), x));
    EXPECT_SAME(on_host(n, x), values, n);
}

/* Each block adds all its hot columns, so the count is at its greatest once all of an H100's have rows. */
START_TEST(lsqr_makes_under_one_global_atomic_addition_a_row)
{
    setenv("EMULATED_MULTIPROCESSORS", "132", 1);
    use_threads(0);
    unsetenv("EMULATED_MULTIPROCESSORS");
    const mopla_csr *csr = generated("gaia:680");
    mopla_operator *A = gaia_runs("gaia:680", MOPLA_SEG32);
    const double *u = random_values(csr->rows);
    emulator_take_counts();
    const double *Atu = applied_transposed(A, u);
    const gpu_counts c = emulator_take_counts();
    printf("gaia:680: %.2f global atomic additions a row, and %d at one address\n",
           (double)c.atomics / (double)csr->rows, (int)c.most_atomics);
    ck_assert(c.most_blocks == 132 && c.atomics <= csr->rows && c.most_atomics <= 132 + 1);
    expect_product(transposed(csr), u, Atu, 0);
}

START_TEST(hot_columns_that_do_not_fit_are_still_summed)
{
    setenv("MOPLA_CUDA_HOT_COLUMNS", _i ? "10" : "0", 1);
    use_threads(0);
    unsetenv("MOPLA_CUDA_HOT_COLUMNS");
    const mopla_csr *csr = generated("gaia:12");
    const double *u = random_values(csr->rows);
    expect_product(transposed(csr), u, applied_transposed(gaia_runs("gaia:12", MOPLA_FP64), u), 0);
}

/* The chain has as many levels as a mesh of a billion unknowns, but they are all small. */
START_TEST(a_cycle_is_few_launches_with_no_wait_and_converges_as_on_a_cpu)
{
    int64_t iterations[2];
    for (int k = 0; k < 2; k++) {
        mopla_multigrid_options options = multigrid_defaults();
        const mopla_csr *csr = _i == 0 ? diffusion_box(4000, 1, 1, 1, false) : truss(16, 8, 6, &options);
        use_device(k ? "cuda" : "cpu");
        mopla_operator *A = packed(csr, MOPLA_AUTO), *M = multigrid_of(A, options);
        iterations[k] = iterations_to(1e-6, csr, A, M);
        if (!on_gpu())
            continue;
        double *b = on_device(csr->rows, filled(csr->rows, 1)),
               *x = on_device(csr->rows, filled(csr->rows, 0));
        emulator_take_counts();
        OK(mopla_apply(M, 1, b, 0, x));
        const gpu_counts c = emulator_take_counts();
        printf("a cycle on %d levels is %d launches\n", (int)info_of(M).levels, (int)c.launches);
        ck_assert(c.launches <= 13 && c.bus_bytes == 0 && c.waits == 1); /* mopla_apply's own wait */
    }
    ck_assert_int_le(llabs(iterations[1] - iterations[0]), 2);
}

TEST_FILE(counts, sparse_counts)
{
    tcase_add_loop_test(tests, the_product_uses_the_sectors_that_it_touches, 0, 2);
    tcase_add_test(tests, a_built_matrix_is_packed_on_the_gpu_and_multiplied_in_one_launch);
    tcase_add_test(tests, a_resident_matrix_stays_on_the_gpu);
    tcase_add_loop_test(tests, eight_iterations_of_cg_are_24_kernels_in_one_launch_with_one_wait, 0, 3);
    tcase_add_test(tests, a_graph_is_not_replayed_on_values_that_were_replaced);
    tcase_add_loop_test(tests, a_cycle_is_few_launches_with_no_wait_and_converges_as_on_a_cpu, 0, 2);
    tcase_add_test(tests, a_long_upload_may_come_from_the_gpu);
    tcase_add_test(tests, lsqr_makes_under_one_global_atomic_addition_a_row);
    tcase_add_loop_test(tests, hot_columns_that_do_not_fit_are_still_summed, 0, 2);
}
