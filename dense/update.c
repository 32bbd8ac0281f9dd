/* The left-looking update of column k, W_i = A_ik - sum over j < k of L_ij L_kj', which is nearly all the
 * work. Row k is converted once for the whole column; each L_ij is converted into its worker's scratch. */
#include "dense/factor.h"

/* The first class whose operands have the same format. */
static mopla_class operand_class(mopla_class arithmetic)
{
    return arithmetic == MOPLA_CLASS_FP16 ? MOPLA_CLASS_FP16_FP32 : arithmetic;
}

static bool has_term(const triangle *L, int64_t i, int64_t k, int64_t j)
{
    return triangle_at(L, i, j)->format != MOPLA_AUTO && triangle_at(L, k, j)->format != MOPLA_AUTO;
}

/* A bound on the norm of every partial sum of tile (i, k)'s terms. */
static double size_of_terms(const triangle *L, int64_t i, int64_t k)
{
    double size = 0;
    for (int64_t j = 0; j < k; j++)
        size += has_term(L, i, k, j) ? triangle_at(L, i, j)->norm * triangle_at(L, k, j)->norm : 0;
    return size;
}

void update_plan_classes(factoring *f)
{
    for (int64_t i = 0; i < f->t->count; i++)
        for (int64_t k = 1; k < i; k++)
            triangle_at(f->L, i, k)->arithmetic =
                class_within(f->A_norms[triangle_index(i, k)], f->allowed, f->narrowest);
}

mopla_format update_travel_format(const factoring *f, int64_t i, int64_t j)
{
    int64_t readers[CLASSES] = {0};
    for (int64_t k = j + 1; k < i && f->options->conversion == MOPLA_CONVERT_AUTO; k++)
        readers[triangle_at(f->L, i, k)->arithmetic]++;
    return travel_format(triangle_at(f->L, i, j)->format, readers);
}

static void count_sent(factoring *f, int64_t i, int64_t j, mopla_format sent)
{
    const int64_t entries = (int64_t)tiling_rows(f->t, i) * tiling_rows(f->t, j);
    f->report->bytes_sent += entries * mopla_codec_bytes(sent);
    f->report->bytes_sent_as_stored += entries * mopla_codec_bytes(triangle_at(f->L, i, j)->format);
}

static void count_read(factoring *f, int64_t i, int64_t j, mopla_format format)
{
    if (owns(f->t, i, j) && f->L->columns[j].on_host)
        count_sent(f, i, j, triangle_fetched_format(triangle_at(f->L, i, j), format));
}

/* The terms' norms are known by now, so a class that would prove too narrow is widened before it runs. */
static void settle_class(factoring *f, int64_t i)
{
    stored_tile *target = triangle_at(f->L, i, f->k);
    const mopla_class enough =
        class_within(size_of_terms(f->L, i, f->k) / f->unit, f->allowed, target->arithmetic);
    f->report->widened_tiles += enough != target->arithmetic;
    target->arithmetic = enough;
    for (int64_t j = 0; j < f->k; j++)
        if (has_term(f->L, i, f->k, j)) {
            f->report->updates[enough]++;
            f->rounded |= enough != MOPLA_CLASS_FP64;
            f->class_in_use[operand_class(enough)] = true;
            count_read(f, i, j, class_operands(enough));
        }
}

/* Row k's tiles are all read by the same updates. A tile that is wider than the widest of those is narrowed
 * before it is sent. */
static mopla_format row_format(const factoring *f, int64_t j)
{
    mopla_class widest = MOPLA_CLASS_FP64;
    while (!f->class_in_use[widest] && widest < MOPLA_CLASS_FP16_FP32)
        widest++;
    const mopla_format stored = triangle_at(f->L, f->k, j)->format, needed = class_operands(widest);
    return f->options->conversion == MOPLA_CONVERT_AUTO && is_narrower(needed, stored) ? needed : stored;
}

static bool is_in_row(const factoring *f, int64_t j)
{
    return owns_col(f->t, j) && triangle_at(f->L, f->k, j)->format != MOPLA_AUTO;
}

static tile row_slot(const factoring *f, char *memory, int64_t j, mopla_format format, mopla_format widest)
{
    const int64_t slot_bytes = f->t->size * f->t->size * mopla_codec_bytes(widest);
    return triangle_tile_as(f->L, f->k, j, format, memory + j / f->t->grid.cols * slot_bytes);
}

static mopla_status stage_for_sending(void *data, int64_t j, int worker)
{
    const factoring *f = data;
    if (!is_in_row(f, j))
        return MOPLA_OK;
    const tile slot = row_slot(f, f->row_arrivals, j, row_format(f, j), MOPLA_FP64);
    const tile read = triangle_read(f->L, f->k, j, 0, slot.rows, slot.format, slot.data, worker);
    if (read.data != slot.data)
        f->t->kernels->convert(f->t->ctx, &read, &slot);
    return MOPLA_OK;
}

