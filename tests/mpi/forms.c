/* Indefinite and nonsymmetric systems on several ranks. */
#include "tests/mpi/ranks.h"
#include "tests/support/meshes.h"

static mopla_report solved_in_shares(const mopla_csr *whole, mopla_method method, bool with_ilu,
                                     bool reorders)
{
    const share rows = share_of(whole->rows, false);
    const double *b = reference_product(whole, filled(whole->rows, 1), false);
    mopla_sparse_options storage = storing_as(MOPLA_AUTO);
    mopla_solver_options options = using_method(method);
    storage.reorder = reorders ? MOPLA_REORDER_ON : MOPLA_REORDER_OFF;
    options.rtol = 1e-8;
    mopla_operator *A = packed_share(whole, rows, storage);
    const traced_outcome result =
        traced(options, A, with_ilu ? ilu_of(A, 0, MOPLA_AUTO) : multigrid_of(A, multigrid_defaults()),
               part_of(rows, b));
    OK(result.status);
    ck_assert_double_le(true_residual(whole, b, joined(rows, result.x)), options.rtol);
    return result.report;
}

START_TEST(each_form_gets_its_method_on_all_ranks)
{
    const mopla_csr *box = diffusion_box(8, 6, on_slow_gpu() ? 1 : 4, 1, false),
                    *lifted = with_identity_rows(altered(box, -1, 0, 0), 17),
                    *saddle = shuffled(saddle_point(box, 5), 1);
    use_ranks(0);
    for (int with_ilu = 0; with_ilu < 2; with_ilu++) {
        ck_assert(solved_in_shares(lifted, MOPLA_METHOD_AUTO, with_ilu, !with_ilu).method == MOPLA_METHOD_CG);
        ck_assert(solved_in_shares(altered(box, 1, 0.5, 0.4), MOPLA_METHOD_AUTO, with_ilu, with_ilu).method ==
                  MOPLA_METHOD_GMRES);
    }
    const mopla_report report = solved_in_shares(saddle, MOPLA_METHOD_AUTO, false, true);
    ck_assert(report.method == MOPLA_METHOD_MINRES && report.iterations <= 50);
    ck_assert_int_le(solved_in_shares(saddle, MOPLA_METHOD_GMRES, false, false).iterations, 30);
}

/* The matrix is singular, and b is not in its range. */
START_TEST(without_the_direct_solve_a_failure_is_prompt_and_says_so)
{
    const mopla_csr *whole =
        side_by_side(SQUARE(2, 1, 2, 3, 6), altered(diffusion_box(10, 1, 1, 1, false), 1, 1, 0.3));
    use_ranks(0);
    const share rows = share_of(whole->rows, false);
    mopla_operator *A = packed_share(whole, rows, storing_as(MOPLA_AUTO));
    const traced_outcome result = traced(using_method(MOPLA_METHOD_AUTO), A,
                                         automatic_for(A, multigrid_defaults()), filled(rows.own, 1));
    ALL_FAIL(result.status, MOPLA_NOT_CONVERGED, ranks > 1 ? "try one rank" : "singular");
    ck_assert_int_lt(result.report.iterations, 1000);
    const mopla_solver_options direct = using_method(MOPLA_METHOD_DIRECT);
    mopla_solver *solver;
    ALL_FAIL(mopla_solver_create(A, NULL, &direct, &solver), ranks > 1 ? MOPLA_INVALID_INPUT : MOPLA_SINGULAR,
             ranks > 1 ? "on one rank" : "singular");
}

void add_form_tests(Suite *suite)
{
    add_test(suite, each_form_gets_its_method_on_all_ranks);
    add_test(suite, without_the_direct_solve_a_failure_is_prompt_and_says_so);
}
