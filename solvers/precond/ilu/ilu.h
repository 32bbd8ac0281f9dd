/* Incomplete LU factors of each process's diagonal block. For a symmetric definite matrix without fill they
 * are its incomplete Cholesky factors. */
#ifndef MOPLA_SOLVERS_PRECOND_ILU_ILU_H
#define MOPLA_SOLVERS_PRECOND_ILU_ILU_H

#include "core/memory.h"
#include "solvers/precond/ilu/kernels.h"
#include "sparse/csr/matching.h"
#include "sparse/reader/form.h"

typedef struct ilu_design {
    double drop; /* entries below this, beside a unit diagonal, are dropped; 0 keeps the matrix's pattern */
    double fill; /* with `drop`: a row's most entries, over those of the matrix's row */
    mopla_format storage;
    bool is_definite; /* the pivots are to have one sign, and the factors are to be symmetric */
} ilu_design;

typedef struct incomplete_factors {
    tiled_factors F;
    int64_t rows, tile_count, level_count, stage_count;
    int32_t *stage_start; /* on the host: each stage's first tile, and then their end */
    double largest;       /* magnitude in the triangles */
    bool is_definite;
} incomplete_factors;

/* Collective. */
mopla_status ilu_build(mopla_operator *A, const matrix_form *form, const ilu_design *design,
                       incomplete_factors *ilu);
void ilu_release(mopla_context *ctx, incomplete_factors *ilu);

/* x = M b. */
void ilu_apply(mopla_context *ctx, const incomplete_factors *ilu, const double *b, double *x);

/* Add the storage of all processes to `info`. Collective. */
void ilu_describe(mopla_context *ctx, const incomplete_factors *ilu, mopla_operator_info *info);

/* The steps of ilu_build, on the host. */

/* The order of elimination. */
typedef struct schedule {
    int32_t *order;       /* the row that comes k-th */
    int32_t *tile_start;  /* each tile's first place in that order, and then their end */
    int32_t *stage_start; /* each stage's first tile, and then their end */
    int64_t tile_count, stage_count;
} schedule;

mopla_status schedule_create(mopla_context *ctx, const host_csr *A, schedule *s);
void schedule_release(mopla_context *ctx, schedule *s);

/* A + shift sign(diagonal) = L U, roughly. Row i has room from start[i], for L's entries and then U's,
 * without the diagonal. */
typedef struct elimination {
    int64_t *start;
    int32_t *middle, *length; /* L's entries, and all */
    int32_t *column;
    double *value, *pivot;
} elimination;

/* A is scaled, and is in the schedule's order. *is_sound is false after a pivot that is tiny, or has the
 * wrong sign. */
mopla_status eliminate(mopla_context *ctx, const host_csr *A, const schedule *s, const ilu_design *design,
                       double shift, elimination *e, bool *is_sound);
void elimination_release(mopla_context *ctx, elimination *e);

/* The arrays that hold the factors. */
enum { FACTOR_ARRAYS = 14 };

int ilu_list_arrays(incomplete_factors *ilu, member_array arrays[FACTOR_ARRAYS]);

/* Lay the factors out for the back end, in fp32 or fp64. */
mopla_status ilu_pack(mopla_context *ctx, const elimination *e, const schedule *s, const matching *m,
                      mopla_format format, incomplete_factors *ilu);

#endif
