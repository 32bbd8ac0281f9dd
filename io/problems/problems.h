/* The generated problems. */
#ifndef MOPLA_IO_PROBLEMS_PROBLEMS_H
#define MOPLA_IO_PROBLEMS_PROBLEMS_H

#include <mopla/runs.h>

#include "core/distributed/distribution.h"
#include "sparse/csr/host_csr.h"

/* Each fills A, whose rows and cols are set, with the problem's rows from `first`. */
mopla_status generate_diffusion(mopla_context *ctx, int64_t size, int64_t first, host_csr *A);
mopla_status generate_elasticity(mopla_context *ctx, int64_t size, int64_t first, host_csr *A);
mopla_status generate_poisson(mopla_context *ctx, int64_t size, int64_t first, host_csr *A);
mopla_status generate_unstructured(mopla_context *ctx, int64_t size, int64_t first, host_csr *A);
mopla_status generate_gaia(mopla_context *ctx, int64_t size, int64_t first, host_csr *A);
mopla_status generate_transport(mopla_context *ctx, int64_t size, int64_t first, host_csr *A);
mopla_status generate_rmat(mopla_context *ctx, int64_t size, int64_t first, host_csr *A);
mopla_status generate_web(mopla_context *ctx, int64_t size, int64_t first, host_csr *A);

/* The three coordinates of each node of the problems on elements, in the unit cube. */
void place_element_nodes(int64_t size, double *coordinates);

double rmat_nodes(double scale);
/* Generate this process's share of a graph's arcs. */
mopla_status rmat_arcs(mopla_context *ctx, int64_t size, triplets *arcs);
mopla_status web_arcs(mopla_context *ctx, int64_t size, triplets *arcs);

double gaia_rows(double stars);
int64_t gaia_cols(int64_t stars);
/* This process's rows of the Gaia problem: those of whole stars, and on the last process the constraints too.
 */
distribution gaia_share(mopla_context *ctx, int64_t stars);
mopla_status gaia_create_runs(mopla_context *ctx, int64_t size, const mopla_sparse_options *options,
                              mopla_operator **A);
double gaia_solution(int64_t column);
void gaia_observations(mopla_context *ctx, int64_t size, int64_t first, int64_t count, double *b);

#endif
