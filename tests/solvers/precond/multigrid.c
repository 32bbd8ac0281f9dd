/* Multigrid. Smoothed aggregation reduces the error at least by half in each of CG's iterations on these
 * problems, so 8 digits take at most 27. */
#include "tests/support/meshes.h"

enum { MOST_ITERATIONS = 27 };

static int side(int usual)
{
    return on_slow_gpu() ? usual / 2 : usual;
}

static double dot(int64_t n, const double *x, const double *y)
{
    double sum = 0;
    for (int64_t i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}

static mopla_operator *in_layout(const mopla_csr *csr, int layout)
{
    return layout == 0   ? packed(csr, MOPLA_AUTO)
           : layout == 1 ? packed_as_if_large(csr)
           : layout == 2 ? reordered(csr, MOPLA_AUTO)
                         : wrapped_matrix(csr_on_device(csr, 32, 32, 1));
}

START_TEST(the_cycle_is_symmetric_and_converges_in_every_layout)
{
    mopla_multigrid_options options = multigrid_defaults();
    const mopla_csr *csr =
        _i % 2 ? truss(side(12), 5, 4, &options) : diffusion_box(side(20), 11, 9, 1, false);
    const int64_t n = csr->rows;
    mopla_operator *A = in_layout(csr, _i / 2), *M = multigrid_of(A, options);
    const double *x = random_values(n), *y = random_values(n), *Mx = applied(M, x), *My = applied(M, y);
    EXPECT_NEAR(dot(n, y, Mx), dot(n, x, My), 1e-9 * sqrt(dot(n, x, Mx) * dot(n, y, My)));
    ck_assert_int_le(iterations_to(1e-8, csr, A, M), MOST_ITERATIONS);
    ck_assert(info_of(M).levels >= 2 && level_of(M, 0).rows == n && level_of(M, 0).format == MOPLA_FP16);
    ck_assert(level_of(M, 1).rows < n / 2 && level_of(M, (int)info_of(M).levels - 1).format == MOPLA_FP64);
}

START_TEST(iterations_hardly_grow_with_the_mesh)
{
    int64_t iterations[2];
    if (skips_long_run())
        return;
    for (int k = 0; k < 2; k++) {
        const mopla_csr *csr = generated(k ? "unstructured:80000" : "unstructured:2000");
        mopla_operator *A = packed(csr, MOPLA_AUTO);
        iterations[k] = iterations_to(1e-8, csr, A, multigrid_of(A, multigrid_defaults()));
    }
    ck_assert_int_le(2 * iterations[1], 3 * iterations[0] + 2);
}

/* A slender beam, a thin plate and a high contrast. */
START_TEST(automatic_formats_converge_as_fp64_does)
{
    mopla_multigrid_options options = multigrid_defaults();
    if (skips_long_run())
        return;
    const mopla_csr *csr = _i == 0   ? truss(300, 3, 3, &options)
                           : _i == 1 ? truss(50, 50, 2, &options)
                                     : diffusion_box(28, 28, 28, 1e6, false);
    mopla_operator *A = packed(csr, MOPLA_AUTO), *M = multigrid_of(A, options);
    options.storage = MOPLA_FP64;
    mopla_operator *wide = multigrid_of(A, options);
    ck_assert(info_of(wide).formats == 1 << MOPLA_FP64 && info_of(M).bytes < info_of(wide).bytes);
    ck_assert_double_le((double)iterations_to(1e-5, csr, A, M),
                        1.1 * (double)iterations_to(1e-5, csr, A, wide) + 1);
    ck_assert(_i == 1 || level_of(M, 0).format == MOPLA_FP32);
}

START_TEST(a_plan_names_a_level)
{
    mopla_plan_entry entry = MOPLA_PLAN_ENTRY_INIT;
    entry.format = MOPLA_SEG48;
    OK(mopla_plan_set(ctx, "level1", &entry));
    const mopla_csr *csr = diffusion_box(12, 10, 8, 1, false);
    mopla_operator *A = packed(csr, MOPLA_AUTO), *M = multigrid_of(A, multigrid_defaults());
    ck_assert(level_of(M, 0).format == MOPLA_FP16 && level_of(M, 1).format == MOPLA_SEG48);
    ck_assert_int_le(iterations_to(1e-8, csr, A, M), MOST_ITERATIONS);
}

START_TEST(the_bits_do_not_depend_on_the_threads)
{
    const double *first = NULL;
    if (skips_long_run())
        return;
    for (int threads = 1; threads <= 3; threads++) {
        use_threads(threads);
        mopla_multigrid_options options = multigrid_defaults();
        const mopla_csr *csr = _i ? truss(24, 16, 16, &options) : generated("unstructured:40000");
        mopla_operator *A = reordered(csr, MOPLA_AUTO);
        const double *x =
            solved_to(1e-8, A, multigrid_of(A, options), MOPLA_NULL_NONE, NULL, filled(csr->rows, 1)).x;
        first = first ? first : x;
        EXPECT_SAME(x, first, csr->rows);
    }
}

/* The unknowns of `csr` that `kept` lists, in that order. */
static const mopla_csr *selected(const mopla_csr *csr, int64_t count, const int64_t *kept)
{
    matrix *A = matrix_new(count, count, row_begin(csr, csr->rows));
    int64_t *place = scratch(csr->rows, sizeof *place);
    for (int64_t k = 0; k < count; k++)
        place[kept[k]] = k + 1;
    for (int64_t k = 0; k < count; k++)
        for (int64_t e = row_begin(csr, kept[k]); e < row_begin(csr, kept[k] + 1); e++)
            if (place[column_at(csr, e)])
                matrix_add(A, k, place[column_at(csr, e)] - 1, csr->value[e]);
    return matrix_done(A);
}

/* Rollers remove one unknown from some nodes. The rest go node by node, or component by component. */
START_TEST(nodes_may_lack_unknowns_and_be_in_any_order)
{
    mopla_multigrid_options options;
    const mopla_csr *whole = truss(side(16), 4, 4, &options);
    int64_t *kept = scratch(whole->rows, sizeof *kept), count = 0;
    int32_t *components = scratch(whole->rows, sizeof *components);
    double *coordinates = filled(3 * whole->rows, 0);
    for (int64_t k = 0; k < whole->rows; k++) {
        const int64_t row = _i % 2 ? k % options.points * 3 + k / options.points : k;
        if (row % 3 == 1 && options.coordinates[row - 1] == 1001)
            continue;
        memcpy(coordinates + 3 * count, options.coordinates + row / 3 * 3, 3 * sizeof *coordinates);
        components[count] = (int32_t)(row % 3);
        kept[count++] = row;
    }
    options.coordinates = coordinates;
    options.components = components;
    options.points = count;
    const mopla_csr *csr = selected(whole, count, kept);
    mopla_operator *A = in_layout(csr, _i / 2 * 2);
    ck_assert_int_le(iterations_to(1e-8, csr, A, multigrid_of(A, options)), MOST_ITERATIONS);
}

START_TEST(rotations_from_coordinates_or_the_caller_save_iterations)
{
    mopla_multigrid_options rigid, given = multigrid_defaults();
    const mopla_csr *csr = truss(side(40), 3, 3, &rigid);
    const int64_t n = csr->rows;
    double *modes = filled(6 * n, 0);
    for (int64_t row = 0, c = 0; row < n; c = ++row % 3) {
        modes[c * n + row] = 1;
        modes[(3 + c) * n + row] = rigid.coordinates[row - c + (c + 1) % 3];
        modes[(3 + (c + 2) % 3) * n + row] = -rigid.coordinates[row - c + (c + 2) % 3];
    }
    given.near_null = modes;
    given.near_null_count = 6;
    mopla_operator *A = packed(csr, MOPLA_AUTO);
    const int64_t with = iterations_to(1e-7, csr, A, multigrid_of(A, rigid));
    ck_assert_int_le(llabs(iterations_to(1e-7, csr, A, multigrid_of(A, given)) - with), 2);
    ck_assert_int_lt(with, iterations_to(1e-7, csr, A, multigrid_of(A, multigrid_defaults())));
}

static const mopla_csr *tridiagonal(int64_t n, double diagonal, double beside)
{
    matrix *A = matrix_new(n, n, 3 * n);
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = i > 0 ? i - 1 : 0; j <= i + 1 && j < n; j++)
            if (i == j || beside != 0)
                matrix_add(A, i, j, i == j ? diagonal : beside);
    return matrix_done(A);
}

