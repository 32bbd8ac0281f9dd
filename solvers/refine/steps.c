/* Iterative refinement with a factorisation F of A: x += F (b - A x) for as long as that gains quickly; then
 * GMRES on the correction, with F as its preconditioner (Carson and Higham 2017); then more steps for any
 * equation that the norms have hidden; and if that is not enough, all again with F made in FP64. */
#include "core/memory.h"
#include "dense/vector.h"
#include "solvers/refine/refinement.h"

enum { MOST_IDLE_STEPS = 3 };

static const double least_gain = 4;

static mopla_status refine_classically(refinement *c, double *worst)
{
    PASS(c->F->kind->apply_columns(c->F, &c->B, &c->X));
    PASS(refine_measure(c, worst));
    double before = INFINITY;
    c->stalled = false;
    c->sharp = !c->F->info.rounded;
    for (int64_t step = 0; step < c->options.max_steps; step++) {
        if (*worst <= c->goal || (c->stalled = *worst * least_gain >= before))
            break;
        before = *worst;
        PASS(c->F->kind->apply_columns(c->F, &c->R, &c->D));
        for (int j = 0; j < c->X.cols; j++)
            if (c->errors[j] > c->goal)
                vector_axpby(c->ctx, c->X.rows, 1, column_of(&c->D, j), 1, column_of(&c->X, j));
        c->steps++;
        PASS(refine_measure(c, worst));
        c->sharp |= *worst * 100 < before;
    }
    return MOPLA_OK;
}

/* It need not reach its own tolerance: the backward error judges what it found. */
static mopla_status correct_by_gmres(refinement *c, int j)
{
    const int64_t n = c->t.n;
    const tile r = tile_part(c->R, 0, j, n, 1), d = tile_part(c->D, 0, j, n, 1);
    mopla_report report = MOPLA_REPORT_INIT;
    PASS(tall_scale(&c->t, &r, c->e->rows, &r));
    tall_zero(&c->t, &d);
    PASS(refine_scaled_gmres(c, fmin(fmax(c->goal / c->errors[j] / 4, 1e-8), 0.01),
                             c->options.max_gmres_iterations - c->report.gmres_iterations, r.data, d.data,
                             &report));
    c->report.gmres_iterations += report.iterations;
    PASS(tall_scale(&c->t, &d, c->e->columns, &d));
    vector_axpby(c->ctx, n, 1, d.data, 1, column_of(&c->X, j));
    return MOPLA_OK;
}

static bool may_iterate(const refinement *c)
{
    return c->report.gmres_iterations < c->options.max_gmres_iterations;
}

static mopla_status refine_by_gmres(refinement *c, double *worst)
{
    for (double before = INFINITY; *worst > c->enough && *worst * 2 < before && may_iterate(c);) {
        before = *worst;
        for (int j = 0; j < c->X.cols && may_iterate(c); j++)
            if (c->errors[j] > c->goal)
                PASS(correct_by_gmres(c, j));
        PASS(refine_measure(c, worst));
    }
    return MOPLA_OK;
}

/* The residual's own rounding can reach n roundoffs where all its terms have one sign. If sharp factors stall
 * below that, they are chasing it. */
double refine_acceptable(const refinement *c)
{
    return c->sharp && c->stalled ? fmax(c->enough, (double)c->t.n * DBL_EPSILON / 2) : c->enough;
}

/* The best x that a step can make is wrong by its own rounding and by that of the residual that made it, and
 * is measured with the same again: 2 (n + 2) roundoffs of an equation's terms cover those. */
static mopla_status sift_task(void *data, int64_t index, int worker)
{
    (void)index, (void)worker;
    const refinement *c = data;
    c->t.kernels->sift(c->ctx, &c->R, (double)(c->t.n + 2) * DBL_EPSILON, &c->D);
    return MOPLA_OK;
}

/* D = the residual of the unmet equations alone. *left is its largest backward error, once equilibrated. */
static mopla_status find_unmet(refinement *c, double *left)
{
    PASS(refine_size_unknowns(c));
    PASS(refine_size_terms(c));
    PASS(tiling_batch(&c->t, 1, sift_task, c));
    PASS(refine_measure_other(c, &c->D, c->e->rows));
    *left = 0;
    for (int j = 0; j < c->X.cols; j++)
        if ((c->unmet[j] = size_of(c, SIZE_OTHER, j) > 0))
            *left = fmax(fmax(*left, DBL_MIN), backward_error(size_of(c, SIZE_OTHER, j), c->e->scaled_norm,
                                                              size_of(c, SIZE_SCALED_X, j)));
    return MOPLA_OK;
}

/* Bring each equation to |b - A x| <= tolerance |A| |x| (Oettli and Prager 1964), which holds or fails alike
 * in all units. A step leaves out the equations that are met, or their rounding would swamp the small ones.
 */
static mopla_status refine_equations(refinement *c, double *worst, double *left)
{
    PASS(find_unmet(c, left));
    if (*left == 0 || isinf(*worst))
        return MOPLA_OK;
    double best = *left;
    for (int64_t step = 0, idle = 0; step < c->options.max_steps && idle < MOST_IDLE_STEPS; step++) {
        for (int j = 0; j < c->X.cols; j++)
            if (!c->unmet[j] && c->errors[j] > refine_acceptable(c))
                vector_copy(c->ctx, c->t.n, column_of(&c->R, j), column_of(&c->D, j));
        PASS(c->F->kind->apply_columns(c->F, &c->D, &c->W));
        vector_axpby(c->ctx, c->t.n * c->X.cols, 1, c->W.data, 1, c->X.data);
        c->steps++;
        PASS(refine_measure(c, worst));
        PASS(find_unmet(c, left));
        if (*left == 0 && *worst <= refine_acceptable(c))
            break;
        idle = *left * least_gain < best ? 0 : idle + 1;
        best = fmin(best, *left);
    }
    return MOPLA_OK;
}

mopla_status refine_fall_back(refinement *c, mopla_fallback reason)
{
    device_pool *pool = device_pool_switch(c->ctx, NULL); /* the factorisation needs all the room */
    const mopla_status status = c->F->kind->widen(c->F, c->A, c->options.monitor, c->options.monitor_user);
    device_pool_switch(c->ctx, pool);
    PASS(status);
    *factors_kind_of(c->F)->fallback(c->F) = reason;
    c->options.max_gmres_iterations += c->report.gmres_iterations;
    return MOPLA_OK;
}

mopla_status refine_batch(refinement *c)
{
    for (;;) {
        const bool is_last = !c->F->info.rounded || !c->options.fall_back;
        double worst, left = INFINITY;
        PASS(refine_classically(c, &worst));
        if (worst > refine_acceptable(c))
            PASS(refine_by_gmres(c, &worst));
        if (worst <= refine_acceptable(c) || is_last)
            PASS(refine_equations(c, &worst, &left));
        if ((worst <= refine_acceptable(c) && left == 0) || is_last)
            return MOPLA_OK;
        PASS(refine_fall_back(c, isinf(worst) ? MOPLA_FALLBACK_NOT_FINITE : MOPLA_FALLBACK_STALLED));
    }
}
