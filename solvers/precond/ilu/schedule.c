/* The order of elimination. Rows are gathered into compact tiles, and the tiles are coloured so that
 * neighbours differ. Each colour is a stage. A tile grows breadth first, and is eliminated in reverse, which
 * drops less fill (George 1971). The order depends on the pattern alone. */
#include "core/memory.h"
#include "solvers/precond/ilu/ilu.h"
#include "sparse/tiled/ordering.h"

void schedule_release(mopla_context *ctx, schedule *s)
{
    host_release(ctx, s->order);
    host_release(ctx, s->tile_start);
    host_release(ctx, s->stage_start);
}

/* List each pair of tiles that an entry joins, as (later, earlier). `scratch` has room for the rows and the
 * tiles. */
static void list_joins(const host_csr *A, const tiled *pattern, int32_t *scratch, triplets *joins)
{
    int32_t *tile_of = scratch, *met_by = scratch + A->rows;
    for (int32_t t = 0; t < pattern->tile_count; t++) {
        met_by[t] = -1;
        for (int64_t k = pattern->tiles[t].first_row; k < pattern->tiles[t + 1].first_row; k++)
            tile_of[pattern->order[k]] = t;
    }
    for (int64_t k = 0; k < A->rows; k++) {
        const int32_t row = pattern->order[k], t = tile_of[row];
        for (int64_t e = A->start[row]; e < A->start[row + 1]; e++) {
            const int32_t other = tile_of[A->column[e]];
            if (other == t || met_by[other] == t)
                continue;
            met_by[other] = t;
            joins->row[joins->count] = (int32_t)max64(t, other);
            joins->column[joins->count] = (int32_t)min64(t, other);
            joins->value[joins->count++] = 1;
        }
    }
}

/* Give each tile the least colour that no earlier neighbour has. Returns the number of colours. */
static int64_t colour_tiles(const host_csr *earlier, int32_t *colour, int32_t *barred_for)
{
    int64_t colours = 0;
    memset(barred_for, -1, (size_t)earlier->rows * sizeof *barred_for);
    for (int32_t t = 0; t < earlier->rows; t++) {
        for (int64_t e = earlier->start[t]; e < earlier->start[t + 1]; e++)
            barred_for[colour[earlier->column[e]]] = t;
        for (colour[t] = 0; barred_for[colour[t]] == t;)
            colour[t]++;
        colours = max64(colours, colour[t] + 1);
    }
    return colours;
}

static void sort_by_colour(const tiled *pattern, const int32_t *colour, int32_t *sorted, schedule *s)
{
    memset(s->stage_start, 0, (size_t)(s->stage_count + 2) * sizeof *s->stage_start);
    for (int64_t t = 0; t < s->tile_count; t++)
        s->stage_start[colour[t] + 2]++;
    for (int64_t c = 2; c <= s->stage_count; c++)
        s->stage_start[c] += s->stage_start[c - 1];
    for (int32_t t = 0; t < s->tile_count; t++)
        sorted[s->stage_start[colour[t] + 1]++] = t;
    int32_t placed = s->tile_start[0] = 0;
    for (int64_t k = 0; k < s->tile_count; k++) {
        const row_tile *t = pattern->tiles + sorted[k];
        for (int64_t at = t[1].first_row; at-- > t->first_row;)
            s->order[placed++] = pattern->order[at];
        s->tile_start[k + 1] = placed;
    }
}

mopla_status schedule_create(mopla_context *ctx, const host_csr *A, schedule *s)
{
    mopla_status status;
    uint8_t *same_pattern = NULL;
    int32_t *scratch = NULL;
    tiled pattern = {0};
    triplets joins = {0};
    host_csr earlier = {0};
    *s = (schedule){0};
    TRY(HOST_NEW(ctx, A->rows, &same_pattern));
    find_nodes(ctx, A, same_pattern);
    TRY(grow_tiles(ctx, A, same_pattern, true, &pattern));
    const int64_t tiles = s->tile_count = pattern.tile_count;
    TRY(HOST_NEW(ctx, A->rows + tiles, &scratch));
    TRY(triplets_resize(ctx, pattern.halo_count + 1, true, &joins));
    list_joins(A, &pattern, scratch, &joins);
    TRY(rows_assemble(ctx, tiles, tiles, &joins, 0, &earlier));
    s->stage_count = colour_tiles(&earlier, scratch, scratch + tiles);
    TRY(HOST_NEW(ctx, A->rows, &s->order));
    TRY(HOST_NEW(ctx, tiles + 1, &s->tile_start));
    TRY(HOST_NEW(ctx, s->stage_count + 2, &s->stage_start));
    sort_by_colour(&pattern, scratch, scratch + tiles, s);
done:
    host_release(ctx, same_pattern);
    host_release(ctx, scratch);
    host_release(ctx, pattern.order);
    host_release(ctx, pattern.tiles);
    triplets_release(ctx, &joins);
    rows_release(ctx, &earlier);
    return status;
}
