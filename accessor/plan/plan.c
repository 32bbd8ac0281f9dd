/* A plan's rows: declaring and setting them, and what they mean for the solvers. */
#include "accessor/plan/plan.h"

#include <stdio.h>

#include "core/memory.h"
#include "core/words.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

static const mopla_plan_entry open_entry = MOPLA_PLAN_ENTRY_INIT;

void mopla_plan_entry_init(mopla_plan_entry *entry, size_t size)
{
    sized_init(&open_entry, entry, size);
}

static plan_row *add_row(precision_plan *plan, const char *id)
{
    plan_row *row = &plan->rows[plan->count];
    *row = (plan_row){.declared = open_entry,
                      .set.entry = open_entry,
                      .recorded_lowest = {NAN, NAN},
                      .recorded_highest = {NAN, NAN}};
    snprintf(row->id, sizeof row->id, "%s", id);
    plan->count++;
    return row;
}

mopla_status plan_open(mopla_context *ctx)
{
    static const char *const ids[SOLVER_IDS] = {"matrix", "preconditioner", "basis", "factor", "ranks"};
    if (!context_is_usable(ctx))
        return MOPLA_INVALID_INPUT;
    if (ctx->plan)
        return MOPLA_OK;
    PASS(HOST_NEW(ctx, 1, &ctx->plan));
    memset(ctx->plan, 0, sizeof *ctx->plan);
    for (int k = 0; k < SOLVER_IDS; k++)
        add_row(ctx->plan, ids[k]);
    return MOPLA_OK;
}

mopla_status plan_copy(mopla_context *ctx, precision_plan **copy)
{
    PASS(HOST_NEW(ctx, 1, copy));
    **copy = *ctx->plan;
    return MOPLA_OK;
}

/* Rows that a program has added meanwhile stay. */
void plan_restore(mopla_context *ctx, const precision_plan *copy)
{
    precision_plan *plan = ctx->plan;
    memcpy(plan->file, copy->file, sizeof plan->file);
    for (int k = 0; k < plan->count; k++) {
        plan->rows[k].set = k < copy->count ? copy->rows[k].set : (setting){.entry = open_entry};
        plan->rows[k].used |= k < copy->count && copy->rows[k].used;
    }
    for (const plan_row *last = &plan->rows[plan->count - 1];
         plan->count > copy->count && !last->is_declared && !last->used; last--)
        plan->count--;
}

static mopla_status look_up(mopla_context *ctx, const char *id, plan_row **row)
{
    *row = NULL;
    PASS(plan_open(ctx));
    if (!id || strspn(id, LETTERS) == 0 || id[strspn(id, LETTERS "0123456789.-")] || strlen(id) >= ID_BYTES)
        return INVALID(
            ctx,
            "'%.70s' is not an id, which has up to %d letters, digits, '_', '-' and '.', and starts "
            "with a letter",
            id ? id : "", ID_BYTES - 1);
    for (int k = 0; k < ctx->plan->count && !*row; k++)
        if (same_word(id, ctx->plan->rows[k].id))
            *row = &ctx->plan->rows[k];
    return MOPLA_OK;
}

mopla_status plan_find(mopla_context *ctx, const char *id, plan_row **row)
{
    PASS(look_up(ctx, id, row));
    if (!*row && ctx->plan->count == PLAN_ROWS)
        return INVALID(ctx, "'%s' is past the limit of %d ids", id, MOPLA_MAX_PLAN_IDS);
    *row = *row ? *row : add_row(ctx->plan, id);
    return MOPLA_OK;
}

mopla_status plan_blame(mopla_context *ctx, const plan_row *row, mopla_status status)
{
    if (status == MOPLA_OK)
        return status;
    context_set_message(ctx, "buffer '%s': %s", row->id, ctx->message);
    if (row->set.line > 0)
        context_set_message(ctx, "%s, line %d: %s", ctx->plan->file, row->set.line, ctx->message);
    return status;
}

