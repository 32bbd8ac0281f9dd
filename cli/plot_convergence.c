/* The residual by iteration. */
#include <inttypes.h>
#include <math.h>

#include "cli/cli.h"

/* A data block of the true residuals, or of the recurrence's while the matrix was read as `format`, which is
 * any for MOPLA_AUTO. */
static bool write_points(FILE *script, const char *name, const watch *w, bool normal, bool checked,
                         mopla_format format)
{
    bool any = false;
    fprintf(script, "$%s << END\n", name);
    for (const mopla_progress *p = w->history; p < w->history + w->length; p++) {
        const double value = normal ? p->relative_normal_residual : p->relative_residual;
        if ((checked ? p->checked
                     : (format == MOPLA_AUTO || p->format == format) && (!p->checked || p == w->history)) &&
            isfinite(value)) {
            fprintf(script, "%" PRId64 " %g\n", p->iteration, fmax(value, 1e-18));
            any = true;
        }
    }
    fputs("END\n", script);
    return any;
}

static void write_script(FILE *script, const watch *w, double tolerance, bool least_squares)
{
    const mopla_progress *first = w->history, *last = first + w->length - 1, *widened = first;
    while (widened < last && widened->format == first->format)
        widened++;
    fprintf(script,
            "set logscale y\nset format y '%%.0e'\nset offsets 0, 0, graph 0.03, graph 0.03\n"
            "set grid\nset key top right opaque\nset xlabel 'iteration'\nset ylabel '%s'\n"
            "set xrange [%" PRId64 ":%g]\n",
            least_squares ? "relative normal residual, and residual" : "relative residual", first->iteration,
            1.02 * (double)last->iteration + 1);
    write_points(script, "narrow", w, least_squares, false, first->format);
    if (least_squares)
        write_points(script, "residual", w, false, false, MOPLA_AUTO);
    write_points(script, "checked", w, least_squares, true, MOPLA_AUTO);
    const bool changed =
        last->format != first->format && write_points(script, "wide", w, least_squares, false, last->format);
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
    fprintf(script, ", $checked with points pointtype 7 linecolor 'black' title 'true %sresidual'",
            least_squares ? "normal " : "");
    if (least_squares)
        fputs(", $residual with lines linewidth 2 linecolor '#009e73' title 'residual over |b|'", script);
    if (tolerance > 0)
        fprintf(script, ", %.17e dashtype 2 linecolor 'gray40' title 'tolerance'", tolerance);
    fputc('\n', script);
}

int plot_convergence(const invocation *run, const char *path, const char *title, const watch *w,
                     double tolerance, bool least_squares)
{
    if (w->short_of_memory)
        return complain(EXIT_RESOURCE, "cannot draw %s: the history did not fit in memory", path);
    FILE *script = plot_begin(path, title, 900, 540);
    if (!script)
        return EXIT_RESOURCE;
    write_script(script, w, tolerance, least_squares);
    return plot_end(run, script, path);
}
