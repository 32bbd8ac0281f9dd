/* The V-cycle. Each level is smoothed before and after its correction by a Chebyshev polynomial of the fourth
 * kind (Lottes 2023), as steps x += w (b - A x) whose weights are the inverses of its roots. A step is one
 * product, so the cycle below the finest level is nothing but products. */
#include "core/memory.h"
#include "solvers/precond/amg/hierarchy.h"
#include "sparse/block/kernels.h"

enum {
    DEGREE = 2,
    STRONG_DEGREE = 3,
    MOST_PRODUCTS = 2 * STRONG_DEGREE + 2, /* of one level */

    LISTED_VALUES = 1 << 17 /* in a matrix that one block of threads reads quickly */
};

/* A smoother would amplify an indefinite level's negative modes. Its eigenvalues near zero are too far from
 * the finer level's to be worth inverting, so all are taken as 1/4. */
static const double indefinite_weight = 4;

typedef struct cycle {
    const hierarchy *h;
    mopla_context *ctx;
    listed_product *list; /* if the products are to be listed, and not made */
    int listed;
    const double **results;
} cycle;

/* The iterate scale * vector. The first step from zero is w b, which need not be stored. */
typedef struct iterate {
    const double *vector;
    double scale;
} iterate;

static int degree_of(const hierarchy *h)
{
    return h->is_strong ? STRONG_DEGREE : DEGREE;
}

static double step_weight(const hierarchy *h, int l, int step)
{
    const int degree = degree_of(h);
    const double root = sin(M_PI * (degree - step) / (2 * degree + 1));
    return 1 / (h->levels[l].radius * root * root);
}

static void multiply(cycle *c, const packed_blocks *A, block_product p)
{
    if (c->list)
        c->list[c->listed++] = (listed_product){A->layout, p};
    else if (A->layout.rows > 0)
        c->ctx->backend->block->multiply(c->ctx, &A->layout, &p);
}

/* x is one of the level's own vectors, or has as much room. */
static void fill_ghosts(const cycle *c, const level *lv, const double *x)
{
    if (!lv->halo.outbox)
        return;
    halo_start(c->ctx, &lv->halo, MOPLA_FP64, x, (double *)x + lv->own);
    halo_finish(c->ctx, &lv->halo);
}

static double *spare_vector(const level *lv, iterate x)
{
    return x.vector == lv->x ? lv->t : lv->x;
}

/* keep x + weight (b - A x), in a vector that is not x's. */
static double *relax(cycle *c, const level *lv, iterate x, double keep, double weight)
{
    double *y = spare_vector(lv, x);
    fill_ghosts(c, lv, x.vector);
    multiply(c, &lv->A,
             (block_product){-weight * x.scale, x.vector, weight, lv->b, keep * x.scale,
                             keep != 0 ? x.vector : NULL, y});
    return y;
}

static const double *descend(cycle *c, int l);

/* y = x + P M R r, where M is the cycle of the next level. y may be r, or x's vector. */
static void correct(cycle *c, int l, const double *r, iterate x, double *y)
{
    const level *lv = &c->h->levels[l], *next = lv + 1;
    multiply(c, &lv->R, (block_product){1, r, .y = next->b});
    if (next->halo.outbox)
        halo_add_to_owners(c->ctx, &next->halo, next->b + next->own, next->b);
    const double *correction = descend(c, l + 1);
    fill_ghosts(c, next, correction);
    multiply(c, &lv->P, (block_product){1, correction, .gamma = x.scale, .z = x.vector, .y = y});
}

static const double *smooth_and_correct(cycle *c, int l)
{
    const hierarchy *h = c->h;
    const level *lv = &h->levels[l];
    iterate x = {lv->b, step_weight(h, l, 0)};
    for (int step = 1; step < degree_of(h); step++)
        x = (iterate){relax(c, lv, x, 1, step_weight(h, l, step)), 1};
    if (l + 1 < h->count) {
        double *r = relax(c, lv, x, 0, 1);
        correct(c, l, r, x, r);
        x = (iterate){r, 1};
    }
    for (int step = degree_of(h); step-- > 0;)
        x = (iterate){relax(c, lv, x, 1, step_weight(h, l, step)), 1};
    return x.vector;
}