mopla_status plan_check_entry(mopla_context *ctx, const plan_row *row, const mopla_plan_entry *e)
{
    const bool is_matrix = row == &ctx->plan->rows[ID_MATRIX];
    encoding unused;
    PASS(entry_check(ctx, e));
    if (!plan_is_solvers(ctx, row))
        return MOPLA_OK;
    if (e->scale != 0 || !isnan(e->absolute_tolerance) || (entry_has_range(e) && !is_matrix))
        return INVALID(ctx, "the solver scales it, so it takes only %sa format or a tolerance",
                       is_matrix ? "a range, and " : "");
    if (format_is_fixed(e->format) && !is_matrix)
        return INVALID(ctx, "it needs a floating format, and %s is fixed-point",
                       mopla_format_name(e->format));
    return entry_has_tolerance(e) ? encoding_choose(ctx, e, &unused) : MOPLA_OK;
}

static mopla_status check_unused(mopla_context *ctx, const plan_row *row)
{
    return row->buffers > 0 ? INVALID(ctx, "the plan cannot change while a buffer '%s' exists", row->id)
                            : MOPLA_OK;
}

mopla_status plan_check_no_buffers(mopla_context *ctx)
{
    PASS(plan_open(ctx));
    for (int k = 0; k < ctx->plan->count; k++)
        PASS(check_unused(ctx, &ctx->plan->rows[k]));
    return MOPLA_OK;
}

mopla_status plan_check_idle(mopla_context *ctx)
{
    PASS(plan_check_no_buffers(ctx));
    return ctx->plan->recording ? INVALID(ctx, "the plan is being recorded or tuned") : MOPLA_OK;
}

static mopla_status read_entry(mopla_context *ctx, const char *id, const mopla_plan_entry *given,
                               plan_row **row, mopla_plan_entry *entry)
{
    *entry = open_entry;
    PASS(plan_find(ctx, id, row));
    PASS(sized_read(ctx, "mopla_plan_entry", given, entry));
    if (plan_check_entry(ctx, *row, entry) != MOPLA_OK)
        return INVALID(ctx, "buffer '%s': %s", id, ctx->message);
    return MOPLA_OK;
}

