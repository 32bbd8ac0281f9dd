/* Fails each allocation of a dense job in turn. */
#include "tests/support/support.h"

static const double places[] = {0, 1, 2.5, 3, 4.5, 6}, measured[] = {1, 2, 2, 1, 0, 1},
                    array[] = {4, 1, 1, 1, 4, 1, 1, 1, 4};

/* On a GPU the factor is streamed. */
static mopla_cholesky_options mixed(int64_t tile_size)
{
    mopla_cholesky_options options = factoring_at(1e-6, tile_size);
    options.arithmetic = MOPLA_ARITHMETIC_MIXED;
    options.gpu_bytes = 0;
    return options;
}

static int fill(void *user, int64_t first_row, int64_t first_col, int rows, int cols, double *block,
                int64_t ld)
{
    (void)user;
    for (int j = 0; j < cols; j++)
        for (int i = 0; i < rows; i++)
            block[i + j * ld] = array[first_row + i + 3 * (first_col + j)];
    return 0;
}

static mopla_status factor_an_array(job *j)
{
    const mopla_cholesky_options options = mixed(1);
    mopla_cholesky_info info = MOPLA_CHOLESKY_INFO_INIT;
    mopla_tile_info tile = MOPLA_TILE_INFO_INIT;
    STEP(job_begin(j));
    STEP(mopla_symmetric_wrap(j->ctx, 3, array, 3, &j->A));
    STEP(mopla_cholesky_create(j->A, &options, &j->M));
    STEP(mopla_cholesky_describe(j->M, &info));
    return mopla_cholesky_describe_tile(j->M, 1, 0, &tile);
}

static mopla_status use_a_factor(job *j)
{
    const mopla_cholesky_options options = mixed(0);
    STEP(job_begin(j));
    STEP(mopla_symmetric_create(j->ctx, 3, fill, NULL, &j->A));
    STEP(mopla_symmetric_copy(j->A, j->x, 3));
    STEP(mopla_cholesky_create(j->A, &options, &j->M));
    STEP(mopla_cholesky_multiply(j->M, false, 2, j->b, 3, j->x, 3));
    STEP(mopla_cholesky_solve_triangle(j->M, true, 2, j->x, 3));
    return mopla_refine(j->A, j->M, NULL, 2, j->b, 3, j->x, 3, NULL);
}

static mopla_status factor_in_low_rank(job *j)
{
    const int n = on_gpu() ? 32 : 256; /* a CPU sketches tiles of 128 */
    double line[256];
    for (int i = 0; i < n; i++)
        line[i] = i;
    const mopla_sites sites = mopla_sites_from(n, 1, line);
    const mopla_covariance c = matern(1, 9, 0.5, 0);
    mopla_cholesky_options options = mixed(n / 2);
    options.tiles = MOPLA_TILES_LOW_RANK;
    STEP(job_begin(j));
    STEP(mopla_covariance_create(j->ctx, &sites, &c, &j->A));
    return mopla_cholesky_create(j->A, &options, &j->M);
}

static mopla_status fall_back_in_lu(job *j)
{
    mopla_lu_options options = lu_with(MOPLA_ARITHMETIC_MIXED, 1);
    options.cpu_share = -1;
    options.gpu_bytes = 0;
    STEP(job_begin(j));
    STEP(mopla_vector_upload(j->ctx, 2, measured, j->b));
    return mopla_lu_solve(j->ctx, 2, VECTOR(1, 1, 1, 1 + 0x1p-30), 2, &options, 1, j->b, 2, j->x, 2, NULL);
}

static mopla_status refine_in_odd_units(job *j)
{
    const mopla_cholesky_options options = mixed(1);
    static const double uneven[] = {4e20, 1e10, 1e10, 4};
    STEP(job_begin(j));
    STEP(mopla_symmetric_wrap(j->ctx, 2, uneven, 2, &j->A));
    STEP(mopla_cholesky_create(j->A, &options, &j->M));
    return mopla_refine(j->A, j->M, NULL, 1, j->b, 2, j->x, 2, NULL);
}

