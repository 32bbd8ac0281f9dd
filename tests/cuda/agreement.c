/* The GPU against the CPU: the same packed bits, and the same answers to rounding. */
#include "tests/support/support.h"

enum { GPU, CPU };

/* FORMATS_END and the next stand for two and four segments. */
static void *packed_bytes(int kind, int64_t n, const double *values, mopla_view *view)
{
    mopla_array *array;
    if (kind < FORMATS_END)
        OK(mopla_array_pack(ctx, n, on_device(n, values), (mopla_format)kind, 0, &array));
    else
        OK(mopla_array_segment(ctx, n, on_device(n, values), 2 + 2 * (kind - FORMATS_END), &array));
    OK(mopla_array_get_view(keep_array(array), MOPLA_AUTO, view));
    const int bytes = mopla_codec_bytes(view->format);
    char *planes = scratch(n, sizeof(double));
    for (int plane = 0; plane < view->planes; plane++)
        OK(mopla_vector_download(ctx, n * bytes / 8,
                                 (double *)((char *)view->data + plane * view->plane_stride * bytes),
                                 (double *)(planes + plane * n * bytes)));
    return planes;
}

START_TEST(arrays_have_the_same_bytes)
{
    const int64_t n = 40000;
    double *values = random_values(n);
    for (int64_t i = 0; i < n; i++) /* down into every format's subnormals, with many ties */
        values[i] =
            ldexp(i % 2 ? values[i] : rint(values[i] * 4096) / 4096, -(int)(i % 3 ? i % 40 : i % 1080));
    mopla_view views[2] = {MOPLA_VIEW_INIT, MOPLA_VIEW_INIT};
    const void *on_gpu = packed_bytes(_i, n, values, &views[GPU]);
    use_device("cpu");
    ck_assert(memcmp(on_gpu, packed_bytes(_i, n, values, &views[CPU]), (size_t)n * sizeof(double)) == 0);
    ck_assert(views[GPU].format == views[CPU].format && views[GPU].scale == views[CPU].scale);
}

/* A unit in one row of each block brings out a column of stored entries, with no rounding. */
START_TEST(inverted_blocks_have_the_same_bits)
{
    const int size = 1 + (int)(7 * _i + 3) % MOPLA_MAX_JACOBI_BLOCK, n = 2 * size + 3;
    double *dense = random_values(n * n);
    for (int i = 0; i < size; i++) /* the first block is symmetric, and the others need pivoting */
        for (int j = 0; j <= i; j++)
            dense[j * n + i] = dense[i * n + j] += i == j ? size / 2.0 + 1 : 0;
    mopla_operator *M[2];
    const double *columns[2][MOPLA_MAX_JACOBI_BLOCK];
    mopla_block_jacobi_options options = MOPLA_BLOCK_JACOBI_OPTIONS_INIT;
    options.storage = (mopla_format)_i;
    options.block_start = (const int64_t[]){0, size, 2 * size, n};
    options.blocks = 3;
    for (int side = GPU; side <= CPU; side++, use_device("cpu")) {
        OK(mopla_block_jacobi_create(packed(from_dense(n, n, dense), MOPLA_AUTO), &options, &M[side]));
        keep_operator(M[side]);
        for (int j = 0; j < size; j++) {
            double *units = filled(n, 0);
            units[j] = units[size + j] = units[2 * size + j % 3] = 1;
            columns[side][j] = applied(M[side], units);
        }
    }
    ck_assert(info_of(M[GPU]).formats == info_of(M[CPU]).formats &&
              info_of(M[GPU]).bytes == info_of(M[CPU]).bytes);
    for (int j = 0; j < size; j++)
        for (int i = 0; i < n; i++)
            EXPECT(columns[GPU][j][i] == columns[CPU][j][i], "(%d, %d) of blocks of %d", i, j, size);
}

