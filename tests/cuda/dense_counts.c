/* What the dense factorisations cost, by the emulator's exact counts. */
#include "tests/support/support.h"

/* A monitor that stores what has happened since its last call. The Cholesky calls it after each column, and
 * refinement before each residual. */
typedef struct step_counts {
    gpu_counts at[64];
    int count;
} step_counts;

static int count_step(void *user, double done)
{
    (void)done;
    step_counts *steps = user;
    ck_assert_int_lt(steps->count, 64);
    steps->at[steps->count++] = emulator_take_counts();
    return 0;
}

/* The benchmark's matrix has 30 tiles a side too. The shares depend on that number, and hardly on the tiles'
 * size. */
START_TEST(most_flops_of_the_mixed_cholesky_have_fp16_inputs)
{
    const char *asked = getenv("MOPLA_TEST_TILE");
    const int64_t tile = asked ? strtol(asked, NULL, 10) : 20, n = tile * 60000 / 2048;
    double *coordinates = filled(2 * n, 0);
    OK(mopla_sites_generate(ctx, n, 2, 0.4, 1, coordinates));
    mopla_operator *A =
        covariance_of(in_good_order(mopla_sites_from(n, 2, coordinates)), matern(1, 0.1, 0.5, 0));
    mopla_cholesky_options options = factoring_at(1e-4, tile);
    options.arithmetic = MOPLA_ARITHMETIC_MIXED;
    step_counts columns = {0};
    options.monitor = count_step;
    options.monitor_user = &columns;
    emulator_take_counts();
    mopla_operator *L = factored(A, options);
    /* The first column has no updates, and its count takes in the probes of A, which are not the
     * factorisation's. */
    double fp16_flops = 0, flops = 2 * (double)(tile * tile * n);
    for (int k = 1; k < columns.count; k++) {
        fp16_flops += columns.at[k].fp16_flops;
        flops += columns.at[k].flops;
        ck_assert_int_eq(columns.at[k].urgent_panels, 1);
    }
    const double share = fp16_flops / flops,
                 error = asked ? report_of(L).backward_error : backward_error(entries_of(A), L);
    printf("order %d: FP16 inputs in %.1f%% of the flops; backward error %.1e\n", (int)n, 100 * share, error);
    ck_assert(report_of(L).retries == 0 && error <= options.accuracy && columns.count == 30);
    ck_assert_double_ge(share, 0.7);
}

START_TEST(compression_waits_once_a_column)
{
    enum { TILE = 48, COLUMNS = 10 };
    mopla_operator *A =
        covariance_of(in_good_order(scattered_sites(TILE * COLUMNS, 2, false)), matern(1, 0.1, 0.5, 0));
    int64_t waits[2];
    for (int low_rank = 0; low_rank < 2; low_rank++) {
        emulator_take_counts();
        mopla_operator *L = factored(A, (low_rank ? compressing_at : factoring_at)(1e-4, TILE));
        waits[low_rank] = emulator_take_counts().waits;
        ck_assert(report_of(L).retries == 0 && report_of(L).low_rank_tiles >= low_rank * 3 * COLUMNS);
    }
    printf("%d columns: %d waits with dense tiles, and %d with low-rank ones\n", COLUMNS, (int)waits[0],
           (int)waits[1]);
    ck_assert_int_le(waits[1] - waits[0], COLUMNS);
}

enum { ORDER = 160, BLOCK = 32, MATRIX_BYTES = 8 * ORDER * ORDER };

START_TEST(steps_of_refinement_allocate_nothing_and_move_no_matrix)
{
    const double *host = conditioned(ORDER, 1e4), *b = random_values(ORDER);
    const mopla_lu_options options = lu_with(MOPLA_ARITHMETIC_MIXED, BLOCK);
    mopla_operator *A, *F;
    OK(mopla_dense_wrap(ctx, ORDER, _i ? host : on_device(ORDER * ORDER, host), ORDER, &A));
    emulator_take_counts();
    OK(mopla_lu_create(keep_operator(A), &options, &F));
    const gpu_counts factoring = emulator_take_counts();
    ck_assert(factoring.bus_bytes / MATRIX_BYTES == _i && factoring.urgent_panels == ORDER / BLOCK - 1);

    double *B = on_device(ORDER, b), *X = on_device(ORDER, b);
    step_counts steps = {0};
    mopla_refine_options refining = MOPLA_REFINE_OPTIONS_INIT;
    refining.monitor = count_step;
    refining.monitor_user = &steps;
    refining.max_condition = INFINITY;
    OK(mopla_refine(A, keep_operator(F), &refining, 1, B, ORDER, X, ORDER, NULL));
    count_step(&steps, 1);
    ck_assert(steps.count >= 4 && steps.at[0].bus_bytes / MATRIX_BYTES == _i);
    for (int k = 1; k < steps.count; k++) /* the first residual takes the products' workspace */
        ck_assert(steps.at[k].allocations == (k == 1) && steps.at[k].bus_bytes < MATRIX_BYTES / 10);
}

START_TEST(a_whole_solve_sends_a_host_matrix_once)
{
    const double *A = conditioned(ORDER, 1e4), *b = random_values(ORDER);
    const mopla_lu_options options = lu_with(MOPLA_ARITHMETIC_MIXED, BLOCK);
    double *B = on_device(ORDER, b), *X = on_device(ORDER, b);
    emulator_take_counts();
    OK(mopla_lu_solve(ctx, ORDER, A, ORDER, &options, 1, B, ORDER, X, ORDER, NULL));
    ck_assert_int_eq(emulator_take_counts().bus_bytes / MATRIX_BYTES, 1);
    ck_assert_double_le(residual_ratio(ORDER, A, b, on_host(ORDER, X)), 30);
}

START_TEST(a_failure_of_any_call_to_cusolver_is_reported)
{
    mopla_operator *A = covariance_of(scattered_sites(24, 2, false), matern(1, 0.1, 0.5, 0)), *F;
    if (_i) {
        OK(mopla_dense_wrap(ctx, 24, entries_of(A), 24, &A));
        keep_operator(A);
    }
    const mopla_lu_options lu = lu_with(MOPLA_ARITHMETIC_MIXED, 8);
    const mopla_cholesky_options cholesky = factoring_at(1e-6, 8);
    for (int call = 1;; call++) {
        emulator_fail_solver(call);
        const mopla_status status =
            _i ? mopla_lu_create(A, &lu, &F) : mopla_cholesky_create(A, &cholesky, &F);
        mopla_operator_destroy(F);
        if (!emulator_fail_solver(0)) {
            ck_assert(status == MOPLA_OK && call > 9);
            return;
        }
        FAILS(status, MOPLA_DEVICE_ERROR, "cuSOLVER had an internal error");
    }
}

TEST_FILE(counts, dense_counts)
{
    tcase_add_test(tests, most_flops_of_the_mixed_cholesky_have_fp16_inputs);
    tcase_add_test(tests, compression_waits_once_a_column);
    tcase_add_loop_test(tests, steps_of_refinement_allocate_nothing_and_move_no_matrix, 0, 2);
    tcase_add_test(tests, a_whole_solve_sends_a_host_matrix_once);
    tcase_add_loop_test(tests, a_failure_of_any_call_to_cusolver_is_reported, 0, 2);
}
