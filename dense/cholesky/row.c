/* Bringing row k of L to the updates of column k: it goes down the process columns packed, in one message,
 * and is converted once for the whole column. */
#include "dense/cholesky/factor.h"

/* A dense tile that is wider than the widest class that reads it is narrowed before it is sent. */
static mopla_format row_format(const factoring *f, int64_t j)
{
    mopla_class widest = MOPLA_CLASS_FP64;
    while (!(f->row_places[j].classes >> widest & 1) && widest < MOPLA_CLASS_FP16_FP32)
        widest++;
    const mopla_format stored = triangle_at(f->L, f->k, j)->format, needed = class_operands(widest);
    return f->options->conversion == MOPLA_CONVERSION_AUTO && is_narrower(needed, stored) ? needed : stored;
}

static bool is_in_row(const factoring *f, int64_t j)
{
    return owns_col(f->t, j) && f->row_places[j].classes;
}

static tile arrival_of(const factoring *f, int64_t j)
{
    return triangle_tile_as(f->L, f->k, j, row_format(f, j), f->row_arrivals + f->row_places[j].arrival);
}

static mopla_status stage_for_sending(void *data, int64_t j, int worker)
{
    const factoring *f = data;
    if (!is_in_row(f, j))
        return MOPLA_OK;
    const tile slot = arrival_of(f, j);
    if (triangle_at(f->L, f->k, j)->low_rank_form.rank > 0) {
        f->t->ctx->backend->memory->copy(f->t->ctx, triangle_at(f->L, f->k, j)->data, slot.data,
                                         (size_t)triangle_bytes(f->L, f->k, j, slot.format));
        return MOPLA_OK;
    }
    const tile read = triangle_read(f->L, f->k, j, 0, slot.rows, slot.format, slot.data, worker);
    if (read.data != slot.data)
        f->t->kernels->convert(f->t->ctx, &read, &slot);
    return MOPLA_OK;
}

static void convert_low_rank(const factoring *f, int64_t j, int worker)
{
    const packed_low_rank *packed = &triangle_at(f->L, f->k, j)->low_rank_form;
    low_rank_tile *low_rank_form = &f->row_low_rank[j];
    const int rows = tiling_rows(f->t, f->k), first = f->row_places[j].vector;
    *low_rank_form =
        (low_rank_tile){tile_part(f->row_vectors, 0, first, rows, packed->rank),
                        tile_of_doubles((double *)f->row_memory[MOPLA_CLASS_FP64] + f->row_places[j].entry,
                                        f->t->size, packed->rank, f->t->size)};
    if (f->t->grid.rows > 1)
        low_rank_unpack(f->t, packed, arrival_of(f, j).data, low_rank_form);
    else
        triangle_read_low_rank(f->L, f->k, j, low_rank_form, worker);
    low_rank_weigh(f->t, low_rank_form, tile_part(f->row_weighted, 0, first, rows, packed->rank),
                   tiling_scratch(f->t, worker, SCRATCH_SUMS));
}

static void convert_dense(const factoring *f, int64_t j, int worker)
{
    const tiling *t = f->t;
    const tile source = t->grid.rows > 1
                            ? arrival_of(f, j)
                            : triangle_read(f->L, f->k, j, 0, tiling_rows(t, f->k), row_format(f, j),
                                            tiling_scratch(t, worker, SCRATCH_OPERAND), worker);
    const bool arranges = !f->low_rank, stays = source.data != tiling_scratch(t, worker, SCRATCH_OPERAND);
    for (mopla_class c = MOPLA_CLASS_FP64; c <= f->narrowest; c++) {
        if (!(f->row_places[j].classes >> c & 1))
            continue;
        const mopla_format format = class_operands(c);
        const bool serves = stays && source.format == format && !(arranges && t->traits.reads_packed);
        f->row[c][j] =
            serves ? source
                   : triangle_tile_as(f->L, f->k, j, format,
                                      f->row_memory[c] + f->row_places[j].entry * mopla_codec_bytes(format));
        if (!serves)
            (arranges ? t->kernels->arrange : t->kernels->convert)(t->ctx, &source, &f->row[c][j]);
    }
}

static mopla_status convert_row_tile(void *data, int64_t j, int worker)
{
    const factoring *f = data;
    if (is_in_row(f, j))
        (triangle_at(f->L, f->k, j)->low_rank_form.rank > 0 ? convert_low_rank : convert_dense)(f, j, worker);
    return MOPLA_OK;
}

/* Only D_k needs the last row. A low-rank tile has three sets of vectors. */
int64_t row_most_entries(const factoring *f)
{
    const tiling *t = f->t;
    const int size = (int)t->size;
    return f->low_rank ? (t->count - 1) * max64(slot_entries(t),
                                                3 * low_rank_entries(size, 0, low_rank_most_rank(size, size)))
                       : divide_up(max64(t->count - 2, 0), t->grid.cols) * slot_entries(t);
}

mopla_status row_bring(factoring *f)
{
    const tiling *t = f->t;
    row_place next = {0};
    for (int64_t j = 0; j < f->k; j++) {
        if (!is_in_row(f, j))
            continue;
        const int rank = triangle_at(f->L, f->k, j)->low_rank_form.rank;
        f->row_places[j].arrival = next.arrival;
        f->row_places[j].entry = next.entry;
        f->row_places[j].vector = next.vector;
        next.vector += rank;
        next.arrival += divide_up(triangle_bytes(f->L, f->k, j, row_format(f, j)), 16) * 16;
        next.entry += rank > 0 ? low_rank_entries(0, (int)t->size, rank) : slot_entries(t);
        traffic_count_read(f, f->k, j, row_format(f, j));
        if (!owns_row(t, f->k))
            traffic_count_sent(f, f->k, j, row_format(f, j));
    }
    const int rows = tiling_rows(t, f->k);
    if (f->low_rank) {
        const low_rank_tile both =
            low_rank_at((double *)f->row_memory[MOPLA_CLASS_FP64] + next.entry, rows, rows, next.vector);
        f->row_vectors = both.U;
        f->row_weighted = both.V;
    }
    if (t->grid.rows > 1 && owns_row(t, f->k))
        PASS(tiling_batch(t, f->k, stage_for_sending, f));
    tiling_broadcast_down_column(t, f->row_arrivals, next.arrival, f->k);
    return tiling_batch(t, f->k, convert_row_tile, f);
}
