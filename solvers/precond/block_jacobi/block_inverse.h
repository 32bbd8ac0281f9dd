/* Scaling, inverting and judging one diagonal block (after Anzt, Dongarra, Flegar, Higham and Quintana-Orti
 * 2019). Back ends share this, so that they agree on every bit of a block and on which are singular.
 *
 * A team of threads works on a block. They share out the writing, while each does all the judging, so that
 * all take the same branches. TEAM_SYNC(team), a barrier, stands between the two. The
 * back end defines that, and TEAM_INLINE, before it includes this file. */
#ifndef MOPLA_SOLVERS_PRECOND_BLOCK_JACOBI_BLOCK_INVERSE_H
#define MOPLA_SOLVERS_PRECOND_BLOCK_JACOBI_BLOCK_INVERSE_H

#include "solvers/precond/block_jacobi/packed_blocks.h"

/* Matrices here are n x n by rows, with n at most MOPLA_MAX_JACOBI_BLOCK. */
typedef struct team {
    int rank, size;
    double *matrix, *column; /* shared workspace: n x n, n and n */
    int *pivot_row;
} team;

#define FOR_SHARE(team, i, n) for (int i = (team).rank; i < (n); i += (team).size)

/* 2^-floor((e + 1) / root), for 2^e <= magnitude < 2^(e + 1): near 1 / magnitude or its square root. */
MOPLA_INLINE double block_scale_for(double magnitude, int root)
{
    const int exponent = (int)(mopla_codec_bits_of(magnitude) >> 52) - 1023 + 1;
    const int power = root == 2 ? -(exponent >> 1) : exponent > 1022 ? -1022 : -exponent;
    return mopla_codec_double_of((uint64_t)(power + 1023) << 52);
}

MOPLA_INLINE double block_larger(double a, double b)
{
    return b <= a ? a : b; /* a NaN in b wins */
}

/* Whether scaling by the diagonal suits the block. It leaves no entry of a definite block above 2; one far
 * above shows a zero or tiny diagonal. */
MOPLA_INLINE bool block_diagonal_serves(int n, const double *B, const double *scale)
{
    bool serves = true;
    for (int i = 0; i < n; i++) {
        serves &= B[i * n + i] != 0;
        for (int j = 0; j < n; j++)
            serves &= fabs(B[i * n + j]) * scale[i] * scale[j] <= 16;
    }
    return serves;
}

/* Scale to a diagonal near 1, or else bring the rows' and the columns' largest entries near 1. */
TEAM_INLINE void block_equilibrate(team t, int n, double *B, double *left, double *right)
{
    TEAM_SYNC(t);
    FOR_SHARE (t, i, n)
        t.column[i] = left[i] = right[i] = block_scale_for(fabs(B[i * n + i]), 2);
    TEAM_SYNC(t);
    if (!block_diagonal_serves(n, B, t.column)) {
        FOR_SHARE (t, i, n) {
            double largest = 0;
            for (int j = 0; j < n; j++)
                largest = block_larger(largest, fabs(B[i * n + j]));
            left[i] = block_scale_for(largest, 1);
        }
        TEAM_SYNC(t);
        FOR_SHARE (t, j, n) {
            double largest = 0;
            for (int i = 0; i < n; i++)
                largest = block_larger(largest, fabs(B[i * n + j]) * left[i]);
            right[j] = block_scale_for(largest, 1);
        }
    }
    TEAM_SYNC(t);
    for (int i = 0; i < n; i++)
        FOR_SHARE (t, j, n)
            B[i * n + j] = B[i * n + j] * left[i] * right[j];
    TEAM_SYNC(t);
}

/* The largest row sum; infinite if an entry is not finite. */
MOPLA_INLINE double block_norm(int n, const double *B)
{
    double norm = 0;
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int j = 0; j < n; j++)
            sum += fabs(B[i * n + j]);
        norm = isfinite(sum) ? block_larger(norm, sum) : INFINITY;
    }
    return norm;
}

MOPLA_INLINE void block_swap(team t, int n, double *a, double *b, int stride)
{
    FOR_SHARE (t, k, n) {
        const double held = a[k * stride];
        a[k * stride] = b[k * stride];
        b[k * stride] = held;
    }
}

/* One step of Gauss-Jordan, on the pivot in row `best` of column k. */
TEAM_INLINE void block_eliminate(team t, int n, double *B, int k, int best)
{
    TEAM_SYNC(t);
    if (t.rank == 0)
        t.pivot_row[k] = best;
    if (best != k) {
        block_swap(t, n, B + k * n, B + best * n, 1);
        TEAM_SYNC(t);
    }
    FOR_SHARE (t, i, n) {
        t.column[i] = B[i * n + k];
        B[i * n + k] = i == k;
    }
    TEAM_SYNC(t);
    const double reciprocal = 1 / t.column[k];
    FOR_SHARE (t, j, n)
        B[k * n + j] *= reciprocal;
    for (int i = 0; i < n; i++) {
        const double factor = t.column[i];
        if (i != k && factor != 0)
            FOR_SHARE (t, j, n)
                B[i * n + j] -= factor * B[k * n + j];
    }
    TEAM_SYNC(t);
}

