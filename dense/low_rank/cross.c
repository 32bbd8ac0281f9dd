/* Adaptive cross approximation with partial pivoting (Bebendorf 2000). Each step takes a row of the remainder
 * R = A + X Y', and the column of its largest entry, and removes their product. The next row is that of the
 * column's largest. So rank r costs r rows and r columns of A.
 *
 * Small steps do not prove that R is small, since they may never meet the rows where it is not. The tile's
 * sketch, which every entry went into, has the last word. */
#include "dense/low_rank/cross.h"

#include "core/random.h"

enum { QUIET_STEPS = 2, MOST_CHECKS = 6, LEAST_SIZE_OVER_RANK = 5 };

/* The crosses' share of a tile's allowed error; and of that, the share below which a step is quiet. */
static const double crossed_share = 0.1, quiet_share = 0.3;

typedef struct crossing {
    compression *m;
    const tiling *t;
    mopla_operator *A;
    int64_t first_row, first_col;
} crossing;

/* v += F times row `at` of G, for the terms before the last. */
static void add_earlier_terms(const crossing *c, tile F, tile G, int at, tile v)
{
    const int count = F.cols - 1;
    const tile row = tile_part(G, at, 0, 1, count), weights = tile_of_doubles(c->m->small, 1, count, 1);
    if (count == 0)
        return;
    c->t->kernels->convert(c->t->ctx, &row, &weights);
    tiling_add_product(c->t, 1, tile_part(F, 0, 0, F.rows, count), false,
                       tile_of_doubles(weights.data, count, 1, count), v);
}

/* A vector's entry of the largest size but for entry `skipped`, and its norm over the unit. */
typedef struct peak {
    int at;
    double value, norm;
} peak;

/* The vector is in host memory, as it is on every back end that compresses tile by tile. */
static peak peak_of(const crossing *c, tile v, int skipped)
{
    double *entries = v.data, largest = 0, squares;
    c->t->kernels->measure(c->t->ctx, &v, 1 / c->m->c->unit, &squares);
    const double kept = skipped >= 0 ? entries[skipped] : 0;
    if (skipped >= 0)
        entries[skipped] = 0;
    c->t->kernels->bound_columns(c->t->ctx, &v, NULL, &largest);
    int at = 0;
    while (at + 1 < v.rows && fabs(entries[at]) != largest)
        at++;
    if (skipped >= 0)
        entries[skipped] = kept;
    return (peak){at, entries[at], sqrt(squares)};
}

/* Remove the cross through *row, and move on to the next. *size is the norm of what was removed, over the
 * unit. A row below `least` has no safe pivot, and is left. */
static mopla_status take_cross(const crossing *c, double least, int *row, double *size)
{
    compression *m = c->m;
    const low_rank_tile term = compression_add_terms(m, 1);
    const tile along = tile_of_doubles(term.V.data, 1, term.V.rows, 1);
    PASS(c->A->kind->fill(c->A, c->first_row + *row, c->first_col, &along));
    add_earlier_terms(c, m->Y, m->X, *row, term.V);
    const peak pivot = peak_of(c, term.V, -1);
    *size = 0;
    if (!(pivot.norm > least)) {
        m->X.cols = --m->Y.cols;
        return MOPLA_OK;
    }
    PASS(c->A->kind->fill(c->A, c->first_row, c->first_col + pivot.at, &term.U));
    add_earlier_terms(c, m->X, m->Y, pivot.at, term.U);
    c->t->kernels->add(c->t->ctx, -1 / pivot.value, &term.V, 0, &term.V);
    const peak next = peak_of(c, term.U, *row);
    *size = next.norm * (pivot.norm / fabs(pivot.value / m->c->unit));
    *row = next.at;
    return MOPLA_OK;
}

/* An estimate of ||R||_F over the unit, from the sketch of R = A + X Y'. */
static double remainder_of(const crossing *c, const sketched_block *block)
{
    const compression *m = c->m;
    const int rank = m->X.cols;
    double entries[SKETCH_ROWS * SKETCH_COLS], squares[SKETCH_COLS];
    const tile sketch = block->sketch, left = tile_of_doubles(m->small, SKETCH_ROWS, rank, SKETCH_ROWS),
               right = tile_of_doubles(m->sample, rank, SKETCH_COLS, rank),
               rest = tile_of_doubles(entries, SKETCH_ROWS, SKETCH_COLS, SKETCH_ROWS);
    c->t->kernels->convert(c->t->ctx, &sketch, &rest);
    if (rank > 0) {
        tiling_multiply(c->t, (tile_product){m->Y, block->right, right, true, .alpha = block->scale});
        tiling_multiply(c->t, (tile_product){tile_part(block->left, 0, 0, m->X.rows, SKETCH_ROWS), m->X, left,
                                             true, .alpha = 1 / m->c->unit});
        tiling_add_product(c->t, m->c->unit, left, false, right, rest);
    }
    c->t->kernels->measure(c->t->ctx, &rest, 1 / m->c->unit, squares);
    return sqrt(sum_of(SKETCH_COLS, squares) / (SKETCH_ROWS * SKETCH_COLS * RANDOM_VARIANCE));
}

mopla_status cross_approximate(compression *m, const sketched_block *block, double allowed, bool *found)
{
    const crossing c = {m, m->c->t, block->A, block->first_row, block->first_col};
    const int rows = m->W.rows, most = (int)min64(rows, m->W.cols) / LEAST_SIZE_OVER_RANK;
    double quiet_size = quiet_share * crossed_share * allowed;
    *found = false;
    for (int step = 0, row = 0, quiet = 0, checks = 0; step < most && checks < MOST_CHECKS && !*found;
         step++) {
        double size;
        PASS(take_cross(&c, quiet_size / rows, &row, &size));
        quiet = size <= quiet_size ? quiet + 1 : 0;
        if (quiet > 0)
            row = (int)(random_uniform(7, step) * rows);
        if (quiet < QUIET_STEPS)
            continue;
        *found = remainder_of(&c, block) <= crossed_share * allowed;
        quiet_size /= 2;
        quiet = 0;
        checks++;
    }
    m->has_W = !*found;
    m->X.cols = m->Y.cols = *found ? m->X.cols : 0;
    return MOPLA_OK;
}
