/* The second field of a saddle point [K B'; B -C]. With multigrid on K, and here the inverse of a matrix near
 * S = C + B K^-1 B', the preconditioner is definite and suits MINRES (Silvester and Wathen 1994). For GMRES
 * it is triangular, which halves the iterations (Murphy, Golub and Wathen 2000). */
#ifndef MOPLA_SOLVERS_PRECOND_AMG_SCHUR_H
#define MOPLA_SOLVERS_PRECOND_AMG_SCHUR_H

#include "solvers/precond/amg/nodes.h"
#include "sparse/reader/form.h"

typedef struct second_field {
    int64_t count, total;
    int32_t *host_rows, *rows; /* in the internal numbering, but in the caller's order */
    double *vectors;           /* two, and then room for a product with A */
    mopla_operator *given;     /* the caller's inverse; or NULL */
} second_field;

/* Find the second field, and lay out the first. `form` is that of A's twin, if it has one. Collective. */
mopla_status fields_create(mopla_operator *A, const mopla_multigrid_options *options, const matrix_form *form,
                           node_layout *first, second_field *second);
void second_field_release(mopla_context *ctx, second_field *second);

/* The inverse diagonal of C + B diag(K)^-1 B', in back-end memory, which the caller frees. Collective. */
mopla_status schur_invert_diagonal(mopla_operator *A, const second_field *second, double **inverse);

/* x has the first field's part of M b, and zeros elsewhere. Add S^-1 b there; or, if `triangular`, S^-1 (sign
 * A x - b). `inverse` is not read if the caller gave an operator. Collective. */
mopla_status schur_apply(mopla_operator *A, int sign, bool triangular, const second_field *second,
                         const double *inverse, const double *b, double *x);

#endif
