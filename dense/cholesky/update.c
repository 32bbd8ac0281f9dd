/* The left-looking update of column k, W_i = A_ik - sum over j < k of L_ij L_kj', which is nearly all the
 * work. Each term runs in the narrowest class that the norms of its two tiles allow (Cao et al. 2023). */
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

/* The narrowest class in which a term errs by less than `limit`. Sums in FP16 are hardly faster than those in
 * FP32, so they get next to none of the tile's error. */
static mopla_class class_under(const factoring *f, double size, double limit, int64_t k)
{
    const mopla_class arithmetic = class_within(size, limit, f->narrowest);
    return size * class_roundoff(arithmetic) * (double)k < f->allowed ? arithmetic
                                                                      : operand_class(arithmetic);
}

static mopla_class class_of_term(const factoring *f, int64_t i, int64_t j)
{
    return class_under(f, update_size_of_term(f->L, i, f->k, j) / f->unit, f->term_limits[i], f->k);
}

/* The errors of a tile's k terms are independent, so their squares add, and each may be allowed / sqrt(k).
 * Most terms use little of that, so the limit is the highest at which the whole is still allowed. */
static void choose_term_limit(const factoring *f, int64_t i)
{
    for (int64_t sharers = 1;; sharers *= 2) {
        f->term_limits[i] = f->allowed / sqrt((double)max64(min64(sharers, f->k), 1));
        if (sharers >= f->k || f->narrowest == MOPLA_CLASS_FP64)
            return;
        double squares = 0;
        for (int64_t j = 0; j < f->k; j++)
            squares += pow(
                update_size_of_term(f->L, i, f->k, j) / f->unit * class_roundoff(class_of_term(f, i, j)), 2);
        if (sqrt(squares) <= f->allowed)
            return;
    }
}

/* Later columns' limits are not known yet, so this takes the lowest. */
mopla_format update_travel_format(const factoring *f, int64_t i, int64_t j)
{
    int64_t readers[CLASSES] = {0};
    for (int64_t k = j + 1; k < i && f->options->conversion == MOPLA_CONVERSION_AUTO; k++)
        if (has_term(f->L, i, k, j))
            readers[class_under(f, update_size_of_term(f->L, i, k, j) / f->unit, f->allowed / sqrt((double)k),
                                k)]++;
    return travel_format(triangle_at(f->L, i, j)->format, readers);
}

/* Count the terms of tile (i, k) by class, and note the formats in which they need row k. */
static void list_terms(factoring *f, int64_t i)
{
    const mopla_class foreseen = class_within(f->A_norms[triangle_index(i, f->k)], f->allowed, f->narrowest);
    choose_term_limit(f, i);
    mopla_class widest = f->k > 0 ? f->narrowest : MOPLA_CLASS_FP64;
    for (int64_t j = 0; j < f->k; j++) {
        if (!has_term(f->L, i, f->k, j))
            continue;
        const mopla_class arithmetic = class_of_term(f, i, j);
        widest = arithmetic < widest ? arithmetic : widest;
        f->report->products[arithmetic]++;
        f->rounded |= arithmetic != MOPLA_CLASS_FP64;
        f->row_places[j].classes |= 1 << operand_class(arithmetic);
        traffic_count_read(f, i, j, class_operands(arithmetic));
    }
    f->report->widened_tiles += f->k > 0 && widest < foreseen;
    triangle_at(f->L, i, f->k)->arithmetic = widest;
}

mopla_status update_prepare(factoring *f)
{
    memset(f->row_places, 0, (size_t)f->k * sizeof *f->row_places);
    for (int64_t i = f->k + 1; i < f->t->count; i++)
        list_terms(f, i);
    for (int64_t j = 0; j < f->k && f->low_rank; j++) /* for D_k */
        f->row_places[j].classes = (triangle_at(f->L, f->k, j)->format != TILE_DROPPED) << MOPLA_CLASS_FP64;
    f->row_vectors.cols = 0;
    for (int64_t j = 0; j < f->k; j++)
        if (f->row_places[j].classes)
            return row_bring(f);
    return MOPLA_OK;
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

static bool has_term_in(const factoring *f, int64_t i, int64_t j, mopla_class arithmetic)
{
    return owns_col(f->t, j) && has_term(f->L, i, f->k, j) && class_of_term(f, i, j) == arithmetic;
}

/* W -= the terms of one class, for some rows of tile (i, k). Narrow products are summed apart, and then taken
 * from W in FP64. */
static void subtract_terms(const factoring *f, int64_t i, mopla_class arithmetic, int first, const tile *W,
                           int worker)
{
    const tiling *t = f->t;
    const bool narrow = arithmetic != MOPLA_CLASS_FP64;
    tile_product p = {.C = *W, .transpose_B = true, .beta = narrow ? 0 : 1, .B_is_arranged = true};
    if (narrow) {
        const mopla_format format = class_sums(arithmetic);
        double size = 0;
        for (int64_t j = 0; j < f->k; j++)
            size += has_term_in(f, i, j, arithmetic) ? update_size_of_term(f->L, i, f->k, j) : 0;
        p.C = (tile){tiling_scratch(t, worker, SCRATCH_SUMS),
                     W->rows,
                     W->rows,
                     W->cols,
                     format,
                     sums_scale(format, size)};
    }
    for (int64_t j = 0; j < f->k; j++) {
        if (!has_term_in(f, i, j, arithmetic))
            continue;
        p.A = triangle_operand(f->L, i, j, first, W->rows, class_operands(arithmetic), worker);
        p.B = f->row[operand_class(arithmetic)][j];
        p.alpha = narrow ? -p.A.scale * p.B.scale / p.C.scale : -1;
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
    const int64_t height = 16 * divide_up(t->size, 16 * strips), first = cut % strips * height;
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
    for (mopla_class c = MOPLA_CLASS_FP64; c <= f->narrowest; c++)
        subtract_terms(f, i, c, (int)first, &W, worker);
    return MOPLA_OK;
}
