/* The inverse of the coarsest level, by Gauss-Jordan elimination with the largest diagonal entry as each
 * pivot. Unknowns whose pivots are tiny or negative are held at zero, so the level may be singular. */
#include "core/memory.h"
#include "solvers/precond/amg/draft.h"

/* The diagonal starts as ones. A null vector's pivot is rounding of either sign, which the finer levels may
 * have amplified past this. A positive one does no harm: it only lets x drift along that vector. */
static const double least_pivot = 1e-11;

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

static void invert(int64_t n, double *G, bool *eliminated)
{
    for (;;) {
        int64_t k = -1;
        for (int64_t i = 0; i < n; i++)
            k = !eliminated[i] && G[i * n + i] > (k < 0 ? least_pivot : G[k * n + k]) ? i : k;
        if (k < 0)
            return;
        eliminate(n, k, G);
        eliminated[k] = true;
    }
}

mopla_status draft_invert(mopla_context *ctx, draft *d)
{
    block_csr *A = &d->A;
    const int64_t size = A->height, nodes = A->rows, n = nodes * size;
    mopla_status status;
    double *G = NULL;
    bool *eliminated = NULL;
    TRY(HOST_NEW(ctx, n * n, &G));
    TRY(HOST_NEW(ctx, n, &eliminated));
    memset(G, 0, (size_t)(n * n) * sizeof *G);
    memset(eliminated, 0, (size_t)n * sizeof *eliminated);
    for (int64_t node = 0; node < nodes; node++) {
        for (int64_t e = A->start[node]; e < A->start[node] + A->length[node]; e++)
            for (int64_t k = 0; k < size * size; k++)
                G[(node * size + k / size) * n + A->column[e] * size + k % size] +=
                    A->value[e * size * size + k];
        A->length[node] = (int32_t)nodes;
    }
    invert(n, G, eliminated);
    TRY(blocks_allocate_entries(ctx, A));
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < n; j++) {
            const int64_t e = i / size * nodes + j / size;
            A->column[e] = (int32_t)(j / size);
            A->value[(e * size + i % size) * size + j % size] =
                eliminated[i] && eliminated[j] ? G[i * n + j] : 0;
        }
done:
    host_release(ctx, G);
    host_release(ctx, eliminated);
    return status;
}
