/* Multigrid and null spaces on several ranks, against one process. */
#include "tests/mpi/ranks.h"
#include "tests/support/meshes.h"

/* Shares cut through nodes, so each unknown gets its own point and component. */
static mopla_multigrid_options options_for(share rows, mopla_multigrid_options whole)
{
    double *coordinates = filled(3 * rows.own, 0);
    int32_t *components = scratch(rows.own, sizeof *components);
    if (!whole.coordinates)
        return whole;
    for (int64_t i = 0; i < rows.own; i++) {
        memcpy(coordinates + 3 * i, whole.coordinates + (rows.first + i) / 3 * 3, 3 * sizeof *coordinates);
        components[i] = (int32_t)((rows.first + i) % 3);
    }
    whole.coordinates = coordinates;
    whole.components = components;
    whole.points = rows.own;
    return whole;
}

START_TEST(multigrid_takes_about_the_iterations_of_one_process)
{
    for (int k = 0; k < (on_slow_gpu() ? 2 : 4); k++) {
        mopla_multigrid_options options = multigrid_defaults();
        mopla_sparse_options storage = storing_as(MOPLA_AUTO);
        const int side = on_slow_gpu() ? 4 : k % 2 ? 6 : 20;
        const mopla_csr *whole =
            k % 2 ? truss(side, side, 5 * side, &options) : diffusion_box(side, side, 5 * side, 1, false);
        const double *b = filled(whole->rows, 1);
        storage.reorder = k < 2 ? MOPLA_REORDER_ON : MOPLA_REORDER_OFF;
        use_threads(1);
        mopla_operator *A = packed_share(whole, (share){whole->rows, 0, whole->rows, 0}, storage);
        const int64_t alone = iterations_to(1e-8, whole, A, multigrid_of(A, options));
        use_ranks(0);
        const share rows = share_of(whole->rows, false);
        A = packed_share(whole, rows, storage);
        mopla_operator *M = multigrid_of(A, options_for(rows, options));
        OK(mopla_preconditioner_refresh(M));
        const traced_outcome result = solved_to(1e-8, A, M, MOPLA_NULL_NONE, NULL, b);
        OK(result.status);
        ck_assert_double_le(true_residual(whole, b, joined(rows, result.x)), 1e-8);
        ck_assert_double_le((double)result.report.iterations, 1.2 * (double)alone + 1);
        ck_assert_int_eq(level_of(M, 0).rows, whole->rows);
    }
}

START_TEST(floating_parts_are_found_across_ranks)
{
    const mopla_csr *body = diffusion_box(5, 4, 3, 1, true),
                    *whole =
                        shuffled(side_by_side(side_by_side(body, diffusion_box(9, 1, 1, 1, false)), body), 1);
    const double *b = random_values(whole->rows);
    mopla_operator *A = packed(whole, MOPLA_AUTO);
    const traced_outcome alone = solved_to(1e-12, A, NULL, MOPLA_NULL_CONSTANT, NULL, b);
    use_ranks(0);
    const share rows = share_of(whole->rows, false);
    A = packed_share(whole, rows, storing_as(MOPLA_AUTO));
    const traced_outcome result = solved_to(1e-12, A, multigrid_of(A, multigrid_defaults()),
                                            MOPLA_NULL_CONSTANT, NULL, part_of(rows, b));
    OK(result.status);
    ck_assert_int_eq(result.report.null_vectors, 2);
    EXPECT_NEAR(result.report.inconsistency, alone.report.inconsistency, 1e-13);
    expect_close(whole->rows, joined(rows, result.x), alone.x, 1e-8);
}

START_TEST(all_ranks_turn_to_multigrid_together)
{
    const mopla_csr *whole = diffusion_box(1200, 1, 1, 1, false);
    use_ranks(0);
    mopla_operator *A = packed_share(whole, share_of(whole->rows, false), storing_as(MOPLA_AUTO));
    const traced_outcome result = solved_to(1e-6, A, automatic_for(A, multigrid_defaults()), MOPLA_NULL_AUTO,
                                            NULL, filled(whole->rows, 1));
    OK(result.status);
    /* One rank may take the direct solve, which costs a chain next to nothing. */
    ck_assert_str_eq(result.attempts[1].preconditioner, ranks == 1 ? "lu" : "amg");
}

void add_multigrid_tests(Suite *suite)
{
    add_test(suite, multigrid_takes_about_the_iterations_of_one_process);
    add_test(suite, floating_parts_are_found_across_ranks);
    add_test(suite, all_ranks_turn_to_multigrid_together);
}
