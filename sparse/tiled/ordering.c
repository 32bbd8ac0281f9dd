/* A tile grows breadth first from a seed, until it reads TILE_COLUMNS entries of x. The next seed is the node
 * that has waited longest on the border of earlier tiles, which leaves few gaps between them. The time is
 * linear in the entries. */
#include "sparse/tiled/ordering.h"

#include <inttypes.h>

#include "core/memory.h"
#include "core/parallel.h"
#include "core/random.h"
#include "sparse/sliced/panel.h"

enum {
    SAMPLES = 256,
    NEAR = TILE_COLUMNS / 2, /* columns from the diagonal */
    ENTRIES_PER_HALO = 3,    /* with fewer, a tile saves little of the scattered reading */
    TRIAL_TILES = 64
};

static bool is_shifted_copy(const csr_view *A, int64_t row, int shift)
{
    bool alike = row + shift < A->rows && csr_length(A, row + shift) == csr_length(A, row);
    for (int64_t k = 0; alike && k < csr_length(A, row); k++)
        alike = csr_column(A, csr_start(A, row + shift) + k) == csr_column(A, csr_start(A, row) + k) + shift;
    return alike;
}

static bool is_scattered(const csr_view *A, int64_t first_row, int64_t row)
{
    for (int shift = 1; shift <= MAX_GROUP; shift++)
        if (is_shifted_copy(A, row, shift))
            return false;
    for (int64_t e = csr_start(A, row); e < csr_start(A, row + 1); e++)
        if (imaxabs(csr_column(A, e) - first_row - row) > NEAR)
            return true;
    return false;
}

bool rows_look_scattered(const csr_view *rows, int64_t first_row)
{
    int scattered = 0;
    for (uint64_t k = 0; k < SAMPLES && rows->rows > 0; k++)
        scattered += is_scattered(rows, first_row, (int64_t)(random_mix(k) % (uint64_t)rows->rows));
    return 2 * scattered > SAMPLES;
}

typedef struct node_job {
    csr_view rows;
    uint8_t *same_pattern;
} node_job;

static void node_task(const void *data, parallel_task *task)
{
    const node_job job = *(const node_job *)data;
    for (int64_t row = task->begin; row < task->end; row++)
        job.same_pattern[row] = has_previous_pattern(&job.rows, row);
}

void find_nodes(const mopla_context *ctx, const host_csr *A, uint8_t *same_pattern)
{
    parallel_for(ctx, A->rows, 4096, node_task, &(node_job){rows_view(A, 0), same_pattern});
}

/* The state of a node is kept at its first row. */
typedef enum row_state { FREE, ON_BORDER, TAKEN, FOLLOWS, IS_LONG } row_state;

typedef struct growth {
    const host_csr *A;
    tiled *pattern;
    int64_t tile_capacity, ordered, entries;
    uint8_t *state;
    int32_t *read_by; /* for each column, the last tile that reads it, from 1 */
    int32_t *border;  /* a queue of the nodes that earlier tiles read and did not take */
    int64_t border_head, border_tail, next_free;
    /* The columns that the open tile reads, as it met them. Those from `head` are its candidates. */
    int32_t columns[TILE_COLUMNS + 1];
    int head, column_count;
} growth;

static int32_t node_of(const growth *g, int32_t row)
{
    while (g->state[row] == FOLLOWS)
        row--;
    return row;
}

/* The node to take next, or -1. */
static int32_t next_node(growth *g)
{
    for (; g->head < g->column_count; g->head++)
        if (g->state[node_of(g, g->columns[g->head])] < TAKEN)
            return node_of(g, g->columns[g->head]);
    for (; g->border_head < g->border_tail; g->border_head++)
        if (g->state[g->border[g->border_head]] < TAKEN)
            return g->border[g->border_head];
    for (; g->next_free < g->A->rows; g->next_free++)
        if (g->state[g->next_free] < TAKEN)
            return (int32_t)g->next_free;
    return -1;
}

static inline int read_column(growth *g, int32_t tile, int count, int32_t column)
{
    g->columns[count] = column;
    count += g->read_by[column] != tile;
    g->read_by[column] = tile;
    return count;
}

/* In a poor order each candidate's row is far from the last, so fetch them in two stages. */
static void prefetch_candidates(const growth *g)
{
    if (g->head + 16 < g->column_count) {
        __builtin_prefetch(g->A->start + g->columns[g->head + 16]);
        const int32_t *columns = g->A->column + g->A->start[g->columns[g->head + 8]];
        __builtin_prefetch(columns);
        __builtin_prefetch(g->A->column + g->A->start[g->columns[g->head + 8] + 1]);
    }
}

