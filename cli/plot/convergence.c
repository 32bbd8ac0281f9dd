/* The residual by iteration, and multigrid's levels. */
#include "cli/plot/convergence.h"

#include <inttypes.h>
#include <math.h>

#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/monitor.h"
#include "cli/common/print.h"
#include "cli/plot/plot.h"

static const struct {
    const char *step, *measure, *checked;
} wordings[] = {
    [PLOT_SOLVE] = {"iteration", "relative residual", "true residual"},
    [PLOT_LEAST_SQUARES] = {"iteration", "relative normal residual, and residual", "true normal residual"},
    [PLOT_RANKING] = {"sweep", "bound on the L1 error", "checked in fp64"},
};

static const char *const colours[] = {"#56b4e9", "#0072b2", "#cc79a7", "#d55e00"}; /* by 16 bits */

static void write_point(FILE *script, const mopla_progress *p, bool normal)
{
    const double value = normal ? p->relative_normal_residual : p->relative_residual;
    if (isfinite(value))
        fprintf(script, "%" PRId64 " %g\n", p->iteration, fmax(value, 1e-18));
}

/* A data block of the iterations that read this format, each joined to the point before it. False if none
 * did. */
static bool write_steps(FILE *script, const progress_monitor *w, plot_kind kind, mopla_format format)
{
    const mopla_progress *previous = NULL, *written = NULL;
    fprintf(script, "$%s << END\n", mopla_format_name(format));
    for (const mopla_progress *p = w->history; p < w->history + w->length; previous = p++) {
        if (p->format != format || (previous && p->iteration == previous->iteration && written != previous))
            continue;
        if (previous && written != previous) {
            fputc('\n', script);
            write_point(script, previous, kind == PLOT_LEAST_SQUARES);
        }
        write_point(script, written = p, kind == PLOT_LEAST_SQUARES);
    }
    fputs("END\n", script);
    return written != NULL;
}

static void write_points(FILE *script, const char *name, const progress_monitor *w, bool normal, bool checked)
{
    fprintf(script, "$%s << END\n", name);
    for (const mopla_progress *p = w->history; p < w->history + w->length; p++)
        if (p->checked || !checked)
            write_point(script, p, normal);
    fputs("END\n", script);
}

static void mark_widening(FILE *script, const progress_monitor *w)
{
    const mopla_progress *widened = w->history, *end = w->history + w->length;
    while (widened < end && widened->format != MOPLA_FP64)
        widened++;
    if (widened > w->history && widened < end)
        fprintf(script,
                "set arrow from %" PRId64 ", graph 0 to %" PRId64 ", graph 1 nohead dashtype 3\n"
                "set label 'widened after %" PRId64 "' at %" PRId64 ", graph 0.04 offset 0.5, 0\n",
                widened[-1].iteration, widened[-1].iteration, widened[-1].iteration, widened[-1].iteration);
}

static void write_script(FILE *script, const progress_monitor *w, double tolerance, plot_kind kind)
{
    fprintf(script,
            "set logscale y\nset format y '%%.0e'\nset offsets 0, 0, graph 0.03, graph 0.03\n"
            "set grid\nset key top right opaque\nset xlabel '%s'\nset ylabel '%s'\n"
            "set xrange [%" PRId64 ":%g]\n",
            wordings[kind].step, wordings[kind].measure, w->history->iteration,
            1.02 * (double)w->history[w->length - 1].iteration + 1);
    if (kind != PLOT_RANKING)
        mark_widening(script, w);
    mopla_format_set read = 0;
    for (mopla_format format = MOPLA_FP64; mopla_format_name(format); format++)
        read |= (mopla_format_set)write_steps(script, w, kind, format) << format;
    write_points(script, "checked", w, kind == PLOT_LEAST_SQUARES, true);
    if (kind == PLOT_LEAST_SQUARES)
        write_points(script, "residual", w, false, false);

    fputs("plot ", script);
    for (int bits = 16; bits <= 64; bits += 16)
        for (mopla_format format = MOPLA_FP64; mopla_format_name(format); format++)
            if (read >> format & 1 && mopla_format_bits(format) == bits)
                fprintf(script, "$%s with lines linewidth 2.5 linecolor '%s' title 'reading %s', ",
                        mopla_format_name(format), colours[bits / 16 - 1], mopla_format_name(format));
    fprintf(script, "$checked with points pointtype 7 pointsize 0.6 linecolor 'black' title '%s'",
            wordings[kind].checked);
    if (kind == PLOT_LEAST_SQUARES)
        fputs(", $residual with lines linewidth 2 linecolor '#009e73' title 'residual over |b|'", script);
    if (tolerance > 0)
        fprintf(script, ", %.17e dashtype 2 linecolor 'gray40' title 'tolerance'", tolerance);
    fputc('\n', script);
}

/* A bar for each level, as long as its bytes and coloured by its format. */
static void write_levels(FILE *script, const mopla_operator *M, int64_t levels)
{
    int64_t most = 1;
    fputs("unset logscale\nunset arrow\nunset label\nunset grid\nunset key\nunset xtics\nset offsets 0, 0, "
          "0, 0\n"
          "set title 'multigrid'\nset xlabel 'bytes'\nset ylabel 'level'\nset format y '%g'\nset ytics 1 "
          "scale 0\n"
          "set origin 0.66, 0\nset size 0.34, 1\n",
          script);
    for (int64_t l = 0; l < levels; l++) {
        const mopla_level_info level = level_of(M, l);
        const mopla_format format = (mopla_format)level.format;
        most = level.bytes > most ? level.bytes : most;
        fprintf(script,
                "set object rectangle from 0, %g to %" PRId64 ", %g fillcolor '%s' fillstyle solid noborder\n"
                "set label '%" PRId64 " rows, %s as %s' at graph 0.02, first %g front\n",
                (double)l + 1, level.bytes, (double)l + 1.3, colours[mopla_format_bits(format) / 16 - 1],
                level.rows, bytes_text(level.bytes).text, mopla_format_name(format), (double)l + 0.85);
    }
    fprintf(script, "set xrange [0:%g]\nset yrange [%g:0.5]\nplot -1\n", 1.05 * (double)most,
            (double)levels + 0.5);
}

static int draw(const invocation *run, const char *path, const char *title, const progress_monitor *w,
                double tolerance, plot_kind kind, const mopla_operator *M)
{
    if (w->short_of_memory || w->length == 0)
        return print_error(EXIT_RESOURCE, "cannot draw %s: %s", path,
                           w->short_of_memory ? "the history did not fit in memory" : "nothing was iterated");
    mopla_operator_info info = MOPLA_OPERATOR_INFO_INIT;
    if (M)
        mopla_operator_describe(M, &info);
    FILE *script = plot_begin(path, title, info.levels > 0 ? 1200 : 900, 540);
    if (!script)
        return EXIT_RESOURCE;
    if (info.levels > 0)
        fputs("set multiplot\nset size 0.66, 1\n", script);
    write_script(script, w, tolerance, kind);
    if (info.levels > 0) {
        write_levels(script, M, info.levels);
        fputs("unset multiplot\n", script);
    }
    return plot_end(run, script, path);
}

int plot_convergence(const invocation *run, const char *path, const char *title, const progress_monitor *w,
                     double tolerance, plot_kind kind)
{
    return draw(run, path, title, w, tolerance, kind, NULL);
}

int plot_solve(const invocation *run, const char *path, const char *title, const progress_monitor *w,
               double tolerance, const mopla_operator *M)
{
    return draw(run, path, title, w, tolerance, PLOT_SOLVE, M);
}
