/* Fails each allocation of a dense job in turn. */
#include "tests/support.h"

typedef struct dense_job {
    mopla_context *ctx;
    mopla_table *table;
    mopla_geo *geo;
    mopla_operator *A, *L;
    double *vectors;
} dense_job;

static mopla_status run_job(dense_job *j, int part)
{
    const double at[] = {0, 1, 2.5, 3, 4.5, 6}, y[] = {1, 2, 2, 1, 0, 1},
                 array[] = {4, 1, 1, 1, 4, 1, 1, 1, 4};
    const mopla_sites sites = mopla_sites_from(6, 1, at);
    mopla_cholesky_options options = factoring_at(1e-6, part == 0 ? 1 : 0);
    options.arithmetic = MOPLA_ARITHMETIC_MIXED;
    options.gpu_bytes = 0;
    mopla_covariance c = squared_exponential(NAN, 1, 0);
    double values[12];
    int64_t order[6];
    STEP(mopla_context_create(&target, &j->ctx));
    if (part == 2) {
        mopla_lu_options lu = lu_with(MOPLA_ARITHMETIC_MIXED, 1);
        lu.cpu_share = -1;
        lu.gpu_bytes = 0;
        STEP(mopla_vector_create(j->ctx, 4, &j->vectors));
        STEP(mopla_vector_upload(j->ctx, 2, y, j->vectors));
        return mopla_lu_solve(j->ctx, 2, 1, VECTOR(1, 1, 1, 1 + 0x1p-30), 2, j->vectors, 2, j->vectors + 2, 2,
                              &lu, NULL);
    }
    if (part == 3) {
        double line[32];
        for (int i = 0; i < 32; i++)
            line[i] = i;
        const mopla_sites many = mopla_sites_from(32, 1, line);
        c = matern(1, 9, 0.5, 0);
        options.tiles = MOPLA_TILES_LOW_RANK;
        options.tile_size = 16;
        STEP(mopla_covariance_create(j->ctx, &many, &c, &j->A));
        return mopla_cholesky_create(j->A, &options, &j->L);
    }
    if (part == 0) {
        STEP(mopla_table_read(j->ctx, "sites.csv", &j->table));
        STEP(mopla_sites_order(j->ctx, &sites, order));
        STEP(mopla_symmetric_wrap(j->ctx, 3, array, 3, &j->A));
        return mopla_cholesky_create(j->A, &options, &j->L);
    }
    STEP(mopla_geo_create(j->ctx, &sites, y, MOPLA_MEAN_CONSTANT, &options, &j->geo));
    STEP(mopla_geo_fit(j->geo, &c, NULL, NULL));
    STEP(mopla_covariance_create(j->ctx, &sites, &c, &j->A));
    STEP(mopla_geo_predict(j->geo, &c, &sites, values, values + 6));
    return mopla_geo_simulate_conditional(j->geo, &c, &sites, 1, 2, values);
}

START_TEST(each_failed_allocation_is_reported_and_leaks_nothing)
{
    write_file("sites.csv", "x;y\n1;2\n");
    const int64_t live = allocated.live;
    for (int64_t failing = 1;; failing++) {
        dense_job j = {0};
        allocated.fail_at = allocated.made + failing;
        const mopla_status status = run_job(&j, _i);
        const bool failed = allocated.made >= allocated.fail_at;
        EXPECT(status == (failed ? MOPLA_OUT_OF_MEMORY : MOPLA_OK) &&
                   (!failed || strstr(mopla_context_message(j.ctx), "memory")),
               "allocation %d: %s: %s", (int)failing, mopla_status_name(status),
               mopla_context_message(j.ctx));
        mopla_vector_destroy(j.ctx, j.vectors);
        mopla_context_destroy(j.ctx);
        mopla_table_destroy(j.table);
        mopla_geo_destroy(j.geo);
        mopla_operator_destroy(j.A);
        mopla_operator_destroy(j.L);
        EXPECT(allocated.live == live, "allocation %d leaks", (int)failing);
        if (!failed) {
            ck_assert_int_gt(failing, 20);
            return;
        }
    }
}

void add_dense_faults_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_failed_allocation_is_reported_and_leaks_nothing, 0, 4);
}
