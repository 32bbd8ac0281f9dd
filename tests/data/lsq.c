/* Real least-squares problems, against their minimum-norm solutions by SVD. */
#include "tests/support/support.h"

enum { PROBLEMS = 5, NAME_BYTES = 64 };

typedef struct reference {
    char name[NAME_BYTES];
    const mopla_csr *csr;
    double *b, residual_norm, x_norm, iterations;
} reference;

static reference load(int index)
{
    char **fields = expected_row("lsq", index);
    reference r = {.residual_norm = strtod(fields[6], NULL),
                   .x_norm = strtod(fields[7], NULL),
                   .iterations = strtod(fields[8], NULL)};
    snprintf(r.name, sizeof r.name, "%s", fields[0]);
    mopla_csr *csr;
    OK(mopla_csr_read(ctx, data_path("lsq", r.name), &csr));
    r.csr = keep_csr(csr);
    r.b = filled(csr->rows, 0);
    for (int64_t i = 0; i < csr->rows; i++)
        r.b[i] = sin((double)i + 1);
    if (strcmp(fields[1], "sin(i)") != 0)
        OK(mopla_vector_read(ctx, data_path("lsq", fields[1]), csr->rows, r.b));
    return r;
}

static void expect_answer(const reference *r, mopla_format storage, double atol, double tolerance)
{
    mopla_lsqr_options options = lsqr_defaults();
    options.atol = atol;
    const lsqr_outcome result = lsqr_from(packed(r->csr, storage), options, r->b, NULL);
    OK(result.status);
    expect_least_squares(r->csr, options, r->b, result);
    EXPECT_NEAR(result.report.residual_norm, r->residual_norm, tolerance * norm_of(r->csr->rows, r->b));
    EXPECT_NEAR(result.report.solution_norm, r->x_norm, 1e-5 * r->x_norm);
}

START_TEST(the_defaults_and_a_narrow_format_find_the_minimum_norm_solution)
{
    const reference r = load(_i);
    const bool consistent = strcmp(r.name, "lp_share1b.mtx") == 0;
    if (getenv("MOPLA_TEST_SMALL") && r.iterations > 100) {
        skip_test("%s, as MOPLA_TEST_SMALL is set", r.name);
        return;
    }
    expect_answer(&r, MOPLA_AUTO, lsqr_defaults().atol, consistent ? 2e-4 : 1e-8);
    expect_answer(&r, consistent ? MOPLA_AUTO : MOPLA_FP16, consistent ? 0 : lsqr_defaults().atol, 1e-8);
}

static void expect_exact_errors(mopla_operator *A, const double *b)
{
    const int64_t n = info_of(A).cols;
    const lsqr_outcome result = lsqr_from(A, lsqr_defaults(), b, NULL);
    double *all = on_device(n, filled(n, NAN)), exact[3];
    const int64_t chosen[] = {0, n / 2, n - 1};
    OK(mopla_lsqr_estimated_errors(result.lsqr, all));
    OK(mopla_lsqr_exact_errors(result.lsqr, 3, chosen, exact));
    for (int k = 0; k < 3; k++) /* the stated bound for the factor's */
        EXPECT_NEAR(on_host(n, all)[chosen[k]] / exact[k], 1, 0.01);
}

START_TEST(all_standard_errors_agree_with_those_by_solves)
{
    if (_i == PROBLEMS) {
        expect_exact_errors(gaia_runs("gaia:30", MOPLA_AUTO), gaia_rhs("gaia:30"));
        return;
    }
    const reference r = load(_i);
    expect_exact_errors(packed(r.csr, MOPLA_AUTO), r.b);
}

TEST_FILE(data, lsq)
{
    tcase_add_loop_test(tests, the_defaults_and_a_narrow_format_find_the_minimum_norm_solution, 0, PROBLEMS);
    tcase_add_loop_test(tests, all_standard_errors_agree_with_those_by_solves, 0,
                        getenv("MOPLA_TEST_SMALL") ? 1 : 2);
    if (!getenv("MOPLA_TEST_SMALL"))
        tcase_add_loop_test(tests, all_standard_errors_agree_with_those_by_solves, PROBLEMS - 1,
                            PROBLEMS + 1);
}
