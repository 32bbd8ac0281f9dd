/* The tuner. A run in FP64 gives the reference, the ranges and the ids in use. Then it narrows all the
 * caller's buffers together, since one alone may gain less than the noise; and then one id at a time, from
 * the best plan so far. A width that misses the error rules out the narrower ones. The finalists are timed
 * afresh, in turn, because the fastest of many single runs was probably lucky. */
#include <mopla/tune.h>

#include <omp.h>
#include <stdlib.h>

#include "accessor/plan/plan.h"
#include "core/memory.h"

enum { RUNGS = 5, AS_IT_STOOD = RUNGS, FINALISTS = 3 };
enum { ALL_FP64, ALL_AS_THEY_STOOD }; /* the first candidates */

static const double least_gain = 0.03, patience = 3, patience_seconds = 0.1, unset_error = -1;

typedef struct rung {
    mopla_format format;
    const char *accuracy_text;
    double accuracy;
} rung;

/* Each starts with FP64, and never gets wider. */
static const rung for_callers[RUNGS] = {{.format = MOPLA_FP64},
                                        {.format = MOPLA_FP32},
                                        {.format = MOPLA_FIXED32},
                                        {.format = MOPLA_FIXED16},
                                        {.format = MOPLA_FP16}};
static const rung for_solvers[RUNGS] = {{.format = MOPLA_FP64},
                                        {.format = MOPLA_SEG32},
                                        {.format = MOPLA_FP32},
                                        {.format = MOPLA_FP16},
                                        {.format = MOPLA_BF16}};
static const rung for_cholesky[RUNGS] = {{.format = MOPLA_FP64},
                                         {MOPLA_AUTO, "1e-11", 1e-11},
                                         {MOPLA_AUTO, "1e-8", 1e-8},
                                         {MOPLA_AUTO, "1e-6", 1e-6},
                                         {MOPLA_AUTO, "1e-4", 1e-4}};

typedef struct tuned_id {
    plan_row *row;
    const rung *ladder;
    setting stood;
} tuned_id;

typedef struct candidate {
    mopla_candidate_info info;
    uint8_t rungs[PLAN_ROWS]; /* by tuned id */
} candidate;

struct mopla_tuning {
    mopla_context *ctx;
    mopla_trial_function work;
    void *user;
    mopla_tune_options options;
    tuned_id ids[PLAN_ROWS];
    int id_count, count;
    candidate *candidates, *best; /* the second is NULL until one has met the error */
    char fp64_failure[MESSAGE_BYTES];
};

void mopla_tune_options_init(mopla_tune_options *options, size_t size)
{
    const mopla_tune_options defaults = MOPLA_TUNE_OPTIONS_INIT;
    sized_init(&defaults, options, size);
}

static void apply(const mopla_tuning *t, const candidate *c)
{
    for (int k = 0; k < t->id_count; k++) {
        const tuned_id *id = &t->ids[k];
        setting *set = &id->row->set;
        *set = (setting){MOPLA_PLAN_CLOSED_LOOP, 0, id->stood.entry};
        if (c->rungs[k] != AS_IT_STOOD) {
            const rung r = id->ladder[c->rungs[k]];
            set->entry = (mopla_plan_entry){sizeof set->entry,
                                            set->entry.lowest,
                                            set->entry.highest,
                                            r.accuracy_text ? r.accuracy : NAN,
                                            NAN,
                                            r.format,
                                            0};
        }
        /* FP64 needs no range, and a recorded one would only refuse other inputs. */
        const mopla_plan_entry entry = plan_entry_of(id->row);
        if (id->ladder == for_callers && id->stood.mode == MOPLA_PLAN_CLOSED_LOOP &&
            (entry.format == MOPLA_FP64 || !entry_has_precision(&entry)))
            set->entry.lowest = set->entry.highest = NAN;
    }
}

/* Over the ranks. Numbers that are not negative are in the order of their bits. */
static double greatest(mopla_context *ctx, double value)
{
    const uint64_t bits = mopla_codec_bits_of(value >= 0 ? fabs(value) : INFINITY);
    return mopla_codec_double_of((uint64_t)context_allreduce(ctx, REDUCE_MAX, (int64_t)bits));
}

