/* From "name:size" to its generator. */
#include "io/problems/problems.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/words.h"
#include "io/graph/labels.h"
#include "io/graph/owned_edges.h"
#include "io/owned_csr.h"
#include "io/owned_points.h"

static double element_nodes(double cells)
{
    return (cells + 1) * (cells + 1) * cells;
}

static double element_displacements(double cells)
{
    return 3 * element_nodes(cells);
}

static double cube(double side)
{
    return side * side * side;
}

typedef struct problem_kind {
    const char *name;
    double (*rows)(double size);
    double bytes_per_row; /* at the peak of generating it */
    mopla_status (*generate)(mopla_context *ctx, int64_t size, int64_t first, host_csr *A);
    mopla_status (*draw_arcs)(mopla_context *ctx, int64_t size, triplets *arcs); /* if it is a graph */
} problem_kind;

static const problem_kind kinds[] = {
    {"diffusion", element_nodes, 332, generate_diffusion, NULL},
    {"elasticity", element_displacements, 980, generate_elasticity, NULL},
    {"poisson", cube, 92, generate_poisson, NULL},
    {"unstructured", fabs, 650, generate_unstructured, NULL},
    {"transport", cube, 92, generate_transport, NULL},
    {"rmat", rmat_nodes, 456, generate_rmat, rmat_arcs},
    {"web", fabs, 344, generate_web, web_arcs},
    {"gaia", gaia_rows, 300, generate_gaia, NULL},
};

typedef struct problem {
    const problem_kind *kind;
    int64_t size, rows, cols;
} problem;

static bool is_least_squares(const problem *p)
{
    return p->kind->generate == generate_gaia;
}

static bool is_graph(const problem *p)
{
    return p->kind->draw_arcs != NULL;
}

static mopla_status parse(mopla_context *ctx, const char *text, problem *p)
{
    if (!context_is_usable(ctx))
        return MOPLA_INVALID_INPUT;
    if (!text)
        return INVALID(ctx, "the problem's name is NULL");
    const size_t length = strcspn(text, ":");
    p->kind = NULL;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strlen(kinds[i].name) == length && starts_with_word(text, kinds[i].name))
            p->kind = &kinds[i];
    if (!p->kind)
        return INVALID(ctx,
                       "unknown problem '%s': the choices are diffusion:M, elasticity:M, poisson:M, "
                       "unstructured:N, transport:M, rmat:SCALE, web:PAGES and gaia:STARS",
                       text);
    char *stop = NULL;
    p->size = text[length] ? strtoll(text + length + 1, &stop, 10) : 0;
    if (p->size < 1 || *stop)
        return INVALID(ctx, "the problem '%s' needs a whole size of 1 or more, as in %s:20", text,
                       p->kind->name);
    const double rows = p->kind->rows((double)p->size);
    if (rows >
        MAX_DIMENSION * (is_least_squares(p) ? fmin(context_ranks(ctx), 32) : 1)) /* columns are 32-bit */
        return INVALID(ctx, "%s would have %.3g rows, and the limit is %d%s", text, rows, MAX_DIMENSION,
                       is_least_squares(p) ? " for each of up to 32 ranks" : "");
    p->rows = (int64_t)rows;
    p->cols = is_least_squares(p) ? gaia_cols(p->size) : p->rows;
    return MOPLA_OK;
}

mopla_status mopla_problem_describe(mopla_context *ctx, const char *name, mopla_problem_info *info)
{
    problem p;
    PASS(parse(ctx, name, &p));
    return sized_write(
        ctx, "mopla_problem_info",
        &(mopla_problem_info){sizeof *info, is_least_squares(&p), is_graph(&p), p.rows, p.cols}, info);
}

static mopla_status check_range(mopla_context *ctx, const char *name, const char *items, int64_t length,
                                int64_t first, int64_t count)
{
    if (first < 0 || count < 0 || count > length - first)
        return INVALID(ctx, "%s has %" PRId64 " %s, so not %" PRId64 " after the first %" PRId64, name,
                       length, items, count, first);
    return MOPLA_OK;
}

mopla_status mopla_problem_generate_rows(mopla_context *ctx, const char *name, int64_t first, int64_t count,
                                         mopla_csr **csr)
{
    problem p;
    PASS(owned_csr_check(ctx, name, csr));
    PASS(parse(ctx, name, &p));
    PASS(check_range(ctx, name, "rows", p.rows, first, count));
    PASS(host_check_capacity(ctx, name, p.kind->bytes_per_row * (double)count));
    mopla_status status;
    host_csr A = {.rows = count, .cols = p.cols};
    TRY(p.kind->generate(ctx, p.size, first, &A));
    TRY(owned_csr_create(ctx, &A, csr));
done:
    rows_release(ctx, &A);
    return status;
}

