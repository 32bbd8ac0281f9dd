/* Jacobi relaxation, x += omega D^-1 (b - A x), on the correction e to the last checked iterate:
 *
 *     e = 0,  r = b - A x                 at each check
 *     e += omega D^-1 (r - A e)           in each sweep
 *
 * The error from rounding A is then in proportion to e, and not to x. */
#include "solvers/krylov/relax/recurrence.h"

jacobi_step relax_step_of(const relax *c)
{
    return (jacobi_step){.omega = c->s->solver->options.omega, .b = c->r, .x = c->e, .next = c->next};
}

void relax_restart(relax *c)
{
    solve_rescale(c->s, true, c->r, c->r);
    relaxation_start(c->R, c->s->solver->options.omega, c->r, c->next);
}

mopla_status relax_sweep(relax *c, int64_t count, sweep_squares *fetched)
{
    solve *s = c->s;
    sweep_squares *on_device = (sweep_squares *)s->solver->scalars;
    for (int64_t k = 0; k < count; k++) {
        double *free_vector = c->e;
        c->e = c->next;
        c->next = free_vector;
        jacobi_step step = relax_step_of(c);
        s->pending = c->e;
        s->pending_alpha = 1;
        step.sums = &on_device[k].residual;
        PASS(relaxation_sweep(c->R, s->width, step));
    }
    c->ctx->communicator->sum(c->ctx, &on_device->residual, 2 * count);
    return context_fetch(c->ctx, on_device, fetched, (size_t)count * sizeof *fetched);
}