START_TEST(a_matrix_with_nothing_to_coarsen_is_solved)
{
    const mopla_csr *csr = _i == 0   ? tridiagonal(3500, 1, 0)
                           : _i == 1 ? tridiagonal(on_slow_gpu() ? 2700 : 27000, 26, -1)
                                     : tridiagonal(1, 3, 0);
    mopla_operator *A = packed(csr, MOPLA_AUTO), *M = multigrid_of(A, multigrid_defaults());
    ck_assert_int_eq(info_of(M).levels, 1);
    ck_assert_int_le(iterations_to(1e-10, csr, A, M), 10);
}

/* The Laplacian of a power-law graph or of a path with a hub, plus a little on the diagonal. */
static const mopla_csr *with_hubs(int n, bool power_law)
{
    matrix *A = matrix_new(n, n, 6 * (int64_t)n);
    for (int i = 0; i < n; i++) {
        matrix_add(A, i, i, 0.001);
        for (int k = 0; k < 4 && i > 0; k++) {
            const double share = (double)(random_bits() % 1000000) / 1e6;
            matrix_add(A, i, power_law ? (int)(i * share * share * share) : k ? i - 1 : 0, -1);
        }
    }
    matrix_done(A);
    for (int i = 1; i < n; i++)
        for (int64_t e = A->start[i] + 1; e < A->start[i + 1]; e++) {
            A->value[A->start[i]]++;
            A->value[A->start[A->column[e]]]++;
        }
    A->csr.triangles = MOPLA_TRIANGLES_ONE;
    return &A->csr;
}

