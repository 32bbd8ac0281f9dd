/* Scaling, inverting and judging one diagonal block (after Anzt, Dongarra, Flegar, Higham and Quintana-Orti
 * 2019). Back ends share this, so that they agree on every block's format and on which are singular. */
#ifndef MOPLA_SPARSE_BLOCK_INVERSE_H
#define MOPLA_SPARSE_BLOCK_INVERSE_H

#include "sparse/blocks.h"

/* Matrices here are n x n by rows, with n at most MOPLA_MAX_BLOCK. */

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

/* Scale to a diagonal near 1. That leaves no entry of a definite block above 2; one far above shows a zero or
 * tiny diagonal, and then the rows' and columns' largest entries are brought near 1 instead. */
MOPLA_INLINE void block_equilibrate(int n, double *B, double *left, double *right)
{
    bool by_diagonal = true;
    for (int i = 0; i < n; i++) {
        left[i] = right[i] = block_scale_for(fabs(B[i * n + i]), 2);
        by_diagonal &= B[i * n + i] != 0;
    }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            by_diagonal &= fabs(B[i * n + j]) * left[i] * right[j] <= 16;
    for (int i = 0; i < n && !by_diagonal; i++) {
        double largest = 0;
        for (int j = 0; j < n; j++)
            largest = block_larger(largest, fabs(B[i * n + j]));
        left[i] = block_scale_for(largest, 1);
    }
    for (int j = 0; j < n && !by_diagonal; j++) {
        double largest = 0;
        for (int i = 0; i < n; i++)
            largest = block_larger(largest, fabs(B[i * n + j]) * left[i]);
        right[j] = block_scale_for(largest, 1);
    }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            B[i * n + j] = B[i * n + j] * left[i] * right[j];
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

MOPLA_INLINE void block_swap(int n, double *a, double *b, int stride)
{
    for (int k = 0; k < n * stride; k += stride) {
        const double held = a[k];
        a[k] = b[k];
        b[k] = held;
    }
}

/* Gauss-Jordan in place, with partial pivoting. Returns the condition number, infinite at a zero pivot. */
MOPLA_INLINE double block_invert(int n, double *B)
{
    const double norm = block_norm(n, B);
    int pivot_row[MOPLA_MAX_BLOCK];
    for (int k = 0; k < n; k++) {
        int best = k;
        for (int i = k + 1; i < n; i++)
            best = fabs(B[i * n + k]) > fabs(B[best * n + k]) ? i : best;
        if (B[best * n + k] == 0)
            return INFINITY;
        pivot_row[k] = best;
        if (best != k)
            block_swap(n, B + k * n, B + best * n, 1);
        const double reciprocal = 1 / B[k * n + k];
        B[k * n + k] = 1;
        for (int j = 0; j < n; j++)
            B[k * n + j] *= reciprocal;
        for (int i = 0; i < n; i++) {
            const double factor = B[i * n + k];
            if (i == k || factor == 0)
                continue;
            B[i * n + k] = 0;
            for (int j = 0; j < n; j++)
                B[i * n + j] -= factor * B[k * n + j];
        }
    }
    for (int k = n; k-- > 0;)
        if (pivot_row[k] != k)
            block_swap(n, B + k, B + pivot_row[k], n);
    return norm * block_norm(n, B);
}

MOPLA_INLINE bool block_is_regular(double condition)
{
    return condition < 4503599627370496.0; /* 1 / epsilon */
}

/* To within the rounding of an assembly, for a scaled block. */
MOPLA_INLINE bool block_is_symmetric(int n, const double *B)
{
    bool symmetric = true;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < i; j++)
            symmetric &= fabs(B[i * n + j] - B[j * n + i]) <= 1e-13;
    return symmetric;
}

/* Whether symmetric elimination, which overwrites B, meets only positive pivots. */
MOPLA_INLINE bool block_is_definite(int n, double *B)
{
    for (int k = 0; k < n; k++) {
        if (!(B[k * n + k] > 0))
            return false;
        for (int i = k + 1; i < n; i++) {
            const double factor = B[k * n + i] / B[k * n + k];
            for (int j = i; j < n; j++)
                B[i * n + j] -= factor * B[k * n + j];
        }
    }
    return true;
}

MOPLA_INLINE void block_round(mopla_format format, int n, const double *X, double *rounded)
{
    for (int k = 0; k < n * n; k++)
        rounded[k] = mopla_decode(format, mopla_encode(format, X[k]));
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

/* A named format has no such guarantee, so the rounded X is tried. `work` is n x n. */
MOPLA_INLINE bool block_survives(mopla_format format, int n, const double *X, bool symmetric, double *work)
{
    block_round(MOPLA_FP64, n, X, work);
    const bool definite = symmetric && block_is_definite(n, work);
    block_round(format, n, X, work);
    if (definite)
        return isfinite(block_norm(n, work)) && block_is_definite(n, work);
    return block_is_regular(block_invert(n, work));
}

/* Move a power of two from the scales into X, so that its largest entry fills an integer format. */
MOPLA_INLINE void block_fill_range(mopla_format format, int n, double *X, double *right)
{
    double largest = 0;
    for (int k = 0; k < n * n; k++)
        largest = block_larger(largest, fabs(X[k]));
    const double gain =
        block_scale_for(largest, 1) * (double)((int64_t)1 << mopla_codec_fraction_bits(format));
    for (int k = 0; k < n * n; k++)
        X[k] *= gain;
    for (int i = 0; i < n; i++)
        right[i] /= gain;
}

/* Everything for block `index`. `work` holds MOPLA_MAX_BLOCK^2 values. */
MOPLA_INLINE void block_prepare(const dense_blocks *blocks, int64_t index, mopla_format storage,
                                double accuracy, double *work)
{
    const int32_t first = blocks->start[index];
    const int n = blocks->start[index + 1] - first;
    double *X = blocks->entries + blocks->offset[index];
    block_equilibrate(n, X, blocks->left + first, blocks->right + first);
    const bool symmetric = block_is_symmetric(n, X);
    const double condition = block_invert(n, X);
    blocks->format[index] = MOPLA_AUTO;
    if (!block_is_regular(condition))
        return;
    for (int i = 0; i < n && symmetric; i++)
        for (int j = 0; j < i; j++)
            X[i * n + j] = X[j * n + i] = (X[i * n + j] + X[j * n + i]) / 2;
    if (storage == MOPLA_AUTO) {
        blocks->format[index] = (uint8_t)block_automatic_format(condition, accuracy);
        return;
    }
    if (mopla_codec_exponent_bits(storage) == 0)
        block_fill_range(storage, n, X, blocks->right + first);
    const bool survives = storage == MOPLA_FP64 || block_survives(storage, n, X, symmetric, work);
    blocks->format[index] = (uint8_t)(survives ? storage : MOPLA_FP64);
}

#endif