static bool is_same(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

static const char *first_difference(const mopla_plan_entry *a, const mopla_plan_entry *b)
{
    return !is_same(a->lowest, b->lowest) || !is_same(a->highest, b->highest) ? "range"
           : !is_same(a->tolerance, b->tolerance)                             ? "tolerance"
           : !is_same(a->absolute_tolerance, b->absolute_tolerance)           ? "absolute tolerance"
           : a->format != b->format                                           ? "format"
           : a->scale != b->scale                                             ? "scale"
                                                                              : NULL;
}

mopla_status mopla_plan_declare(mopla_context *ctx, const char *id, const mopla_plan_entry *given)
{
    plan_row *row;
    mopla_plan_entry entry;
    PASS(read_entry(ctx, id, given, &row, &entry));
    if (entry.lowest == 0 && entry.highest == 0)
        return INVALID(ctx, "the range of '%s' is 0 to 0: start its entry from MOPLA_PLAN_ENTRY_INIT", id);
    const char *difference = first_difference(&row->declared, &entry);
    if (difference && row->is_declared)
        return INVALID(ctx, "conflicting declarations of '%s': an earlier one has another %s", id,
                       difference);
    if (difference)
        PASS(check_unused(ctx, row));
    row->declared = entry;
    row->is_declared = true;
    return MOPLA_OK;
}

mopla_status mopla_plan_set(mopla_context *ctx, const char *id, const mopla_plan_entry *given)
{
    plan_row *row;
    mopla_plan_entry entry;
    PASS(read_entry(ctx, id, given, &row, &entry));
    PASS(check_unused(ctx, row));
    row->set = (setting){given ? MOPLA_PLAN_USER_CONTROLLED : MOPLA_PLAN_OPEN_LOOP, 0, entry};
    row->used = false;
    return MOPLA_OK;
}

mopla_plan_entry plan_entry_of(const plan_row *row)
{
    const mopla_plan_entry *set = &row->set.entry, *ranged = entry_has_range(set) ? set : &row->declared;
    mopla_plan_entry entry = entry_has_precision(set) ? *set : row->declared;
    entry.lowest = ranged->lowest;
    entry.highest = ranged->highest;
    return entry;
}

mopla_status plan_encoding_of(mopla_context *ctx, const plan_row *row, encoding *chosen)
{
    const mopla_plan_entry entry = ctx->plan->recording ? open_entry : plan_entry_of(row);
    return plan_blame(ctx, row, encoding_choose(ctx, &entry, chosen));
}

static mopla_format solver_format(mopla_context *ctx, const plan_row *row)
{
    const mopla_plan_entry entry = plan_entry_of(row);
    encoding chosen = {.format = entry.format};
    if (entry.format == MOPLA_AUTO && entry_has_tolerance(&entry))
        encoding_choose(ctx, &entry, &chosen);
    return ctx->plan->recording ? MOPLA_FP64 : chosen.format;
}

mopla_format plan_storage(mopla_context *ctx, solver_id id, mopla_format asked)
{
    if (!ctx->plan || asked != MOPLA_AUTO)
        return asked;
    ctx->plan->rows[id].used = true;
    ctx->plan->rows[id].is_accuracy = false;
    return solver_format(ctx, &ctx->plan->rows[id]);
}

mopla_format plan_storage_by_id(mopla_context *ctx, const char *id)
{
    plan_row *row;
    if (!ctx->plan || look_up(ctx, id, &row) != MOPLA_OK || !row)
        return MOPLA_AUTO;
    row->used = true;
    return solver_format(ctx, row);
}

double plan_accuracy(mopla_context *ctx, double otherwise)
{
    const mopla_format format = plan_storage(ctx, ID_FACTOR, MOPLA_AUTO);
    if (!ctx->plan)
        return otherwise;
    plan_row *row = &ctx->plan->rows[ID_FACTOR];
    const double tolerance = plan_entry_of(row).tolerance;
    row->is_accuracy = true;
    if (!isnan(tolerance) && !ctx->plan->recording)
        return tolerance;
    return format == MOPLA_AUTO ? otherwise : format == MOPLA_FP64 ? 0 : mopla_format_roundoff(format);
}

/* A zero is an absent entry, and so is in any range. */
mopla_status plan_check_matrix(mopla_context *ctx, const value_stats *values)
{
    if (!ctx->plan || stats_magnitude(values) == 0)
        return MOPLA_OK;
    plan_row *row = &ctx->plan->rows[ID_MATRIX];
    const mopla_plan_entry entry = plan_entry_of(row);
    const double lowest = values->lowest < 0 ? values->lowest : values->least_magnitude,
                 highest = values->highest > 0 ? values->highest : -values->least_magnitude;
    row->used |= entry_has_range(&entry) && !entry_has_precision(&entry);
    if (!(lowest < entry.lowest || highest > entry.highest))
        return MOPLA_OK;
    return plan_blame(ctx, row,
                      FAILURE(ctx, MOPLA_OVERFLOW,
                              "the value %.9g is outside its planned range, %.9g to %.9g",
                              lowest < entry.lowest ? lowest : highest, entry.lowest, entry.highest));
}

mopla_status mopla_plan_describe(mopla_context *ctx, const char *id, mopla_plan_info *theirs)
{
    plan_row *row;
    PASS(look_up(ctx, id, &row));
    if (!row)
        return INVALID(ctx, "the plan has no id '%s'", id);
    const mopla_plan_entry entry = plan_entry_of(row);
    encoding chosen = {.format = solver_format(ctx, row), .scale = 1};
    if (!plan_is_solvers(ctx, row))
        PASS(plan_encoding_of(ctx, row, &chosen));
    mopla_plan_info info = {.size = sizeof info,
                            .mode = row->set.mode,
                            .format = chosen.format,
                            .scale = chosen.scale,
                            .lowest = entry.lowest,
                            .highest = entry.highest};
    memcpy(info.recorded_lowest, row->recorded_lowest, sizeof info.recorded_lowest);
    memcpy(info.recorded_highest, row->recorded_highest, sizeof info.recorded_highest);
    return sized_write(ctx, "mopla_plan_info", &info, theirs);
}

const char *mopla_plan_remark(mopla_context *ctx)
{
    precision_plan *plan = ctx ? ctx->plan : NULL;
    if (!plan)
        return "";
    *plan->remark = '\0';
    for (const plan_row *row = plan->rows; row < plan->rows + plan->count; row++) {
        const size_t length = strlen(plan->remark);
        char line[24] = "";
        if (row->set.line > 0)
            snprintf(line, sizeof line, " (line %d)", row->set.line);
        if (row->set.mode == MOPLA_PLAN_USER_CONTROLLED && !row->used)
            snprintf(plan->remark + length, sizeof plan->remark - length, "%s '%s'%s",
                     length > 0 ? "," : "nothing used the plan's entry for", row->id, line);
    }
    return plan->remark;
}
