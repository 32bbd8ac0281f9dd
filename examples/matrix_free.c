/* Solve -u'' = 2 on (0, 1) with u = 0 at both ends, without storing a matrix. The answer is u = t (1 - t). */
#include <stdio.h>

#include <mopla/mopla.h>

enum { N = 199 };

static int second_difference(void *user, const double *u, double *result)
{
    const double h = *(const double *)user;
    for (int i = 0; i < N; i++)
        result[i] = (2 * u[i] - (i > 0 ? u[i - 1] : 0) - (i < N - 1 ? u[i + 1] : 0)) / (h * h);
    return 0;
}

static int show_checks(void *user, const mopla_progress *progress)
{
    if (progress->checked)
        fprintf(user, "iteration %3d: true residual %.1e\n", (int)progress->iteration,
                progress->relative_residual);
    return 0; /* anything else would cancel the solve */
}

int main(void)
{
    double h = 1.0 / (N + 1), b[N], u[N] = {0};
    for (int i = 0; i < N; i++)
        b[i] = 2;

    mopla_solver_options options = MOPLA_SOLVER_OPTIONS_INIT;
    options.rtol = 1e-9;
    options.monitor = show_checks;
    options.monitor_user = stdout;

    mopla_context *ctx = NULL;
    mopla_operator *A = NULL;
    mopla_solver *cg = NULL;
    const bool failed = mopla_context_create(NULL, &ctx) ||
                        mopla_operator_create(ctx, N, N, second_difference, &h, &A) ||
                        mopla_solver_create(A, NULL, &options, &cg) || mopla_solve(cg, b, u, NULL);
    if (failed)
        fprintf(stderr, "%s\n", mopla_context_message(ctx));
    else
        printf("u(0.5) = %.6f\n", u[N / 2]);

    mopla_solver_destroy(cg);
    mopla_operator_destroy(A);
    mopla_context_destroy(ctx);
    return failed;
}