START_TEST(solves_agree_to_their_tolerance)
{
    const mopla_csr *csr = generated(_i == 0   ? "diffusion:10"
                                     : _i == 1 ? "elasticity:5"
                                               : "unstructured:1000");
    const double *b = random_values(csr->rows);
    double *x[2], difference = 0, size = 0;
    outcome results[2];
    for (int side = GPU; side <= CPU; side++, use_device("cpu")) {
        mopla_operator *A = packed_as_if_large(csr);
        results[side] = solved(A, NULL, NULL, b, x[side] = filled(csr->rows, 0));
        OK(results[side].status);
    }
    for (int64_t i = 0; i < csr->rows; i++) {
        difference = hypot(difference, x[GPU][i] - x[CPU][i]);
        size = hypot(size, x[CPU][i]);
    }
    const int64_t mirrored = results[GPU].report.matrix_bytes - results[CPU].report.matrix_bytes;
    ck_assert(_i < 2 ? mirrored >= 0 : mirrored == 0); /* on a grid a CPU may keep one triangle */
    ck_assert_double_le(difference, 2e-10 * results[CPU].report.condition_estimate * size);
    ck_assert_double_le(results[GPU].report.iterations, 1.15 * (double)results[CPU].report.iterations + 3);
}

START_TEST(gaia_solutions_agree_far_within_a_standard_error)
{
    lsqr_outcome results[2];
    for (int side = GPU; side <= CPU; side++, use_device("cpu")) {
        mopla_lsqr_options options = lsqr_defaults();
        options.scale = MOPLA_SCALING_COLUMNS;
        results[side] = lsqr_from(gaia_runs("gaia:5", MOPLA_AUTO), options, gaia_rhs("gaia:5"), NULL);
        OK(results[side].status);
    }
    for (int64_t j = 0; j < generated("gaia:5")->cols; j++) {
        double error;
        OK(mopla_lsqr_exact_errors(results[CPU].lsqr, 1, &j, &error));
        EXPECT_NEAR(results[GPU].x[j], results[CPU].x[j], 1e-4 * error);
    }
}

START_TEST(a_factor_streamed_from_the_host_is_the_same_factor)
{
    mopla_operator *A = covariance_of(in_good_order(scattered_sites(400, 2, false)), matern(1, 0.05, 0.5, 0));
    mopla_cholesky_options options = factoring_at(1e-7, 40);
    options.arithmetic = (mopla_arithmetic)_i;
    options.conversion = MOPLA_CONVERSION_AT_RECEIVER;
    mopla_operator *resident = factored(A, options);
    options.gpu_bytes = report_of(resident).bytes / 4;
    mopla_operator *streamed = factored(A, options);
    const mopla_cholesky_info receiver = report_of(streamed);
    ck_assert(report_of(resident).bytes_sent == 0 && receiver.host_bytes > 0 &&
              receiver.host_bytes < receiver.bytes - options.gpu_bytes);
    EXPECT_SAME(triangle_of(streamed), triangle_of(resident), 400 * 400);
    options.conversion = MOPLA_CONVERSION_AUTO;
    mopla_operator *narrowed = factored(A, options);
    ck_assert(report_of(narrowed).bytes_sent_as_stored == receiver.bytes_sent &&
              (report_of(narrowed).bytes_sent < receiver.bytes_sent) == _i);
    ck_assert(report_of(narrowed).retries == 0 && backward_error(entries_of(A), narrowed) <= 1e-7);
}

START_TEST(neighbour_likelihoods_and_their_steps_agree)
{
    const mopla_sites sites = scattered_sites(1001, 2, true);
    const double *values = random_values(1001), expected = neighbours_after_a_step(sites, values);
    use_device("cpu");
    EXPECT_NEAR(neighbours_after_a_step(sites, values), expected, 1e-8);
}

START_TEST(covariances_have_the_same_bits_and_likelihoods_agree)
{
    const mopla_sites sites = scattered_sites(200, 3, true);
    const mopla_covariance c = matern(2, 0.2, 0.8, 0.01);
    const double *values = random_values(200), *entries[2];
    double likelihoods[2];
    for (int side = GPU; side <= CPU; side++, use_device("cpu")) {
        entries[side] = entries_of(covariance_of(sites, c));
        likelihoods[side] = likelihood_of(geo_of(sites, values, MOPLA_MEAN_LINEAR), c).log_likelihood;
    }
    EXPECT_SAME(entries[GPU], entries[CPU], 200 * 200);
    EXPECT_NEAR(likelihoods[GPU], likelihoods[CPU], 1e-4);
}

