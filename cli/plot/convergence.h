/* A plot of a solver's residual by iteration. */
#ifndef MOPLA_CLI_PLOT_CONVERGENCE_H
#define MOPLA_CLI_PLOT_CONVERGENCE_H

#include "cli/common/flags.h"
#include "cli/common/monitor.h"

typedef enum plot_kind { PLOT_SOLVE, PLOT_LEAST_SQUARES, PLOT_RANKING } plot_kind;

/* Returns an exit status. */
int plot_convergence(const invocation *run, const char *path, const char *title, const progress_monitor *w,
                     double tolerance, plot_kind kind);

/* The same for `solve`, beside the levels of M if that is multigrid. M may be NULL. */
int plot_solve(const invocation *run, const char *path, const char *title, const progress_monitor *w,
               double tolerance, const mopla_operator *M);

#endif
