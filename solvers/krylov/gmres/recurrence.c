/* One cycle of restarted GMRES (Saad and Schultz 1986) on a packed basis (Aliaga et al. 2023), preconditioned
 * on the right:
 *
 *     A M V_k = V_(k+1) H,    y minimises ||beta e_1 - H y||,    x += M V_k y
 *
 * The flexible form (Saad 1993) keeps Z = M V, and adds Z y. With weights W it runs on W A M W^-1, and so
 * minimises the weighted residual. */
#include "solvers/krylov/gmres/recurrence.h"

#include <float.h>

#include "accessor/view.h"
#include "dense/vector.h"

mopla_status gmres_begin_cycle(gmres *c)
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

/* Append the new column h of H to R, by Givens rotations. False if it depends on the earlier columns, as
 * happens when A is singular. */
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

/* Solve R y = g, and estimate the noise. Each term of V H y carries its own rounding error, typically a
 * quarter of the roundoff. */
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

mopla_status gmres_iterate(gmres *c, gmres_outcome *outcome)
{
    PASS(multiply(c));
    PASS(basis_extend(c->basis, c->w, c->v, c->h));
    *outcome = GMRES_NOT_FINITE;
    if (!isfinite(c->h[c->steps + 1]))
        return MOPLA_OK;
    *outcome = take_column(c) ? GMRES_EXTENDED : GMRES_DEPENDENT;
    minimise(c);
    return MOPLA_OK;
}

mopla_status gmres_add_correction(gmres *c)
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
