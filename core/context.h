/* The context as the library and its back ends see it, and how a function fails. */
#ifndef MOPLA_CORE_CONTEXT_H
#define MOPLA_CORE_CONTEXT_H

#include <mopla/context.h>

#include "core/backend.h"
#include "core/communicator.h"

enum { MESSAGE_BYTES = 1024, CONTEXT_SCALARS = 8 };

/* What the context's threads have lately gained over one thread, in seconds: see core/parallel.c. */
typedef struct team_record {
    double gain, pause, alone_until;
    double early_work; /* what one thread did before they were started; then infinite */
} team_record;

struct mopla_context {
    int64_t references;
    const struct backend *backend;   /* NULL if the context failed to start */
    const struct backend *host;      /* the CPU's table, which a CUDA context has too */
    const struct gpu_module *module; /* NULL on a CPU */
    struct gpu *gpu;                 /* the CUDA module's private state */
    int gpu_index;
    const struct communicator *communicator;
    cancel_request *cancel; /* or NULL */
    struct world *world;    /* libmopla_mpi's private state */
    int threads;
    team_record team;
    void *(*allocate)(void *user, size_t bytes, size_t alignment);
    void (*release)(void *user, void *memory);
    void *allocator_user;
    struct device_pool *pool;    /* or NULL */
    double *scalars;             /* back-end memory for reductions that are fetched at once */
    char *panels;                /* for the CPU's dense products; NULL until the first */
    struct precision_plan *plan; /* NULL while it is empty */
    uint64_t *plan_marks;        /* the plan's range marks in GPU memory, or NULL */
    char message[MESSAGE_BYTES];
};

mopla_context *context_retain(mopla_context *ctx);

/* The first check of a public function. It sets no message, so a context that failed to start keeps its own.
 */
static inline bool context_is_usable(const mopla_context *ctx)
{
    return ctx && ctx->backend;
}

/* For the first line of a function that makes a `what`: clears *handle, and checks both arguments. */
#define BEGIN_CREATION(ctx, what, handle)                                                              \
    (!(handle) ? (context_is_usable(ctx) ? INVALID(ctx, "the place for the " what "'s handle is NULL") \
                                         : MOPLA_INVALID_INPUT)                                        \
     : (*(handle) = NULL, context_is_usable(ctx)) ? MOPLA_OK                                           \
                                                  : MOPLA_INVALID_INPUT)

__attribute__((format(printf, 2, 3))) void context_set_message(mopla_context *ctx, const char *format, ...);

/* Set the context's message, and evaluate to the status. */
#define FAILURE(ctx, status, ...) (context_set_message(ctx, __VA_ARGS__), (status))
#define INVALID(ctx, ...) FAILURE(ctx, MOPLA_INVALID_INPUT, __VA_ARGS__)

/* On failure, set `status` and go to `done`. For functions that hold resources. */
#define TRY(call)                          \
    do {                                   \
        if ((status = (call)) != MOPLA_OK) \
            goto done;                     \
    } while (0)

/* Return a failure at once. For functions that hold no resources. */
#define PASS(call)                          \
    do {                                    \
        const mopla_status passed = (call); \
        if (passed != MOPLA_OK)             \
            return passed;                  \
    } while (0)

/* Wait for the queued kernels, which may use the caller's arrays. Ends a public function, even after a
 * failure. */
static inline mopla_status synchronize(mopla_context *ctx, mopla_status status)
{
    const mopla_status waited = ctx->backend->memory->wait(ctx);
    return waited != MOPLA_OK ? waited : status;
}

/* Make all processes fail if one has. Collective. */
static inline mopla_status context_agree(mopla_context *ctx, mopla_status status)
{
    const mopla_status first = ctx->communicator->agree(ctx, status);
    return first != MOPLA_OK ? first : status;
}

/* This process's rank. Ranks fill the grid by rows. */
static inline int context_rank(mopla_context *ctx)
{
    const process_grid grid = ctx->communicator->grid(ctx);
    return grid.row * grid.cols + grid.col;
}

static inline int context_ranks(mopla_context *ctx)
{
    const process_grid grid = ctx->communicator->grid(ctx);
    return grid.rows * grid.cols;
}

static inline bool context_is_alone(mopla_context *ctx)
{
    return context_ranks(ctx) == 1;
}

static inline int64_t context_allreduce(mopla_context *ctx, reduction kind, int64_t value)
{
    ctx->communicator->allreduce(ctx, kind, &value, 1);
    return value;
}

/* context_agree for a step that only a GPU can fail; on a CPU it sends nothing. Collective. */
static inline mopla_status context_agree_on_gpu(mopla_context *ctx, mopla_status status)
{
    return ctx->backend->fails_late ? context_agree(ctx, status) : status;
}

/* Download from back-end memory, and agree on the outcome. Collective. */
static inline mopla_status context_fetch(mopla_context *ctx, const void *memory, void *host, size_t bytes)
{
    return context_agree_on_gpu(ctx, ctx->backend->memory->download(ctx, memory, host, bytes));
}

static inline mopla_status agree_if_usable(mopla_context *ctx, mopla_status status)
{
    return context_is_usable(ctx) ? context_agree(ctx, status) : MOPLA_INVALID_INPUT;
}

/* BEGIN_CREATION, with agreement on the outcome. Collective. */
#define BEGIN_TOGETHER(ctx, what, handle) agree_if_usable(ctx, BEGIN_CREATION(ctx, what, handle))

/* Fail unless all processes give the same numbers, at most twelve of them. Collective. */
#define CHECK_SAME(ctx, what, ...) \
    context_check_same(ctx, what, sizeof(double[]){__VA_ARGS__} / sizeof(double), (double[]){__VA_ARGS__})
mopla_status context_check_same(mopla_context *ctx, const char *what, int count, const double *values);
mopla_status context_check_same_array(mopla_context *ctx, const char *what, int64_t count,
                                      const double *array); /* on the host */

/* synchronize, with agreement on the outcome. Collective. */
static inline mopla_status synchronize_all(mopla_context *ctx, mopla_status status)
{
    return context_agree(ctx, synchronize(ctx, status));
}

/* Copy a caller's struct over our defaults, or ours into the caller's, as far as the caller's size goes. The
 * caller's may be older and shorter, or NULL. */
mopla_status sized_read(mopla_context *ctx, const char *type, const void *theirs, void *ours);
mopla_status sized_write(mopla_context *ctx, const char *type, const void *ours, void *theirs);

/* Fill the caller's struct from our defaults. A size that we do not know is refused when the struct is used.
 */
void sized_init(const void *defaults, void *theirs, size_t size);

MOPLA_INLINE int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

MOPLA_INLINE int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

MOPLA_INLINE int64_t divide_up(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

#endif