/* For a problem that can only be made whole. */
static mopla_status keep_rows(mopla_context *ctx, distribution rows, mopla_csr **csr)
{
    const mopla_csr *whole = *csr;
    const int64_t *start = (const int64_t *)whole->row_start + rows.first, entries = start[rows.own] - *start;
    mopla_status status;
    host_csr A = {.rows = rows.own, .cols = whole->cols};
    TRY(HOST_NEW(ctx, rows.own + 1, &A.start));
    TRY(HOST_NEW(ctx, entries, &A.column));
    TRY(HOST_NEW(ctx, entries, &A.value));
    for (int64_t i = 0; i <= rows.own; i++)
        A.start[i] = start[i] - *start;
    memcpy(A.column, (const int32_t *)whole->column + *start, (size_t)entries * sizeof *A.column);
    memcpy(A.value, whole->value + *start, (size_t)entries * sizeof *A.value);
    TRY(owned_csr_create(ctx, &A, csr));
    mopla_csr_destroy((mopla_csr *)whole);
done:
    rows_release(ctx, &A);
    return status;
}

static mopla_status generate_share(mopla_context *ctx, const char *name, mopla_csr **csr)
{
    problem p;
    PASS(owned_csr_check(ctx, name, csr));
    PASS(parse(ctx, name, &p));
    const distribution rows = is_least_squares(&p) ? gaia_share(ctx, p.size) : row_distribution(ctx, p.rows);
    if (p.kind->generate != generate_unstructured || rows.own == p.rows)
        return mopla_problem_generate_rows(ctx, name, rows.first, rows.own, csr);
    PASS(mopla_problem_generate_rows(ctx, name, 0, p.rows, csr));
    return keep_rows(ctx, rows, csr);
}

mopla_status mopla_problem_generate(mopla_context *ctx, const char *name, mopla_csr **csr)
{
    return owned_csr_agree(ctx, generate_share(ctx, name, csr), csr);
}

mopla_status mopla_problem_points(mopla_context *ctx, const char *name, mopla_points **points)
{
    problem p;
    PASS(BEGIN_CREATION(ctx, "point set", points));
    PASS(parse(ctx, name, &p));
    if (p.kind->generate != generate_elasticity)
        return MOPLA_OK;
    PASS(owned_points_create(ctx, p.rows / 3, 3, false, points));
    place_element_nodes(p.size, (*points)->coordinates);
    return MOPLA_OK;
}

static mopla_status generate_edges(mopla_context *ctx, const char *name, mopla_edges **edges,
                                   mopla_labels **labels)
{
    problem p;
    PASS(owned_edges_check(ctx, name, edges, labels));
    PASS(parse(ctx, name, &p));
    if (!is_graph(&p))
        return INVALID(ctx, "%s is a matrix: rmat:SCALE and web:PAGES are graphs", name);
    PASS(host_check_capacity(
        ctx, name, 250 * (double)p.rows / context_ranks(ctx))); /* with the graph that is made from them */
    mopla_status status;
    triplets arcs = {0};
    TRY(p.kind->draw_arcs(ctx, p.size, &arcs));
    TRY(owned_edges_create(ctx, p.rows, false, &arcs, edges));
    if (labels)
        TRY(labels_create(ctx, p.rows, labels));
done:
    triplets_release(ctx, &arcs);
    return status;
}

mopla_status mopla_problem_generate_edges(mopla_context *ctx, const char *name, mopla_edges **edges,
                                          mopla_labels **labels)
{
    return owned_edges_agree(ctx, generate_edges(ctx, name, edges, labels), edges, labels);
}

static mopla_status parse_least_squares(mopla_context *ctx, const char *name, bool has_place, problem *p)
{
    PASS(parse(ctx, name, p));
    if (!is_least_squares(p))
        return INVALID(ctx, "%s is only a matrix: gaia:STARS has runs, a right-hand side and a solution",
                       name);
    return has_place ? MOPLA_OK : INVALID(ctx, "the place for the result is NULL");
}

mopla_status mopla_problem_create_runs(mopla_context *ctx, const char *name,
                                       const mopla_sparse_options *options, mopla_operator **A)
{
    problem p;
    PASS(BEGIN_TOGETHER(ctx, "matrix", A));
    PASS(context_agree(ctx, parse_least_squares(ctx, name, true, &p)));
    return gaia_create_runs(ctx, p.size, options, A);
}

mopla_status mopla_problem_rhs(mopla_context *ctx, const char *name, int64_t first, int64_t count, double *b)
{
    problem p;
    PASS(parse_least_squares(ctx, name, b || count == 0, &p));
    PASS(check_range(ctx, name, "rows", p.rows, first, count));
    gaia_observations(ctx, p.size, first, count, b);
    return MOPLA_OK;
}

mopla_status mopla_problem_solution(mopla_context *ctx, const char *name, int64_t first, int64_t count,
                                    double *x)
{
    problem p;
    PASS(parse_least_squares(ctx, name, x || count == 0, &p));
    PASS(check_range(ctx, name, "unknowns", p.cols, first, count));
    for (int64_t j = 0; j < count; j++)
        x[j] = gaia_solution(first + j);
    return MOPLA_OK;
}