static mopla_status broadcast_row(factoring *f)
{
    const tiling *t = f->t;
    if (owns_row(t, f->k))
        PASS(tiling_batch(t, f->k, stage_for_sending, f));
    for (int64_t j = 0; j < f->k; j++)
        if (is_in_row(f, j)) {
            const tile slot = row_slot(f, f->row_arrivals, j, row_format(f, j), MOPLA_FP64);
            t->ctx->communicator->broadcast_down_column(t->ctx, slot.data, tile_bytes(&slot),
                                                        (int)(f->k % t->grid.rows));
            if (!owns_row(t, f->k))
                count_sent(f, f->k, j, slot.format);
        }
    return MOPLA_OK;
}

static mopla_status convert_row_tile(void *data, int64_t j, int worker)
{
    const factoring *f = data;
    if (!is_in_row(f, j))
        return MOPLA_OK;
    const tiling *t = f->t;
    const mopla_format format = row_format(f, j);
    const tile source = t->grid.rows > 1 ? row_slot(f, f->row_arrivals, j, format, MOPLA_FP64)
                                         : triangle_read(f->L, f->k, j, 0, tiling_rows(t, f->k), format,
                                                         tiling_scratch(t, worker, SCRATCH_OPERAND), worker);
    const bool stays = source.data != tiling_scratch(t, worker, SCRATCH_OPERAND);
    for (mopla_class c = MOPLA_CLASS_FP64; c <= f->narrowest; c++) {
        if (!f->class_in_use[c])
            continue;
        const bool serves = stays && source.format == class_operands(c);
        f->row[c][j] =
            serves ? source : row_slot(f, f->row_memory[c], j, class_operands(c), class_operands(c));
        if (!serves)
            t->kernels->convert(t->ctx, &source, &f->row[c][j]);
    }
    return MOPLA_OK;
}

mopla_status update_prepare(factoring *f)
{
    const tiling *t = f->t;
    bool any = false;
    memset(f->class_in_use, 0, sizeof f->class_in_use);
    for (int64_t i = f->k + 1; i < t->count; i++)
        settle_class(f, i);
    for (int c = 0; c < CLASSES; c++)
        any |= f->class_in_use[c];
    if (!any)
        return MOPLA_OK;
    for (int64_t j = 0; j < f->k; j++)
        if (is_in_row(f, j))
            count_read(f, f->k, j, row_format(f, j));
    if (t->grid.rows > 1)
        PASS(broadcast_row(f));
    return tiling_batch(t, f->k, convert_row_tile, f);
}

/* The last tiles of a column are cut into strips of rows, so that the workers finish together. */
typedef struct task_plan {
    int64_t whole_tiles, strips;
} task_plan;

static task_plan plan_tasks(const factoring *f)
{
    const tile_traits *traits = &f->t->traits;
    const int64_t strips =
        traits->workers > 1 ? max64(1, min64(f->t->size / traits->least_strip, traits->workers)) : 1;
    const int64_t left_over = f->target_count % traits->workers;
    return (task_plan){f->target_count - left_over, strips};
}

int64_t update_task_count(const factoring *f)
{
    const task_plan plan = plan_tasks(f);
    return plan.whole_tiles + (f->target_count - plan.whole_tiles) * plan.strips;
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
        p.C = (tile){tiling_scratch(t, worker, SCRATCH_SUMS),         W->rows, W->rows, W->cols, format,
                     sums_scale(format, size_of_terms(f->L, i, f->k))};
    }
    for (int64_t j = 0; j < f->k; j++) {
        if (!owns_col(t, j) || !has_term(f->L, i, f->k, j))
            continue;
        p.A = triangle_read(f->L, i, j, first, W->rows, class_operands(arithmetic),
                            tiling_scratch(t, worker, SCRATCH_OPERAND), worker);
        p.B = f->row[operand_class(arithmetic)][j];
        p.alpha = -p.A.scale * p.B.scale / p.C.scale;
        t->kernels->multiply(t->ctx, &p);
        p.beta = 1;
    }
    if (narrow && p.beta == 1)
        t->kernels->add(t->ctx, 1, &p.C, 1, W);
}

mopla_status update_task(const factoring *f, int64_t index, int worker)
{
    const tiling *t = f->t;
    const task_plan plan = plan_tasks(f);
    const int64_t strips = index < plan.whole_tiles ? 1 : plan.strips,
                  cut = max64(index - plan.whole_tiles, 0);
    const int64_t i = f->targets[min64(index, plan.whole_tiles) + cut / strips];
    const int64_t height = 8 * divide_up(t->size, 8 * strips), first = cut % strips * height;
    const tile whole = panel_tile(t, f->panel, i, f->k);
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