static void take_node(growth *g, int32_t node)
{
    const host_csr *A = g->A;
    const int32_t tile = (int32_t)g->pattern->tile_count + 1;
    int count = g->column_count;
    prefetch_candidates(g);
    g->state[node] = TAKEN;
    for (int32_t row = node; row == node || g->state[row] == FOLLOWS; row++) {
        g->pattern->order[g->ordered++] = row;
        g->entries += row_length(A, node);
        count = read_column(g, tile, count, row);
    }
    for (int64_t e = A->start[node], end = A->start[node + 1]; e < end; e++)
        count = read_column(g, tile, count, A->column[e]);
    g->column_count = count;
}

static mopla_status end_tile(mopla_context *ctx, growth *g, int64_t halo_count)
{
    tiled *pattern = g->pattern;
    if (pattern->tile_count + 1 == g->tile_capacity) {
        PASS(HOST_RESIZE(ctx, g->tile_capacity, 2 * g->tile_capacity, &pattern->tiles));
        g->tile_capacity *= 2;
    }
    pattern->halo_count += halo_count;
    pattern->tiles[++pattern->tile_count] = (row_tile){pattern->halo_count, (int32_t)g->ordered, 0};
    return MOPLA_OK;
}

static mopla_status grow_tile(mopla_context *ctx, growth *g)
{
    const int64_t first = g->ordered;
    for (int32_t node; (node = next_node(g)) >= 0;) {
        int size = 1;
        while (g->state[node + size] == FOLLOWS)
            size++;
        if (g->column_count + size + row_length(g->A, node) > TILE_COLUMNS)
            break;
        take_node(g, node);
    }
    for (int k = g->head; k < g->column_count; k++) {
        const int32_t node = node_of(g, g->columns[k]);
        if (g->state[node] == FREE) {
            g->state[node] = ON_BORDER;
            g->border[g->border_tail++] = node;
        }
    }
    const int64_t halo_count = g->column_count - (g->ordered - first);
    g->head = g->column_count = 0;
    return end_tile(ctx, g, halo_count);
}

static void mark_rows(growth *g, const uint8_t *same_pattern)
{
    const int64_t n = g->A->rows;
    for (int64_t first = 0, size; first < n; first += size) {
        size = node_size(same_pattern, n, first);
        for (int64_t row = first; row < first + size; row++)
            g->state[row] = row_length(g->A, row) > LONG_ROW ? IS_LONG : row > first ? FOLLOWS : FREE;
    }
    g->state[n] = TAKEN;
    memset(g->read_by, 0, (size_t)n * sizeof *g->read_by);
}

static bool pays(const growth *g)
{
    return ENTRIES_PER_HALO * g->pattern->halo_count <= g->entries;
}

/* Long rows come last. */
static mopla_status grow_all(mopla_context *ctx, growth *g, bool insists)
{
    while (next_node(g) >= 0) {
        PASS(grow_tile(ctx, g));
        if (!insists && g->pattern->tile_count >= TRIAL_TILES && !pays(g))
            return MOPLA_OK;
    }
    for (int32_t row = 0; row < g->A->rows; row++)
        if (g->state[row] == IS_LONG) {
            g->pattern->order[g->ordered++] = row;
            g->entries += row_length(g->A, row);
            PASS(end_tile(ctx, g, row_length(g->A, row)));
        }
    return MOPLA_OK;
}

mopla_status grow_tiles(mopla_context *ctx, const host_csr *A, const uint8_t *same_pattern, bool insists,
                        tiled *pattern)
{
    mopla_status status;
    growth g = {A, pattern, .tile_capacity = 16};
    *pattern = (tiled){.rows = A->rows};
    TRY(HOST_NEW(ctx, A->rows, &pattern->order));
    TRY(HOST_NEW(ctx, g.tile_capacity, &pattern->tiles));
    TRY(HOST_NEW(ctx, A->rows + 1, &g.state));
    TRY(HOST_NEW(ctx, A->rows, &g.read_by));
    TRY(HOST_NEW(ctx, A->rows, &g.border));
    pattern->tiles[0] = (row_tile){0};
    mark_rows(&g, same_pattern);
    TRY(grow_all(ctx, &g, insists));
    if (!insists && !pays(&g)) {
        host_release(ctx, pattern->tiles);
        pattern->tiles = NULL;
    }
done:
    host_release(ctx, g.state);
    host_release(ctx, g.read_by);
    host_release(ctx, g.border);
    return status;
}
