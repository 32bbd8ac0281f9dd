/* The back-end table: every kernel that an algorithm may call. A back end fills all of it.
 *
 * Array arguments are in the back end's memory, and so are the results of reductions; the structs that
 * describe them are in host memory. Kernels run in the order of their calls and may return before they have
 * run. Only the memory entries that return a status wait, and they report any failure since the last wait. */
#ifndef MOPLA_CORE_BACKEND_H
#define MOPLA_CORE_BACKEND_H

#include "core/operator/sweep.h"
#include "core/operator/tile.h"
#include "solvers/krylov/packed_columns.h"

struct survey;        /* accessor/survey.h */
struct csr_view;      /* sparse/csr/csr_view.h */
struct sliced;        /* sparse/sliced/sliced.h */
struct dense_blocks;  /* sparse/blocks.h */
struct packed_blocks; /* sparse/blocks.h */
struct jacobi_step;   /* solvers/precond/smoother/jacobi_step.h */
struct widening;      /* solvers/precond/smoother/jacobi_step.h */
struct arc_blocks;    /* sparse/graph/layout.h */
struct pull;          /* sparse/graph/layout.h */
struct node_pass;     /* solvers/pagerank/nodes.h */
struct row_pass;      /* sparse/matrix/row_pass.h */
struct weight_pass;   /* solvers/weight_pass.h */

/* y = alpha A x + beta y. With beta = 0, y is not read. Then dot may be given, for *dot = x . y. Only a CPU's
 * packed product takes `first`. */
typedef struct product {
    double alpha;
    const double *x;
    double beta;
    double *y;
    double *dot;
    const struct advance_span *first;
} product;

/* The new y[i], given entry i of A x. */
MOPLA_INLINE double product_result(const product *p, double sum, int64_t i)
{
    return p->beta == 0 ? p->alpha * sum : p->alpha * sum + p->beta * p->y[i];
}

/* Give y[i] a further term of A x, and return what that adds to the dot. */
MOPLA_INLINE double product_add(const product *p, double term, int64_t i)
{
    p->y[i] += p->alpha * term;
    return p->dot ? p->x[i] * (p->alpha * term) : 0;
}

/* A step length that a kernel works out from two reductions, so that the host need not wait for them. */
typedef struct quotient {
    const double *numerator, *denominator;
} quotient;

/* Zero unless both are positive and finite: an iteration queued past a breakdown or an exact answer makes no
 * NaN.
 */
MOPLA_INLINE double quotient_value(quotient q)
{
    if (!q.numerator || !(*q.numerator > 0 && *q.denominator > 0))
        return 0;
    const double value = *q.numerator / *q.denominator;
    return isfinite(value) ? value : 0;
}

/* The vector kernel `advance`, before the product z = A p. */
typedef struct new_direction {
    quotient step, turn;
    double *z, *p, *x;
} new_direction;

/* Its entries `begin` to `end`, which are multiples of LANES or the length, and which a product can take just
 * ahead of its own reading of them. */
typedef struct advance_span {
    new_direction d;
    int64_t begin, end;
} advance_span;

/* One pass of a preconditioned descent: r -= step z, then z = M r, sums[0] = r . z and sums[1] = r . r.
 * z comes in as the product of the matrix and the search direction, and is not read if the step is 0. */
typedef struct descent {
    quotient step;
    double *r, *z;
    double *sums;
} descent;

typedef struct gemv_shape {
    bool transposed;
    int64_t rows, cols, leading;
} gemv_shape;

typedef enum memory_place { ON_HOST, ON_THIS_GPU, ON_ANOTHER_GPU } memory_place;

