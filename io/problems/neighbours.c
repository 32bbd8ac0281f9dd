/* Nearest neighbours. Points are sorted into the cells of a grid, and a search widens its box of cells until
 * no point outside can be nearer. */
#include "io/problems/neighbours.h"

#include "core/memory.h"
#include "core/parallel.h"
#include "core/random.h"

enum { POINTS_PER_CELL = 7, POINT_STREAM = 20 };

typedef struct cell_grid {
    const point_cloud *cloud;
    int64_t side;
    int32_t *start; /* each cell's first point */
} cell_grid;

static point random_point(int64_t i)
{
    return (point){{random_uniform(POINT_STREAM, 3 * i), random_uniform(POINT_STREAM, 3 * i + 1),
                    random_uniform(POINT_STREAM, 3 * i + 2)}};
}

static int64_t cell_along(const cell_grid *g, double x)
{
    return min64((int64_t)(x * (double)g->side), g->side - 1);
}

static int64_t cell_of(const cell_grid *g, point p)
{
    return cell_along(g, p.x[0]) + g->side * (cell_along(g, p.x[1]) + g->side * cell_along(g, p.x[2]));
}

/* The nearest points within `reach` cells of point i. Returns the squared distance of the farthest. */
static double search_box(const cell_grid *g, int64_t i, int64_t reach)
{
    const point *points = g->cloud->points;
    const int last = g->cloud->neighbours_each - 1;
    int32_t *nearest = g->cloud->neighbours + i * MAX_NEIGHBOURS;
    double distances[MAX_NEIGHBOURS];
    for (int k = 0; k < MAX_NEIGHBOURS; k++)
        distances[k] = INFINITY;
    int64_t low[3], high[3];
    for (int d = 0; d < 3; d++) {
        low[d] = max64(0, cell_along(g, points[i].x[d]) - reach);
        high[d] = min64(g->side, cell_along(g, points[i].x[d]) + reach + 1);
    }
    for (int64_t z = low[2]; z < high[2]; z++)
        for (int64_t y = low[1]; y < high[1]; y++) {
            const int32_t *line = g->start + g->side * (y + g->side * z);
            for (int32_t j = line[low[0]]; j < line[high[0]]; j++) {
                const double distance = squared_distance(&points[i], &points[j]);
                if (j == i || distance >= distances[last])
                    continue;
                int k = last;
                for (; k > 0 && distances[k - 1] > distance; k--) {
                    distances[k] = distances[k - 1];
                    nearest[k] = nearest[k - 1];
                }
                distances[k] = distance;
                nearest[k] = j;
            }
        }
    return distances[last];
}

static void search_task(const void *job, parallel_task *task)
{
    const cell_grid *g = job;
    for (int64_t i = task->begin; i < task->end; i++)
        for (int64_t reach = 1;
             sqrt(search_box(g, i, reach)) * (double)g->side > (double)reach && reach < g->side;)
            reach++;
}

mopla_status point_cloud_create(mopla_context *ctx, int64_t count, point_cloud *cloud)
{
    *cloud = (point_cloud){.count = count, .neighbours_each = (int)min64(MAX_NEIGHBOURS, count - 1)};
    cell_grid g = {.cloud = cloud, .side = 1};
    while ((g.side + 1) * (g.side + 1) * (g.side + 1) * POINTS_PER_CELL <= count)
        g.side++;
    const int64_t cells = g.side * g.side * g.side;
    PASS(HOST_NEW(ctx, count, &cloud->points));
    PASS(HOST_NEW(ctx, count * MAX_NEIGHBOURS, &cloud->neighbours));
    PASS(HOST_NEW(ctx, cells + 2, &g.start));
    memset(g.start, 0, (size_t)(cells + 2) * sizeof *g.start);
    for (int64_t i = 0; i < count; i++)
        g.start[cell_of(&g, random_point(i)) + 2]++;
    for (int64_t cell = 2; cell <= cells; cell++)
        g.start[cell] += g.start[cell - 1];
    for (int64_t i = 0; i < count; i++)
        cloud->points[g.start[cell_of(&g, random_point(i)) + 1]++] = random_point(i);
    if (cloud->neighbours_each > 0)
        parallel_for(ctx, count, 256, search_task, &g);
    host_release(ctx, g.start);
    return MOPLA_OK;
}