/* *outcome is the work's. The status is for what ends the tuning. */
static mopla_status run_work(const mopla_tuning *t, mopla_trial *trial, mopla_status *outcome)
{
    mopla_context *ctx = t->ctx;
    const double start = omp_get_wtime(), limit = trial->time_limit;
    const mopla_status own = t->work(t->user, trial);
    const double elapsed = omp_get_wtime() - start;
    char message[MESSAGE_BYTES];
    memcpy(message, ctx->message, sizeof message);
    const mopla_status checked = mopla_plan_check(ctx);
    *outcome = context_agree(ctx, own != MOPLA_OK ? FAILURE(ctx, own, "%s", message) : checked);
    trial->seconds = greatest(ctx, trial->seconds >= 0 ? trial->seconds : elapsed);
    if (*outcome == MOPLA_OK && !trial->is_reference)
        PASS(context_agree(ctx, trial->error == unset_error
                                    ? INVALID(ctx, "the function did not set trial->error")
                                    : MOPLA_OK));
    trial->error = *outcome == MOPLA_OK ? greatest(ctx, trial->error) : INFINITY;
    if (*outcome == MOPLA_CANCELLED && greatest(ctx, elapsed) < limit)
        return MOPLA_CANCELLED;
    return context_agree(ctx, plan_check_no_buffers(ctx));
}

static mopla_status run_candidate(mopla_tuning *t, candidate *c, double time_limit)
{
    mopla_trial trial = {sizeof trial, false, time_limit, unset_error, NAN};
    mopla_status outcome;
    apply(t, c);
    PASS(run_work(t, &trial, &outcome));
    /* Forget the out-of-range values that this run recorded, so that they do not fail the next. */
    plan_stop_recording(t->ctx);
    if (c == &t->candidates[ALL_FP64] && outcome != MOPLA_OK)
        memcpy(t->fp64_failure, t->ctx->message, MESSAGE_BYTES);
    c->info.status = c->info.status == MOPLA_OK ? outcome : c->info.status;
    c->info.error = fmax(c->info.error, trial.error);
    c->info.seconds = trial.seconds;
    c->info.runs++;
    return MOPLA_OK;
}

static bool is_good(const mopla_tuning *t, const candidate *c)
{
    return c->info.error <= t->options.max_error;
}

/* Run it, unless it has been. */
static mopla_status try_plan(mopla_tuning *t, const candidate *draft, bool *good)
{
    candidate *c = t->candidates;
    while (c < t->candidates + t->count && memcmp(c->rungs, draft->rungs, (size_t)t->id_count) != 0)
        c++;
    if (c == t->candidates + t->count) {
        *c = *draft;
        c->info = (mopla_candidate_info)MOPLA_CANDIDATE_INFO_INIT;
        const bool limited = t->best && t->count > ALL_AS_THEY_STOOD;
        t->count++;
        PASS(run_candidate(t, c, limited ? patience * t->best->info.seconds + patience_seconds : INFINITY));
        if (is_good(t, c) && (!t->best || c->info.seconds < t->best->info.seconds))
            t->best = c;
    }
    *good = is_good(t, c);
    return MOPLA_OK;
}

/* Take ids `first` to `end`, which have one ladder, down it together. */
static mopla_status narrow_ids(mopla_tuning *t, int first, int end)
{
    const rung *ladder = t->ids[first].ladder;
    candidate draft = *t->best;
    bool width_is_good = true;
    for (int r = 0; r < RUNGS; r++) {
        const bool narrows = r == 0 || ladder[r].accuracy_text ||
                             mopla_format_bits(ladder[r].format) < mopla_format_bits(ladder[r - 1].format);
        if (narrows && !width_is_good && r > 1)
            break;
        bool good;
        memset(draft.rungs + first, r, (size_t)(end - first));
        PASS(try_plan(t, &draft, &good));
        width_is_good = good || (width_is_good && !narrows);
    }
    return MOPLA_OK;
}

