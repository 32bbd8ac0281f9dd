/* What each kind of operator supplies. A kind's own struct begins with a mopla_operator. */
#ifndef MOPLA_CORE_OPERATOR_OPERATOR_H
#define MOPLA_CORE_OPERATOR_OPERATOR_H

#include <mopla/refine.h>
#include <mopla/solver.h>

#include "core/distributed/distribution.h"
#include "core/operator/fused_product.h"
#include "core/operator/tile.h"

struct dense_blocks; /* sparse/blocks.h */

/* How an operator's y and x are distributed over the processes. */
typedef struct operator_distribution {
    distribution rows, cols;
    bool square; /* x and y have the same length and distribution */
} operator_distribution;

/* What a kind that stores sparse rows holds. */
typedef struct row_storage {
    stored_rows rows;
    /* For a kind with extract_blocks, on the host: whether each row has the pattern of the row before. */
    uint8_t *same_pattern;
    bool lossy;     /* reading at READ_NARROW gives other values than READ_EXACT */
    bool may_widen; /* it is lossy, and a solver may change to READ_EXACT */
    bool is_costly; /* reading it costs so much that CG should share the reading among its columns */
} row_storage;

/* What is known of a dense operator's entries before any tile is filled. */
typedef struct dense_traits {
    tile resident; /* its own array, if kernels can read that in place */
    /* True for a CSR matrix that is mostly zeros or is distributed. Its tiles are not sampled to predict the
     * factor's ranks, so `auto` chooses dense tiles. */
    bool fills_in;
} dense_traits;

/* How a solve has fared with a preconditioner. */
typedef struct convergence_record {
    mopla_method method;
    bool may_change_method, is_singular; /* is_singular: A has a known null space */
    int restart;                         /* of GMRES; otherwise 0 */
    int64_t iterations;                  /* since the method began with this one */
    double rate; /* the fall of the residual's logarithm in one iteration, over the last third of those */
    double remaining;           /* the fall that is still needed */
    int64_t allowed;            /* the iterations that the limit leaves */
    bool is_stuck;              /* it has stagnated above the rounding of A x, or broken down */
    bool broke_down, by_matrix; /* by_matrix: CG found that the matrix is not definite */
} convergence_record;

/* What a solver needs to know of a preconditioner. */
typedef struct preconditioner_traits {
    const char *name;
    mopla_method method; /* the first of CG, MINRES, GMRES and the direct solve that it suits */
    bool is_costly;      /* applying it costs several products with A */
    bool has_fields;     /* it is for a saddle point, and is triangular where asymmetry is allowed */
    bool is_singular;    /* the direct solve has found A so */
    const char *advice;  /* why the direct solve has not followed; or NULL */
    bool is_automatic;   /* the caller has not named it, so a solve may do without it */
} preconditioner_traits;

/* The functions of one kind of operator. All but `apply` may be NULL. */
typedef struct operator_kind {
    /* Products. */

    /* y = alpha A x + beta y. */
    mopla_status (*apply)(mopla_operator *A, read_precision width, const product *p);
    bool scales;       /* `apply` takes any alpha and beta; otherwise it gets only 1 and 0 */
    bool dots;         /* `apply` can also give x . y */
    bool only_kernels; /* on one process, its products call nothing but kernels, and so can be recorded */
    /* y = A' x. */
    mopla_status (*apply_transposed)(mopla_operator *A, read_precision width, const product *p);
    /* Y = A X in one pass. X and Y have n rows, and the same number of columns. */
    mopla_status (*apply_columns)(mopla_operator *A, const tile *X, const tile *Y);
    /* Take memory that makes later products quicker. Without it they still work. */
    void (*expect_products)(mopla_operator *A);
    /* The products with several separate vectors, in one pass. */
    void (*apply_together)(mopla_operator *A, read_precision width, const column_products *p);
    /* CG's update of x and p, and z = A p, in one pass. Returns false if it has done neither. */
    bool (*cg_update_direction)(mopla_operator *A, read_precision width, const direction_update *d,
                                double *dot);
    /* CG's update of r, and z = M r, in one pass. */
    void (*cg_update_residual)(mopla_operator *M, const residual_update *d);

    /* Access to sparse rows. */

    row_storage *(*storage)(const mopla_operator *A);
    /* The fused product, for a kind that needs more than the back end's kernel on its stored rows. */
    mopla_status (*prepare_fused)(mopla_operator *A);
    void (*fused_product)(mopla_operator *A, read_precision width, const fused_product *s);
    bool streams; /* the fused product is bound by the bytes that it reads, not by scattered updates */
    /* Add A's entries that lie in these diagonal blocks to the blocks. */
    void (*extract_blocks)(const mopla_operator *A, const struct dense_blocks *blocks);

    /* Access to dense tiles. */

    /* Fill the contiguous tile T with A's entries from (first_row, first_col). Runs within a batch's task. */
    mopla_status (*fill)(mopla_operator *A, int64_t first_row, int64_t first_col, const tile *T);
    dense_traits (*traits)(const mopla_operator *A);
    bool general; /* otherwise A is symmetric, and only the entries on and below the diagonal count */
    /* Prepare to fill tiles of this size. Each process can then fill only those that it owns. Collective. */
    mopla_status (*distribute)(mopla_operator *A, int64_t tile_size, process_grid grid);

    /* Preconditioners. All are collective. */

    /* Follow the matrix's values. Unless `always`, only where the old ones would spoil a solve. */
    mopla_status (*refresh)(mopla_operator *M, bool always);
    preconditioner_traits (*describe)(const mopla_operator *M);
    /* Whether the record calls for another preconditioner. *reason then says why; otherwise it is NULL. M
     * still acts as it did, until `change` makes it the other one and raises its revision. If that cannot be
     * built, M stays as it is. */
    mopla_status (*judge)(mopla_operator *M, const convergence_record *record, const char **reason);
    mopla_status (*change)(mopla_operator *M);
    /* While this is allowed, M may take a form that is not symmetric. Not collective. */
    void (*allow_asymmetry)(mopla_operator *M, bool is_allowed);

    /* Factors. */

    /* Compute the factors again from A, in FP64. On failure they are unchanged. */
    mopla_status (*widen)(mopla_operator *factors, mopla_operator *A, mopla_work_monitor monitor, void *user);

    /* Any kind: free what its own struct holds. */
    void (*release)(mopla_operator *A);
} operator_kind;

