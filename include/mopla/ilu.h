/** Incomplete factors of a square sparse matrix, as a preconditioner. */
#ifndef MOPLA_ILU_H
#define MOPLA_ILU_H

#include <mopla/operator.h>

typedef struct mopla_ilu_options {
    size_t size;
    /** 0 keeps A's pattern: ILU(0), or IC(0) if A is symmetric and its diagonal has one sign. Otherwise fill
     * is allowed, and entries are dropped if they are below this once A has a unit diagonal: ILUT, which is
     * not symmetric. */
    double drop;
    double
        fill; /**< with `drop`: the most entries in a row of the factors, over those in A's row; at least 1 */
    /** A floating mopla_format. MOPLA_AUTO takes fp16 where the factors are as good with it, and otherwise
     * fp32. */
    int64_t storage;
} mopla_ilu_options;

#define MOPLA_ILU_OPTIONS_INIT                      \
    {                                               \
        sizeof(mopla_ilu_options), 0, 4, MOPLA_AUTO \
    }
MOPLA_API void mopla_ilu_options_init(mopla_ilu_options *options, size_t size);

/** M = (L U)^-1. A is scaled, its rows are exchanged to put large entries on the diagonal, and the diagonal
 * is shifted if the factors would otherwise be unstable. On several ranks each factors its own diagonal
 * block. A solve that stalls with M allows it more fill, and a solve rebuilds it after
 * mopla_sparse_replace_values. */
MOPLA_API mopla_status mopla_ilu_create(mopla_operator *A, const mopla_ilu_options *options,
                                        mopla_operator **M);

#endif
