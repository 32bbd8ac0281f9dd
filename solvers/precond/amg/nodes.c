#include "solvers/precond/amg/nodes.h"

#include <inttypes.h>

#include "core/memory.h"
#include "core/random.h"
#include "sparse/block/block_csr.h"

_Static_assert(MOPLA_MAX_NODE_SIZE == MAX_BLOCK, "a node is a block");

enum { LARGEST_GUESS = 6 };

void nodes_release(mopla_context *ctx, node_layout *layout)
{
    host_release(ctx, layout->row_of);
    host_release(ctx, layout->near_null);
    *layout = (node_layout){0};
}

static mopla_status check_points(mopla_context *ctx, int64_t rows, const mopla_multigrid_options *o)
{
    if (o->points < 0 || (o->points > 0 && !o->coordinates) || (o->components && o->points != rows))
        return INVALID(
            ctx,
            "points counts the rows of the coordinates, and with components there is one for each unknown");
    if (o->points > 0 && o->dimensions != 2 && o->dimensions != 3)
        return INVALID(ctx, "a point has 2 or 3 coordinates, not %" PRId64, o->dimensions);
    if (o->points > 0 && (rows % o->points || rows / o->points > MAX_BLOCK || rows == 0 ||
                          (o->block_size > 0 && o->points != rows && o->points * o->block_size != rows)))
        return INVALID(ctx,
                       "there are %" PRId64 " points for %" PRId64
                       " unknowns: give one for each node, or one for each unknown",
                       o->points, rows);
    for (int64_t k = 0; k < o->points * o->dimensions; k++)
        if (!isfinite(o->coordinates[k]))
            return INVALID(ctx, "a coordinate of point %" PRId64 " is not finite", k / o->dimensions + 1);
    const int64_t limit = o->block_size > 0 ? o->block_size : MAX_BLOCK;
    for (int64_t row = 0; o->components && row < rows; row++)
        if (o->components[row] < 0 || o->components[row] >= limit)
            return INVALID(ctx, "unknown %" PRId64 " has the component %d, but they count from 0 to %" PRId64,
                           row + 1, o->components[row], limit - 1);
    return MOPLA_OK;
}

static mopla_status check_options(const mopla_operator *A, const mopla_multigrid_options *o)
{
    if (o->block_size < 0 || o->block_size > MAX_BLOCK)
        return INVALID(A->ctx, "block_size is %" PRId64 ", but a node has 1 to %d unknowns", o->block_size,
                       MAX_BLOCK);
    if (o->block_size > 0 && !o->components && A->info.total_rows % o->block_size)
        return INVALID(A->ctx, "%" PRId64 " unknowns do not make nodes of %" PRId64, A->info.total_rows,
                       o->block_size);
    if (o->near_null_count < 0 || o->near_null_count > MAX_BLOCK ||
        (o->near_null_count > 0 && A->info.rows > 0 && !o->near_null))
        return INVALID(A->ctx, "multigrid takes an array of up to %d near-null vectors, not %" PRId64,
                       MAX_BLOCK, o->near_null_count);
    return check_points(A->ctx, A->info.rows, o);
}

static bool is_same_point(const mopla_multigrid_options *o, int64_t a, int64_t b)
{
    bool same = true;
    for (int axis = 0; axis < o->dimensions; axis++)
        same &= o->coordinates[a * o->dimensions + axis] == o->coordinates[b * o->dimensions + axis];
    return same;
}

/* The rows of a run have one point, if each unknown has a point; and otherwise one pattern. */
static int64_t run_length(const mopla_operator *A, const mopla_multigrid_options *o, int64_t first)
{
    const uint8_t *same_pattern = operator_storage(A)->same_pattern;
    int64_t end = first + 1;
    while (end < A->info.rows && (o->points > 0 ? is_same_point(o, first, end) : same_pattern[end]))
        end++;
    return end - first;
}

/* The length of the runs that most rows are in, or 1. They are `regular` if nearly all start at multiples of
 * it. Collective. */