typedef struct memory_kernels {
    /* NULL, with a message, if it cannot. */
    void *(*allocate)(mopla_context *ctx, size_t bytes);
    /* Kernels that were called earlier may still use the memory. */
    void (*release)(mopla_context *ctx, void *memory);
    memory_place (*locate)(mopla_context *ctx, const void *memory);
    /* Take over a host allocation and return its contents in back-end memory, or NULL. */
    void *(*adopt)(mopla_context *ctx, void *host, size_t bytes);
    void (*zero)(mopla_context *ctx, void *memory, size_t bytes);
    void (*copy)(mopla_context *ctx, const void *from, void *to, size_t bytes);
    mopla_status (*upload)(mopla_context *ctx, const void *host, void *memory, size_t bytes);
    mopla_status (*download)(mopla_context *ctx, const void *memory, void *host, size_t bytes);
    mopla_status (*wait)(mopla_context *ctx);
    /* Host memory that `copy` can read and write without waiting. */
    void *(*allocate_staging)(mopla_context *ctx, size_t bytes);
    void (*release_staging)(mopla_context *ctx, void *memory);
    /* How much could still be allocated, at best. */
    int64_t (*free_bytes)(mopla_context *ctx);
} memory_kernels;

typedef struct vector_kernels {
    void (*survey)(mopla_context *ctx, int64_t n, const double *x, struct survey *result);
    void (*pack)(mopla_context *ctx, int64_t n, const double *x, const mopla_view *to);
    void (*unpack)(mopla_context *ctx, int64_t n, const mopla_view *from, double *x);
    /* y = alpha x + beta y. With beta = 0, y is not read. x may be a view of y. */
    void (*axpby)(mopla_context *ctx, int64_t n, double alpha, const mopla_view *x, double beta, double *y);
    void (*dot)(mopla_context *ctx, int64_t n, const mopla_view *x, const double *y, double *result);
    /* *result = the sum of (scale x_i)^2. */
    void (*sum_squares)(mopla_context *ctx, int64_t n, double scale, const double *x, double *result);
    void (*fill)(mopla_context *ctx, int64_t n, double value, double *x);
    /* x = 1 / x. */
    void (*invert)(mopla_context *ctx, int64_t n, double *x);
    /* x_i = random_probe(stream, first + i, weight_i). Without weights they are 1. */
    void (*randomise)(mopla_context *ctx, int64_t n, uint64_t stream, int64_t first, const double *weight,
                      double *x);
    /* to[k] = from[places[k]], for codes of this format. */
    void (*gather)(mopla_context *ctx, int64_t n, const int32_t *places, mopla_format format,
                   const void *from, void *to);
    /* y[places[k]] += alpha terms[k], for distinct places; and *dot takes what that adds to x . y. */
    void (*scatter)(mopla_context *ctx, int64_t n, const int32_t *places, const double *terms,
                    const product *p);
    /* x += step p, then p = z + turn p. A factor of 0 drops its term. */
    void (*advance)(mopla_context *ctx, int64_t n, quotient step, quotient turn, const double *z, double *p,
                    double *x);
    /* M is diagonal, or the identity if that is NULL. */
    void (*diagonal_descend)(mopla_context *ctx, int64_t n, const mopla_view *diagonal, const descent *d);
    /* z = diagonal r. z may be r. */
    void (*diagonal_apply)(mopla_context *ctx, int64_t n, const mopla_view *diagonal, const double *r,
                           double *z);
    /* sum may be NULL. */
    void (*pass_weights)(mopla_context *ctx, int64_t n, const struct weight_pass *pass, double *sum);
} vector_kernels;

