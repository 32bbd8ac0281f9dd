#include "cli/plot/variogram.h"

#include <math.h>

#include "cli/plot/plot.h"

int plot_variogram(const invocation *run, const char *path, const char *title, const char *distance,
                   double nugget, const variogram *v)
{
    bool has_pairs = false;
    for (int bin = 0; bin < VARIOGRAM_BINS; bin++)
        has_pairs |= v->distances[bin] > 0;
    if (!has_pairs)
        return print_error(EXIT_DONE,
                           "warning: no two sites are near enough for a variogram, so %s is not drawn", path);
    FILE *script = plot_begin(path, title, 800, 560);
    if (!script)
        return EXIT_RESOURCE;
    fprintf(script, "$bins << END\n0 NaN %.10g\n", nugget);
    for (int bin = 0; bin < VARIOGRAM_BINS; bin++)
        if (!isnan(v->distances[bin]))
            fprintf(script, "%.10g %.10g %.10g\n", v->distances[bin], v->empirical[bin], v->fitted[bin]);
    fprintf(script,
            "END\nset xlabel '%s'\nset ylabel 'semivariance'\nset xrange [0:*]\nset yrange [*<0:*]\n"
            "set tics out nomirror\nset key bottom right\n"
            "plot $bins using 1:2 with points pointtype 7 linecolor '#0072b2' title 'empirical', "
            "'' using 1:3 with lines linewidth 2 linecolor '#d55e00' title 'fitted'\n",
            distance);
    return plot_end(run, script, path);
}
