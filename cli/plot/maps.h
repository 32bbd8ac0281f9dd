/* Plots of a factor's tile formats, and of values at sites. Both return an exit status. */
#ifndef MOPLA_CLI_PLOT_MAPS_H
#define MOPLA_CLI_PLOT_MAPS_H

#include "cli/common/flags.h"

typedef struct site_values {
    const mopla_sites *sites;
    const char *axes[3], *name;
    const double *values, *variances; /* the second may be NULL */
} site_values;

int plot_precision(const invocation *run, const char *path, const char *title, const mopla_operator *factor);
int plot_values(const invocation *run, const char *path, const char *title, const site_values *v);

#endif
