/* Restarted GMRES (Saad and Schultz 1986) on a packed basis (Aliaga et al. 2023), preconditioned on the
 * right:
 *
 *     A M V_k = V_(k+1) H,    y minimises ||beta e_1 - H y||,    x += M V_k y
 *
 * The flexible form (Saad 1993) keeps Z = M V, and adds Z y. Rounding A and V blurs the first equation, so a
 * cycle also ends once its residual has sunk into that noise. Each restart takes the true residual.
 * With weights W it runs on W A M W^-1, and so minimises the weighted residual. */
#include <float.h>
#include <inttypes.h>

#include "accessor/plan/plan.h"
#include "accessor/view.h"
#include "dense/vector.h"
#include "solvers/krylov/solver.h"

enum { FIRST_RESTART = 30, LAST_RESTART = 480, CACHED_BASIS_BYTES = 1 << 24 };

typedef struct gmres {
    solve *s;
    mopla_context *ctx;
    krylov_basis *basis;
    int64_t n;
    double *v, *w, *z;
    /* The cycle, in units. H is rotated into R as it grows, and beta e_1 into g. */
    int steps;
    double *R; /* packed by columns */
    double *h, *cosine, *sine, *g, *y, *column_norm;
    double beta, residual, noise;
} gmres;

basis_shape gmres_first_shape(const mopla_solver *solver, const mopla_solver_options *options)
{
    const int64_t length = options->restart > 0 ? options->restart : FIRST_RESTART;
    const bool is_function = solver->M && operator_format(solver->M, READ_EXACT) == MOPLA_AUTO;
    const mopla_format storage = plan_storage(solver->ctx, ID_BASIS, options->basis_storage);
    basis_shape shape = {MOPLA_FP64, (int)max64(1, min64(length, solver->order)),
                         solver->M && (options->flexible == MOPLA_FLEXIBLE_AUTO
                                           ? is_function
                                           : options->flexible == MOPLA_FLEXIBLE_ALWAYS),
                         storage == MOPLA_AUTO};
    if (storage != MOPLA_AUTO)
        shape.format = storage;
    else if (solver->A->may_widen || basis_bytes(solver->order, shape) >= CACHED_BASIS_BYTES)
        shape.format = MOPLA_FP32;
    return shape;
}

static mopla_status begin_cycle(gmres *c)
{
    krylov_basis *basis = c->basis;
    const int length = basis->shape.length;
    double **const lists[BASIS_LISTS] = {&c->h, &c->cosine, &c->sine, &c->g, &c->y, &c->column_norm};
    c->R = basis->scratch;
    for (int k = 0; k < BASIS_LISTS; k++)
        *lists[k] = c->R + triangle_start(length) + k * (length + 1);
    solve_rescale(c->s, true, c->w, c->v);
    solve_weigh(c->s, c->v);
    c->residual = c->g[0] = c->beta = c->s->checked / c->s->unit;
    c->noise = 0;
    c->steps = basis->V.count = basis->Z.count = 0;
    c->s->report.basis_formats |= format_set_of(basis->shape.format);
    return basis_combine(basis, &basis->V, NULL, (column_mix){1 / c->beta, c->v, NULL, c->v, true});
}

/* w = A M v. The flexible form keeps M v as a unit vector, and goes on with that as it was rounded. */
static mopla_status multiply(gmres *c)
{
    const double *direction;
    PASS(solve_precondition(c->s, c->v, c->w, c->z, &direction));
    if (c->basis->shape.flexible) {
        double norm;
        PASS(vector_norm(c->ctx, c->n, c->z, &norm));
        PASS(basis_combine(c->basis, &c->basis->Z, NULL,
                           (column_mix){norm == 0 ? 1 : 1 / norm, c->z, NULL, c->z, true}));
    }
    PASS(operator_apply(c->s->solver->A, c->s->width, direction, c->w, NULL));
    solve_weigh(c->s, c->w);
    return MOPLA_OK;
}

/* Rotate h into R. False if it adds nothing to the earlier columns, as happens when A is singular. */
static bool take_column(gmres *c)
{
    const int k = c->steps;
    double *column = c->R + triangle_start(k), top = c->h[0], norm = fabs(top);
    for (int i = 0; i < k; i++) {
        column[i] = c->cosine[i] * top + c->sine[i] * c->h[i + 1];
        top = c->cosine[i] * c->h[i + 1] - c->sine[i] * top;
        norm = hypot(norm, c->h[i + 1]);
    }
    column[k] = hypot(top, c->h[k + 1]);
    c->column_norm[k] = hypot(norm, c->h[k + 1]);
    if (!(column[k] > DBL_EPSILON * c->column_norm[k]))
        return false;
    c->cosine[k] = top / column[k];
    c->sine[k] = c->h[k + 1] / column[k];
    c->g[k + 1] = -c->sine[k] * c->g[k];
    c->g[k] *= c->cosine[k];
    c->residual = fabs(c->g[++c->steps]);
    return true;
}

