/* The diagonal, or the diagonal blocks, of any operator that can extract them. */
#include "dense/vector.h"
#include "sparse/matrix/matrix.h"

void matrix_extract_blocks(const mopla_operator *A, const dense_blocks *blocks, int64_t entries)
{
    vector_zero(A->ctx, entries, blocks->entries);
    A->kind->extract_blocks(A, blocks);
}

void matrix_extract_diagonal(const mopla_operator *A, double *diagonal)
{
    matrix_extract_blocks(A, &(dense_blocks){.entries = diagonal}, A->info.rows);
}
