/* Range marks: the extreme values that kernels have stored outside a buffer's planned range. During a
 * recording every value counts as outside, so the marks give the range that was met. */
#include <float.h>

#include "accessor/plan/plan.h"
#include "core/memory.h"

static const uint64_t top_bit = (uint64_t)1 << 63;

/* The inverse of mopla_codec_order; NaN for no mark. */
static double value_of(uint64_t mark)
{
    return mopla_codec_double_of(mark & top_bit ? mark ^ top_bit : ~mark);
}

mopla_status plan_marks_of(mopla_context *ctx, const plan_row *row, mopla_side side, uint64_t **marks)
{
    const bool on_gpu = side == MOPLA_SIDE_DEVICE && ctx->backend->separate_memory;
    if (on_gpu && !ctx->plan_marks) {
        PASS(DEVICE_NEW(ctx, 2 * PLAN_ROWS, &ctx->plan_marks));
        ctx->backend->memory->zero(ctx, ctx->plan_marks, PLAN_ROWS * sizeof(row_marks));
    }
    const ptrdiff_t index = row - ctx->plan->rows;
    *marks = on_gpu ? ctx->plan_marks + 2 * index : ctx->plan->marks[side][index];
    return MOPLA_OK;
}

static mopla_status fetch_marks(mopla_context *ctx)
{
    precision_plan *plan = ctx->plan;
    return ctx->plan_marks
               ? ctx->backend->memory->download(ctx, ctx->plan_marks, plan->marks[MOPLA_SIDE_DEVICE],
                                                (size_t)plan->count * sizeof(row_marks))
               : ctx->backend->memory->wait(ctx);
}

static void clear_marks(mopla_context *ctx, int first, size_t rows)
{
    for (int side = 0; side < SIDES; side++)
        memset(ctx->plan->marks[side] + first, 0, rows * sizeof(row_marks));
    if (ctx->plan_marks)
        ctx->backend->memory->zero(ctx, ctx->plan_marks + 2 * first, rows * sizeof(row_marks));
}

static mopla_status check_marks(mopla_context *ctx, const plan_row *row, mopla_side side)
{
    const uint64_t *marks = ctx->plan->marks[side][row - ctx->plan->rows];
    const double lowest = -value_of(marks[0]), highest = value_of(marks[1]);
    const char *where = side == MOPLA_SIDE_DEVICE && ctx->backend->separate_memory ? "GPU" : "host";
    encoding e;
    if (marks[1] == 0)
        return MOPLA_OK;
    if (!isfinite(lowest) || !isfinite(highest))
        return plan_blame(ctx, row,
                          FAILURE(ctx, MOPLA_OVERFLOW, "the %s put a NaN or an infinity in it", where));
    if (ctx->plan->recording)
        return MOPLA_OK;
    PASS(plan_encoding_of(ctx, row, &e));
    const mopla_plan_entry entry = plan_entry_of(row);
    const bool planned = entry_has_range(&entry);
    return plan_blame(
        ctx, row,
        FAILURE(ctx, MOPLA_OVERFLOW, "the %s put %.9g in it, which is outside %s range, %.9g to %.9g", where,
                highest > e.highest ? highest : lowest, planned ? "its planned" : "its format's",
                planned ? entry.lowest : e.lowest, planned ? entry.highest : e.highest));
}

mopla_status mopla_plan_check(mopla_context *ctx)
{
    mopla_status status = MOPLA_OK;
    PASS(plan_open(ctx));
    PASS(fetch_marks(ctx));
    for (int k = 0; k < SIDES * ctx->plan->count && status == MOPLA_OK; k++) {
        status = check_marks(ctx, &ctx->plan->rows[k / SIDES], (mopla_side)(k % SIDES));
        /* A recording keeps them, so that its end fails too. */
        if (status != MOPLA_OK && !ctx->plan->recording)
            clear_marks(ctx, k / SIDES, 1);
    }
    return status;
}

mopla_status mopla_plan_begin_recording(mopla_context *ctx)
{
    PASS(agree_if_usable(ctx, plan_check_idle(ctx)));
    PASS(context_agree(ctx, mopla_plan_check(ctx)));
    ctx->plan->recording = true;
    return MOPLA_OK;
}

