/* GMRES's packed basis, and its orthogonalisation. */
#ifndef MOPLA_SOLVERS_KRYLOV_BASIS_H
#define MOPLA_SOLVERS_KRYLOV_BASIS_H

#include "core/context.h"
#include "solvers/krylov/packed_columns.h"

typedef struct basis_shape {
    mopla_format format;
    int length;    /* iterations between restarts */
    bool flexible; /* the preconditioned vectors are kept too */
    bool may_widen;
} basis_shape;

typedef struct krylov_basis {
    mopla_context *ctx;
    basis_shape shape;
    packed_columns V, Z; /* Z has no data unless it is flexible */
    double *sums, *weights, *partials;
    /* On the host. Triangles are packed by rows. */
    double *fetched;
    double *gram;    /* the Cholesky factor of V' V */
    double *scratch; /* GMRES's own: a triangle, and BASIS_LISTS lists of length + 1 */
} krylov_basis;

enum { BASIS_LISTS = 6 };

static inline int64_t triangle_start(int row)
{
    return (int64_t)row * (row + 1) / 2;
}

mopla_status basis_create(mopla_context *ctx, int64_t n, basis_shape shape, krylov_basis *basis);
void basis_release(krylov_basis *basis);
int64_t basis_bytes(int64_t n, basis_shape shape); /* of its vectors */

/* u = keep w + V weights, as column_mix describes, with `weights` on the host. With NULL weights, u = keep
 * w. */
mopla_status basis_combine(const krylov_basis *basis, packed_columns *columns, const double *weights,
                           column_mix c);

/* Write w as V h + h[count] u for a unit u that is orthogonal to V. v is V's last column, and becomes u as
 * rounded, which is appended unless V is full. w is overwritten. h[count] is 0 if w lies in V's span, and NaN
 * if it is not finite. */
mopla_status basis_extend(krylov_basis *basis, double *w, double *v, double *h);

#endif
