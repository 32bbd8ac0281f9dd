/* From "name:size" to its generator. */
#include "io/problems.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "core/memory.h"
#include "io/owned_csr.h"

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
    double (*order)(double size);
    double bytes_per_row; /* at the peak of generating it */
    mopla_status (*generate)(mopla_context *ctx, int64_t size, int64_t first, csr_rows *A);
} problem_kind;

static const problem_kind kinds[] = {
    {"diffusion", element_nodes, 332, generate_diffusion},
    {"elasticity", element_displacements, 980, generate_elasticity},
    {"poisson", cube, 92, generate_poisson},
    {"unstructured", fabs, 650, generate_unstructured},
};

typedef struct problem {
    const problem_kind *kind;
    int64_t size, order;
} problem;

static mopla_status parse(mopla_context *ctx, const char *text, problem *p)
{
    const size_t length = strcspn(text, ":");
    p->kind = NULL;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strlen(kinds[i].name) == length && strncasecmp(text, kinds[i].name, length) == 0)
            p->kind = &kinds[i];
    if (!p->kind)
        return INVALID(
            ctx,
            "unknown problem '%s': the choices are diffusion:M, elasticity:M, poisson:M and unstructured:N",
            text);
    char *stop = NULL;
    p->size = text[length] ? strtoll(text + length + 1, &stop, 10) : 0;
    if (p->size < 1 || *stop)
        return INVALID(ctx, "the problem '%s' needs a whole size of 1 or more, as in %s:20", text,
                       p->kind->name);
    const double order = p->kind->order((double)p->size);
    if (order > MAX_DIMENSION)
        return INVALID(ctx, "%s would have %.3g rows, and the limit is %d", text, order, MAX_DIMENSION);
    p->order = (int64_t)order;
    return MOPLA_OK;
}

mopla_status mopla_problem_order(mopla_context *ctx, const char *name, int64_t *order)
{
    if (!context_is_usable(ctx))
        return MOPLA_INVALID_INPUT;
    if (!name || !order)
        return INVALID(ctx, "the problem's name or the place for its order is NULL");
    problem p;
    PASS(parse(ctx, name, &p));
    *order = p.order;
    return MOPLA_OK;
}

mopla_status mopla_problem_generate_rows(mopla_context *ctx, const char *name, int64_t first, int64_t count,
                                         mopla_csr **csr)
{
    problem p;
    PASS(owned_csr_check(ctx, name, csr));
    PASS(parse(ctx, name, &p));
    if (first < 0 || count < 0 || count > p.order - first)
        return INVALID(ctx, "%s has %" PRId64 " rows, so not %" PRId64 " after the first %" PRId64, name,
                       p.order, count, first);
    PASS(host_check_capacity(ctx, name, p.kind->bytes_per_row * (double)count));
    mopla_status status;
    csr_rows A = {.rows = count, .cols = p.order};
    TRY(p.kind->generate(ctx, p.size, first, &A));
    TRY(owned_csr_create(ctx, &A, csr));
done:
    rows_release(ctx, &A);
    return status;
}

mopla_status mopla_problem_generate(mopla_context *ctx, const char *name, mopla_csr **csr)
{
    int64_t order;
    PASS(owned_csr_check(ctx, name, csr));
    PASS(mopla_problem_order(ctx, name, &order));
    return mopla_problem_generate_rows(ctx, name, 0, order, csr);
}
