#include "tests/support/support.h"

static const struct {
    const char *name;
    int64_t order;
} problems[] = {{"diffusion:5", 180},      {"elasticity:4", 300}, {"poisson:6", 216},
                {"unstructured:900", 900}, {"diffusion:1", 4},    {"Elasticity:1", 12},
                {"poisson:1", 1},          {"unstructured:1", 1}, {"unstructured:9", 9}};

START_TEST(a_problem_is_symmetric_and_definite)
{
    const mopla_csr *csr = generated(problems[_i].name);
    const int64_t n = csr->rows;
    mopla_csr_info info = MOPLA_CSR_INFO_INIT;
    OK(mopla_csr_describe(ctx, csr, &info));
    ck_assert(n == problems[_i].order && info.symmetric);
    OK(solved(packed(csr, MOPLA_AUTO), NULL, NULL, random_values(n), filled(n, 0)).status);
}

START_TEST(rows_are_the_same_however_they_are_cut)
{
    const char *const others[] = {"gaia:2", "transport:6", "rmat:11", "web:2001"},
                      *name = _i < 3 ? problems[_i].name : others[_i - 3];
    const mopla_csr *whole = generated(name);
    mopla_csr *part;
    OK(mopla_problem_generate_rows(ctx, name, 43, 100, &part));
    const int64_t skip = row_begin(whole, 43), entries = row_begin(keep_csr(part), 100);
    ck_assert(part->cols == whole->cols && entries == row_begin(whole, 143) - skip);
    for (int64_t e = 0; e < entries; e++)
        EXPECT(part->value[e] == whole->value[skip + e] && column_at(part, e) == column_at(whole, skip + e),
               "entry %d", (int)e);
}

/* Only the nodes beside the fixed face feel a rigid motion: here a shift along z and a turn about it. */
START_TEST(elasticity_has_rigid_motions)
{
    const mopla_csr *csr = generated("elasticity:3");
    double *u = filled(csr->rows, 1);
    for (int64_t node = 0; node < csr->rows / 3; node++) {
        u[3 * node] = -(double)(node / 4 % 4);
        u[3 * node + 1] = (double)(node % 4);
    }
    const double *force = reference_product(csr, u, false), *size = reference_product(csr, u, true);
    for (int64_t row = 3 * 16; row < csr->rows; row++)
        EXPECT(fabs(force[row]) <= 81 * DBL_EPSILON * size[row], "row %d", (int)row);
    ck_assert(force[2] > 0);
}

START_TEST(the_unstructured_graph_is_banded_with_16_neighbours_or_more)
{
    const mopla_csr *csr = generated("unstructured:8000");
    for (int64_t row = 0; row < csr->rows; row++) {
        EXPECT(row_begin(csr, row + 1) - row_begin(csr, row) > 16, "row %d is short", (int)row);
        EXPECT(row - column_at(csr, row_begin(csr, row)) < 1200, "row %d leaves the band", (int)row);
    }
}

START_TEST(a_bad_problem_is_refused_at_once)
{
    mopla_csr *csr;
    FAILS(mopla_problem_generate(ctx, "heat:3", &csr), MOPLA_INVALID_INPUT, "unknown problem");
    FAILS(mopla_problem_generate(ctx, "poisson", &csr), MOPLA_INVALID_INPUT, "whole size");
    FAILS(mopla_problem_generate(ctx, "poisson:3x", &csr), MOPLA_INVALID_INPUT, "whole size");
    FAILS(mopla_problem_generate(ctx, "poisson:99999999999999999999", &csr), MOPLA_INVALID_INPUT, "limit");
    FAILS(mopla_problem_generate(ctx, "elasticity:890", &csr), MOPLA_OUT_OF_MEMORY, "GB");
    FAILS(mopla_problem_generate_rows(ctx, "poisson:2", 4, 5, &csr), MOPLA_INVALID_INPUT, "8 rows");
    FAILS(mopla_problem_generate_rows(ctx, "unstructured:50", 0, 5, &csr), MOPLA_INVALID_INPUT, "whole");
    mopla_operator *A;
    double b;
    FAILS(mopla_problem_create_runs(ctx, "poisson:2", NULL, &A), MOPLA_INVALID_INPUT, "only a matrix");
    FAILS(mopla_problem_rhs(ctx, "gaia:1", 209, 1, &b), MOPLA_INVALID_INPUT, "209 rows");
    FAILS(mopla_problem_create_runs(ctx, "gaia:20000000", NULL, &A), MOPLA_INVALID_INPUT, "limit");
}

TEST_FILE(host, problems)
{
    tcase_add_loop_test(tests, a_problem_is_symmetric_and_definite, 0, sizeof problems / sizeof *problems);
    tcase_add_loop_test(tests, rows_are_the_same_however_they_are_cut, 0, 7);
    tcase_add_test(tests, elasticity_has_rigid_motions);
    tcase_add_test(tests, the_unstructured_graph_is_banded_with_16_neighbours_or_more);
    tcase_add_test(tests, a_bad_problem_is_refused_at_once);
}
