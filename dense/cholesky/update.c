/* The left-looking update of column k, W_i = A_ik - sum over j < k of L_ij L_kj', which is nearly all the
 * work. Each L_ij is converted into its worker's scratch. */
#include "dense/cholesky/factor.h"

/* The first class whose operands have the same format. */
static mopla_class operand_class(mopla_class arithmetic)
{
    return arithmetic == MOPLA_CLASS_FP16 ? MOPLA_CLASS_FP16_FP32 : arithmetic;
}

static bool has_term(const triangle *L, int64_t i, int64_t k, int64_t j)
{
    return triangle_at(L, i, j)->format != TILE_DROPPED && triangle_at(L, k, j)->format != TILE_DROPPED;
}

double update_size_of_term(const triangle *L, int64_t i, int64_t k, int64_t j)
{
    return has_term(L, i, k, j) ? triangle_at(L, i, j)->norm * triangle_at(L, k, j)->norm : 0;
}

double update_size_of_terms(const triangle *L, int64_t i, int64_t k)
{
    double size = 0;
    for (int64_t j = 0; j < k; j++)
        size += update_size_of_term(L, i, k, j);
    return size;
}

void update_choose_classes(factoring *f)
{
    for (int64_t i = 0; i < f->t->count; i++)
        for (int64_t k = 1; k < i; k++)
            triangle_at(f->L, i, k)->arithmetic =
                class_within(f->A_norms[triangle_index(i, k)], f->allowed, f->narrowest);
}

mopla_format update_travel_format(const factoring *f, int64_t i, int64_t j)
{
    int64_t readers[CLASSES] = {0};
    for (int64_t k = j + 1; k < i && f->options->conversion == MOPLA_CONVERSION_AUTO; k++)
        readers[triangle_at(f->L, i, k)->arithmetic]++;
    return travel_format(triangle_at(f->L, i, j)->format, readers);
}

/* The terms' norms are known by now, so a class that would prove too narrow is widened before it runs. */
static void widen_class(factoring *f, int64_t i)
{
    stored_tile *stored = triangle_at(f->L, i, f->k);
    const mopla_class enough =
        class_within(update_size_of_terms(f->L, i, f->k) / f->unit, f->allowed, stored->arithmetic);
    f->report->widened_tiles += enough != stored->arithmetic;
    stored->arithmetic = enough;
    for (int64_t j = 0; j < f->k; j++)
        if (has_term(f->L, i, f->k, j)) {
            f->report->products[enough]++;
            f->rounded |= enough != MOPLA_CLASS_FP64;
            f->class_in_use[operand_class(enough)] = true;
            traffic_count_read(f, i, j, class_operands(enough));
        }
}

mopla_status update_prepare(factoring *f)
{
    const tiling *t = f->t;
    bool any = false;
    memset(f->class_in_use, 0, sizeof f->class_in_use);
    for (int64_t i = f->k + 1; i < t->count; i++)
        widen_class(f, i);
    for (int c = 0; c < CLASSES; c++)
        any |= f->class_in_use[c];
    return any ? row_bring(f) : MOPLA_OK;
}

/* The last tiles of a column are cut into strips of rows, so that the workers finish together. */
typedef struct task_division {
    int64_t whole_tiles, strips;
} task_division;

static task_division divide_into_tasks(const factoring *f)
{
    const tile_traits *traits = &f->t->traits;
    const int64_t strips =
        traits->workers > 1 ? max64(1, min64(f->t->size / traits->least_strip, traits->workers)) : 1;
    const int64_t left_over = f->panel_tile_count % traits->workers;
    return (task_division){f->panel_tile_count - left_over, strips};
}

int64_t update_task_count(const factoring *f)
{
    const task_division tasks = divide_into_tasks(f);
    return tasks.whole_tiles + (f->panel_tile_count - tasks.whole_tiles) * tasks.strips;
}

/* W -= the terms of some rows of tile (i, k). Narrow products are summed apart, and then taken from W in
 * FP64. */
static void subtract_terms(const factoring *f, int64_t i, int first, const tile *W, int worker)
{
    const tiling *t = f->t;
    const mopla_class arithmetic = triangle_at(f->L, i, f->k)->arithmetic;
    const bool narrow = arithmetic != MOPLA_CLASS_FP64;
    tile_product p = {.C = *W, .transpose_B = true, .beta = narrow ? 0 : 1};
    if (narrow) {
        const mopla_format format = class_sums(arithmetic);
        p.C = (tile){tiling_scratch(t, worker, SCRATCH_SUMS),
                     W->rows,
                     W->rows,
                     W->cols,
                     format,
                     sums_scale(format, update_size_of_terms(f->L, i, f->k))};
    }
    for (int64_t j = 0; j < f->k; j++) {
        if (!owns_col(t, j) || !has_term(f->L, i, f->k, j))
            continue;
        p.A = triangle_read(f->L, i, j, first, W->rows, class_operands(arithmetic),
                            tiling_scratch(t, worker, SCRATCH_OPERAND), worker);
        p.B = f->row[operand_class(arithmetic)][j];
        p.alpha = -p.A.scale * p.B.scale / p.C.scale;
        t->kernels->gemm(t->ctx, &p);
        p.beta = 1;
    }
    if (narrow && p.beta == 1)
        t->kernels->add(t->ctx, 1, &p.C, 1, W);
}

mopla_status update_task(const factoring *f, int64_t index, int worker)
{
    const tiling *t = f->t;
    const task_division tasks = divide_into_tasks(f);
    const int64_t strips = index < tasks.whole_tiles ? 1 : tasks.strips,
                  cut = max64(index - tasks.whole_tiles, 0);
    const panel_tile *made = &f->panel_tiles[min64(index, tasks.whole_tiles) + cut / strips];
    const int64_t i = made->i;
    const int64_t height = 8 * divide_up(t->size, 8 * strips), first = cut % strips * height;
    const tile whole = tiling_tile(t, i, f->k, made->data);
    if (first >= whole.rows)
        return MOPLA_OK;
    const tile W = tile_part(whole, first, 0, min64(height, whole.rows - first), whole.cols);
    if (owns_col(t, f->k)) {
        const tile part = W.rows == whole.rows ? W
                                               : tile_of_doubles(tiling_scratch(t, worker, SCRATCH_OPERAND),
                                                                 W.rows, W.cols, W.rows);
        PASS(f->A->kind->fill(f->A, i * t->size + first, f->k * t->size, &part));
        if (part.data != W.data)
            t->kernels->convert(t->ctx, &part, &W);
    }
    subtract_terms(f, i, (int)first, &W, worker);
    return MOPLA_OK;
}