/* The estimate is above this limit, and that in the solution's units is not. */
static mopla_status judge_in_other_units(job *j)
{
    static const double steep[] = {1, 0, 0, -1, 1, 0, -1, -1, 1};
    mopla_refine_options options = MOPLA_REFINE_OPTIONS_INIT;
    options.max_condition = 8;
    STEP(job_begin(j));
    STEP(mopla_dense_wrap(j->ctx, 3, steep, 3, &j->A));
    STEP(mopla_lu_create(j->A, NULL, &j->M));
    STEP(mopla_apply_transposed(j->M, 1, j->b, 0, j->x));
    return mopla_refine(j->A, j->M, &options, 1, j->b, 3, j->x, 3, NULL);
}

static mopla_status run_linpack(job *j)
{
    mopla_lu_info info = MOPLA_LU_INFO_INIT;
    double residual;
    STEP(job_begin(j));
    STEP(mopla_linpack_create(j->ctx, 3, j->b, &j->A));
    STEP(mopla_lu_create(j->A, NULL, &j->M));
    STEP(mopla_lu_describe(j->M, &info));
    STEP(mopla_apply(j->M, 1, j->b, 0, j->x));
    return mopla_linpack_check(j->A, j->b, j->x, &residual);
}

static mopla_status multiply_by_each_kind(job *j)
{
    STEP(job_begin(j));
    STEP(mopla_problem_generate(j->ctx, "poisson:2", &j->made));
    STEP(mopla_symmetric_wrap_csr(j->ctx, j->made, &j->A));
    STEP(mopla_dense_wrap_csr(j->ctx, j->made, &j->M));
    STEP(mopla_dense_create(j->ctx, 3, fill, NULL, &j->small));
    STEP(mopla_dense_wrap(j->ctx, 3, array, 3, &j->wrapped));
    mopla_operator *const kinds[] = {j->A, j->M, j->small, j->wrapped};
    for (int k = 0; k < 4; k++)
        STEP(mopla_apply_columns(kinds[k], 2, 2, j->b, 8, 1, j->x, 8));
    return MOPLA_OK;
}

static mopla_status fit_and_predict(job *j)
{
    const mopla_sites sites = mopla_sites_from(6, 1, places);
    const mopla_cholesky_options options = mixed(0);
    mopla_covariance c = squared_exponential(NAN, 1, 0);
    double values[12];
    STEP(job_begin(j));
    STEP(mopla_geo_create(j->ctx, &sites, measured, MOPLA_MEAN_CONSTANT, &options, &j->geo));
    STEP(mopla_geo_fit(j->geo, &c, NULL, NULL));
    STEP(mopla_geo_predict(j->geo, &c, &sites, values, values + 6));
    return mopla_geo_simulate_conditional(j->geo, &c, &sites, 1, 2, values);
}

static mopla_status simulate_a_field(job *j)
{
    double at[12], values[6];
    int64_t order[6];
    const mopla_sites sites = mopla_sites_from(6, 2, at);
    const mopla_covariance c = matern(1, 0.1, 0.8, 0);
    mopla_likelihood likelihood = MOPLA_LIKELIHOOD_INIT;
    STEP(job_begin(j));
    STEP(mopla_sites_generate(j->ctx, 6, 2, 0.4, 1, at));
    STEP(mopla_sites_order(j->ctx, &sites, order));
    STEP(mopla_sites_find_duplicates(j->ctx, &sites, order));
    STEP(mopla_geo_simulate(j->ctx, &sites, &c, NULL, 1, 1, values));
    STEP(mopla_geo_create(j->ctx, &sites, values, MOPLA_MEAN_ZERO, NULL, &j->geo));
    return mopla_geo_likelihood(j->geo, &c, &likelihood);
}

static mopla_status (*const jobs[])(job *) = {
    factor_an_array,       use_a_factor,    factor_in_low_rank, fall_back_in_lu,     run_linpack,
    multiply_by_each_kind, fit_and_predict, simulate_a_field,   refine_in_odd_units, judge_in_other_units};

START_TEST(each_failed_allocation_is_reported_and_leaks_nothing)
{
    expect_clean_failures(jobs[_i], 15);
}

TEST_FILE(dense, dense_faults)
{
    tcase_add_loop_test(tests, each_failed_allocation_is_reported_and_leaks_nothing, 0,
                        sizeof jobs / sizeof *jobs);
}
