/* A time-stepping finite-element code: heat in a square plate whose conductivity, 1 + u, grows with its
 * temperature u. The left side is held at 0 and the right at 1. Each step of backward Euler has a new matrix
 * on the same pattern, so that is packed only once.
 *
 *     heat [CELLS] */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <mopla/mopla.h>

enum { MOST_NEIGHBOURS = 7, STEPS = 16 };

/* Each square cell is cut into two linear triangles. Nodes are numbered row after row. */
typedef struct plate {
    int32_t side, nodes;
    int32_t *row_start, *column;
    double *value, *b, *u;
} plate;

static void lay_out_pattern(plate *p)
{
    static const int around[MOST_NEIGHBOURS][2] = {{-1, -1}, {0, -1}, {-1, 0}, {0, 0},
                                                   {1, 0},   {0, 1},  {1, 1}};
    int32_t entries = 0;
    for (int32_t node = 0; node < p->nodes; node++) {
        for (int k = 0; k < MOST_NEIGHBOURS; k++) {
            const int32_t x = node % p->side + around[k][0], y = node / p->side + around[k][1];
            if (x >= 0 && x < p->side && y >= 0 && y < p->side)
                p->column[entries++] = y * p->side + x;
        }
        p->row_start[node + 1] = entries;
    }
}

static double *entry(plate *p, int32_t row, int32_t column)
{
    int32_t e = p->row_start[row];
    while (p->column[e] != column)
        e++;
    return &p->value[e];
}

/* The right angle is at the first corner. The mass is lumped, and the conductivity is the last step's. */
static void add_triangle(plate *p, const int32_t corner[3], double dt)
{
    static const double stiffness[3][3] = {{1, -0.5, -0.5}, {-0.5, 0.5, 0}, {-0.5, 0, 0.5}};
    const double h = 1.0 / (p->side - 1), mass = h * h / 6;
    const double conductivity = 1 + (p->u[corner[0]] + p->u[corner[1]] + p->u[corner[2]]) / 3;
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++)
            *entry(p, corner[i], corner[j]) += conductivity * stiffness[i][j] + (i == j) * mass / dt;
        p->b[corner[i]] += mass / dt * p->u[corner[i]];
    }
}

/* Only the row is cleared. Mopla sets such unknowns first, and still runs CG on the rest. */
static void hold(plate *p, int32_t node, double temperature)
{
    for (int32_t e = p->row_start[node]; e < p->row_start[node + 1]; e++)
        p->value[e] = p->column[e] == node;
    p->b[node] = temperature;
}

static void assemble(plate *p, double dt)
{
    const int32_t side = p->side;
    memset(p->value, 0, (size_t)p->row_start[p->nodes] * sizeof *p->value);
    memset(p->b, 0, (size_t)p->nodes * sizeof *p->b);
    for (int32_t y = 0; y < side - 1; y++)
        for (int32_t node = y * side; node < (y + 1) * side - 1; node++) {
            add_triangle(p, (int32_t[]){node + 1, node, node + side + 1}, dt);
            add_triangle(p, (int32_t[]){node + side, node, node + side + 1}, dt);
        }
    for (int32_t y = 0; y < side; y++) {
        hold(p, y * side, 0);
        hold(p, (y + 1) * side - 1, 1);
    }
}

/* MOPLA_OK is 0, so a chain of calls ends at its first failure. */
static bool march(mopla_context *ctx, plate *p)
{
    const mopla_csr csr = mopla_csr_from_int32(p->nodes, p->nodes, p->row_start, p->column, p->value);
    mopla_operator *A = NULL, *M = NULL;
    mopla_solver *solver = NULL;
    mopla_report report = MOPLA_REPORT_INIT;
    bool failed = false;
    double time = 0;
    for (int step = 0; step < STEPS && !failed; step++) {
        const double dt = ldexp(1e-3, step);
        assemble(p, dt);
        if (step == 0)
            failed = mopla_sparse_create(ctx, &csr, NULL, &A) || mopla_multigrid_create(A, NULL, &M) ||
                     mopla_solver_create(A, M, NULL, &solver);
        else
            failed = mopla_sparse_replace_values(A, &csr) != MOPLA_OK; /* M and the solver follow */
        failed = failed || mopla_solve(solver, p->b, p->u, &report);   /* from the last step's u */
        time += dt;
        if (!failed)
            printf("t = %6.3f: the centre is at %.4f, after %d iterations of %s\n", time, p->u[p->nodes / 2],
                   (int)report.iterations, mopla_method_name(report.method));
    }
    mopla_solver_destroy(solver);
    mopla_operator_destroy(M);
    mopla_operator_destroy(A);
    return !failed;
}

int main(int argc, char **argv)
{
    const long cells = argc > 1 ? strtol(argv[1], NULL, 10) : 200;
    if (cells < 2 || cells > 10000 || cells % 2 != 0) {
        fprintf(stderr, "usage: heat [CELLS], an even number from 2 to 10000\n");
        return 2;
    }
    const size_t side = (size_t)cells + 1, nodes = side * side;
    plate p = {.side = (int32_t)side,
               .nodes = (int32_t)nodes,
               .row_start = calloc(nodes + 1, sizeof *p.row_start),
               .column = calloc(nodes * MOST_NEIGHBOURS, sizeof *p.column),
               .value = calloc(nodes * MOST_NEIGHBOURS, sizeof *p.value),
               .b = calloc(nodes, sizeof *p.b),
               .u = calloc(nodes, sizeof *p.u)};
    mopla_context *ctx = NULL;
    const bool has_room = p.row_start && p.column && p.value && p.b && p.u;
    if (has_room)
        lay_out_pattern(&p);
    const bool solved = has_room && mopla_context_create(NULL, &ctx) == MOPLA_OK && march(ctx, &p);
    if (solved) /* at rest, u + u^2 / 2 is linear in x */
        printf("The exact steady state has %.4f there.\n", sqrt(2.5) - 1);
    else
        fprintf(stderr, "%s\n", has_room ? mopla_context_message(ctx) : "out of memory");
    mopla_context_destroy(ctx);
    free(p.row_start);
    free(p.column);
    free(p.value);
    free(p.b);
    free(p.u);
    return !solved;
}