START_TEST(hubs_cost_bounded_memory)
{
    const mopla_csr *csr = with_hubs(on_slow_gpu() ? 1500 : 30000, _i);
    mopla_operator *A = packed(csr, MOPLA_AUTO), *M = multigrid_of(A, multigrid_defaults());
    const traced_outcome result = solved_to(1e-8, A, M, MOPLA_NULL_NONE, NULL, random_values(csr->rows));
    OK(result.status);
    ck_assert_int_le(result.report.iterations, 2 * (int64_t)MOST_ITERATIONS);
    ck_assert_int_le(info_of(M).bytes, 3 * info_of(A).fp64_bytes);
}

/* The first matrix is that of a short time step, which has nothing to coarsen. */
START_TEST(new_values_get_the_levels_that_suit_them)
{
    const mopla_csr *before = diffusion_box(side(18), 9, 9, 1, false),
                    *after = diffusion_box(side(18), 9, 9, 3, false);
    for (int64_t e = 0; e < row_begin(after, after->rows); e++)
        ((double *)after->value)[e] *= 1e5;
    for (int64_t e = 0; e < row_begin(before, before->rows); e++)
        ((double *)before->value)[e] *= ((double *)before->value)[e] < 0 ? 1e-3 : 1;
    mopla_operator *A = in_layout(before, _i / 2 * 2), *M = multigrid_of(A, multigrid_defaults());
    ck_assert_int_eq(info_of(M).levels, 1);
    OK(mopla_sparse_replace_values(A, after));
    if (_i % 2)
        OK(mopla_preconditioner_refresh(M));
    ck_assert_int_le(iterations_to(1e-8, after, A, M), MOST_ITERATIONS);
    ck_assert_int_eq(level_of(M, 1).rows, level_of(multigrid_of(A, multigrid_defaults()), 1).rows);
}

