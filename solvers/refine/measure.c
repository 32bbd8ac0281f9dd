/* The residuals of refinement, and the sizes against which they are judged. */
#include "dense/tile/view.h"
#include "dense/vector.h"
#include "solvers/refine/refinement.h"

/* An unknown whose true value is 0 comes out as noise, and so would never meet an equation that has no other
 * terms. It counts as this share of the largest, in the caller's units or the equilibrated, whichever is
 * less. */
static const double least_share = 0x1p-106;

typedef struct bounding {
    const refinement *c;
    const tile *of[SIZES];
    const double *scales[SIZES];
    int first;
} bounding;

static mopla_status bound_task(void *data, int64_t index, int worker)
{
    (void)worker;
    const bounding *job = data;
    const refinement *c = job->c;
    c->t.kernels->bound_columns(c->ctx, job->of[index], job->scales[index],
                                c->sizes + (job->first + index) * MOST_COLUMNS);
    return MOPLA_OK;
}

static mopla_status fetch_sizes(refinement *c, bounding *job, int count)
{
    const int first = job->first * MOST_COLUMNS;
    vector_zero(c->ctx, count * MOST_COLUMNS, c->sizes + first);
    PASS(tiling_batch(&c->t, count, bound_task, job));
    return context_fetch(c->ctx, c->sizes + first, c->fetched + first,
                         (size_t)count * MOST_COLUMNS * sizeof *c->fetched);
}

mopla_status refine_measure_other(refinement *c, const tile *T, const double *row_scale)
{
    return fetch_sizes(c, &(bounding){c, {T}, {row_scale}, SIZE_OTHER}, 1);
}

mopla_status refine_measure(refinement *c, double *worst)
{
    const equilibration *e = c->e;
    PASS(call_work_monitor(c->ctx, c->options.monitor, c->options.monitor_user, 1));
    PASS(mopla_apply_columns(c->A, c->X.cols, 1, c->X.data, c->X.leading, 0, c->R.data, c->R.leading));
    vector_axpby(c->ctx, (int64_t)c->R.rows * c->R.cols, 1, c->B.data, -1, c->R.data);
    bounding job = {c,
                    {&c->R, &c->X, &c->R, &c->X, &c->R},
                    {NULL, NULL, e->rows, e->inverse_columns, e->row_weights},
                    SIZE_R};
    PASS(fetch_sizes(c, &job, SIZE_OTHER));
    *worst = 0;
    for (int j = 0; j < c->X.cols; j++) {
        const double x = size_of(c, SIZE_X, j);
        c->errors[j] =
            fmax(/* a row's weight is up to twice the reciprocal of its norm */
                 fmax(backward_error(size_of(c, SIZE_R, j), e->norm, x),
                      backward_error(size_of(c, SIZE_WEIGHTED_R, j), 2, x)),
                 backward_error(size_of(c, SIZE_SCALED_R, j), e->scaled_norm, size_of(c, SIZE_SCALED_X, j)));
        *worst = fmax(*worst, c->errors[j]);
    }
    return MOPLA_OK;
}

/* A solution that is all zero has the sizes of the equilibration. */
static mopla_status size_unknowns(void *data, int64_t j, int worker)
{
    (void)worker;
    const refinement *c = data;
    const tile x = tile_part(c->X, 0, j, c->X.rows, 1), sizes = tile_part(c->W, 0, j, c->X.rows, 1);
    const double largest = size_of(c, SIZE_X, (int)j);
    const size_floor floor = {c->e->columns,
                              largest > 0 ? least_share * size_of(c, SIZE_SCALED_X, (int)j) : 1,
                              largest > 0 ? least_share * largest : INFINITY};
    c->t.kernels->take_sizes(c->ctx, &x, &floor, &sizes);
    return MOPLA_OK;
}

mopla_status refine_size_unknowns(refinement *c)
{
    return tiling_batch(&c->t, c->X.cols, size_unknowns, c);
}

mopla_status refine_size_terms(refinement *c)
{
    dense_view sizes = view_sizes(c->A);
    return sizes.base.kind->apply_columns(&sizes.base, &c->W, &c->D);
}
