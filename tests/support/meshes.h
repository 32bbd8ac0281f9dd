/* Problems for multigrid and null spaces. Vectors are on the host. */
#ifndef MOPLA_TESTS_SUPPORT_MESHES_H
#define MOPLA_TESTS_SUPPORT_MESHES_H

#include "tests/support/support.h"

/* Diffusion on a box of cells. Where `contrast` is not 1, every other cube of 4 x 4 x 4 cells conducts that
 * much better. Unless it `floats`, the face x = 0 is held. */
const mopla_csr *diffusion_box(int nx, int ny, int nz, double contrast, bool floats);

/* A box of nodes that springs join to all 26 neighbours, with the face x = 0 held. Sets the options'
 * coordinates. */
const mopla_csr *truss(int nx, int ny, int nz, mopla_multigrid_options *options);

const mopla_csr *side_by_side(const mopla_csr *first, const mopla_csr *second);

mopla_multigrid_options multigrid_defaults(void);
mopla_operator *multigrid_of(mopla_operator *A, mopla_multigrid_options options);
mopla_operator *automatic_for(mopla_operator *A, mopla_multigrid_options options);
mopla_level_info level_of(const mopla_operator *M, int level);

/* Unlike `solved`, this may allocate. */
typedef struct traced_outcome {
    mopla_status status;
    mopla_report report;
    mopla_attempt attempts[8];
    double *x;
} traced_outcome;
traced_outcome solved_to(double rtol, mopla_operator *A, mopla_operator *M, mopla_null_space kind,
                         const double *null_vector, const double *b);

/* Solve for a smooth b, check the residual in long double, and return the iterations. */
int64_t iterations_to(double rtol, const mopla_csr *csr, mopla_operator *A, mopla_operator *M);

#endif