START_TEST(bad_input_is_refused_by_name)
{
    mopla_multigrid_options options, bad;
    mopla_operator *A = packed(truss(3, 2, 2, &options), MOPLA_AUTO), *M;
    FAILS(mopla_multigrid_create(as_functions(A), NULL, &M), MOPLA_INVALID_INPUT, "needs a sparse matrix");
    FAILS(mopla_multigrid_create(reordered(SQUARE(3, 2, 1, 0, 1, 0, 1, 0, 1, 0), MOPLA_AUTO), NULL, &M),
          MOPLA_NOT_DEFINITE, "row 2");
    FAILS(mopla_preconditioner_refresh(A), MOPLA_INVALID_INPUT, "can be refreshed");
    FAILS(mopla_multigrid_describe_level(A, 0, NULL), MOPLA_INVALID_INPUT, "has 0 levels");
#define REFUSED(change, words) \
    (bad = options, bad.change, FAILS(mopla_preconditioner_create(A, &bad, &M), MOPLA_INVALID_INPUT, words))
    REFUSED(points = 7, "7 points for 36 unknowns");
    REFUSED(dimensions = 4, "2 or 3 coordinates");
    REFUSED(block_size = 5, "do not make nodes of 5");
    REFUSED(block_size = 2, "12 points for 36 unknowns");
    REFUSED(coordinates = filled(36, NAN), "point 1 is not finite");
    REFUSED(near_null_count = 13, "up to 12");
    REFUSED(storage = MOPLA_FIXED16, "fixed16");
    options.near_null_count = 1;
    REFUSED(near_null = filled(36, 0), "vector 1 is zero");
    ck_assert(!M);
}

static mopla_status build_refresh_and_solve(job *j)
{
    mopla_multigrid_options options;
    mopla_sparse_options storage = storing_as(MOPLA_AUTO);
    storage.reorder = MOPLA_REORDER_ON;
    const mopla_csr *csr = truss(4, 2, 2, &options);
    STEP(mopla_context_create(&target, &j->ctx));
    STEP(mopla_vector_create(j->ctx, csr->rows, &j->b));
    STEP(mopla_vector_create(j->ctx, csr->rows, &j->x));
    STEP(mopla_sparse_create(j->ctx, csr, &storage, &j->A));
    STEP(mopla_multigrid_create(j->A, &options, &j->M));
    STEP(mopla_apply(j->M, 1, j->b, 0, j->x));
    STEP(mopla_preconditioner_create(j->A, &options, &j->point));
    STEP(mopla_sparse_create(j->ctx, diffusion_box(4, 4, 1, 1, true), NULL, &j->small));
    STEP(mopla_multigrid_create(j->small, NULL, &j->built));
    STEP(mopla_preconditioner_refresh(j->built));
    STEP(mopla_solver_create(j->small, j->built, NULL, &j->solver));
    STEP(mopla_solver_set_null_space(j->solver, MOPLA_NULL_GIVEN, 1, filled(16, 1)));
    STEP(mopla_solver_set_null_space(j->solver, MOPLA_NULL_CONSTANT, 0, NULL));
    STEP(mopla_vector_upload(j->ctx, 1, VECTOR(1), j->b));
    return mopla_solve(j->solver, j->b, j->x, NULL);
}

START_TEST(each_allocation_may_fail)
{
    if (skips_long_run())
        return;
    expect_clean_failures(build_refresh_and_solve, 300);
}

TEST_FILE(kernels, multigrid)
{
    tcase_add_loop_test(tests, the_cycle_is_symmetric_and_converges_in_every_layout, 0, 8);
    tcase_add_test(tests, iterations_hardly_grow_with_the_mesh);
    tcase_add_loop_test(tests, automatic_formats_converge_as_fp64_does, 0, 3);
    tcase_add_test(tests, a_plan_names_a_level);
    tcase_add_loop_test(tests, the_bits_do_not_depend_on_the_threads, 0, 2);
    tcase_add_loop_test(tests, nodes_may_lack_unknowns_and_be_in_any_order, 0, 4);
    tcase_add_test(tests, rotations_from_coordinates_or_the_caller_save_iterations);
    tcase_add_loop_test(tests, a_matrix_with_nothing_to_coarsen_is_solved, 0, 3);
    tcase_add_loop_test(tests, hubs_cost_bounded_memory, 0, 2);
    tcase_add_loop_test(tests, new_values_get_the_levels_that_suit_them, 0, 4);
    tcase_add_test(tests, bad_input_is_refused_by_name);
    tcase_add_test(tests, each_allocation_may_fail);
}