struct mopla_operator {
    const operator_kind *kind;
    mopla_context *ctx;
    int64_t references;
    int64_t revision; /* counts changes of its values */
    mopla_operator_info info;
    operator_distribution distribution;
    double *product_room; /* if it stores no rows: room for A x and A' u, once fused products are prepared */
    /* The same operator for vectors in a reordered matrix's internal numbering, which lives as long as this
     * one; or NULL. Both then have `order`, in back-end memory: the caller's number of each internal row. */
    mopla_operator *twin;
    const int32_t *order;
};

/* A's rows, which are empty unless its kind stores some. */
static inline const row_storage *operator_storage(const mopla_operator *A)
{
    static const row_storage none;
    return A->kind->storage ? A->kind->storage(A) : &none;
}

static inline dense_traits operator_dense_traits(const mopla_operator *A)
{
    return A->kind->traits ? A->kind->traits(A) : (dense_traits){0};
}

/* M may be NULL. */
static inline preconditioner_traits operator_preconditioner_traits(const mopla_operator *M)
{
    return M && M->kind->describe
               ? M->kind->describe(M)
               : (preconditioner_traits){M ? "other" : "none", MOPLA_METHOD_CG, .advice = NULL};
}

/* Free the schedule and the flags, but not the parts. */
void row_storage_release(mopla_context *ctx, row_storage *storage);

/* A zeroed struct of `bytes` with its mopla_operator filled in, or NULL. */
void *operator_allocate(mopla_context *ctx, const operator_kind *kind, size_t bytes, int64_t rows,
                        int64_t cols);
/* operator_allocate for an operator whose vectors are distributed. */
void *operator_allocate_distributed(mopla_context *ctx, const operator_kind *kind, size_t bytes,
                                    operator_distribution layout);
mopla_operator *operator_retain(mopla_operator *A);

/* Sum the storage counts in A->info over all processes. Collective. */
void operator_total_storage(mopla_operator *A);

/* Refuse, in the name of `what`, a dense matrix on several processes; and a matrix that is not square. */
mopla_status operator_check_split(const mopla_operator *A, const char *what);
mopla_status operator_check_square(const mopla_operator *A, const char *what);

/* Agree on the outcome of making *A: if any process has failed, all destroy theirs. Collective. */
mopla_status operator_agree(mopla_context *ctx, mopla_status status, mopla_operator **A);

/* The format in which A is read at this width; MOPLA_AUTO for a callback. */
mopla_format operator_format(const mopla_operator *A, read_precision width);

/* y = A x and, unless dot is NULL, *dot = x . y, in one pass where the kind can. The dot is this process's
 * part of the sum. */
mopla_status operator_apply(mopla_operator *A, read_precision width, const double *x, double *y, double *dot);

/* CG's update x += alpha p, p = z + beta p, and then z = A p and *dot = p . z. */
mopla_status operator_cg_update_direction(mopla_operator *A, read_precision width, const direction_update *d,
                                          double *dot);

/* CG's residual_update (core/kernels.h) with any preconditioner M. */
mopla_status operator_cg_update_residual(mopla_operator *M, const residual_update *d);

/* Allocate what fused products need, for the rest of A's life. Fails if A has no transpose. */
mopla_status operator_prepare_fused(mopla_operator *A);
int64_t operator_fused_bytes(const mopla_operator *A);

/* The fused product, in one pass if A stores rows. If it does not, `from` is needed unless keep = 0, and
 * `squared` is not offered. *squares and Atu's shared columns hold only this process's part of their sums. */
mopla_status operator_fused_product(mopla_operator *A, read_precision width, const fused_product *s);

/* The squared norms of the columns of scale A, with its rows times `roots` unless that is NULL. They are
 * exact if A stores each entry once, and are otherwise estimated by random probes. `work` has A's rows and
 * `Atu` its columns. Collective. */
mopla_status operator_column_squares(mopla_operator *A, double scale, const double *roots, double *work,
                                     double *Atu, double *squares);

/* Check a caller's vectors for a product from x to y. */
mopla_status check_product(mopla_context *ctx, int64_t x_length, const double *x, int64_t y_length,
                           const double *y);

/* An `apply` for a kind that has apply_columns: it treats x as one column. */
mopla_status apply_as_column(mopla_operator *A, read_precision width, const product *p);

/* Check a caller's array in back-end memory, and describe it. */
mopla_status check_columns(mopla_context *ctx, const char *name, int64_t rows, int64_t columns,
                           const double *array, int64_t leading, tile *T);
mopla_status check_apart(mopla_context *ctx, const tile *X, const tile *Y);

/* Whether the memory from X's first column to its last overlaps Y's. */
bool columns_overlap(int64_t columns, const double *X, int64_t ldx, int64_t x_length, const double *Y,
                     int64_t ldy, int64_t y_length);

/* check_columns and check_apart for the product Y = A X. Collective. */
mopla_status check_operands(const mopla_operator *A, int64_t columns, const double *X, int64_t ldx,
                            const double *Y, int64_t ldy, tile *from, tile *to);

#endif
