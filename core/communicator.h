/* What an algorithm may ask of the other processes. */
#ifndef MOPLA_CORE_COMMUNICATOR_H
#define MOPLA_CORE_COMMUNICATOR_H

#include <mopla/context.h>

/* The processes as a grid, and this one's place in it. */
typedef struct process_grid {
    int rows, cols, row, col;
} process_grid;

/* The last is the sum over the lower ranks. */
typedef enum reduction { REDUCE_SUM, REDUCE_MAX, REDUCE_OR, REDUCE_EXSCAN } reduction;

/* A solve's wish to stop. While it is the context's ballot, short sums carry it. */
typedef struct cancel_request {
    bool local;                   /* this process's */
    bool global;                  /* any process's, as of the last such sum */
    bool acknowledged;            /* and the solve has taken note */
    struct cancel_request *outer; /* of the solve that has called this one */
} cancel_request;

struct comm_pattern; /* core/distributed/comm_pattern.h */

/* One sending along a pattern, or back along it. */
typedef struct comm_transfer {
    const void *from;
    void *to;
    int item_bytes;
    bool back, on_host;
} comm_transfer;

/* Every process that an entry concerns calls it, in the same order, from the thread that called Mopla. */
typedef struct communicator {
    /* Reduce in place, in back-end memory and in order with the kernels. All get the same bits. A failure
     * shows at the next agreement. */
    void (*sum)(mopla_context *ctx, double *values, int64_t count);
    void (*maximum)(mopla_context *ctx, double *values, int64_t count);
    void (*allreduce)(mopla_context *ctx, reduction kind, int64_t *values, int count); /* on the host */
    /* Whether any process wished to stop at the vote before, which has travelled meanwhile. The last vote
     * waits for its own answer. */
    bool (*poll_cancel)(mopla_context *ctx, bool local, bool is_last);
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
    void (*send_recv)(mopla_context *ctx, void *memory, int64_t bytes, int from, int to);
    void (*broadcast)(mopla_context *ctx, void *memory, int64_t bytes, int from); /* in back-end memory */
    /* A number to each rank, and one from each. */
    void (*alltoall)(mopla_context *ctx, const int64_t *to_each, int64_t *from_each);
    /* Each opens and closes its end alone. Transfers allocate nothing, and a pattern has one at a time. */
    mopla_status (*open_pattern)(mopla_context *ctx, bool on_host, struct comm_pattern *r);
    void (*close_pattern)(mopla_context *ctx, struct comm_pattern *r);
    void (*comm_begin)(mopla_context *ctx, const struct comm_pattern *r, const comm_transfer *t);
    void (*comm_end)(mopla_context *ctx, const struct comm_pattern *r);
} communicator;

extern const communicator single_process;

#endif