static const double *descend(cycle *c, int l)
{
    const hierarchy *h = c->h;
    const level *lv = &h->levels[l];
    const double *x = lv->x;
    if (h->list && l == h->first_listed) {
        c->ctx->backend->block->multiply_list(c->ctx, h->listed, h->list);
        x = h->list_result;
    } else if (lv->is_inverted) {
        multiply(c, &lv->A, (block_product){1, lv->b, .y = lv->x});
    } else if (lv->is_indefinite) {
        multiply(c, &lv->A, (block_product){0, lv->b, indefinite_weight, lv->b, .y = lv->x});
    } else {
        x = smooth_and_correct(c, l);
    }
    if (c->results)
        c->results[l] = x;
    return x;
}

static void scale(const hierarchy *h, scaling_stage stage, const double *b, const double *t, double weight,
                  bool starts, double *x)
{
    mopla_context *ctx = h->A->ctx;
    const scaling_pass *s = &h->scaling;
    ctx->backend->multigrid->scale_nodes(
        ctx, h->levels->own / s->size,
        &(scaling_pass){stage, s->size, s->W, s->row_of, b, t, weight, starts, x});
}

/* A sparse matrix's product cannot fail. */
static const double *multiply_finest(const hierarchy *h, const double *x)
{
    operator_apply(h->A, READ_NARROW, x, h->levels->t, NULL);
    return h->levels->t;
}

/* smooth_and_correct, in the caller's units and with its matrix. */
static void cycle_on_matrix(cycle *c, const double *b, double *x)
{
    const hierarchy *h = c->h;
    double *t = h->levels->t;
    for (int step = 0; step < degree_of(h); step++)
        scale(h, SCALING_RELAX, b, step > 0 ? multiply_finest(h, x) : NULL, step_weight(h, 0, step),
              step == 0, x);
    if (h->count > 1) {
        scale(h, SCALING_ENTER, b, multiply_finest(h, x), 1, true, t);
        correct(c, 0, t, (iterate){NULL, 0}, t);
        scale(h, SCALING_LEAVE, NULL, t, 1, false, x);
    }
    for (int step = degree_of(h); step-- > 0;)
        scale(h, SCALING_RELAX, b, multiply_finest(h, x), step_weight(h, 0, step), false, x);
}

void hierarchy_cycle(const hierarchy *h, const double *b, double *x)
{
    cycle c = {h, .ctx = h->A->ctx};
    if (h->reads_matrix) {
        cycle_on_matrix(&c, b, x);
        return;
    }
    scale(h, SCALING_ENTER, b, NULL, 1, true, h->levels->b);
    scale(h, SCALING_LEAVE, NULL, descend(&c, 0), 1, true, x);
}

const double *level_cycle(const hierarchy *h, int l, const double **results)
{
    return descend(&(cycle){h, h->A->ctx, .results = results}, l);
}

void level_multiply(const hierarchy *h, int l, double *x, double *y)
{
    cycle c = {h, .ctx = h->A->ctx};
    if (l == 0 && h->reads_matrix) {
        scale(h, SCALING_LEAVE, NULL, x, 1, true, y);
        scale(h, SCALING_ENTER, multiply_finest(h, y), NULL, 1, true, y);
        return;
    }
    fill_ghosts(&c, &h->levels[l], x);
    multiply(&c, &h->levels[l].A, (block_product){1, x, .y = y});
}

void level_prolong(const hierarchy *h, int l, const double *x, double *y)
{
    cycle c = {h, .ctx = h->A->ctx};
    fill_ghosts(&c, &h->levels[l + 1], x);
    multiply(&c, &h->levels[l].P, (block_product){1, x, .y = y});
}

mopla_status hierarchy_list_small_levels(hierarchy *h)
{
    mopla_context *ctx = h->A->ctx;
    int first = h->count - h->levels[h->count - 1].is_inverted;
    while (first > h->reads_matrix && h->levels[first - 1].A.entries <= LISTED_VALUES)
        first--;
    if (!ctx->backend->block->multiply_list || !context_is_alone(ctx) || first == h->count)
        return MOPLA_OK;
    cycle c = {h, .ctx = ctx};
    PASS(HOST_NEW(ctx, (int64_t)MOST_PRODUCTS * h->count, &c.list));
    h->list_result = descend(&c, first);
    h->first_listed = first;
    h->listed = c.listed;
    h->list = c.list;
    return MOVE_TO_DEVICE(ctx, h->listed, &h->list);
}
