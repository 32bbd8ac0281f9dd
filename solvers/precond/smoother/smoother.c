/* A fixed number of Jacobi sweeps from zero, as an operator. */
#include <mopla/jacobi.h>

#include "core/memory.h"
#include "solvers/precond/smoother/relaxation.h"

typedef struct smoother {
    mopla_operator base;
    relaxation relaxation;
    int sweeps;
    double omega;
    double *spare; /* an iterate, and then the sums that nobody reads */
} smoother;

static mopla_status apply(mopla_operator *base, read_precision width, const product *p)
{
    (void)width;
    smoother *M = (smoother *)base;
    double *const iterates[2] = {p->y, M->spare};
    PASS(relaxation_begin(&M->relaxation));
    relaxation_start(&M->relaxation, M->omega, p->x, iterates[(M->sweeps - 1) % 2]);
    for (int left = M->sweeps - 1; left > 0; left--)
        PASS(relaxation_sweep(&M->relaxation, READ_NARROW,
                              (jacobi_step){.omega = M->omega,
                                            .b = p->x,
                                            .x = iterates[left % 2],
                                            .next = iterates[(left - 1) % 2],
                                            .sums = M->spare + base->info.rows}));
    return MOPLA_OK;
}

static void release(mopla_operator *base)
{
    smoother *M = (smoother *)base;
    mopla_operator *A = M->relaxation.A;
    relaxation_release(&M->relaxation);
    device_release(base->ctx, M->spare);
    mopla_operator_destroy(A);
}

static const operator_kind smoother_kind = {.apply = apply, .release = release};

mopla_status mopla_smoother_create(mopla_operator *A, int sweeps, double omega, mopla_operator **created)
{
    mopla_context *ctx = A ? A->ctx : NULL;
    PASS(BEGIN_TOGETHER(ctx, "smoother", created));
    PASS(context_agree(ctx, sweeps < 1 ? INVALID(ctx, "a smoother makes 1 sweep or more, not %d", sweeps)
                                       : check_omega(ctx, omega)));
    PASS(CHECK_SAME(ctx, "sweeps and omega", sweeps, omega));
    const int64_t spare_bytes = (A->info.total_rows + 2) * (int64_t)sizeof(double);
    mopla_status status;
    smoother *M = operator_allocate_distributed(ctx, &smoother_kind, sizeof *M, A->distribution);
    TRY(context_agree(ctx, M ? DEVICE_NEW(ctx, A->info.rows + 2, &M->spare) : MOPLA_OUT_OF_MEMORY));
    M->sweeps = sweeps;
    M->omega = omega;
    TRY(relaxation_create(operator_retain(A), false, &M->relaxation));
    M->base.info = M->relaxation.diagonal->info;
    M->base.info.bytes += spare_bytes;
    M->base.info.fp64_bytes += spare_bytes;
    M->base.info.iteration_bytes =
        sweeps * M->base.info.iteration_bytes + (sweeps - 1) * A->info.iteration_bytes;
    *created = operator_retain(&M->base);
done:
    mopla_operator_destroy((mopla_operator *)M);
    return status;
}
