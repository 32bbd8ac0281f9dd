/* Problems on a cubic grid, numbered with x fastest. Every row is made without reference to the others. */
#include "core/memory.h"
#include "core/parallel.h"
#include "core/random.h"
#include "io/problems/problems.h"

enum {
    CORNERS = 8,
    NEIGHBOURS = 27,
    RADIUS_STREAM = 10,
    ANGLE_STREAM = 11,
    CONDUCTANCE_STREAM = 12,
    FLOW_STREAM = 13
};

typedef struct grid {
    int64_t nodes[3];  /* unknown nodes along each axis */
    int unknowns;      /* at each node */
    bool has_elements; /* or else it is a 7-point stencil */
    bool has_flow;
    double element[CORNERS][CORNERS][3]
                  [3]; /* [corner][corner][unknown][unknown]; bit d of a corner is its axis d */
    int64_t first;
    host_csr *A;
} grid;

/* The integral over the unit cube of dN_a/dx_i dN_b/dx_j, for trilinear shape functions N. */
static double gradient_product(int a, int b, int i, int j)
{
    double integral = 1;
    for (int d = 0; d < 3; d++) {
        const double slope_a = a >> d & 1 ? 1 : -1, slope_b = b >> d & 1 ? 1 : -1;
        integral *= d == i && d == j ? slope_a * slope_b
                    : d == i         ? slope_a / 2
                    : d == j         ? slope_b / 2
                                     : (slope_a == slope_b ? 1.0 / 3 : 1.0 / 6);
    }
    return integral;
}

/* Log-normal with sigma 1, by Box and Muller's method. */
static double cell_coefficient(int64_t cell)
{
    return exp(sqrt(-2 * log(random_uniform(RADIUS_STREAM, cell))) *
               cos(2 * M_PI * random_uniform(ANGLE_STREAM, cell)));
}

static void locate(const grid *g, int64_t row, int64_t at[3])
{
    const int64_t node = row / g->unknowns;
    at[0] = node % g->nodes[0];
    at[1] = node / g->nodes[0] % g->nodes[1];
    at[2] = node / g->nodes[0] / g->nodes[1];
}

/* Neighbour k of 27 lies (k % 3, k / 3 % 3, k / 9) - 1 away. Returns its node, or -1 if it is not coupled. */
static int64_t neighbour(const grid *g, const int64_t at[3], int k)
{
    const int step[3] = {k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1};
    if (!g->has_elements && step[0] * step[0] + step[1] * step[1] + step[2] * step[2] > 1)
        return -1;
    for (int d = 0; d < 3; d++)
        if (at[d] + step[d] < 0 || at[d] + step[d] >= g->nodes[d])
            return -1;
    return at[0] + step[0] + g->nodes[0] * (at[1] + step[1] + g->nodes[1] * (at[2] + step[2]));
}

/* Add up the cells around a node. Any two nodes meet their common cells in one order, so symmetry is exact.
 */
static void assemble_row(const grid *g, const int64_t at[3], int unknown, double stencil[NEIGHBOURS][3])
{
    const int64_t cells = g->nodes[2];
    for (int a = CORNERS - 1; a >= 0; a--) {
        /* The fixed face, z = 0, has no unknowns. */
        const int64_t x = at[0] - (a & 1), y = at[1] - (a >> 1 & 1), z = at[2] + 1 - (a >> 2);
        if (x < 0 || y < 0 || x >= cells || y >= cells || z >= cells)
            continue;
        const double coefficient = cell_coefficient(x + cells * (y + cells * z)) / (double)cells;
        for (int b = 0; b < CORNERS; b++) {
            const int k =
                13 + (b & 1) - (a & 1) + 3 * ((b >> 1 & 1) - (a >> 1 & 1)) + 9 * ((b >> 2) - (a >> 2));
            for (int j = 0; j < g->unknowns; j++)
                stencil[k][j] += coefficient * g->element[a][b][unknown][j];
        }
    }
}

/* Upwind finite volumes. Each face has a random conductance, and a random flow toward its upper cell.
 * Absorption makes the diagonal exceed the rest of its row by a twentieth. */
static void assemble_flow(const grid *g, int64_t node, double stencil[NEIGHBOURS][3])
{
    for (int64_t axis = 0, step = 1, stride = 1; axis < 3; stride *= g->nodes[axis++], step *= 3)
        for (int upper = 0; upper < 2; upper++) {
            const int64_t face = 3 * (node + upper * stride) + axis;
            const double inflow = 0.5 + random_uniform(CONDUCTANCE_STREAM, face) +
                                  (upper ? 0 : random_uniform(FLOW_STREAM, face));
            stencil[NEIGHBOURS / 2 + (upper ? step : -step)][0] = -inflow;
            stencil[NEIGHBOURS / 2][0] += 1.05 * inflow;
        }
}

