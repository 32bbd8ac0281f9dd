/* Reordered matrices, several columns, and rows of other ranks. */
#include "sparse/csr/remote_rows.h"
#include "tests/mpi/ranks.h"

START_TEST(each_rank_reorders_its_rows_and_columns_go_together)
{
    enum { COLUMNS = 3 };
    const mopla_csr *whole = shuffled(generated(on_slow_gpu() ? "elasticity:2" : "elasticity:5"), 3);
    const int64_t n = whole->rows;
    const double *B = random_values(COLUMNS * n);
    mopla_sparse_options storage = storing_as(MOPLA_AUTO);
    mopla_solver_options options = using_method(MOPLA_METHOD_CG);
    storage.reorder = MOPLA_REORDER_ON;
    options.rtol = 1e-6;
    use_ranks(0);
    const share rows = share_of(n, false);
    mopla_operator *A = packed_share(whole, rows, storage);
    ck_assert_int_gt(info_of(A).tiles, 0);
    OK(mopla_sparse_replace_values(A, rows_of(whole, rows)));
    expect_product(whole, B, joined(rows, applied(A, part_of(rows, B))), 0);
    expect_product(whole, B, joined(rows, applied_transposed(A, part_of(rows, B))), 0);

    double *own_B = filled(COLUMNS * rows.own, 0), *X = on_device(COLUMNS * rows.own, own_B);
    for (int j = 0; j < COLUMNS; j++)
        memcpy(own_B + j * rows.own, B + j * n + rows.first, (size_t)rows.own * sizeof *B);
    mopla_solver *solver;
    OK(mopla_solver_create(A, blocks_of(A, 0, MOPLA_AUTO), &options, &solver));
    OK(mopla_solve_columns(solver, COLUMNS, on_device(COLUMNS * rows.own, own_B), rows.own, X, rows.own,
                           NULL));
    mopla_solver_destroy(solver);
    for (int j = 0; j < COLUMNS; j++)
        ck_assert(true_residual(whole, B + j * n, joined(rows, on_host(rows.own, X + j * rows.own))) <= 1e-6);
}

/* The ranks' own columns are numbered backwards. */
START_TEST(rows_come_from_their_owners)
{
    const mopla_csr *whole = generated("transport:4");
    const int64_t n = whole->rows;
    use_ranks(24);
    const share mine = share_of(n, false);
    const int64_t first = row_begin(whole, mine.first),
                  entries = row_begin(whole, mine.first + mine.own) - first;
    const host_csr own = {mine.own, n, scratch(mine.own + 1, 8), scratch(entries, 4),
                          .value = (double *)whole->value + first};
    int64_t *global_column = scratch(n, 8), *wanted = scratch(n, 8), count = 0;
    for (int64_t i = 0; i <= mine.own; i++)
        own.start[i] = row_begin(whole, mine.first + i) - first;
    for (int64_t e = 0; e < entries; e++)
        own.column[e] = (int32_t)(n - 1 - column_at(whole, first + e));
    for (int64_t j = 0; j < n; j++) {
        global_column[j] = n - 1 - j;
        if ((j < mine.first || j >= mine.first + mine.own) && (j + rank) % 3)
            wanted[count++] = j;
    }
    remote_rows fetched;
    OK(csr_fetch_rows(ctx, (distribution){n, mine.first, mine.own, 0}, &own, global_column, count, wanted,
                      &fetched));
    int64_t at = 0;
    for (int64_t k = 0; k < count; k++) {
        ck_assert_int_eq(fetched.start[k], at);
        for (int64_t e = row_begin(whole, wanted[k]); e < row_begin(whole, wanted[k] + 1); e++, at++)
            ck_assert(fetched.entries[at].column == column_at(whole, e) &&
                      fetched.entries[at].value == whole->value[e]);
    }
    ck_assert_int_eq(fetched.start[count], at);
    remote_rows_release(ctx, &fetched);
}

static void expect_partition(const mopla_csr *whole, const mopla_csr *part, const int64_t *order,
                             int node_size)
{
    const int64_t n = whole->rows;
    mopla_operator *A = packed(part, MOPLA_FP64);
    const share rows = share_of_y(A);
    const double *x = random_values(n);
    double *ordered = filled(n, 0), *y = filled(n, NAN);
    for (int64_t i = 0; i < n; i++) {
        ordered[i] = x[order[i]];
        ck_assert_int_eq(order[i], order[i - i % node_size] + i % node_size);
    }
    const double *found = joined(rows, applied(A, part_of(rows, ordered)));
    for (int64_t i = 0; i < n; i++)
        y[order[i]] = found[i];
    expect_product(whole, x, y, 0);
    expect_same_on_all(order, (size_t)n * sizeof *order);
    const double entries = (double)row_begin(whole, n) / ranks;
    ck_assert(rows.first % node_size == 0);
    EXPECT_NEAR((double)row_begin(part, part->rows), entries, 0.05 * entries);
}

/* The shares are uneven, one may be empty, and they cut through nodes. */
START_TEST(a_partition_is_the_same_matrix_in_balanced_parts)
{
    const mopla_csr *whole = shuffled(generated("elasticity:10"), 3), *grid_order = generated("poisson:12");
    int64_t *order = scratch(whole->rows, sizeof *order);
    mopla_csr *part;
    use_ranks(0);
    for (int named = 0; named <= 3; named += 3) {
        share rows = share_of(whole->rows, false);
        if (named == 0) {
            const int64_t end = (rows.first + rows.own) / 3 * 3;
            rows.first = rows.first / 3 * 3;
            rows.own = end - rows.first;
        }
        OK(mopla_csr_partition(ctx, rows_of(whole, rows), named, order, &part));
        ck_assert((part != NULL) == (ranks > 1));
        if (part)
            expect_partition(whole, keep_csr(part), order, 3);
    }
    OK(mopla_csr_partition(ctx, rows_of(grid_order, share_of(grid_order->rows, false)), 0, order, &part));
    ck_assert(!part);
    ALL_FAIL(mopla_csr_partition(ctx, rows_of(whole, (share){.own = 1}), 0, order, &part),
             MOPLA_INVALID_INPUT, "square");
}

void add_mesh_tests(Suite *suite)
{
    add_test(suite, a_partition_is_the_same_matrix_in_balanced_parts);
    add_test(suite, each_rank_reorders_its_rows_and_columns_go_together);
    add_test(suite, rows_come_from_their_owners);
}
