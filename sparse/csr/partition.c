/* The graph of the nodes is gathered on the first process, which cuts it. All then learn each node's part,
 * and fetch their new rows. Rows keep their order within a part. */
#include "sparse/csr/partition.h"

#include "core/memory.h"
#include "sparse/csr/bisection.h"
#include "sparse/csr/remote_rows.h"

/* A partition is sought if more than 1 entry in REMOTE_SHARE is remote, and is used if it leaves less than 1
 * in LEAST_GAIN of those. */
enum { REMOTE_SHARE = 10, LEAST_GAIN = 2, LARGEST_RUN = 60 };

/* Every process has these, for the whole matrix. */
typedef struct node_list {
    int64_t count;
    int32_t *of_row, *first_row;
    int64_t *part;
} node_list;

static bool is_own(distribution rows, int64_t row)
{
    return distribution_place(rows, row) >= 0;
}

static mopla_status list_nodes(mopla_context *ctx, distribution rows, const host_csr *A, int64_t node_size,
                               node_list *nodes)
{
    PASS(context_agree(ctx, HOST_NEW(ctx, rows.total, &nodes->of_row)));
    PASS(context_agree(ctx, HOST_NEW(ctx, rows.total + 1, &nodes->first_row)));
    PASS(context_agree(ctx, HOST_NEW(ctx, rows.total, &nodes->part)));
    /* Until the parts are known, their array holds a bit for each row that begins a node. */
    const int64_t words = divide_up(rows.total, 32);
    int64_t *begins = memset(nodes->part, 0, (size_t)words * sizeof *begins);
    const csr_view view = rows_view(A, 0);
    for (int64_t row = rows.first, run = 0; row < rows.first + rows.own; row++, run++)
        if (node_size > 0
                ? row % node_size == 0
                : run == LARGEST_RUN || !(csr_row_traits(&view, row - rows.first) & ROW_SAME_PATTERN)) {
            begins[row / 32] |= (int64_t)1 << row % 32;
            run = 0;
        }
    ctx->communicator->allreduce(ctx, REDUCE_OR, begins, (int)words);
    for (int32_t row = 0; row < rows.total; row++) {
        if (begins[row / 32] >> row % 32 & 1)
            nodes->first_row[nodes->count++] = row;
        nodes->of_row[row] = (int32_t)nodes->count - 1;
    }
    nodes->first_row[nodes->count] = (int32_t)rows.total;
    return MOPLA_OK;
}

/* Count the nodes that this process's rows of a node read, and list them unless `list` is NULL. */
static int64_t find_neighbours(distribution rows, const host_csr *A, const node_list *nodes, int32_t node,
                               int32_t *last_reader, int32_t *list)
{
    const int64_t end = min64(nodes->first_row[node + 1] - rows.first, rows.own);
    int64_t count = 0;
    for (int64_t e = A->start[nodes->first_row[node] - rows.first]; e < A->start[end]; e++) {
        const int32_t other = nodes->of_row[A->column[e]];
        if (last_reader[other] != node && list)
            list[count] = other;
        count += last_reader[other] != node;
        last_reader[other] = node;
    }
    return count;
}

/* The first process gets the whole graph. Another is left with the edges of the nodes that begin in its rows.
 */
