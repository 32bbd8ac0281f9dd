/* What the CPU's and the GPU's LSQR benchmarks share. All solve to atol = 1e-10. */
#ifndef MOPLA_BENCHMARKS_GAIA_H
#define MOPLA_BENCHMARKS_GAIA_H

#include "benchmarks/common.h"

constexpr int gaia_constraints = 9;

/* On the host. The CSR's values are in the order that the run matrix takes too. */
struct gaia_problem {
    mopla_csr csr;
    int64_t observations, stride;
    std::vector<int64_t> indices;
    std::vector<double> b;
};
gaia_problem gaia_of(const std::string &name);

enum gaia_form { AS_RUNS, AS_CSR, WRAPPED };

struct lsqr_timing {
    double setup = 0, solve = 0;
    mopla_lsqr_report report = MOPLA_LSQR_REPORT_INIT;
    mopla_operator_info matrix = MOPLA_OPERATOR_INFO_INIT;
    std::vector<double> x;
};
/* With scaled columns, Mopla takes the same iterations as its peers. */
lsqr_timing time_lsqr(mopla_context *ctx, const gaia_problem &g, gaia_form form, mopla_format storage,
                      mopla_scaling scale = MOPLA_SCALING_COLUMNS);

/* The matrix in each iteration and check, and the vectors. */
double solve_bytes(const lsqr_timing &t);

#endif
