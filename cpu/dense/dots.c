/* C = alpha A' B + beta C for a B of few columns, as dot products of the columns where they lie. Transposing
 * A for the micro-kernel would take longer than the product. */
#include "cpu/dense/panels.h"

/* The columns of A and of B whose products fill the registers, and the rows of A's that fit the L1 cache. */
enum { A_COLUMNS = REGISTERS == 32 ? 4 : 3, B_COLUMNS = 4, DEPTH = 512 };

/* Add to each of C's entries, which may have fewer rows than A_COLUMNS, its dot product over `depth` rows. */
MOPLA_INLINE void add_dots(int width, const double *const A[A_COLUMNS], const tile *B, double alpha,
                           double beta, const tile *C)
{
    const double *right = B->data;
    const int64_t leading = B->leading;
    const int whole = B->rows / REGISTER_DOUBLES * REGISTER_DOUBLES;
    reg sums[B_COLUMNS][A_COLUMNS];
#pragma GCC unroll 16
    for (int k = 0; k < width * A_COLUMNS; k++)
        sums[k / A_COLUMNS][k % A_COLUMNS] = reg_splat(0);
    for (int k = 0; k < whole; k += REGISTER_DOUBLES) {
        reg left[A_COLUMNS];
#pragma GCC unroll 4
        for (int i = 0; i < A_COLUMNS; i++)
            left[i] = reg_load(A[i] + k);
#pragma GCC unroll 4
        for (int j = 0; j < width; j++) {
            const reg factor = reg_load(right + j * leading + k);
#pragma GCC unroll 4
            for (int i = 0; i < A_COLUMNS; i++)
                sums[j][i] = reg_fma(MOPLA_FP64, left[i], factor, sums[j][i]);
        }
    }
    double dots[B_COLUMNS][A_COLUMNS];
#pragma GCC unroll 4
    for (int j = 0; j < width; j++)
#pragma GCC unroll 4
        for (int i = 0; i < A_COLUMNS; i++)
            dots[j][i] = reg_sum(sums[j][i]);
    for (int j = 0; j < width; j++)
        for (int i = 0; i < A_COLUMNS && i < C->rows; i++) {
            double *entry = (double *)C->data + i + j * C->leading;
            for (int k = whole; k < B->rows; k++)
                dots[j][i] += A[i][k] * right[j * leading + k];
            *entry = alpha * dots[j][i] + (beta == 0 ? 0 : beta * *entry);
        }
}

/* C's rows are a few columns of A. The last stands in for any that are missing. */
static void multiply_rows(const tile *A, const tile *B, double alpha, double beta, const tile *C)
{
    const double *columns[A_COLUMNS];
    for (int i = 0; i < A_COLUMNS; i++)
        columns[i] = tile_column(A, min64(i, A->cols - 1)).data;
    for (int col = 0; col < C->cols; col += B_COLUMNS) {
        const int width = (int)min64(B_COLUMNS, C->cols - col);
        const tile right = tile_part(*B, 0, col, B->rows, width),
                   sums = tile_part(*C, 0, col, C->rows, width);
#pragma GCC unroll 4
        for (int known = 1; known <= B_COLUMNS; known++)
            if (width == known)
                add_dots(known, columns, &right, alpha, beta, &sums);
    }
}

void ISA_NAME(cpu_multiply_by_dots)(const tile_product *p, double *scratch)
{
    const int inner = p->A.rows, depth = 8 * (int)divide_up(inner, 8 * divide_up(inner, DEPTH));
    for (int first = 0; first < inner; first += depth) {
        const tile B = tile_part(p->B, first, 0, min64(depth, inner - first), p->C.cols);
        for (int row = 0; row < p->C.rows; row += A_COLUMNS) {
            const tile A = tile_part(p->A, first, row, B.rows, min64(A_COLUMNS, p->C.rows - row));
            const tile wide = tile_of_doubles(scratch, A.rows, A.cols, depth),
                       C = tile_part(p->C, row, 0, A.cols, p->C.cols);
            if (A.format != MOPLA_FP64)
                ISA_NAME(cpu_convert)(NULL, &A, &wide);
            multiply_rows(A.format == MOPLA_FP64 ? &A : &wide, &B, p->alpha, first > 0 ? 1 : p->beta, &C);
        }
    }
}
