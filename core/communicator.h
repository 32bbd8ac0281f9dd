/* The communicator: the operations between processes that an algorithm may use. */
#ifndef MOPLA_CORE_COMMUNICATOR_H
#define MOPLA_CORE_COMMUNICATOR_H

#include <mopla/context.h>

/* The processes as a grid, and this one's place in it. */
typedef struct process_grid {
    int rows, cols, row, col;
    bool was_asked; /* its shape is the caller's choice */
} process_grid;

/* The kinds of reduction. The last is an exclusive scan: the sum over the lower ranks. */
typedef enum reduction { REDUCE_SUM, REDUCE_MAX, REDUCE_OR, REDUCE_EXSCAN } reduction;

/* A monitor's request to cancel a solve. While it is ctx->cancel, each short all-reduce carries the flag as
 * one more value, so cancelling needs no message of its own. */
typedef struct cancel_request {
    bool local;                   /* this process has asked to cancel */
    bool global;                  /* some process had asked, at the last such all-reduce */
    bool acknowledged;            /* the solve has seen `global` */
    struct cancel_request *outer; /* the request of the solve that called this one, or NULL */
} cancel_request;

struct comm_pattern; /* core/distributed/comm_pattern.h */

/* One transfer of items along a comm_pattern, forwards or backwards. */
typedef struct comm_transfer {
    const void *from;
    void *to;
    int item_bytes;
    bool back, on_host;
} comm_transfer;

/* Each function is collective over the processes that it concerns. They call it in the same order, from the
 * thread that called Mopla. */
typedef struct communicator {
    /* All-reduce in place, in back-end memory and in order with the kernels. All processes get the same bits.
     * A failure is reported by the next `agree`. */
    void (*sum)(mopla_context *ctx, double *values, int64_t count);
    void (*maximum)(mopla_context *ctx, double *values, int64_t count);
    void (*allreduce)(mopla_context *ctx, reduction kind, int64_t *values, int count); /* on the host */
    /* Start a non-blocking all-reduce of the cancel flag, and return the result of the previous one. The last
     * call waits for its own result. */
    bool (*poll_cancel)(mopla_context *ctx, bool local, bool is_last);
    process_grid (*grid)(mopla_context *ctx);
    /* A sum over this process's row of the grid, onto one process; and broadcasts along its column or row. */
    void (*sum_along_row)(mopla_context *ctx, double *values, int64_t count, int to_col);
    void (*broadcast_down_column)(mopla_context *ctx, void *memory, int64_t bytes, int from_row);
    /* Up to two of these broadcasts may be in flight until they are finished. The sender may read its memory
     * meanwhile. */
    void (*broadcast_along_row)(mopla_context *ctx, void *memory, int64_t bytes, int from_col);
    void (*finish_along_row)(mopla_context *ctx);
    /* A bitwise OR over this process's column of the grid, in which each has zeros where another has the
     * data. This and the broadcasts also accept a GPU's staging memory. */
    void (*merge_down_column)(mopla_context *ctx, void *memory, int64_t bytes);
    /* Return the first failure of any process, with its message. */
    mopla_status (*agree)(mopla_context *ctx, mopla_status status);
    /* Called as the context is destroyed. */
    void (*leave)(mopla_context *ctx);

    /* The rest exist only with several processes. This sends host bytes between two ranks, which both call
     * it. */
    void (*send_recv)(mopla_context *ctx, void *memory, int64_t bytes, int from, int to);
    void (*broadcast)(mopla_context *ctx, void *memory, int64_t bytes, int from); /* in back-end memory */
    /* Send one number to each rank, and receive one from each. */
    void (*alltoall)(mopla_context *ctx, const int64_t *to_each, int64_t *from_each);
    /* Opening and closing a pattern are local. A transfer allocates nothing, and a pattern carries one at a
     * time. */
    mopla_status (*open_pattern)(mopla_context *ctx, bool on_host, struct comm_pattern *r);
    void (*close_pattern)(mopla_context *ctx, struct comm_pattern *r);
    void (*comm_begin)(mopla_context *ctx, const struct comm_pattern *r, const comm_transfer *t);
    void (*comm_end)(mopla_context *ctx, const struct comm_pattern *r);
} communicator;

extern const communicator single_process;

#endif