static mopla_status search(mopla_tuning *t)
{
    candidate draft = {0};
    bool good;
    PASS(try_plan(t, &draft, &good));
    memset(draft.rungs, AS_IT_STOOD, sizeof draft.rungs);
    PASS(try_plan(t, &draft, &good));
    if (!t->best && t->candidates[ALL_FP64].info.status != MOPLA_OK)
        return FAILURE(t->ctx, t->candidates[ALL_FP64].info.status, "%s", t->fp64_failure);
    if (!t->best)
        return FAILURE(t->ctx, MOPLA_NOT_CONVERGED, "even FP64 storage misses the error of %g, with %g",
                       t->options.max_error, t->candidates[ALL_FP64].info.error);
    int first_callers = 0;
    while (first_callers < t->id_count && t->ids[first_callers].ladder != for_callers)
        first_callers++;
    if (first_callers + 1 < t->id_count)
        PASS(narrow_ids(t, first_callers, t->id_count));
    for (int k = 0; k < t->id_count; k++)
        PASS(narrow_ids(t, k, k + 1));
    return MOPLA_OK;
}

static int compare_times(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The plan as it stood, or failing that FP64; and the two fastest others. */
static int list_finalists(const mopla_tuning *t, candidate *finalists[FINALISTS])
{
    int count = 1;
    finalists[0] =
        &t->candidates[is_good(t, &t->candidates[ALL_AS_THEY_STOOD]) ? ALL_AS_THEY_STOOD : ALL_FP64];
    for (; count < FINALISTS; count++) {
        finalists[count] = NULL;
        for (candidate *c = t->candidates; c < t->candidates + t->count; c++)
            if (is_good(t, c) && c != finalists[0] && c != finalists[count - 1] &&
                (!finalists[count] || c->info.seconds < finalists[count]->info.seconds))
                finalists[count] = c;
        if (!finalists[count])
            break;
    }
    return count;
}

static mopla_status play_off(mopla_tuning *t)
{
    candidate *finalists[FINALISTS];
    double times[FINALISTS][MOPLA_MAX_TUNE_REPEATS], least = INFINITY;
    const int count = list_finalists(t, finalists), repeats = (int)t->options.repeats;
    for (int turn = 0; turn < repeats; turn++)
        for (int k = 0; k < count; k++) {
            PASS(run_candidate(t, finalists[k], INFINITY));
            times[k][turn] = finalists[k]->info.seconds;
        }
    t->best = NULL;
    for (int k = 0; k < count; k++) {
        qsort(times[k], (size_t)repeats, sizeof **times, compare_times);
        const double median = finalists[k]->info.seconds =
            (times[k][(repeats - 1) / 2] + times[k][repeats / 2]) / 2;
        if (is_good(t, finalists[k]) && (!t->best || median < least)) {
            t->best = finalists[k];
            least = k == 0 ? (1 - least_gain) * median : median;
        }
    }
    return t->best ? MOPLA_OK
                   : FAILURE(t->ctx, MOPLA_NOT_CONVERGED, "no plan met the error of %g in all its runs",
                             t->options.max_error);
}

static mopla_status list_ids(mopla_tuning *t)
{
    mopla_context *ctx = t->ctx;
    for (plan_row *row = ctx->plan->rows; row < ctx->plan->rows + ctx->plan->count; row++)
        if (context_allreduce(ctx, REDUCE_MAX, row->used))
            t->ids[t->id_count++] = (tuned_id){row,
                                               !plan_is_solvers(ctx, row) ? for_callers
                                               : row->is_accuracy         ? for_cholesky
                                                                          : for_solvers,
                                               row->set};
    if (t->id_count == 0)
        return INVALID(ctx,
                       "there is nothing to tune: the work has no buffer whose format is left to the plan");
    return context_agree(ctx, HOST_NEW(ctx, 2 + RUNGS * (t->id_count + 1), &t->candidates));
}

static mopla_status run_reference(mopla_tuning *t)
{
    mopla_context *ctx = t->ctx;
    mopla_trial trial = {sizeof trial, true, INFINITY, NAN, NAN};
    mopla_status outcome;
    PASS(mopla_plan_begin_recording(ctx));
    for (int k = 0; k < ctx->plan->count; k++)
        ctx->plan->rows[k].used = false;
    mopla_status status = run_work(t, &trial, &outcome);
    status = status == MOPLA_OK ? outcome : status;
    status = status == MOPLA_OK ? plan_end_recording(ctx, t->options.margin, true) : status;
    plan_stop_recording(ctx);
    return status == MOPLA_OK ? list_ids(t) : status;
}

static mopla_status read_options(mopla_context *ctx, mopla_trial_function work,
                                 const mopla_tune_options *given, mopla_tune_options *options)
{
    PASS(plan_check_idle(ctx));
    PASS(sized_read(ctx, "mopla_tune_options", given, options));
    if (!work)
        return INVALID(ctx, "the function that does the work is NULL");
    if (!(options->max_error >= 0 && isfinite(options->max_error) && options->margin >= 0 &&
          isfinite(options->margin)))
        return INVALID(ctx, "max_error is %g and the margin %g, but both must be finite and not negative",
                       options->max_error, options->margin);
    if (options->repeats < 1 || options->repeats > MOPLA_MAX_TUNE_REPEATS)
        return INVALID(ctx, "repeats must be 1 to %d", MOPLA_MAX_TUNE_REPEATS);
    return MOPLA_OK;
}

mopla_status mopla_tune(mopla_context *ctx, mopla_trial_function work, void *user,
                        const mopla_tune_options *given, mopla_tuning **tuning)
{
    mopla_tuning *t = NULL;
    if (tuning)
        *tuning = NULL;
    if (!context_is_usable(ctx))
        return MOPLA_INVALID_INPUT;
    mopla_tune_options options = MOPLA_TUNE_OPTIONS_INIT;
    PASS(context_agree(ctx, read_options(ctx, work, given, &options)));
    PASS(CHECK_SAME(ctx, "options for tuning", options.max_error, options.margin, (double)options.repeats));
    mopla_status status;
    precision_plan *before = NULL;
    if (HOST_NEW(ctx, 1, &t) == MOPLA_OK)
        *t = (mopla_tuning){.ctx = context_retain(ctx), .work = work, .user = user, .options = options};
    TRY(context_agree(ctx, t ? plan_copy(ctx, &before) : MOPLA_OUT_OF_MEMORY));
    TRY(run_reference(t));
    TRY(search(t));
    TRY(play_off(t));
    apply(t, t->best);
    if (tuning) {
        *tuning = t;
        t = NULL;
    }
done:
    if (status != MOPLA_OK && before)
        plan_restore(ctx, before);
    host_release(ctx, before);
    mopla_tuning_destroy(t);
    return status;
}

void mopla_tuning_destroy(mopla_tuning *t)
{
    if (!t)
        return;
    mopla_context *ctx = t->ctx;
    host_release(ctx, t->candidates);
    host_release(ctx, t);
    mopla_context_destroy(ctx);
}

int64_t mopla_tuning_count(const mopla_tuning *t)
{
    return t ? t->count : 0;
}

mopla_status mopla_tuning_describe(const mopla_tuning *t, int64_t index, mopla_candidate_info *theirs)
{
    if (!t)
        return MOPLA_INVALID_INPUT;
    if (index < 0 || index >= t->count)
        return INVALID(t->ctx, "the candidates are 0 to %d, not %.0f", t->count - 1, (double)index);
    mopla_candidate_info info = t->candidates[index].info;
    info.chosen = &t->candidates[index] == t->best;
    info.on_front = isfinite(info.error);
    for (const candidate *c = t->candidates; c < t->candidates + t->count; c++)
        info.on_front &= !(c->info.error <= info.error && c->info.seconds < info.seconds);
    return sized_write(t->ctx, "mopla_candidate_info", &info, theirs);
}

const char *mopla_tuning_id(const mopla_tuning *t, int64_t k)
{
    return t && k >= 0 && k < t->id_count ? t->ids[k].row->id : NULL;
}

const char *mopla_tuning_choice(const mopla_tuning *t, int64_t index, int64_t k)
{
    if (!mopla_tuning_id(t, k) || index < 0 || index >= t->count)
        return NULL;
    const int r = t->candidates[index].rungs[k];
    if (r == AS_IT_STOOD)
        return entry_has_precision(&t->ids[k].stood.entry) ? "given" : "auto";
    const rung chosen = t->ids[k].ladder[r];
    return chosen.accuracy_text ? chosen.accuracy_text : mopla_format_name(chosen.format);
}
