/** The run matrix, for systems whose rows all have one shape. Its values are dense, and a row needs only a
 *  few indices. */
#ifndef MOPLA_RUNS_H
#define MOPLA_RUNS_H

#include <mopla/sparse.h>

#define MOPLA_MAX_RUN_ENTRIES 4096 /**< in a row */

/** A part of every row. The row gives it `indices` columns, counted from 0. From each start `runs` runs of
 *  `length` consecutive columns, `stride` apart. */
typedef struct mopla_section {
    size_t size;
    int64_t indices, runs, length, stride;
} mopla_section;

/** Runs from one index. These are inline because the struct's size must be the caller's. */
static inline mopla_section mopla_section_runs(int64_t runs, int64_t length, int64_t stride)
{
    const mopla_section section = {sizeof section, 1, runs, length, stride};
    return section;
}

/** Columns that each row lists one by one. */
static inline mopla_section mopla_section_listed(int64_t columns)
{
    const mopla_section section = {sizeof section, columns, 1, 1, 0};
    return section;
}

/** Packs rows as they come, so that the matrix never exists twice. */
typedef struct mopla_run_builder mopla_run_builder;

/** `rows` counts the constraint rows too. The sections are copied. On several ranks `rows` are this one's,
 *  and may use only its own columns and the shared ones: see the options' own_cols. */
MOPLA_API mopla_status mopla_run_builder_create(mopla_context *ctx, int64_t rows, int64_t cols,
                                                int64_t section_count, const mopla_section *sections,
                                                const mopla_sparse_options *options,
                                                mopla_run_builder **builder);

/** Add the next rows, from host memory. Both arrays go row by row, and within a row by section, index and
 *  run. Values must be finite. A column that comes twice in a row acts as the sum, though LSQR's column norms
 *  count the two apart. A block that is refused as invalid leaves the builder as it was. */
MOPLA_API mopla_status mopla_run_builder_append(mopla_run_builder *builder, int64_t rows,
                                                const int64_t *indices, const double *values);

/** Add the next rows with any pattern, such as constraints. */
MOPLA_API mopla_status mopla_run_builder_append_csr(mopla_run_builder *builder, const mopla_csr *block);

/** Hand over the matrix, once all its rows are there. The builder is then good only for destroying. */
MOPLA_API mopla_status mopla_run_builder_finish(mopla_run_builder *builder, mopla_operator **A);
MOPLA_API void mopla_run_builder_destroy(mopla_run_builder *builder);

#endif
