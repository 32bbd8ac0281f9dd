/* One nonsymmetric system, by GMRES, BiCGSTAB and relaxation; and by GMRES with a smoother as preconditioner.
 */
#include <stdio.h>
#include <string.h>

#include <mopla/mopla.h>

enum { CELLS = 20 * 20 * 20 };

static double source[CELLS], concentration[CELLS];

static mopla_status solve(mopla_method method, mopla_operator *A, mopla_operator *M, const char *with)
{
    mopla_solver_options options = MOPLA_SOLVER_OPTIONS_INIT;
    options.method = method;
    options.basis_storage = MOPLA_FP32; /* a large problem gets this, and a segmented matrix, by default */
    mopla_report report = MOPLA_REPORT_INIT;
    mopla_solver *solver;
    memset(concentration, 0, sizeof concentration);
    mopla_status status = mopla_solver_create(A, M, &options, &solver);
    if (status == MOPLA_OK && (status = mopla_solve(solver, source, concentration, &report)) == MOPLA_OK)
        printf("%s%s: %.6f at the source, after %d iterations\n", mopla_method_name(method), with,
               concentration[0], (int)report.iterations);
    mopla_solver_destroy(solver);
    return status;
}

int main(void)
{
    mopla_sparse_options two_segments = MOPLA_SPARSE_OPTIONS_INIT;
    two_segments.storage = MOPLA_SEG32;
    mopla_context *ctx = NULL;
    mopla_csr *csr = NULL;
    mopla_operator *A = NULL, *blocks = NULL, *smoother = NULL;
    source[0] = 1;

    const bool failed =
        mopla_context_create(NULL, &ctx) || mopla_problem_generate(ctx, "transport:20", &csr) ||
        mopla_sparse_create(ctx, csr, &two_segments, &A) || mopla_block_jacobi_create(A, NULL, &blocks) ||
        mopla_smoother_create(A, 4, 0.9, &smoother) || solve(MOPLA_METHOD_GMRES, A, blocks, "") ||
        solve(MOPLA_METHOD_BICGSTAB, A, blocks, "") || solve(MOPLA_METHOD_RELAX, A, NULL, "") ||
        solve(MOPLA_METHOD_GMRES, A, smoother, " with four sweeps");
    if (failed)
        fprintf(stderr, "%s\n", mopla_context_message(ctx));

    mopla_operator_destroy(smoother);
    mopla_operator_destroy(blocks);
    mopla_operator_destroy(A);
    mopla_csr_destroy(csr);
    mopla_context_destroy(ctx);
    return failed;
}
