/* PageRank's policy: what each sweep reads, and when to stop. */
#include <float.h>

#include "solvers/pagerank/ranking.h"
#include "solvers/system.h"

/* What a sweep's own rounding may hide of the residual. */
static const double sweep_roundoff = 4 * DBL_EPSILON;

/* Sweeps that gain less than this are extrapolated, which needs fp32 corrections or all bits. */
static const double slow_rate = 0.25;
enum { FIRST_RATE = 4 }; /* the sweeps after which the rate is steady enough to judge */

static bool takes_corrections(const ranking *c)
{
    return mopla_codec_is_scaled(c->narrow);
}

static double error_bound(const ranking *c, double residual)
{
    return fmin(2, (residual + sweep_roundoff) / (1 - c->options.damping));
}

/* The tolerance; or twice the least bound that there can be, if the tolerance is below that least one. */
static double goal(const ranking *c)
{
    return error_bound(c, 0) <= c->options.tolerance ? c->options.tolerance : error_bound(c, sweep_roundoff);
}

/* Exact sweeps shrink the residual by the damping or better, once the total has settled. These are allowed
 * half that rate. */
static bool is_lagging(ranking *c)
{
    if (c->report.iterations < FIRST_RATE)
        return false;
    const bool lagging = !(c->residual < c->promise);
    c->promise = lagging ? INFINITY : fmin(c->promise, 8 * c->residual) * sqrt(c->options.damping);
    return lagging;
}

static bool is_slow(const ranking *c)
{
    return c->report.iterations >= FIRST_RATE && c->rate > slow_rate &&
           error_bound(c, c->residual * pow(c->rate, 2 * CHANGES)) > goal(c);
}

/* A slow mode's successive changes differ by a share of 1 - d, and a leap needs that to stand out from the
 * rounding of the scores. */
static bool is_too_noisy_to_leap(const ranking *c)
{
    return c->narrow == MOPLA_FP64 && !c->has_left_noise &&
           (1 - c->options.damping) * c->residual < 4 * sweep_roundoff;
}

static mopla_format next_segment(const ranking *c)
{
    return c->narrow == MOPLA_SEG16                                       ? MOPLA_SEG32
           : c->narrow == MOPLA_SEG32 && c->graph->storage == MOPLA_SEG16 ? MOPLA_SEG48
                                                                          : MOPLA_FP64;
}

static void choose_scheme(ranking *c, bool lagging)
{
    if (lagging && c->narrow == MOPLA_FP64) {
        /* Each sweep rounds all of p anew, and a damping near 1 piles that up. Corrections round only
         * themselves. */
        c->narrow = MOPLA_FP32;
        c->has_stalled = true;
    } else if (lagging) {
        c->narrow = takes_corrections(c) ? MOPLA_FP64 : next_segment(c);
    } else if (is_slow(c)) {
        const bool is_noisy = is_too_noisy_to_leap(c);
        c->narrow = takes_corrections(c) || is_noisy ? MOPLA_FP32 : MOPLA_FP64;
        c->has_left_noise |= is_noisy;
    }
    while (!takes_corrections(c) && c->narrow != MOPLA_FP64 &&
           c->rate * c->residual < 2 * mopla_format_roundoff(c->narrow))
        c->narrow = next_segment(c);
}

/* After a sweep that did not end the run. */
static mopla_status prepare_sweep(ranking *c)
{
    const double expected = c->rate * c->residual;
    const sweep_kind last = c->kind;
    const bool may_be_last = (last != SWEEP_RESIDUAL && error_bound(c, expected) <= goal(c)) ||
                             c->cancellation.acknowledged ||
                             c->report.iterations + 1 >= c->options.max_iterations;
    const bool is_exhausted = last == SWEEP_CORRECTIONS && expected < fmax(c->drift, sweep_roundoff);
    c->kind = may_be_last || !takes_corrections(c)                                    ? SWEEP_SCORES
              : last == SWEEP_SCORES || c->shares.format != c->narrow || is_exhausted ? SWEEP_RESIDUAL
                                                                                      : SWEEP_CORRECTIONS;
    const bool needs_all_bits =
        may_be_last ||
        (c->kind == SWEEP_RESIDUAL && expected < fmax(c->drift, 256 * mopla_format_roundoff(c->narrow)));
    const mopla_format format = needs_all_bits ? MOPLA_FP64 : c->narrow;
    return c->kind != SWEEP_RESIDUAL && format == c->shares.format ? extrapolate(c) : renew(c, format);
}

