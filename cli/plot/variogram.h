/* A plot of the empirical variogram with the fitted one. */
#ifndef MOPLA_CLI_PLOT_VARIOGRAM_H
#define MOPLA_CLI_PLOT_VARIOGRAM_H

#include "cli/common/flags.h"

enum { VARIOGRAM_BINS = 24 };

typedef struct variogram {
    double distances[VARIOGRAM_BINS], empirical[VARIOGRAM_BINS], fitted[VARIOGRAM_BINS];
} variogram;

/* `distance` names the horizontal axis. Returns an exit status. */
int plot_variogram(const invocation *run, const char *path, const char *title, const char *distance,
                   double nugget, const variogram *v);

#endif