static void count_rows(const void *job, parallel_task *task)
{
    const grid *g = job;
    for (int64_t row = task->begin; row < task->end; row++) {
        int64_t at[3], length = 0;
        locate(g, g->first + row, at);
        for (int k = 0; k < NEIGHBOURS; k++)
            length += neighbour(g, at, k) >= 0 ? g->unknowns : 0;
        g->A->start[row + 1] = length;
    }
}

static void fill_rows(const void *job, parallel_task *task)
{
    const grid *g = job;
    for (int64_t row = task->begin; row < task->end; row++) {
        int64_t at[3], e = g->A->start[row];
        double stencil[NEIGHBOURS][3] = {{0}};
        locate(g, g->first + row, at);
        if (g->has_elements)
            assemble_row(g, at, (int)((g->first + row) % g->unknowns), stencil);
        else if (g->has_flow)
            assemble_flow(g, g->first + row, stencil);
        for (int k = 0; k < NEIGHBOURS; k++) {
            const int64_t node = neighbour(g, at, k);
            for (int j = 0; j < g->unknowns && node >= 0; j++, e++) {
                g->A->column[e] = (int32_t)(node * g->unknowns + j);
                g->A->value[e] = g->has_elements || g->has_flow ? stencil[k][j]
                                 : k == NEIGHBOURS / 2          ? 6
                                                                : -1;
            }
        }
    }
}

static mopla_status generate(mopla_context *ctx, const grid *g)
{
    host_csr *A = g->A;
    PASS(HOST_NEW(ctx, A->rows + 1, &A->start));
    parallel_for(ctx, A->rows, 512, count_rows, g);
    A->start[0] = 0;
    for (int64_t row = 0; row < A->rows; row++)
        A->start[row + 1] += A->start[row];
    PASS(HOST_NEW(ctx, rows_entries(A), &A->column));
    PASS(HOST_NEW(ctx, rows_entries(A), &A->value));
    parallel_for(ctx, A->rows, 512, fill_rows, g);
    return MOPLA_OK;
}

mopla_status generate_diffusion(mopla_context *ctx, int64_t size, int64_t first, host_csr *A)
{
    static const double anisotropy[3] = {1, 0.7, 0.4};
    grid g = {
        .nodes = {size + 1, size + 1, size}, .unknowns = 1, .has_elements = true, .first = first, .A = A};
    for (int a = 0; a < CORNERS; a++)
        for (int b = 0; b < CORNERS; b++)
            for (int d = 0; d < 3; d++)
                g.element[a][b][0][0] += anisotropy[d] * gradient_product(a, b, d, d);
    return generate(ctx, &g);
}

mopla_status generate_elasticity(mopla_context *ctx, int64_t size, int64_t first, host_csr *A)
{
    const double nu = 0.3, lambda = nu / ((1 + nu) * (1 - 2 * nu)), mu = 1 / (2 * (1 + nu));
    grid g = {
        .nodes = {size + 1, size + 1, size}, .unknowns = 3, .has_elements = true, .first = first, .A = A};
    for (int a = 0; a < CORNERS; a++)
        for (int b = 0; b < CORNERS; b++) {
            const double laplacian =
                gradient_product(a, b, 0, 0) + gradient_product(a, b, 1, 1) + gradient_product(a, b, 2, 2);
            for (int i = 0; i < 3; i++)
                for (int j = 0; j < 3; j++)
                    g.element[a][b][i][j] = lambda * gradient_product(a, b, i, j) +
                                            mu * (gradient_product(a, b, j, i) + (i == j ? laplacian : 0));
        }
    return generate(ctx, &g);
}

void place_element_nodes(int64_t size, double *coordinates)
{
    const grid g = {.nodes = {size + 1, size + 1, size}, .unknowns = 1};
    for (int64_t node = 0, at[3]; node < g.nodes[0] * g.nodes[1] * g.nodes[2]; node++) {
        locate(&g, node, at);
        for (int d = 0; d < 3; d++)
            coordinates[3 * node + d] = (double)(at[d] + (d == 2)) / (double)size;
    }
}

mopla_status generate_poisson(mopla_context *ctx, int64_t size, int64_t first, host_csr *A)
{
    return generate(ctx, &(grid){.nodes = {size, size, size}, .unknowns = 1, .first = first, .A = A});
}

mopla_status generate_transport(mopla_context *ctx, int64_t size, int64_t first, host_csr *A)
{
    return generate(
        ctx, &(grid){.nodes = {size, size, size}, .unknowns = 1, .has_flow = true, .first = first, .A = A});
}
