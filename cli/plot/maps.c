/* The precision map of a factor, and values at sites. */
#include "cli/plot/maps.h"

#include <inttypes.h>
#include <math.h>

#include "cli/common/factor_report.h"
#include "cli/common/flags.h"
#include "cli/common/messages.h"
#include "cli/common/print.h"
#include "cli/plot/plot.h"

/* Darker for more bytes, from none to eight. */
static const char *const shades[] = {"#f2f2f2", "#fde725", "#35b779", "#31688e", "#440154"};

/* The low-rank tiles, with their ranks; or else the others of this format. */
static void list_tiles(FILE *script, const mopla_operator *factor, int64_t count, bool low_rank,
                       mopla_format format)
{
    fprintf(script, "$%s << END\n", low_rank ? "ranks" : mopla_format_name(format));
    for (int64_t i = 0; i < count; i++)
        for (int64_t j = 0; j <= i; j++) {
            mopla_tile_info info = MOPLA_TILE_INFO_INIT;
            mopla_cholesky_describe_tile(factor, i, j, &info);
            if (low_rank ? info.rank > 0 : info.rank == 0 && info.format == format)
                fprintf(script, "%" PRId64 " %" PRId64 " %" PRId64 "\n", j + 1, i + 1, info.rank);
        }
    fputs("END\n", script);
}

int plot_precision(const invocation *run, const char *path, const char *title, const mopla_operator *factor)
{
    const factor_summary summary = summarise_factor(factor);
    const int64_t count = summary.report.tile_rows;
    FILE *script = plot_begin(path, title, 900, 700);
    if (!script)
        return EXIT_RESOURCE;
    fprintf(script,
            "set size ratio -1\nset xrange [0.5:%" PRId64 ".5]\nset yrange [%" PRId64
            ".5:0.5]\nset key outside right top Left reverse\n"
            "set xlabel 'column of tiles, each %" PRId64
            " wide'\nset ylabel 'row of tiles'\nset tics out nomirror\n"
            "set xtics %" PRId64 "\nset ytics %" PRId64 "\nset style fill solid %s\n",
            count + (count == 0), count + (count == 0), summary.report.tile_size, count / 10 + 1,
            count / 10 + 1, count <= 60 ? "border rgb 'white'" : "noborder");
    for (mopla_format format = MOPLA_AUTO; mopla_format_name(format); format++)
        list_tiles(script, factor, count, false, format);
    list_tiles(script, factor, count, true, MOPLA_AUTO);
    fprintf(script,
            "set logscale cb 2\nset cbrange [1:%" PRId64 "]\nset cblabel 'rank'\n"
            "set palette defined (0 '#fee8c8', 1 '#fc8d59', 2 '#7f0000')\n"
            "set colorbox vertical user origin 0.8, 0.12 size 0.03, 0.5\nplot 0 notitle",
            summary.report.largest_rank + 1);
    if (summary.low_rank_share > 0)
        fprintf(
            script,
            ", $ranks using 1:2:(0.5):(0.5):3 with boxxyerror linecolor palette notitle, keyentry with boxes "
            "linecolor '#fc8d59' title 'low-rank: %.0f%% of the tiles'",
            100 * summary.low_rank_share);
    for (int bits = 64; bits >= 0; bits -= 16)
        for (mopla_format format = MOPLA_AUTO; mopla_format_name(format); format++)
            if (summary.shares[format] > 0 && mopla_format_bits(format) == bits)
                fprintf(script,
                        ", $%s using 1:2:(0.5):(0.5) with boxxyerror linecolor '%s' title '%s: %.0f%% of the "
                        "tiles'",
                        mopla_format_name(format), shades[bits / 16], tile_format_name(format),
                        100 * summary.shares[format]);
    fputc('\n', script);
    return plot_end(run, script, path);
}

static void label_axis(FILE *script, const char *axis, const char *name)
{
    fprintf(script, "set %slabel ", axis);
    write_quoted(script, name);
    fputc('\n', script);
}

int plot_values(const invocation *run, const char *path, const char *title, const site_values *v)
{
    const int dimensions = v->sites->dimensions, panels = dimensions > 1 && v->variances ? 2 : 1;
    const int64_t count = v->sites->count;
    FILE *script = plot_begin(path, title, panels == 2 ? 1400 : 800, 640);
    if (!script)
        return EXIT_RESOURCE;
    fputs("$sites << END\n", script);
    for (int64_t i = 0; i < count; i++) {
        const double *at = v->sites->coordinates + i * dimensions;
        fprintf(script, "%.10g %.10g %.10g %.10g %.10g\n", at[0], at[dimensions > 1], at[dimensions - 1],
                v->values[i], v->variances ? sqrt(v->variances[i]) : 0);
    }
    fputs("END\nunset key\nset tics out nomirror\nset xtics rotate by -30\nset palette defined (0 '#440154', "
          "1 '#31688e', 2 '#35b779', 3 '#fde725')\n",
          script);
    for (int axis = 0; axis < dimensions; axis++)
        label_axis(script, axis_name(axis), v->axes[axis]);
    if (dimensions == 1) {
        label_axis(script, "y", v->name);
        fputs("plot $sites using 1:4:(2 * $5) with yerrorbars linecolor '#9ecae1' pointtype 0, '' using 1:4 "
              "pointtype 7 pointsize 0.5 linecolor '#0072b2'\n",
              script);
        return plot_end(run, script, path);
    }
    fprintf(script, "set size ratio -1\nset multiplot layout 1,%d\n", panels);
    for (int panel = 0; panel < panels; panel++) {
        fprintf(script, "set x2label '%s'\n", panel == 0 ? v->name : "standard deviation");
        fprintf(script, "%s $sites using 1:2:%s%d with points pointtype 5 pointsize %g palette\n",
                dimensions == 3 ? "splot" : "plot", dimensions == 3 ? "3:" : "", 4 + panel,
                fmin(1.5, 72 / sqrt((double)count)));
    }
    fputs("unset multiplot\n", script);
    return plot_end(run, script, path);
}