/* On a card these take several waves of blocks, and each thread several items. */
START_TEST(large_products_and_solves_agree_in_each_launch_shape)
{
    const mopla_csr *csr = generated(on_slow_gpu() ? "diffusion:11" : "diffusion:100");
    const double *x = random_values(csr->rows);
    mopla_solver_options options = using_method(MOPLA_METHOD_CG);
    options.max_iterations = on_slow_gpu() ? 2 : 50;
    double *iterates[2];
    setenv("MOPLA_CUDA_BLOCKS", _i % 2 ? "2" : "24", 1);
    setenv("MOPLA_CUDA_SLICE_THREADS", _i / 2 ? "32" : "8", 1);
    use_threads(0);
    unsetenv("MOPLA_CUDA_BLOCKS");
    unsetenv("MOPLA_CUDA_SLICE_THREADS");
    for (int side = GPU; side <= CPU; side++, use_device("cpu")) {
        mopla_operator *A = packed_as_if_large(csr);
        expect_product(csr, x, applied_narrow(A, x), 2 * mopla_format_roundoff(MOPLA_SEG32));
        expect_product(csr, x, applied_transposed(A, x), 0);
        solved(A, NULL, &options, x, iterates[side] = filled(csr->rows, 0));
    }
    const double size = norm_of(csr->rows, iterates[CPU]);
    for (int64_t i = 0; i < csr->rows; i++)
        EXPECT_NEAR(iterates[GPU][i], iterates[CPU][i], sqrt(DBL_EPSILON) * size);
}

START_TEST(whole_warps_multiply_every_pattern)
{
    setenv("MOPLA_CUDA_SLICE_THREADS", "32", 1);
    use_threads(0);
    unsetenv("MOPLA_CUDA_SLICE_THREADS");
    const mopla_csr *csr = pattern(_i);
    const mopla_format format = _i % 2 ? MOPLA_FP32 : MOPLA_SEG32;
    const double *x = random_values(csr->cols);
    expect_product(decoded(csr, format), x, applied_narrow(packed(csr, format), x), 0);
}

START_TEST(a_matrix_packed_on_the_gpu_is_the_one_packed_on_the_host)
{
    const mopla_csr *csr = pattern(_i);
    const double *x = random_values(csr->cols);
    mopla_operator *sent = packed(csr, MOPLA_SEG32),
                   *made_there = packed(csr_on_device(csr, _i % 2 ? 32 : 64, _i % 3 ? 32 : 64, _i / 2 % 2),
                                        MOPLA_SEG32);
    ck_assert_int_eq(info_of(made_there).bytes, info_of(sent).bytes);
    EXPECT_SAME(applied_narrow(made_there, x), applied_narrow(sent, x), csr->rows);
}

TEST_FILE(gpu, agreement)
{
    tcase_add_loop_test(tests, arrays_have_the_same_bytes, MOPLA_AUTO, FORMATS_END + 2);
    tcase_add_loop_test(tests, inverted_blocks_have_the_same_bits, MOPLA_AUTO, FORMATS_END);
    tcase_add_loop_test(tests, a_factor_streamed_from_the_host_is_the_same_factor, 0, 2);
    tcase_add_test(tests, gaia_solutions_agree_far_within_a_standard_error);
    tcase_add_test(tests, neighbour_likelihoods_and_their_steps_agree);
    tcase_add_test(tests, covariances_have_the_same_bits_and_likelihoods_agree);
    tcase_add_loop_test(tests, solves_agree_to_their_tolerance, 0, 3);
    tcase_add_loop_test(tests, large_products_and_solves_agree_in_each_launch_shape, 0, 4);
    tcase_add_loop_test(tests, whole_warps_multiply_every_pattern, 0, PATTERNS);
    tcase_add_loop_test(tests, a_matrix_packed_on_the_gpu_is_the_one_packed_on_the_host, 0, PATTERNS);
}
