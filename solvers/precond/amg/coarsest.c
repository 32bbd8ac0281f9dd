/* The inverse of the coarsest level, by Gauss-Jordan elimination with the largest diagonal entry as each
 * pivot. Unknowns whose pivots are tiny or negative are held at zero, so the level may be singular. */
#include "core/memory.h"
#include "solvers/precond/amg/draft.h"

static void eliminate(int64_t n, int64_t k, double *G)
{
    double *restrict pivot_row = G + k * n;
    const double inverse = 1 / pivot_row[k];
    pivot_row[k] = 1;
    for (int64_t j = 0; j < n; j++)
        pivot_row[j] *= inverse;
    for (int64_t i = 0; i < n; i++) {
        const double factor = G[i * n + k];
        if (i == k || factor == 0)
            continue;
        G[i * n + k] = 0;
        for (int64_t j = 0; j < n; j++)
            G[i * n + j] -= factor * pivot_row[j];
    }
}

/* Returns the last pivot, which is the least. */
static double invert(int64_t n, double floor, double *G, bool *eliminated)
{
    for (double last = 1;;) {
        int64_t k = -1;
        for (int64_t i = 0; i < n; i++)
            k = !eliminated[i] && G[i * n + i] > (k < 0 ? floor : G[k * n + k]) ? i : k;
        if (k < 0)
            return last;
        last = G[k * n + k];
        eliminate(n, k, G);
        eliminated[k] = true;
    }
}

mopla_status blocks_invert(mopla_context *ctx, const block_csr *A, double floor, block_csr *inverse,
                           double *least_pivot)
{
    const int64_t size = A->height, nodes = A->rows, n = nodes * size;
    mopla_status status;
    double *G = NULL;
    bool *eliminated = NULL;
    *inverse = (block_csr){nodes, nodes, .height = A->height, .width = A->height};
    TRY(blocks_allocate_rows(ctx, inverse));
    TRY(HOST_NEW(ctx, n * n, &G));
    TRY(HOST_NEW(ctx, n, &eliminated));
    memset(G, 0, (size_t)(n * n) * sizeof *G);
    memset(eliminated, 0, (size_t)n * sizeof *eliminated);
    for (int64_t node = 0; node < nodes; node++) {
        for (int64_t e = A->start[node]; e < A->start[node] + A->length[node]; e++)
            for (int64_t k = 0; k < size * size; k++)
                G[(node * size + k / size) * n + A->column[e] * size + k % size] +=
                    A->value[e * size * size + k];
        inverse->length[node] = (int32_t)nodes;
    }
    *least_pivot = invert(n, floor, G, eliminated);
    TRY(blocks_allocate_entries(ctx, inverse));
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < n; j++) {
            const int64_t e = i / size * nodes + j / size;
            inverse->column[e] = (int32_t)(j / size);
            inverse->value[(e * size + i % size) * size + j % size] =
                eliminated[i] && eliminated[j] ? G[i * n + j] : 0;
        }
done:
    host_release(ctx, G);
    host_release(ctx, eliminated);
    return status;
}