static int guess_size(const mopla_operator *A, const mopla_multigrid_options *o, bool *regular)
{
    int64_t rows[2][LARGEST_GUESS + 1] = {{0}}; /* in runs of each length: all, and the aligned */
    for (int64_t first = 0, length; first < A->info.rows; first += length)
        if ((length = run_length(A, o, first)) > 1 && length <= LARGEST_GUESS) {
            rows[0][length] += length;
            rows[1][length] += (A->info.first_row + first) % length ? 0 : length;
        }
    A->ctx->communicator->allreduce(A->ctx, REDUCE_SUM, rows[0], sizeof rows / sizeof **rows);
    int size = 1;
    for (int length = 2; length <= LARGEST_GUESS; length++)
        size = 2 * rows[0][length] > A->info.total_rows ? length : size;
    *regular = A->info.total_rows % size == 0 && 100 * rows[1][size] >= 99 * rows[0][size];
    return size;
}

/* Each of these gives each row its slot, and returns the number of nodes. */

static int64_t place_regularly(const mopla_operator *A, int size, int64_t *slot_of)
{
    const int64_t offset = A->info.first_row % size;
    for (int64_t row = 0; row < A->info.rows; row++)
        slot_of[row] = offset + row;
    return A->info.rows > 0 ? divide_up(offset + A->info.rows, size) : 0;
}

static int64_t place_runs(const mopla_operator *A, const mopla_multigrid_options *o, int size,
                          int64_t *slot_of)
{
    int64_t nodes = 0;
    for (int64_t first = 0, length; first < A->info.rows; first += length, nodes += divide_up(length, size)) {
        length = run_length(A, o, first);
        for (int64_t k = 0; k < length; k++)
            slot_of[first + k] = nodes * size + k;
    }
    return nodes;
}

/* A row joins the last node at its point, unless that has its component already, as across a crack. `table`
 * hashes each point to the last row there, and `taken` has a bit for each of a node's components. */
static int64_t place_by_points(int64_t rows, const mopla_multigrid_options *o, int size, int32_t *table,
                               uint16_t *taken, int64_t *slot_of)
{
    int64_t nodes = 0;
    memset(table, -1, 2 * (size_t)rows * sizeof *table);
    for (int64_t row = 0, at = 0; row < rows; row++) {
        if (row == 0 || !is_same_point(o, row, row - 1)) {
            uint64_t hash = 0;
            for (int axis = 0; axis < o->dimensions; axis++)
                hash =
                    random_mix(hash ^ mopla_codec_bits_of(o->coordinates[row * o->dimensions + axis] + 0.0));
            for (at = (int64_t)(hash % (2 * (uint64_t)rows));
                 table[at] >= 0 && !is_same_point(o, row, table[at]);)
                at = (at + 1) % (2 * rows);
        }
        int64_t node = table[at] >= 0 ? slot_of[table[at]] / size : -1;
        if (node < 0 || taken[node] >> o->components[row] & 1)
            taken[node = nodes++] = 0;
        taken[node] |= 1 << o->components[row];
        table[at] = (int32_t)row;
        slot_of[row] = node * size + o->components[row];
    }
    return nodes;
}

static mopla_status place_rows(const mopla_operator *A, const mopla_multigrid_options *o, bool regular,
                               node_layout *layout)
{
    mopla_context *ctx = A->ctx;
    const int64_t rows = A->info.rows;
    mopla_status status;
    int64_t *slot_of = NULL;
    int32_t *table = NULL;
    uint16_t *taken = NULL;
    TRY(HOST_NEW(ctx, rows, &slot_of));
    if (o->components) {
        TRY(HOST_NEW(ctx, 2 * rows, &table));
        TRY(HOST_NEW(ctx, rows, &taken));
    }
    layout->count = o->components ? place_by_points(rows, o, layout->size, table, taken, slot_of)
                    : regular     ? place_regularly(A, layout->size, slot_of)
                                  : place_runs(A, o, layout->size, slot_of);
    TRY(HOST_NEW(ctx, layout->count * layout->size, &layout->row_of));
    memset(layout->row_of, -1, (size_t)(layout->count * layout->size) * sizeof *layout->row_of);
    for (int32_t row = 0; row < rows; row++)
        layout->row_of[slot_of[row]] = row;
done:
    host_release(ctx, slot_of);
    host_release(ctx, table);
    host_release(ctx, taken);
    return status;
}

