/* Pivoted Cholesky and SVD of a small Gram matrix, by LAPACK. */
#include "dense/low_rank/gram.h"

#include <string.h>

#include "dense/lapack.h"

/* dgesdd's least is 3 n + 5 n^2 + 4 n when it overwrites A; the rest lets it work by blocks. */
static int64_t svd_entries(int64_t n)
{
    return 5 * n * n + 100 * n;
}

int64_t gram_entries(int most)
{
    return 2 * (int64_t)most * most + most + svd_entries(most) + 4 * (int64_t)most;
}

gram gram_at(double *memory, int most)
{
    const int64_t square = (int64_t)most * most;
    return (gram){memory, memory + square, memory + 2 * square,
                  (int *)(memory + 2 * square + most + svd_entries(most))};
}

/* G = P R' R P', for as many rows of R as are returned. P is left in the integers, from 1. */
static int factor(const gram *g, int n, double floor)
{
    int rank = 0, info;
    dpstrf_("U", &n, g->G, &n, g->integers, &rank, &floor, g->work, &info, 1);
    return rank > 0 && g->G[0] * g->G[0] > floor ? rank : 0; /* LAPACK takes the first in any case */
}

int gram_orthonormalise(const gram *g, int count, double floor)
{
    const int rank = factor(g, count, floor);
    dtrtri_("U", "N", &rank, g->G, &count, &(int){0}, 1, 1);
    memset(g->T, 0, (size_t)count * (size_t)rank * sizeof *g->T);
    for (int64_t j = 0; j < rank; j++)
        for (int64_t i = 0; i <= j; i++)
            g->T[g->integers[i] - 1 + j * count] = g->G[i + j * count];
    return rank;
}

/* They are the left singular vectors of P R'. */
int gram_truncate(const gram *g, int count, double tail)
{
    int rank = factor(g, count, 0), info = 0;
    double *values = g->work, dropped = 0;
    for (int64_t i = 0; i < rank; i++)
        for (int64_t j = 0; j < count; j++)
            g->T[g->integers[j] - 1 + i * count] = j >= i ? g->G[i + j * count] : 0;
    if (rank > 0)
        dgesdd_("O", &count, &rank, g->T, &count, values, g->G, &count, g->G, &count, values + count,
                &(int){(int)svd_entries(count)}, g->integers, &info, 1);
    while (rank > 0 && (dropped += values[rank - 1] * values[rank - 1]) <= tail)
        rank--;
    return info == 0 ? rank : -1;
}
