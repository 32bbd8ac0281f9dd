/* What an algorithm may ask of the other processes. */
#ifndef MOPLA_CORE_COMMUNICATOR_H
#define MOPLA_CORE_COMMUNICATOR_H

#include <mopla/context.h>

/* The processes as a grid, and this one's place in it. */
typedef struct process_grid {
    int rows, cols, row, col;
} process_grid;

/* The last is the sum over the lower ranks. */
typedef enum tally_kind { TALLY_SUM, TALLY_MOST, TALLY_BITS, TALLY_BEFORE } tally_kind;

/* A solve's wish to stop. While it is the context's ballot, short sums carry it. */
typedef struct stop_ballot {
    bool wish;                 /* this process's */
    bool heard;                /* any process's, as of the last such sum */
    bool carried;              /* and the solve has taken note */
    struct stop_ballot *outer; /* of the solve that has called this one */
} stop_ballot;

struct route; /* core/distributed/route.h */

/* One sending along a route, or back along it. */
typedef struct trip {
    const void *from;
    void *to;
    int item_bytes;
    bool back, on_host;
} trip;

/* Every process that an entry concerns calls it, in the same order, from the thread that called Mopla. */
typedef struct communicator {
    /* Reduce in place, in back-end memory and in order with the kernels. All get the same bits. A failure
     * shows at the next agreement. */
    void (*sum)(mopla_context *ctx, double *values, int64_t count);
    void (*maximum)(mopla_context *ctx, double *values, int64_t count);
    void (*tally)(mopla_context *ctx, tally_kind kind, int64_t *values, int count); /* on the host */
    /* Whether any process wished to stop at the vote before, which has travelled meanwhile. The last vote
     * waits for its own answer. */
    bool (*vote_ahead)(mopla_context *ctx, bool wish, bool is_last);
    process_grid (*grid)(mopla_context *ctx);
    /* A sum over this one's row of the grid, for one of them; and copies from one of its column or row. */
    void (*sum_along_row)(mopla_context *ctx, double *values, int64_t count, int to_col);
    void (*broadcast_down_column)(mopla_context *ctx, void *memory, int64_t bytes, int from_row);
    /* Up to two of these may be under way until the finish. Meanwhile the sender may read its memory. */
    void (*broadcast_along_row)(mopla_context *ctx, void *memory, int64_t bytes, int from_col);
    void (*finish_along_row)(mopla_context *ctx);
    /* The bitwise OR among the processes of this one's column: each has zeros where another has the data.
     * This and the broadcasts also take a GPU's staging memory. */
    void (*merge_down_column)(mopla_context *ctx, void *memory, int64_t bytes);
    /* The first failure on any process, with its message. */
    mopla_status (*agree)(mopla_context *ctx, mopla_status status);
    /* As the context is destroyed. */
    void (*leave)(mopla_context *ctx);

    /* The rest are only for several processes. Bytes on the host, between two ranks that both call it. */
    void (*hand_over)(mopla_context *ctx, void *memory, int64_t bytes, int from, int to);
    void (*broadcast)(mopla_context *ctx, void *memory, int64_t bytes, int from); /* in back-end memory */
    /* A number to each rank, and one from each. */
    void (*trade)(mopla_context *ctx, const int64_t *to_each, int64_t *from_each);
    /* Each opens and closes its end alone. Trips allocate nothing, and a route has one at a time. */
    mopla_status (*open_route)(mopla_context *ctx, bool on_host, struct route *r);
    void (*close_route)(mopla_context *ctx, struct route *r);
    void (*start_trip)(mopla_context *ctx, const struct route *r, const trip *t);
    void (*finish_trip)(mopla_context *ctx, const struct route *r);
} communicator;

extern const communicator single_process;

#endif
