/* The context's precision plan. */
#ifndef MOPLA_ACCESSOR_PLAN_PLAN_H
#define MOPLA_ACCESSOR_PLAN_PLAN_H

#include "accessor/plan/choice.h"
#include "accessor/value_stats.h"

/* The ids of the solvers' buffers, which are the first rows of every plan. */
typedef enum solver_id { ID_MATRIX, ID_PRECONDITIONER, ID_BASIS, ID_FACTOR, ID_RANKS, SOLVER_IDS } solver_id;

enum { ID_BYTES = 64, PLAN_ROWS = SOLVER_IDS + MOPLA_MAX_PLAN_IDS, SIDES = 2 };

/* A setting overrides a buffer's declaration. The caller sets it, or it is recorded. */
typedef struct setting {
    mopla_plan_mode mode; /* MOPLA_PLAN_OPEN_LOOP if nothing was set or recorded */
    int line;             /* its line in the plan's file, or 0 */
    mopla_plan_entry entry;
} setting;

typedef struct plan_row {
    char id[ID_BYTES];
    mopla_plan_entry declared;
    setting set;
    int64_t buffers; /* how many buffers with this id exist */
    bool is_declared, used;
    bool is_accuracy; /* the row holds a Cholesky factor's accuracy */
    double recorded_lowest[SIDES], recorded_highest[SIDES];
} plan_row;

/* The extreme values that mopla_put has marked: the greatest mopla_codec_order of -x, and of x. 0 means none.
 */
typedef uint64_t row_marks[2];

/* A plan is one allocation, which the context frees. A GPU's own marks are in ctx->plan_marks. */
typedef struct precision_plan {
    int count;
    bool recording;
    char file[256], remark[MESSAGE_BYTES];
    plan_row rows[PLAN_ROWS];
    row_marks marks[SIDES][PLAN_ROWS];
} precision_plan;

/* plan.c. Give the context its empty plan, unless it has one. */
mopla_status plan_open(mopla_context *ctx);

/* Copy the plan on the host; and restore the settings of such a copy. */
mopla_status plan_copy(mopla_context *ctx, precision_plan **copy);
void plan_restore(mopla_context *ctx, const precision_plan *copy);

/* Find the row of an id, adding one if the id is new. */
mopla_status plan_find(mopla_context *ctx, const char *id, plan_row **row);

/* Put the row's id, and its place in the file, before the message of a failure. */
mopla_status plan_blame(mopla_context *ctx, const plan_row *row, mopla_status status);

mopla_status plan_check_entry(mopla_context *ctx, const plan_row *row, const mopla_plan_entry *entry);
mopla_status plan_check_idle(mopla_context *ctx); /* fails while it records, or has buffers */
mopla_status plan_check_no_buffers(mopla_context *ctx);

static inline bool plan_is_solvers(const mopla_context *ctx, const plan_row *row)
{
    return row - ctx->plan->rows < SOLVER_IDS;
}

/* A row's declaration with its setting applied, and the fields that follow from them. */
mopla_plan_entry plan_entry_of(const plan_row *row);
mopla_status plan_encoding_of(mopla_context *ctx, const plan_row *row, encoding *chosen);

/* The format for a solver's buffer: `asked`, unless that is automatic and the plan names one. */
mopla_format plan_storage(mopla_context *ctx, solver_id id, mopla_format asked);
mopla_format plan_storage_by_id(mopla_context *ctx, const char *id); /* MOPLA_AUTO if the plan lacks the id */
double plan_accuracy(mopla_context *ctx, double otherwise);
mopla_status plan_check_matrix(mopla_context *ctx, const value_stats *values);

/* ranges.c. Find where a row's buffers store their marks. */
mopla_status plan_marks_of(mopla_context *ctx, const plan_row *row, mopla_side side, uint64_t **marks);

/* mopla_plan_end_recording, which may leave alone the rows whose range was not recorded. */
mopla_status plan_end_recording(mopla_context *ctx, double margin, bool keeps_ranges);
void plan_stop_recording(mopla_context *ctx); /* if a recording has begun; also drops all marks */

#endif