static mopla_status sweep_and_report(ranking *c)
{
    const mopla_format format = c->shares.format;
    const bool is_recorded = format == c->narrow && (format == MOPLA_FP64 || format == MOPLA_FP32) &&
                             c->kind != SWEEP_RESIDUAL && !is_fixed(c) && !c->has_stalled;
    uint32_t *change = NULL;
    PASS(is_recorded ? place_change(c, &change) : MOPLA_OK);
    PASS(sweep(c, change));
    c->report.iterations++;
    c->report.checks += format == MOPLA_FP64;
    c->report.formats |= format_set_of(format);
    const mopla_progress progress = {sizeof progress,
                                     c->report.iterations,
                                     error_bound(c, c->residual),
                                     format == MOPLA_FP64 && c->kind == SWEEP_SCORES,
                                     format,
                                     0,
                                     c->column};
    call_monitor(c->ctx, &c->cancellation, c->options.monitor, c->options.monitor_user, &progress);
    return MOPLA_OK;
}

/* After a sweep of the scores in FP64. */
static mopla_stop verdict(const ranking *c, bool lagging)
{
    const bool last = c->report.iterations >= c->options.max_iterations,
               is_stuck =
                   c->report.error_bound <= goal(c) || (lagging && c->narrow == MOPLA_FP64 && c->has_stalled);
    return c->report.error_bound <= c->options.tolerance && (last || !is_fixed(c)) ? MOPLA_STOP_CONVERGED
           : c->cancellation.acknowledged                                          ? MOPLA_STOP_CANCELLED
           : last                                                                  ? MOPLA_STOP_LIMIT
           : is_stuck && !is_fixed(c)                                              ? MOPLA_STOP_STAGNATED
                                                                                   : STILL_RUNNING;
}

mopla_status converge(ranking *c)
{
    mopla_pagerank_report *report = &c->report;
    /* Rounding would waste a good start. And the first sweep may shrink the whole score by 1 - d, which a
     * correction could round to nothing. */
    const bool starts_wide =
        c->has_start || c->options.max_iterations <= 1 ||
        (takes_corrections(c) && 1 - c->options.damping < 16 * mopla_format_roundoff(c->narrow));
    c->kind = starts_wide || !takes_corrections(c) ? SWEEP_SCORES : SWEEP_RESIDUAL;
    PASS(renew(c, starts_wide ? MOPLA_FP64 : c->narrow));
    report->stop = c->options.max_iterations == 0 ? MOPLA_STOP_LIMIT : STILL_RUNNING;
    while (report->stop == STILL_RUNNING) {
        PASS(sweep_and_report(c));
        const bool has_moved = c->kind != SWEEP_RESIDUAL, lagging = has_moved && is_lagging(c);
        if (c->shares.format == MOPLA_FP64) {
            report->error_bound = error_bound(c, c->residual);
            report->stop = verdict(c, lagging);
        }
        if (report->stop != STILL_RUNNING || is_fixed(c))
            continue;
        if (has_moved)
            choose_scheme(c, lagging);
        PASS(prepare_sweep(c));
    }
    return MOPLA_OK;
}

bool judge_sweep(ranking *c)
{
    mopla_pagerank_report *report = &c->report;
    report->checks = ++report->iterations;
    report->formats = format_set_of(MOPLA_FP64);
    report->error_bound = error_bound(c, c->residual);
    report->stop = verdict(c, false);
    return is_lagging(c) || (is_slow(c) && is_too_noisy_to_leap(c));
}