static mopla_status gather_graph(mopla_context *ctx, distribution rows, const host_csr *A,
                                 const node_list *nodes, host_csr *graph)
{
    const int rank = context_rank(ctx);
    const int32_t first = rows.first > 0 ? nodes->of_row[rows.first - 1] + 1 : 0,
                  end = rows.own > 0 ? nodes->of_row[rows.first + rows.own - 1] + 1 : first;
    mopla_status status;
    int32_t *last_reader = NULL;
    int64_t *node_starts = NULL;
    *graph = (host_csr){.rows = nodes->count, .cols = nodes->count};
    TRY(context_agree(ctx, HOST_NEW(ctx, nodes->count, &last_reader)));
    TRY(context_agree(ctx, HOST_NEW(ctx, nodes->count + 1, &graph->start)));
    TRY(distribution_list_starts(ctx, (distribution){nodes->count, first, end - first, 0}, &node_starts));
    int64_t *start = memset(graph->start, 0, (size_t)(nodes->count + 1) * sizeof *start);
    memset(last_reader, -1, (size_t)nodes->count * sizeof *last_reader);
    for (int32_t node = first; node < end; node++)
        start[node + 1] = find_neighbours(rows, A, nodes, node, last_reader, NULL);
    for (int from = 1; from < context_ranks(ctx); from++)
        if (rank == 0 || rank == from)
            ctx->communicator->send_recv(ctx, start + node_starts[from] + 1,
                                         (node_starts[from + 1] - node_starts[from]) * (int64_t)sizeof *start,
                                         from, 0);
    for (int64_t node = 0; node < nodes->count; node++)
        start[node + 1] += start[node];

    TRY(context_agree(ctx, HOST_NEW(ctx, rows_entries(graph), &graph->column)));
    memset(last_reader, -1, (size_t)nodes->count * sizeof *last_reader);
    for (int32_t node = first; node < end; node++)
        find_neighbours(rows, A, nodes, node, last_reader, graph->column + start[node]);
    for (int from = 1; from < context_ranks(ctx); from++) {
        const int64_t begin = start[node_starts[from]], edges = start[node_starts[from + 1]] - begin;
        if (rank == 0 || rank == from)
            ctx->communicator->send_recv(ctx, graph->column + begin, edges * (int64_t)sizeof *graph->column,
                                         from, 0);
    }
done:
    host_release(ctx, last_reader);
    host_release(ctx, node_starts);
    return context_agree(ctx, status);
}

static mopla_status choose_parts(mopla_context *ctx, distribution rows, const host_csr *A, node_list *nodes)
{
    mopla_status status;
    host_csr graph;
    TRY(gather_graph(ctx, rows, A, nodes, &graph));
    memset(nodes->part, 0, (size_t)nodes->count * sizeof *nodes->part);
    TRY(context_agree(ctx, context_rank(ctx) == 0
                               ? graph_bisect(ctx, &graph, nodes->first_row, context_ranks(ctx), nodes->part)
                               : MOPLA_OK));
    ctx->communicator->allreduce(ctx, REDUCE_MAX, nodes->part, (int)nodes->count);
done:
    rows_release(ctx, &graph);
    return status;
}

static int64_t part_of(const node_list *nodes, int64_t row)
{
    return nodes->part[nodes->of_row[row]];
}

/* The remote entries of all processes: with the parts of `nodes`, or if that is NULL as they are now. */
static int64_t count_remote(mopla_context *ctx, distribution rows, const host_csr *A, const node_list *nodes)
{
    int64_t count = 0;
    for (int64_t row = 0; row < A->rows; row++)
        for (int64_t e = A->start[row]; e < A->start[row + 1]; e++)
            count += nodes ? part_of(nodes, A->column[e]) != part_of(nodes, rows.first + row)
                           : !is_own(rows, A->column[e]);
    return context_allreduce(ctx, REDUCE_SUM, count);
}

/* A counting sort of the rows by their parts. *share is this process's part. */
static mopla_status sort_rows(mopla_context *ctx, const node_list *nodes, int64_t *order, distribution *share)
{
    const int64_t total = nodes->first_row[nodes->count];
    const int ranks = context_ranks(ctx), rank = context_rank(ctx);
    int64_t *next;
    PASS(HOST_NEW(ctx, ranks + 1, &next));
    memset(next, 0, (size_t)(ranks + 1) * sizeof *next);
    for (int64_t row = 0; row < total; row++)
        next[part_of(nodes, row) + 1]++;
    for (int k = 0; k < ranks; k++)
        next[k + 1] += next[k];
    *share = (distribution){total, next[rank], next[rank + 1] - next[rank], 0};
    for (int64_t row = 0; row < total; row++)
        order[next[part_of(nodes, row)]++] = row;
    host_release(ctx, next);
    return MOPLA_OK;
}

