/* The Laplacian of a nearest-neighbour graph, with weights 1 / distance, in reverse Cuthill-McKee order.
 * Points within one mean spacing of the side x = 0 are grounded through the weight of that spacing. */
#include <inttypes.h>

#include "core/memory.h"
#include "io/problems/neighbours.h"
#include "io/problems/problems.h"

static bool is_neighbour(const point_cloud *cloud, int64_t of, int64_t candidate)
{
    bool found = false;
    for (int k = 0; k < cloud->neighbours_each; k++)
        found |= cloud->neighbours[of * MAX_NEIGHBOURS + k] == candidate;
    return found;
}

/* The diagonal, as the first entries, then each edge once. */
static void list_entries(const point_cloud *cloud, triplets *t)
{
    const double spacing = 1 / cbrt((double)cloud->count);
    for (int32_t i = 0; i < cloud->count; i++) {
        t->row[i] = t->column[i] = i;
        t->value[i] = cloud->points[i].x[0] < spacing ? 1 / spacing : 0;
    }
    t->count = cloud->count;
    for (int32_t i = 0; i < cloud->count; i++)
        for (int k = 0; k < cloud->neighbours_each; k++) {
            const int32_t j = cloud->neighbours[(int64_t)i * MAX_NEIGHBOURS + k];
            if (j < i && is_neighbour(cloud, j, i))
                continue;
            const double weight = 1 / sqrt(squared_distance(&cloud->points[i], &cloud->points[j]));
            t->row[t->count] = i;
            t->column[t->count] = j;
            t->value[t->count++] = -weight;
            t->value[i] += weight;
            t->value[j] += weight;
        }
}

/* Breadth first, with each node's new neighbours by rising degree. Point 0 is in a corner of the cube. */
static void number_nodes(const host_csr *graph, int32_t *queue, int32_t *number)
{
    const int64_t n = graph->rows;
    for (int64_t i = 0; i < n; i++)
        number[i] = -1;
    for (int64_t head = 0, tail = 0, seed = 0; head < n; head++) {
        if (head == tail) {
            while (number[seed] >= 0)
                seed++;
            queue[tail++] = (int32_t)seed;
        }
        const int32_t node = queue[head];
        const int64_t first_new = tail;
        number[node] = (int32_t)(n - 1 - head);
        for (int64_t e = graph->start[node]; e < graph->start[node + 1]; e++) {
            const int32_t next = graph->column[e];
            if (number[next] >= 0)
                continue;
            number[next] = 0; /* queued */
            int64_t at = tail++;
            for (; at > first_new && row_length(graph, queue[at - 1]) > row_length(graph, next); at--)
                queue[at] = queue[at - 1];
            queue[at] = next;
        }
    }
}

mopla_status generate_unstructured(mopla_context *ctx, int64_t size, int64_t first, host_csr *A)
{
    if (first != 0 || A->rows != size)
        return INVALID(ctx, "unstructured:%" PRId64 " can only be generated whole", size);
    mopla_status status;
    point_cloud cloud;
    triplets t = {0};
    int32_t *queue = NULL, *number = NULL;
    TRY(point_cloud_create(ctx, size, &cloud));
    TRY(HOST_NEW(ctx, size * (MAX_NEIGHBOURS + 1), &t.row));
    TRY(HOST_NEW(ctx, size * (MAX_NEIGHBOURS + 1), &t.column));
    TRY(HOST_NEW(ctx, size * (MAX_NEIGHBOURS + 1), &t.value));
    TRY(HOST_NEW(ctx, size, &queue));
    TRY(HOST_NEW(ctx, size, &number));
    list_entries(&cloud, &t);
    TRY(rows_assemble(ctx, size, size, &t, 1, A));
    number_nodes(A, queue, number);
    rows_release(ctx, A);
    for (int64_t e = 0; e < t.count; e++) {
        t.row[e] = number[t.row[e]];
        t.column[e] = number[t.column[e]];
    }
    TRY(rows_assemble(ctx, size, size, &t, 1, A));
done:;
    void *const arrays[] = {cloud.points, cloud.neighbours, t.row, t.column, t.value, queue, number};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        host_release(ctx, arrays[i]);
    return status;
}
