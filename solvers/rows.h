/* What a stopping test needs to know of an operator's rows: their sizes, and their terms in a residual. These
 * are exact where the operator stores rows, and are otherwise estimated from a few products. */
#ifndef MOPLA_SOLVERS_ROWS_H
#define MOPLA_SOLVERS_ROWS_H

#include "core/operator/operator.h"
#include "solvers/system.h"
#include "solvers/weight_pass.h"
#include "sparse/matrix/part.h"

enum { FAR_SPREAD = 1 << 20 }; /* a ratio of units that is too large to iterate in */

typedef struct row_summary {
    double spread;      /* the largest row's size over the smallest's, leaving out empty rows */
    double share;       /* the least ratio of a diagonal entry to its row's size; 1 if that is not known */
    double terms_norm;  /* of |A| times ones; 0 if that is not known */
    bool has_empty_row; /* false if that is not known */
} row_summary;

static inline bool has_entries(const mopla_operator *A)
{
    return A->kind->storage;
}

/* Whether A owns its entries, so that they change only with its revision. A caller may change wrapped arrays,
 * or a function, at any time. */
static inline bool owns_entries(const mopla_operator *A)
{
    return has_entries(A) && operator_storage(A)->rows.parts->layout != LAYOUT_CSR;
}

/* Put each row's size, which is its largest magnitude, in `sizes`. The work vectors are as for
 * rows_estimate_terms. A square A with entries uses them to find more than the spread; any other with entries
 * takes NULL. */
mopla_status rows_measure(mopla_operator *A, double *sizes, double *Ax, double *probe, row_summary *summary);

/* The least ratio of an entry that is not zero to its row's size, for an A with entries. */
mopla_status rows_find_least_share(mopla_operator *A, double *sizes, double *work, double *share);

/* The inverse of the diagonal of a square A; or of a row's size, where its diagonal is zero or unknown. */
void rows_invert_diagonal(mopla_operator *A, double *sizes, double *inverse);

/* b - A x for an A with entries, in compensated arithmetic, and |A| |x| + |b|. Either may be NULL. */
void rows_find_residual(mopla_operator *A, const double *b, const double *x, double *residual, double *terms);

/* |A| |x| + |b| for an A without entries. x = NULL stands for ones, and b = NULL for zeros. `Ax` has room
 * for A's rows, and `probe` for its columns. */
mopla_status rows_estimate_terms(mopla_operator *A, const double *b, const double *x, double *Ax,
                                 double *probe, double *terms);

/* to = from / by, or 0 where that is 0. `to` may be `from`. */
void vector_divide(mopla_context *ctx, int64_t n, const double *from, const double *by, double *to);
void vector_multiply(mopla_context *ctx, int64_t n, const double *from, const double *by, double *to);

/* The largest and the least non-zero magnitude in x. The largest is NaN unless all entries are finite.
 * Collective. */
mopla_status vector_range(mopla_context *ctx, int64_t n, const double *x, double *largest, double *least);

#endif
