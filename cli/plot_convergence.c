/* The residual by iteration. */
#include <inttypes.h>
#include <math.h>

#include "cli/cli.h"

/* A data block of the true residuals, or of the recurrence's while the matrix was read as `format`. */
static bool write_points(FILE *script, const char *name, const watch *w, bool checked, mopla_format format)
{
    bool any = false;
    fprintf(script, "$%s << END\n", name);
    for (const mopla_progress *p = w->history; p < w->history + w->length; p++)
        if ((checked ? p->checked : p->format == format && (!p->checked || p->iteration == 0)) &&
            isfinite(p->relative_residual)) {
            fprintf(script, "%" PRId64 " %g\n", p->iteration, fmax(p->relative_residual, 1e-18));
            any = true;
        }
    fputs("END\n", script);
    return any;
}

static void write_script(FILE *script, const watch *w, double tolerance)
{
    const mopla_progress *first = w->history, *last = first + w->length - 1, *widened = first;
    while (widened < last && widened->format == first->format)
        widened++;
    fprintf(script,
            "set logscale y\nset format y '%%.0e'\nset offsets 0, 0, graph 0.03, graph 0.03\n"
            "set grid\nset key top right opaque\nset xlabel 'iteration'\nset ylabel 'relative residual'\n"
            "set xrange [0:%g]\n",
            1.02 * (double)last->iteration + 1);
    write_points(script, "narrow", w, false, first->format);
    write_points(script, "checked", w, true, MOPLA_AUTO);
    const bool changed =
        last->format != first->format && write_points(script, "wide", w, false, last->format);
    if (changed)
        fprintf(script,
                "set arrow from %" PRId64 ", graph 0 to %" PRId64 ", graph 1 nohead dashtype 3\n"
                "set label 'widened after %" PRId64 "' at %" PRId64 ", graph 0.04 offset 0.5, 0\n",
                widened[-1].iteration, widened[-1].iteration, widened[-1].iteration, widened[-1].iteration);
    fprintf(script, "plot $narrow with lines linewidth 2 linecolor '#0072b2' title 'reading %s'",
            mopla_format_name(first->format));
    if (changed)
        fprintf(script, ", $wide with lines linewidth 2 linecolor '#d55e00' title 'reading %s'",
                mopla_format_name(last->format));
    fprintf(script, ", $checked with points pointtype 7 linecolor 'black' title 'true residual'");
    if (tolerance > 0)
        fprintf(script, ", %.17e dashtype 2 linecolor 'gray40' title 'tolerance'", tolerance);
    fputc('\n', script);
}

int plot_convergence(const invocation *run, const char *path, const char *title, const watch *w,
                     double tolerance)
{
    if (w->short_of_memory)
        return complain(EXIT_RESOURCE, "cannot draw %s: the history did not fit in memory", path);
    FILE *script = plot_begin(path, title, 900, 540);
    if (!script)
        return EXIT_RESOURCE;
    write_script(script, w, tolerance);
    return plot_end(run, script, path);
}