/* Put the nodes in the order in which the internal rows meet them. */
static void follow_order(int64_t rows, const int32_t *order, const node_layout *from, int64_t *slot_of,
                         int32_t *place, node_layout *to)
{
    const int64_t size = from->size, values = size * from->modes;
    for (int64_t slot = 0; slot < from->count * size; slot++)
        if (slot_row(from, slot) >= 0)
            slot_of[slot_row(from, slot)] = slot;
    memset(place, -1, (size_t)from->count * sizeof *place);
    memset(to->row_of, -1, (size_t)(from->count * size) * sizeof *to->row_of);
    for (int32_t row = 0, next = 0; row < rows; row++) {
        const int64_t node = slot_of[order[row]] / size;
        if (place[node] < 0 && from->near_null)
            memcpy(to->near_null + next * values, from->near_null + node * values,
                   (size_t)values * sizeof(double));
        place[node] = place[node] < 0 ? next++ : place[node];
        to->row_of[place[node] * size + slot_of[order[row]] % size] = row;
    }
}

static mopla_status renumber(const mopla_operator *A, node_layout *layout)
{
    mopla_context *ctx = A->ctx;
    const int64_t rows = A->info.rows, slots = layout->count * layout->size;
    mopla_status status;
    node_layout given = *layout;
    int32_t *order = NULL;
    int64_t *slot_of = NULL;
    layout->row_of = NULL;
    layout->near_null = NULL;
    TRY(HOST_NEW(ctx, slots, &layout->row_of));
    if (given.near_null)
        TRY(HOST_NEW(ctx, slots * given.modes, &layout->near_null));
    TRY(HOST_NEW(ctx, rows, &slot_of));
    TRY(HOST_NEW(ctx, rows + given.count, &order));
    TRY(ctx->backend->memory->download(ctx, A->order, order, (size_t)rows * sizeof *order));
    follow_order(rows, order, &given, slot_of, order + rows, layout);
done:
    nodes_release(ctx, &given);
    host_release(ctx, order);
    host_release(ctx, slot_of);
    return status;
}

static void drop_plain_map(mopla_context *ctx, node_layout *layout)
{
    for (int64_t slot = 0; layout->row_of && slot < layout->count * layout->size; slot++)
        if (layout->row_of[slot] != slot)
            return;
    host_release(ctx, layout->row_of);
    layout->row_of = NULL;
}

mopla_status nodes_find(mopla_operator *A, const mopla_multigrid_options *o, node_layout *layout)
{
    mopla_context *ctx = A->ctx;
    const int64_t rows = A->info.rows;
    PASS(context_agree(ctx, check_options(A, o)));
    PASS(CHECK_SAME(ctx, "options for multigrid", (double)o->block_size, (double)o->near_null_count,
                    (double)o->storage));
    int64_t size = o->block_size > 0                   ? o->block_size
                   : o->points > 0 && o->points < rows ? rows / o->points
                                                       : 0;
    for (int64_t row = 0; o->components && row < rows; row++)
        size = max64(size, o->components[row] + 1);
    size = context_allreduce(ctx, REDUCE_MAX, size);
    bool regular = true;
    *layout = (node_layout){rows, .size = size > 0 ? (int)size : guess_size(A, o, &regular)};
    if (layout->size > 1)
        PASS(context_agree(ctx, place_rows(A, o, regular, layout)));
    PASS(nodes_set_near_null(A, o, layout));
    if (A->twin)
        PASS(context_agree(ctx, layout->row_of || layout->near_null ? renumber(A, layout) : MOPLA_OK));
    drop_plain_map(ctx, layout);
    return MOPLA_OK;
}
