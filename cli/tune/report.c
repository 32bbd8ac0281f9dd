/* The candidates of `mopla tune`, for a person, for a script and as a picture. */
#include <math.h>
#include <string.h>

#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/print.h"
#include "cli/plot/plot.h"
#include "cli/tune/tune.h"

enum { AS_IT_STOOD = 1 }; /* the candidate */

static const double plotted_zero = 1e-17;

static mopla_candidate_info candidate_at(const mopla_tuning *tuning, int64_t index)
{
    mopla_candidate_info c = MOPLA_CANDIDATE_INFO_INIT;
    mopla_tuning_describe(tuning, index, &c);
    return c;
}

static int64_t chosen_index(const mopla_tuning *tuning)
{
    int64_t index = 0;
    while (!candidate_at(tuning, index).chosen)
        index++;
    return index;
}

static short_text plan_text(const mopla_tuning *tuning, int64_t index)
{
    short_text result = {""};
    for (int64_t k = 0; mopla_tuning_id(tuning, k); k++) {
        const size_t used = strlen(result.text);
        snprintf(result.text + used, sizeof result.text - used, "%s%s %s", k ? ", " : "",
                 mopla_tuning_id(tuning, k), mopla_tuning_choice(tuning, index, k));
    }
    return result;
}

static const char *outcome_name(mopla_candidate_info c)
{
    return c.status == MOPLA_CANCELLED ? "too slow" : mopla_status_name(c.status);
}

void print_tune_summary(FILE *stream, const tune_request *request, const mopla_tuning *tuning)
{
    for (int64_t k = 0; mopla_tuning_id(tuning, k); k++)
        fprintf(stream, "%-16s", mopla_tuning_id(tuning, k));
    fprintf(stream, "%10s %5s  %s\n", "seconds", "runs", "error");
    for (int64_t index = 0; index < mopla_tuning_count(tuning); index++) {
        const mopla_candidate_info c = candidate_at(tuning, index);
        for (int64_t k = 0; mopla_tuning_id(tuning, k); k++)
            fprintf(stream, "%-16s", mopla_tuning_choice(tuning, index, k));
        fprintf(stream, "%10.3g %5d  ", c.seconds, c.runs);
        if (c.status == MOPLA_OK)
            fprintf(stream, "%.1e%s%s\n", c.error, c.on_front ? "  on the front" : "",
                    c.chosen ? "  <- chosen" : "");
        else
            fprintf(stream, "%s\n", outcome_name(c));
    }
    const int64_t chosen = chosen_index(tuning);
    fprintf(stream, "\nWithin an error of %g: %s", request->options.max_error,
            plan_text(tuning, chosen).text);
    if (chosen == AS_IT_STOOD)
        fprintf(stream, ", as no other plan was clearly faster.\n");
    else if (!(candidate_at(tuning, AS_IT_STOOD).error <= request->options.max_error))
        fprintf(stream, ", which the starting plan is not.\n");
    else
        fprintf(stream, ", at %.2f times the speed of the starting plan.\n",
                candidate_at(tuning, AS_IT_STOOD).seconds / candidate_at(tuning, chosen).seconds);
    if (!request->out)
        fprintf(stream, "--out PLAN.yaml saves it, for --plan.\n");
}

static json_t *candidate_json(const mopla_tuning *tuning, int64_t index)
{
    const mopla_candidate_info c = candidate_at(tuning, index);
    json_t *plan = json_object();
    for (int64_t k = 0; mopla_tuning_id(tuning, k); k++)
        json_object_set_new(plan, mopla_tuning_id(tuning, k),
                            json_string(mopla_tuning_choice(tuning, index, k)));
    return json_pack("{so ss sf si so sb sb}", "plan", plan, "status", outcome_name(c), "seconds", c.seconds,
                     "runs", c.runs, "error", json_finite(c.error), "on_front", c.on_front, "chosen",
                     c.chosen);
}

void print_tune_json(const invocation *run, const tune_request *request, const mopla_tuning *tuning,
                     mopla_status status)
{
    json_t *candidates = json_array();
    for (int64_t index = 0; index < mopla_tuning_count(tuning); index++)
        json_array_append_new(candidates, candidate_json(tuning, index));
    print_json(json_pack("{ss ss ss ss sf so so}", "status", mopla_status_name(status), "message",
                         tuning ? "" : mopla_context_message(run->ctx), "command", request->name, "device",
                         mopla_context_device(run->ctx), "max_error", request->options.max_error, "chosen",
                         tuning ? json_integer(chosen_index(tuning)) : json_null(), "candidates",
                         candidates));
}

static void write_point(FILE *script, mopla_candidate_info c)
{
    fprintf(script, "%g %g", fmax(c.error, plotted_zero), c.seconds);
}

/* From the fastest, and so the least accurate. */
static void write_front(FILE *script, const mopla_tuning *tuning)
{
    fputs("$front << END\n", script);
    for (double after = -1;;) {
        int64_t next = -1;
        for (int64_t index = 0; index < mopla_tuning_count(tuning); index++) {
            const mopla_candidate_info c = candidate_at(tuning, index);
            if (c.on_front && c.seconds > after &&
                (next < 0 || c.seconds < candidate_at(tuning, next).seconds))
                next = index;
        }
        if (next < 0)
            break;
        write_point(script, candidate_at(tuning, next));
        fprintf(script, " \"%s\"\n", plan_text(tuning, next).text);
        after = candidate_at(tuning, next).seconds;
    }
    fputs("END\n", script);
}

int plot_front(const invocation *run, const tune_request *request, const mopla_tuning *tuning)
{
    FILE *script = plot_begin(request->plot, request->name, 900, 540);
    if (!script)
        return EXIT_RESOURCE;
    double widest = fmax(request->options.max_error, plotted_zero), slowest = 0;
    fputs("$all << END\n", script);
    for (int64_t index = 0; index < mopla_tuning_count(tuning); index++) {
        const mopla_candidate_info c = candidate_at(tuning, index);
        if (!isfinite(c.error))
            continue;
        write_point(script, c);
        fprintf(script, " %d\n", c.chosen);
        widest = fmax(widest, c.error);
        slowest = fmax(slowest, c.seconds);
    }
    fputs("END\n", script);
    write_front(script, tuning);
    const double bound = fmax(request->options.max_error, plotted_zero);
    fprintf(script,
            "set logscale x\nset format x '%%.0e'\nset grid\nset key below height 1\nset xrange [%g:%g]\nset "
            "yrange "
            "[0:%g]\n"
            "set xlabel 'error against FP64 storage (0 is drawn at %g)'\nset ylabel 'seconds'\n"
            "set arrow from %e, graph 0 to %e, graph 1 nohead dashtype 2 linecolor 'gray40'\n"
            "set label 'max-error' at %e, graph 0.04 offset 0.5, 0\n"
            "plot $all with points pointtype 7 linecolor 'gray60' title 'plans tried', "
            "$front with linespoints pointtype 7 linewidth 2 linecolor '#0072b2' title 'front', "
            "$front with labels left rotate by -25 offset 0.8, -0.6 font ',9' notitle, "
            "$all using 1:($3 > 0 ? $2 : NaN) with points pointtype 6 pointsize 2.5 linewidth 2 linecolor "
            "'#d55e00' "
            "title 'chosen'\n",
            plotted_zero / 3, widest * 1e3, 1.1 * slowest + 1e-9, plotted_zero, bound, bound, bound);
    return plot_end(run, script, request->plot);
}
