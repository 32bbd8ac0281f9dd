/* Variances from the factor's border, which takes many targets at once. */
#include "tests/solvers/geostat/reference.h"

/* Long ranges compress well. The smooth field makes the automatic accuracy tighten. */
START_TEST(many_targets_have_the_textbooks_variances)
{
    if (skips_long_run())
        return;
    enum { TARGETS = 333 };
    const field_problem p =
        _i == 0 ? field_with(ALL_FEATURES, 500, TARGETS)
                : drawn_field(500, TARGETS, _i == 1 ? matern(3, 0.02, 0.5, 0) : matern(1, 0.5, 2.5, 0));
    const mopla_cholesky_options options = compressing_at(_i == 2 ? -1 : 1e-10, 90);
    const field_answer reference = reference_answer(&p), found = answer_with(&p, &options);
    const field_errors e = errors_against(&reference, &found, TARGETS);
    EXPECT(fmax(e.means, e.variances) < (_i == 2 ? 0.01 : 1e-6), "errors of %g and %g", e.means, e.variances);
}

/* In a cube few tiles compress, and with eight threads a worker has room for only 64 such columns. */
START_TEST(targets_that_do_not_compress_are_taken_fewer_at_a_time)
{
    if (skips_long_run())
        return;
    enum { SITES = 400 };
    use_threads(8);
    const field_problem p = {random_sites(SITES, 3), random_sites(SITES, 3), random_values(SITES),
                             MOPLA_MEAN_CONSTANT, matern(1, 0.3, 0.5, 0.1)};
    const mopla_cholesky_options options = compressing_at(1e-10, 200);
    const field_answer reference = reference_answer(&p), found = answer_with(&p, &options);
    const field_errors e = errors_against(&reference, &found, SITES);
    ck_assert(e.means < 1e-6 && e.variances < 1e-6);
}

TEST_FILE(dense, many_targets)
{
    tcase_add_loop_test(tests, many_targets_have_the_textbooks_variances, 0, 3);
    tcase_add_test(tests, targets_that_do_not_compress_are_taken_fewer_at_a_time);
}