/* Row i of `moved` is the old row mine[i]: A's, or else the next that was fetched. */
static mopla_status merge_rows(mopla_context *ctx, distribution rows, const host_csr *A, const int64_t *mine,
                               const int64_t *new_column, const remote_rows *fetched, host_csr *moved)
{
    PASS(HOST_NEW(ctx, moved->rows + 1, &moved->start));
    for (int64_t i = 0, k = 0; i < moved->rows; k += !is_own(rows, mine[i]), i++)
        moved->start[i + 1] = is_own(rows, mine[i]) ? row_length(A, mine[i] - rows.first)
                                                    : fetched->start[k + 1] - fetched->start[k];
    PASS(csr_allocate_entries(ctx, moved));
    const global_entry *next = fetched->entries;
    for (int64_t i = 0; i < moved->rows; i++) {
        int64_t from = is_own(rows, mine[i]) ? A->start[mine[i] - rows.first] : -1;
        for (int64_t e = moved->start[i]; e < moved->start[i + 1]; e++, from += from >= 0) {
            const global_entry entry =
                from >= 0 ? (global_entry){new_column[A->column[from]], A->value[from]} : *next++;
            moved->column[e] = (int32_t)entry.column;
            moved->value[e] = entry.value;
        }
    }
    return csr_sort_and_sum(ctx, moved);
}

static mopla_status move_rows(mopla_context *ctx, distribution rows, const host_csr *A, const int64_t *order,
                              distribution share, host_csr *moved)
{
    mopla_status status;
    const int64_t *mine = order + share.first;
    int64_t *new_column = NULL, *wanted = NULL, count = 0;
    remote_rows fetched = {0};
    TRY(context_agree(ctx, HOST_NEW(ctx, rows.total, &new_column)));
    TRY(context_agree(ctx, HOST_NEW(ctx, share.own, &wanted)));
    for (int64_t i = 0; i < rows.total; i++)
        new_column[order[i]] = i;
    for (int64_t i = 0; i < share.own; i++)
        if (!is_own(rows, mine[i]))
            wanted[count++] = mine[i];
    TRY(csr_fetch_rows(ctx, rows, A, new_column, count, wanted, &fetched));
    *moved = (host_csr){.rows = share.own, .cols = A->cols};
    TRY(context_agree(ctx, merge_rows(ctx, rows, A, mine, new_column, &fetched, moved)));
done:
    remote_rows_release(ctx, &fetched);
    host_release(ctx, new_column);
    host_release(ctx, wanted);
    return status;
}

mopla_status csr_partition(mopla_context *ctx, distribution rows, const host_csr *A, int64_t node_size,
                           int64_t *order, host_csr *moved)
{
    *moved = (host_csr){0};
    const int64_t remote = count_remote(ctx, rows, A, NULL);
    if (REMOTE_SHARE * remote <= context_allreduce(ctx, REDUCE_SUM, rows_entries(A)))
        return MOPLA_OK;
    mopla_status status;
    node_list nodes = {0};
    distribution share = {0};
    TRY(list_nodes(ctx, rows, A, node_size, &nodes));
    TRY(choose_parts(ctx, rows, A, &nodes));
    if (LEAST_GAIN * count_remote(ctx, rows, A, &nodes) >= remote)
        goto done;
    TRY(context_agree(ctx, sort_rows(ctx, &nodes, order, &share)));
    TRY(move_rows(ctx, rows, A, order, share, moved));
done:
    host_release(ctx, nodes.of_row);
    host_release(ctx, nodes.first_row);
    host_release(ctx, nodes.part);
    return status;
}
