/* The back-end table: every kernel that an algorithm may call, in one smaller table for each folder that
 * needs some. A back end fills all of it, apart from the entries that say that they may be NULL.
 *
 * Array arguments are in the back end's memory, and so are the results of reductions; the structs that
 * describe them are in host memory. Kernels run in the order of their calls and may return before they have
 * run. Only the memory entries that return a status wait, and they report any failure since the last wait. */
#ifndef MOPLA_CORE_BACKEND_H
#define MOPLA_CORE_BACKEND_H

#include "core/kernels.h"

typedef enum memory_place { ON_HOST, ON_THIS_GPU, ON_ANOTHER_GPU } memory_place;

typedef struct memory_kernels {
    /* Returns NULL on failure, and leaves a message. */
    void *(*allocate)(mopla_context *ctx, size_t bytes);
    /* Kernels that were called earlier may still use the memory. */
    void (*release)(mopla_context *ctx, void *memory);
    memory_place (*locate)(mopla_context *ctx, const void *memory);
    /* Take ownership of a host allocation, and return its contents in back-end memory. NULL on failure. */
    void *(*adopt)(mopla_context *ctx, void *host, size_t bytes);
    void (*zero)(mopla_context *ctx, void *memory, size_t bytes);
    void (*copy)(mopla_context *ctx, const void *from, void *to, size_t bytes);
    mopla_status (*upload)(mopla_context *ctx, const void *host, void *memory, size_t bytes);
    mopla_status (*download)(mopla_context *ctx, const void *memory, void *host, size_t bytes);
    mopla_status (*wait)(mopla_context *ctx);
    /* Host memory that `copy` can read and write without waiting. */
    void *(*allocate_staging)(mopla_context *ctx, size_t bytes);
    void (*release_staging)(mopla_context *ctx, void *memory);
    /* An upper bound on the bytes that could still be allocated. */
    int64_t (*free_bytes)(mopla_context *ctx);
} memory_kernels;

/* A recording is a list of kernels with their arguments, which can be issued again at the cost of one. */
typedef struct replay_kernels {
    /* Record the kernels that `issue` calls, without running them. It must not wait. NULL if they cannot be
     * recorded. */
    void *(*record)(mopla_context *ctx, mopla_status (*issue)(void *job), void *job);
    void (*replay)(mopla_context *ctx, void *recording);
    void (*forget)(mopla_context *ctx, void *recording);
} replay_kernels;

enum { MAX_QUEUED_ITERATIONS = 8 };

typedef struct backend {
    const char *device, *instruction_set;

    /* What the back end can do. */
    bool separate_memory; /* its kernels cannot read the host's memory, nor the host theirs */
    bool fails_late;   /* a kernel's failure shows only at the next wait, and perhaps on one process alone */
    bool joins_passes; /* its product can read one triangle for both, and update CG's direction on the way */
    bool has_tensor_cores; /* for products in TF32 and FP16 */

    /* What suits the back end. */
    int queued_iterations;  /* how many iterations a solver should issue before it waits for their reductions
                             */
    bool needs_large_parts; /* a kernel on one of a builder's parts would leave most of it idle */
    bool low_rank_is_slow;  /* the many small products of low-rank tiles each cost a launch */
    /* The values in one part of a run matrix, which are staged on the host in FP64 and packed by one launch.
     */
    int64_t run_part_values;

    const struct memory_kernels *memory;
    const struct replay_kernels *replay;       /* NULL where issuing a kernel costs nothing */
    const struct vector_kernels *vector;       /* core/kernels.h */
    const struct fused_kernels *fused;         /* core/operator/fused_product.h */
    const struct arrays_kernels *arrays;       /* accessor/kernels.h */
    const struct dense_kernels *dense;         /* dense/kernels.h */
    const struct tile_kernels *tiles;          /* dense/tile/kernels.h */
    const struct csr_kernels *csr;             /* sparse/csr/kernels.h */
    const struct sliced_kernels *sliced;       /* sparse/sliced/kernels.h */
    const struct tiled_kernels *tiled;         /* sparse/tiled/kernels.h */
    const struct block_kernels *block;         /* sparse/block/kernels.h */
    const struct rows_kernels *rows;           /* sparse/matrix/kernels.h */
    const struct graph_kernels *graph;         /* sparse/graph/kernels.h */
    const struct weights_kernels *weights;     /* solvers/kernels.h */
    const struct jacobi_kernels *jacobi;       /* solvers/precond/block_jacobi/kernels.h */
    const struct smoother_kernels *smoother;   /* solvers/precond/smoother/kernels.h */
    const struct multigrid_kernels *multigrid; /* solvers/precond/amg/kernels.h */
    const struct ilu_kernels *ilu;             /* solvers/precond/ilu/kernels.h */
    const struct krylov_kernels *krylov;       /* solvers/krylov/kernels.h */
    const struct band_kernels *band;           /* solvers/lsqr/band/kernels.h */
    const struct lsqr_kernels *lsqr;           /* solvers/lsqr/kernels.h */
    const struct pagerank_kernels *pagerank;   /* solvers/pagerank/kernels.h */
    const struct geostat_kernels *geostat;     /* solvers/geostat/model/kernels.h */
} backend;

/* The table for the named instruction set, or for the best one if the name is NULL or empty. */
mopla_status cpu_backend_choose(mopla_context *ctx, const char *instruction_set, const backend **table);

#endif
