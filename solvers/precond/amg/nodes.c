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

static mopla_status check_shape(const field *K, const mopla_multigrid_options *o)
{
    const int64_t rows = K->rows;
    if (o->block_size > 0 && !o->components && K->total_rows % o->block_size)
        return INVALID(K->ctx, "%" PRId64 " unknowns do not make nodes of %" PRId64, K->total_rows,
                       o->block_size);
    if (o->points > 0 && (rows % o->points || rows / o->points > MAX_BLOCK || rows == 0 ||
                          (o->block_size > 0 && o->points != rows && o->points * o->block_size != rows)))
        return INVALID(K->ctx,
                       "there are %" PRId64 " points for %" PRId64
                       " unknowns: give one for each node, or one for each unknown",
                       o->points, rows);
    return MOPLA_OK;
}

static bool is_same_point(const mopla_multigrid_options *o, int64_t a, int64_t b)
{
    bool same = true;
    for (int axis = 0; axis < o->dimensions; axis++)
        same &= o->coordinates[a * o->dimensions + axis] == o->coordinates[b * o->dimensions + axis];
    return same;
}

/* The rows of a run have one point, if each unknown has a point; and otherwise one pattern. */
static int64_t run_length(const field *K, const mopla_multigrid_options *o, int64_t first)
{
    const uint8_t *same_pattern = K->same_pattern;
    int64_t end = first + 1;
    while (end < K->rows && (o->points > 0 ? is_same_point(o, first, end) : same_pattern[end]))
        end++;
    return end - first;
}

/* The length of the runs that most rows are in, or 1. They are `regular` if nearly all start at multiples of
 * it. Collective. */
static int guess_size(const field *K, const mopla_multigrid_options *o, bool *regular)
{
    int64_t rows[2][LARGEST_GUESS + 1] = {{0}}; /* in runs of each length: all, and the aligned */
    for (int64_t first = 0, length; first < K->rows; first += length)
        if ((length = run_length(K, o, first)) > 1 && length <= LARGEST_GUESS) {
            rows[0][length] += length;
            rows[1][length] += (K->first_row + first) % length ? 0 : length;
        }
    K->ctx->communicator->allreduce(K->ctx, REDUCE_SUM, rows[0], sizeof rows / sizeof **rows);
    int size = 1;
    for (int length = 2; length <= LARGEST_GUESS; length++)
        size = 2 * rows[0][length] > K->total_rows ? length : size;
    *regular = K->total_rows % size == 0 && 100 * rows[1][size] >= 99 * rows[0][size];
    return size;
}

/* Each of these gives each row its slot, and returns the number of nodes. */

static int64_t place_regularly(const field *K, int size, int64_t *slot_of)
{
    const int64_t offset = K->first_row % size;
    for (int64_t row = 0; row < K->rows; row++)
        slot_of[row] = offset + row;
    return K->rows > 0 ? divide_up(offset + K->rows, size) : 0;
}

static int64_t place_runs(const field *K, const mopla_multigrid_options *o, int size, int64_t *slot_of)
{
    int64_t nodes = 0;
    for (int64_t first = 0, length; first < K->rows; first += length, nodes += divide_up(length, size)) {
        length = run_length(K, o, first);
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

static mopla_status place_rows(const field *K, const mopla_multigrid_options *o, bool regular,
                               node_layout *layout)
{
    mopla_context *ctx = K->ctx;
    const int64_t rows = K->rows;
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
                    : regular     ? place_regularly(K, layout->size, slot_of)
                                  : place_runs(K, o, layout->size, slot_of);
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

mopla_status nodes_find(const field *K, const mopla_multigrid_options *o, node_layout *layout)
{
    mopla_context *ctx = K->ctx;
    const int64_t rows = K->rows;
    PASS(context_agree(ctx, check_shape(K, o)));
    int64_t size = o->block_size > 0                   ? o->block_size
                   : o->points > 0 && o->points < rows ? rows / o->points
                                                       : 0;
    for (int64_t row = 0; o->components && row < rows; row++)
        size = max64(size, o->components[row] + 1);
    size = context_allreduce(ctx, REDUCE_MAX, size);
    bool regular = true;
    *layout = (node_layout){rows, .size = size > 0 ? (int)size : guess_size(K, o, &regular)};
    if (layout->size > 1)
        PASS(context_agree(ctx, place_rows(K, o, regular, layout)));
    return nodes_set_near_null(K, o, layout);
}
