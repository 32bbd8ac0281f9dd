/* What a square matrix shows of the problem behind it: its symmetry, its sign, its boundary rows and its
 * constraints. */
#ifndef MOPLA_SPARSE_READER_FORM_H
#define MOPLA_SPARSE_READER_FORM_H

#include "sparse/reader/reader.h"

typedef enum row_role {
    ROW_FREE,
    ROW_FIXED,     /* it has only its diagonal entry, as when a boundary value is imposed */
    ROW_ZEROED,    /* it has no entries, in a matrix that is not symmetric: a fixed row that sets no value */
    ROW_CONSTRAINT /* it has other entries, and its diagonal is zero or has not the matrix's sign */
} row_role;

typedef struct matrix_form {
    int64_t revision; /* of the matrix */
    double asymmetry;
    bool is_symmetric;
    bool lifts;                 /* it has fixed rows, and is symmetric without them and their columns */
    int sign;                   /* of most of the diagonal */
    int64_t fixed, constraints; /* on all processes; 0 without roles */
    uint8_t *roles; /* on the host. NULL for a symmetric matrix whose diagonal has one sign and no zero */
} matrix_form;

/* An operator whose rows cannot be read is taken as symmetric and positive. Collective. */
mopla_status form_find(mopla_operator *A, double *const work[4], matrix_form *form);
void form_release(mopla_context *ctx, matrix_form *form);

/* Whether A's diagonal has a zero, or both signs. Only then can it have constraints. Collective. */
mopla_status has_mixed_diagonal(mopla_operator *A, double *work, bool *is_mixed, int *sign);

/* MOPLA_NOT_SYMMETRIC, with its message. */
mopla_status form_refuse(mopla_context *ctx, const matrix_form *form);

static inline bool form_suits_lanczos(const matrix_form *form)
{
    return form->is_symmetric || form->lifts;
}

static inline bool form_is_fixed(const matrix_form *form, int64_t row)
{
    return form->roles && (form->roles[row] == ROW_FIXED || form->roles[row] == ROW_ZEROED);
}

/* own_block.c. This process's diagonal block of A, on the host. An empty row gets a 1 on the diagonal. If
 * `lifts`, fixed rows get the matrix's sign and their columns are cleared. */
mopla_status read_own_block(mopla_operator *A, const matrix_form *form, bool lifts, host_csr *block);

#endif
