/* The condition number in units that a solution suggests.
 *
 * Rounding A moves x by up to a roundoff of w = |A^-1| |A| |x| (Skeel 1979), which must be small beside x as
 * the caller sees it. And with w for the unknowns' units, and |A| w for the equations', the condition number
 * is the largest entry of |A^-1| |A| w / w, which no units make small for a singular matrix (Bauer 1963). */
#include "core/memory.h"
#include "dense/vector.h"
#include "solvers/refine/refinement.h"

enum { PROBES = 3 };

/* Well below the 2^52 or so of a singular matrix, as random signs fall short of the worst. */
static const double most_sensitivity = 0x1p36;

typedef struct prober {
    refinement c; /* a copy, whose work stays out of the report */
    tile sizes, terms, growth;
    bool failed;
} prober;

static int64_t entries_of(const tile *T)
{
    return (int64_t)T->rows * T->cols;
}

static mopla_status take_sizes(void *data, int64_t index, int worker)
{
    (void)index, (void)worker;
    const refinement *c = data;
    c->t.kernels->take_sizes(c->ctx, &c->X, &(size_floor){0}, &c->X);
    return MOPLA_OK;
}

/* growth = sizes + |A^-1| |A| sizes, with random signs in place of the worst. The solves are refined, since
 * the factors' pivots were chosen in other units. */
static mopla_status grow_sizes(prober *p)
{
    refinement *c = &p->c;
    const int64_t entries = entries_of(&c->X);
    const mopla_view terms = view_of_doubles(p->terms.data);
    tall_copy(&c->t, &p->sizes, &c->W);
    PASS(refine_size_terms(c));
    tall_copy(&c->t, &c->D, &p->terms);
    tall_copy(&c->t, &p->sizes, &p->growth);
    for (uint64_t probe = 0; probe < PROBES && !p->failed; probe++) {
        c->ctx->backend->vector->randomise(c->ctx, entries, probe, 0, NULL, c->B.data);
        c->ctx->backend->vector->diagonal_apply(c->ctx, entries, &terms, c->B.data, c->B.data);
        PASS(refine_batch(c));
        for (int j = 0; j < c->X.cols; j++)
            p->failed |= c->unmet[j] || isinf(c->errors[j]);
        PASS(tiling_batch(&c->t, 1, take_sizes, c));
        vector_axpby(c->ctx, entries, 1.0 / PROBES, c->X.data, 1, p->growth.data);
    }
    return MOPLA_OK;
}

static mopla_status estimate(prober *p, const refinement *solved, double *sensitivity)
{
    refinement *c = &p->c;
    const mopla_view inverse_sizes = view_of_doubles(p->sizes.data);
    *sensitivity = 1;
    PASS(refine_size_unknowns(c));
    tall_copy(&c->t, &c->W, &p->sizes);
    PASS(grow_sizes(p));
    PASS(refine_measure_other(c, &p->growth, NULL));
    for (int j = 0; j < c->X.cols; j++)
        if (size_of(solved, SIZE_X, j) > 0)
            *sensitivity = fmax(*sensitivity, size_of(c, SIZE_OTHER, j) / size_of(solved, SIZE_X, j));
    p->failed |= *sensitivity >= most_sensitivity;

    tall_copy(&c->t, &p->growth, &p->sizes);
    PASS(grow_sizes(p));
    c->ctx->backend->vector->invert(c->ctx, entries_of(&p->sizes), p->sizes.data);
    c->ctx->backend->vector->diagonal_apply(c->ctx, entries_of(&p->sizes), &inverse_sizes, p->growth.data,
                                            p->growth.data);
    PASS(refine_measure_other(c, &p->growth, NULL));
    for (int j = 0; j < c->X.cols; j++)
        *sensitivity = fmax(*sensitivity, size_of(c, SIZE_OTHER, j));
    if (p->failed || *sensitivity >= most_sensitivity)
        *sensitivity = INFINITY;
    return MOPLA_OK;
}

mopla_status refine_estimate_sensitivity(const refinement *c, double *sensitivity)
{
    const int64_t n = c->t.n, columns = c->X.cols;
    double *memory = NULL;
    mopla_status status = context_agree(c->ctx, DEVICE_NEW(c->ctx, 3 * n * columns, &memory));
    if (status == MOPLA_OK) {
        prober p = {*c, tile_of_doubles(memory, n, columns, n),
                    tile_of_doubles(memory + n * columns, n, columns, n),
                    tile_of_doubles(memory + 2 * n * columns, n, columns, n), false};
        p.c.options.fall_back = false;
        status = estimate(&p, c, sensitivity);
    }
    device_release(c->ctx, memory);
    return status;
}
