/* The processes of a command: ranks_one.c implements this for mopla, and ranks_mpi.c for mopla-mpi. Only the
 * first rank prints and writes files. */
#ifndef MOPLA_CLI_COMMON_RANKS_H
#define MOPLA_CLI_COMMON_RANKS_H

#include <stdbool.h>

#include <mopla/mopla.h>

typedef struct rank_grid {
    int rows, cols; /* zeros for all ranks, as square as they can be */
    bool by_columns, gpu_aware, tall;
} rank_grid;

typedef struct traffic {
    int rows, cols;
    int64_t bytes, messages;
} traffic;

extern const bool ranks_use_mpi;
void ranks_begin(void);
int ranks_count(void);
bool ranks_is_first(void);

/* Both return the exit status of the lowest rank that has failed. Collective. */
int ranks_agree(int exit_status);
int ranks_end(int exit_status);

/* Broadcast from the first rank; sum over all, or over the lower ranks; and gather each rank's part on the
 * first. Collective. */
void ranks_share(void *memory, size_t bytes);
int64_t ranks_sum(int64_t count);
int64_t ranks_sum_before(int64_t count);
void ranks_gather(double *whole, int64_t first, int64_t count);

/* *ctx is NULL on a rank that the grid does not need. Collective. */
mopla_status ranks_create_context(const mopla_context_options *options, const rank_grid *grid,
                                  mopla_context **ctx);

/* The grid's shape, and what its ranks have sent. Collective over the context's ranks. */
traffic ranks_traffic(mopla_context *ctx);

#endif