static mopla_status merge_ranks(mopla_context *ctx)
{
    precision_plan *plan = ctx->plan;
    uint32_t digest = 0;
    for (const plan_row *row = plan->rows; row < plan->rows + plan->count; row++)
        for (int k = 0; k < ID_BYTES; k++)
            digest = digest * 16777619u + (uint32_t)(row->id[k] | ' ');
    PASS(CHECK_SAME(ctx, "ids to a plan, in the same order", plan->count, digest));
    for (int side = 0; side < SIDES; side++) {
        int64_t signed_marks[2 * PLAN_ROWS];
        for (int k = 0; k < 2 * plan->count; k++)
            signed_marks[k] = (int64_t)(plan->marks[side][k / 2][k % 2] ^ top_bit);
        ctx->communicator->allreduce(ctx, REDUCE_MAX, signed_marks, 2 * plan->count);
        for (int k = 0; k < 2 * plan->count; k++)
            plan->marks[side][k / 2][k % 2] = (uint64_t)signed_marks[k] ^ top_bit;
    }
    return MOPLA_OK;
}

/* The values of a narrow run differ a little. A range that does not hold zero comes to do so only through an
 * absolute tolerance, by which its values may move. */
static void widen(double margin, mopla_plan_entry *e, double absolute_tolerance)
{
    const double room = margin * fmax(e->highest, -e->lowest), slack = fmax(absolute_tolerance, 0);
    e->lowest = fmax((e->lowest > 0 ? e->lowest / (1 + margin) : e->lowest - room) - slack, -DBL_MAX);
    e->highest = fmin((e->highest < 0 ? e->highest / (1 + margin) : e->highest + room) + slack, DBL_MAX);
}

static void take_range(precision_plan *plan, plan_row *row, double margin, bool keeps_ranges)
{
    for (int side = 0; side < SIDES; side++) {
        row->recorded_lowest[side] = -value_of(plan->marks[side][row - plan->rows][0]);
        row->recorded_highest[side] = value_of(plan->marks[side][row - plan->rows][1]);
    }
    const mopla_plan_entry before = plan_entry_of(row);
    mopla_plan_entry *set = &row->set.entry;
    const double highest =
        fmax(row->recorded_highest[MOPLA_SIDE_HOST], row->recorded_highest[MOPLA_SIDE_DEVICE]);
    const bool was_recorded = row->set.mode == MOPLA_PLAN_CLOSED_LOOP && entry_has_range(set);
    if (isnan(highest) || (keeps_ranges && entry_has_range(&before) && !was_recorded))
        return;
    set->lowest = fmin(row->recorded_lowest[MOPLA_SIDE_HOST], row->recorded_lowest[MOPLA_SIDE_DEVICE]);
    set->highest = highest;
    widen(margin, set, before.absolute_tolerance);
    row->set.mode = MOPLA_PLAN_CLOSED_LOOP;
    row->set.line = 0;
    set->scale = keeps_ranges && !was_recorded ? set->scale : 0;
    if (entry_has_tolerance(set) && set->scale == 0) /* a written plan names the format for its old range */
        set->format = MOPLA_AUTO;
}

static mopla_status check_ending(mopla_context *ctx, double margin)
{
    PASS(plan_check_no_buffers(ctx));
    if (!ctx->plan->recording)
        return INVALID(ctx, "no recording has begun");
    return margin >= 0 && isfinite(margin)
               ? MOPLA_OK
               : INVALID(ctx, "the margin is %g, but must be finite and not negative, such as 0.1", margin);
}

mopla_status plan_end_recording(mopla_context *ctx, double margin, bool keeps_ranges)
{
    PASS(agree_if_usable(ctx, check_ending(ctx, margin)));
    mopla_status status;
    TRY(context_agree(ctx, mopla_plan_check(ctx)));
    TRY(merge_ranks(ctx));
    for (int k = SOLVER_IDS; k < ctx->plan->count; k++)
        take_range(ctx->plan, &ctx->plan->rows[k], margin, keeps_ranges);
done:
    plan_stop_recording(ctx);
    return status;
}

void plan_stop_recording(mopla_context *ctx)
{
    ctx->plan->recording = false;
    clear_marks(ctx, 0, PLAN_ROWS);
}

mopla_status mopla_plan_end_recording(mopla_context *ctx, double margin)
{
    return plan_end_recording(ctx, margin, false);
}