/* Solve R y = g. Each term of V H y carries its own rounding error, typically a quarter of the roundoff. */
static void minimise(gmres *c)
{
    double squares = c->beta * c->beta, widest = 0, narrowest = INFINITY;
    memcpy(c->y, c->g, (size_t)c->steps * sizeof *c->y);
    for (int j = c->steps - 1; j >= 0; j--) {
        const double *column = c->R + triangle_start(j), y = c->y[j] /= column[j];
        for (int i = 0; i < j; i++)
            c->y[i] -= column[i] * y;
        squares += (y * c->column_norm[j]) * (y * c->column_norm[j]);
        widest = fmax(widest, c->column_norm[j]);
        narrowest = fmin(narrowest, column[j]);
    }
    const double roundoff = fmax(mopla_format_roundoff(c->basis->shape.format), solve_roundoff(c->s));
    c->noise = roundoff / 4 * sqrt(squares);
    if (!c->basis->shape.flexible)
        c->s->report.condition_estimate = fmax(c->s->report.condition_estimate, widest / narrowest);
}

/* *stop is what ends the solve unless the check finds it converged. */
static mopla_status run_cycle(gmres *c, mopla_stop *stop)
{
    solve *s = c->s;
    PASS(begin_cycle(c));
    for (bool going = true; going;) {
        PASS(multiply(c));
        PASS(basis_extend(c->basis, c->w, c->v, c->h));
        if (!isfinite(c->h[c->steps + 1])) {
            *stop = solve_overflowed(s);
            break;
        }
        going = take_column(c);
        minimise(c);
        *stop = solve_count(s, c->residual * s->unit);
        going &= *stop == STILL_RUNNING && c->steps < c->basis->V.count &&
                 c->residual > fmax(s->tolerance / s->unit, c->noise);
    }
    return MOPLA_OK;
}

static mopla_status add_correction(gmres *c)
{
    const bool flexible = c->basis->shape.flexible;
    const double *direction;
    double *correction = c->s->correction;
    packed_columns taken = flexible ? c->basis->Z : c->basis->V;
    taken.count = c->steps;
    if (c->steps == 0)
        return MOPLA_OK;
    if (flexible || !(c->s->M || c->s->weights))
        return basis_combine(c->basis, &taken, c->y, (column_mix){1, correction, .u = correction});
    PASS(basis_combine(c->basis, &taken, c->y, (column_mix){.u = c->v}));
    PASS(solve_precondition(c->s, c->v, c->w, c->z, &direction));
    vector_axpby(c->ctx, c->n, 1, direction, 1, correction);
    return MOPLA_OK;
}

/* Change to a larger basis if memory is plentiful, and say whether that happened. */
static bool reshape(gmres *c, basis_shape shape)
{
    mopla_context *ctx = c->ctx;
    krylov_basis other = {0};
    const mopla_status status = basis_bytes(c->n, shape) <= ctx->backend->memory->free_bytes(ctx) / 2
                                    ? basis_create(ctx, c->n, shape, &other)
                                    : MOPLA_OUT_OF_MEMORY;
    const bool granted = context_agree(ctx, status) == MOPLA_OK;
    basis_release(granted ? c->basis : &other);
    if (granted)
        *c->basis = other;
    return granted;
}

static bool widen(gmres *c)
{
    basis_shape wide = c->basis->shape;
    wide.format = MOPLA_FP64;
    const bool matrix = solve_may_widen(c->s), basis = c->s->solver->first_shape.may_widen &&
                                                       c->basis->shape.format != MOPLA_FP64 &&
                                                       reshape(c, wide);
    if (matrix)
        solve_widen(c->s);
    c->s->stalls = basis ? 0 : c->s->stalls;
    return matrix || basis;
}

static bool lengthen(gmres *c)
{
    basis_shape longer = c->basis->shape;
    longer.length = (int)min64(min64(2 * (int64_t)longer.length, LAST_RESTART), c->s->solver->order);
    return c->s->solver->options.restart == 0 && longer.length > c->basis->shape.length && reshape(c, longer);
}

/* After a check that did not end the solve: widen if rounding has spoilt the cycle, lengthen if it was too
 * short to gain, or give up. */
static void after_failed_check(gmres *c)
{
    solve *s = c->s;
    const double reached = s->checked / s->unit, gap = fabs(reached - c->residual);
    if (fmax(gap, c->noise) > 0.01 * c->beta && widen(c))
        return;
    if (c->residual > 0.8 * c->beta && c->steps == c->basis->shape.length && lengthen(c))
        return;
    s->stalls += c->residual > 0.999 * c->beta;
    if (!solve_is_gaining(s, c->residual * s->unit, gap * s->unit) && !widen(c))
        s->report.stop = MOPLA_STOP_STAGNATED;
}

mopla_status gmres_solve(solve *s)
{
    mopla_solver *solver = s->solver;
    gmres c = {.s = s,
               .ctx = solver->ctx,
               .basis = &solver->basis,
               .n = solver->n,
               .v = solver->vectors[1],
               .w = solver->vectors[2],
               .z = solver->vectors[3]};
    while (s->report.stop == STILL_RUNNING) {
        mopla_stop stop = STILL_RUNNING;
        PASS(run_cycle(&c, &stop));
        PASS(add_correction(&c));
        PASS(solve_conclude(s, stop, c.w));
        if (s->report.stop == STILL_RUNNING && !s->reweighed)
            after_failed_check(&c);
    }
    return MOPLA_OK;
}