/* Invert B in place, with partial pivoting. Returns the condition number, infinite at a zero pivot. */
TEAM_INLINE double block_invert(team t, int n, double *B)
{
    const double norm = block_norm(n, B);
    for (int k = 0; k < n; k++) {
        int best = k;
        for (int i = k + 1; i < n; i++)
            best = fabs(B[i * n + k]) > fabs(B[best * n + k]) ? i : best;
        if (B[best * n + k] == 0)
            return INFINITY;
        block_eliminate(t, n, B, k, best);
    }
    for (int k = n; k-- > 0;)
        if (t.pivot_row[k] != k)
            block_swap(t, n, B + k, B + t.pivot_row[k], n);
    TEAM_SYNC(t);
    return norm * block_norm(n, B);
}

MOPLA_INLINE bool block_is_regular(double condition)
{
    return condition < 4503599627370496.0; /* 1 / epsilon */
}

/* Whether a scaled block is symmetric to within the rounding of an assembly. */
MOPLA_INLINE bool block_is_symmetric(int n, const double *B)
{
    bool symmetric = true;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < i; j++)
            symmetric &= fabs(B[i * n + j] - B[j * n + i]) <= 1e-13;
    return symmetric;
}

TEAM_INLINE void block_symmetrise(team t, int n, double *X)
{
    TEAM_SYNC(t);
    for (int i = 0; i < n; i++)
        FOR_SHARE (t, j, i)
            X[i * n + j] = X[j * n + i] = (X[i * n + j] + X[j * n + i]) / 2;
    TEAM_SYNC(t);
}

/* Whether symmetric elimination, which overwrites B, meets only positive pivots. */
TEAM_INLINE bool block_is_definite(team t, int n, double *B)
{
    for (int k = 0; k < n; k++) {
        TEAM_SYNC(t);
        if (!(B[k * n + k] > 0))
            return false;
        for (int i = k + 1; i < n; i++) {
            const double factor = B[k * n + i] / B[k * n + k];
            FOR_SHARE (t, j, n - i)
                B[i * n + i + j] -= factor * B[k * n + i + j];
        }
    }
    return true;
}

TEAM_INLINE void block_copy_rounded(team t, mopla_format format, int n, const double *from, double *to)
{
    TEAM_SYNC(t);
    FOR_SHARE (t, k, n * n)
        to[k] = mopla_decode(format, mopla_encode(format, from[k]));
    TEAM_SYNC(t);
}

/* The first format whose roundoff times the condition number is below the accuracy. As that is below 1,
 * rounding moves X by less than its distance from a singular matrix: it stays regular, and definite if it
 * was. */
MOPLA_INLINE mopla_format block_automatic_format(double condition, double accuracy)
{
    if (condition / (2 << mopla_codec_fraction_bits(MOPLA_FP16)) < accuracy)
        return MOPLA_FP16;
    return condition / (2 << mopla_codec_fraction_bits(MOPLA_FP32)) < accuracy ? MOPLA_FP32 : MOPLA_FP64;
}

/* Whether X survives rounding to a format that the caller named, which no bound guarantees. The rounded X is
 * tried in the team's matrix. */
TEAM_INLINE bool block_survives(team t, mopla_format format, int n, const double *X, bool symmetric)
{
    block_copy_rounded(t, MOPLA_FP64, n, X, t.matrix);
    const bool definite = symmetric && block_is_definite(t, n, t.matrix);
    block_copy_rounded(t, format, n, X, t.matrix);
    if (definite)
        return isfinite(block_norm(n, t.matrix)) && block_is_definite(t, n, t.matrix);
    return block_is_regular(block_invert(t, n, t.matrix));
}

/* Move a power of two from the scales into X, so that its largest entry fills an integer format. */
TEAM_INLINE void block_fill_range(team t, mopla_format format, int n, double *X, double *right)
{
    double largest = 0;
    for (int k = 0; k < n * n; k++)
        largest = block_larger(largest, fabs(X[k]));
    const double gain =
        block_scale_for(largest, 1) * (double)((int64_t)1 << mopla_codec_fraction_bits(format));
    TEAM_SYNC(t);
    FOR_SHARE (t, k, n * n)
        X[k] *= gain;
    FOR_SHARE (t, i, n)
        right[i] /= gain;
    TEAM_SYNC(t);
}

/* Turn a block into its scaled inverse, and return its format; BLOCK_SINGULAR if it is singular. */
TEAM_INLINE mopla_format block_solve(team t, int n, double *entries, double *left, double *right,
                                     mopla_format storage, double accuracy)
{
    double *X = t.matrix;
    block_copy_rounded(t, MOPLA_FP64, n, entries, X);
    block_equilibrate(t, n, X, left, right);
    const bool symmetric = block_is_symmetric(n, X);
    const double condition = block_invert(t, n, X);
    if (!block_is_regular(condition))
        return BLOCK_SINGULAR;
    if (symmetric)
        block_symmetrise(t, n, X);
    if (storage != MOPLA_AUTO && mopla_codec_exponent_bits(storage) == 0)
        block_fill_range(t, storage, n, X, right);
    block_copy_rounded(t, MOPLA_FP64, n, X, entries);
    if (storage == MOPLA_AUTO)
        return block_automatic_format(condition, accuracy);
    return storage == MOPLA_FP64 || block_survives(t, storage, n, entries, symmetric) ? storage : MOPLA_FP64;
}

/* Scale and invert block `index`, and choose its format. */
TEAM_INLINE void block_prepare(team t, const dense_blocks *blocks, int64_t index, mopla_format storage,
                               double accuracy)
{
    const int32_t first = blocks->start[index];
    const mopla_format format =
        block_solve(t, blocks->start[index + 1] - first, blocks->entries + blocks->offset[index],
                    blocks->left + first, blocks->right + first, storage, accuracy);
    if (t.rank == 0)
        blocks->format[index] = (uint8_t)format;
}

#endif
