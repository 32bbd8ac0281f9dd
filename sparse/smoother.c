/* A fixed number of Jacobi sweeps from zero, as an operator. */
#include <mopla/jacobi.h>

#include "core/memory.h"
#include "sparse/relaxation.h"

typedef struct smoother {
    mopla_operator base;
    relaxation relaxation;
    int sweeps;
    double omega;
    double *spare; /* an iterate, and then the sums that nobody reads */
} smoother;

static mopla_status apply(mopla_operator *base, read_width width, const product *p)
{
    (void)width;
    smoother *M = (smoother *)base;
    double *const iterates[2] = {p->y, M->spare};
    PASS(relaxation_begin(&M->relaxation));
    relaxation_start(&M->relaxation, M->omega, p->x, iterates[(M->sweeps - 1) % 2]);
    for (int left = M->sweeps - 1; left > 0; left--)
        PASS(relaxation_sweep(&M->relaxation, WIDTH_NARROW,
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
    PASS(BEGIN_CREATION(ctx, "smoother", created));
    PASS(context_check_alone(ctx, "smoother"));
    if (sweeps < 1)
        return INVALID(ctx, "a smoother makes 1 sweep or more, not %d", sweeps);
    PASS(check_omega(ctx, omega));
    const int64_t n = A->info.rows;
    smoother *M = operator_allocate(ctx, &smoother_kind, sizeof *M, n, n);
    if (!M)
        return MOPLA_OUT_OF_MEMORY;
    mopla_status status;
    M->sweeps = sweeps;
    M->omega = omega;
    TRY(relaxation_create(operator_retain(A), false, &M->relaxation));
    TRY(DEVICE_NEW(ctx, n + 2, &M->spare));
    M->base.info = M->relaxation.diagonal->info;
    M->base.info.bytes += (n + 2) * (int64_t)sizeof *M->spare;
    M->base.info.fp64_bytes += (n + 2) * (int64_t)sizeof *M->spare;
    M->base.info.iteration_bytes =
        sweeps * M->base.info.iteration_bytes + (sweeps - 1) * A->info.iteration_bytes;
    *created = operator_retain(&M->base);
done:
    mopla_operator_destroy(&M->base);
    return status;
}