typedef struct sparse_kernels {
    /* The product with a run of rows, plus the seg32 diagonal `shift` unless that is NULL. p and shift are
     * for the whole matrix. Adds to *p->dot unless the run is the first. */
    void (*multiply)(mopla_context *ctx, const struct sliced *rows, const mopla_view *values,
                     const uint32_t *shift, const product *p);
    /* Copy the entries of these rows that lie in diagonal blocks into the zeroed blocks. */
    void (*extract_blocks)(mopla_context *ctx, const struct sliced *rows, const mopla_view *values,
                           const struct dense_blocks *blocks);
    /* Scale and invert each block in place, and choose its format. */
    void (*invert_blocks)(mopla_context *ctx, const struct dense_blocks *blocks, mopla_format storage,
                          double accuracy);
    void (*pack_blocks)(mopla_context *ctx, const struct dense_blocks *from, const struct packed_blocks *to);
    void (*blocks_descend)(mopla_context *ctx, const struct packed_blocks *M, const descent *d);
    void (*blocks_apply)(mopla_context *ctx, const struct packed_blocks *M, const double *r, double *z);
    /* A Jacobi step on a run of rows. Each slice reads its own `planes` of the values, unless that is NULL.
     * This and widen_slices add to their sums unless the run is the first. */
    void (*relax)(mopla_context *ctx, const struct sliced *rows, const mopla_view *values,
                  const uint8_t *planes, const struct jacobi_step *step);
    void (*widen_slices)(mopla_context *ctx, const struct sliced *rows, uint8_t *planes,
                         const struct widening *w);
    /* A Jacobi step whose `next` comes in as A x. Given a list of rows, it is on those, and adds to its sums.
     */
    void (*relax_image)(mopla_context *ctx, int64_t n, const int32_t *rows, const struct jacobi_step *step);
    void (*pass_rows)(mopla_context *ctx, const struct matrix_part *part, const struct row_pass *pass);
} sparse_kernels;

/* For a caller's own CSR arrays. */
typedef struct csr_kernels {
    /* traits[i] = csr_row_traits of row i. The other kernels need rows that are not ROW_INVALID. */
    void (*inspect)(mopla_context *ctx, const struct csr_view *A, uint8_t *traits);
    /* What the back end wants to keep for products with sorted rows, or NULL. Forget it on failure too. */
    mopla_status (*prepare)(mopla_context *ctx, const struct csr_view *A, void **prepared);
    void (*forget)(mopla_context *ctx, void *prepared);
    /* prepared may be NULL. p->dot is not used. */
    void (*multiply)(mopla_context *ctx, const struct csr_view *A, void *prepared, const product *p);
    void (*extract_blocks)(mopla_context *ctx, const struct csr_view *A, const struct dense_blocks *blocks);
    /* Pack sorted rows into a pattern's values. *strays counts the rows with an entry that it lacks. */
    void (*pack)(mopla_context *ctx, const struct csr_view *A, const struct sliced *pattern,
                 const mopla_view *values, double *strays);
} csr_kernels;

typedef struct dense_kernels {
    /* p->dot is not used. */
    void (*gemv)(mopla_context *ctx, const gemv_shape *shape, const mopla_view *A, const product *p);
    void (*project)(mopla_context *ctx, const packed_columns *V, const projection *p);
    void (*combine)(mopla_context *ctx, const packed_columns *V, const column_mix *c);
} dense_kernels;

typedef struct graph_kernels {
    void (*pull)(mopla_context *ctx, const struct arc_blocks *arcs, const struct pull *p);
    void (*pass_nodes)(mopla_context *ctx, int64_t n, const struct node_pass *pass, double *sums);
} graph_kernels;

enum { MAX_QUEUED_ITERATIONS = 16 };

typedef struct backend {
    const char *device, *instruction_set;
    int queued_iterations; /* how many a solver should issue before it waits for their reductions */
    const memory_kernels *memory;
    const vector_kernels *vector;
    const sparse_kernels *sparse;
    const csr_kernels *csr;
    const sweep_kernels *sweep;
    const dense_kernels *dense;
    const tile_kernels *tiles;
    const graph_kernels *graph;
} backend;

/* The table for the named instruction set, or for the best one if the name is NULL or empty. */
mopla_status cpu_backend_choose(mopla_context *ctx, const char *instruction_set, const backend **table);

/* Plain doubles as a kernel's packed operand. */
MOPLA_INLINE mopla_view view_of_doubles(const double *x)
{
    const mopla_view view = {sizeof view, MOPLA_FP64, 1, 0, 1, (void *)x};
    return view;
}

#endif
