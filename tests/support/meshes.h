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

/* scale A + shift I, with `skew` times each entry's size added above the diagonal and taken away below it. */
const mopla_csr *altered(const mopla_csr *csr, double scale, double shift, double skew);

/* Every `stride`-th row becomes a row of the identity, and its column stays. */
const mopla_csr *with_identity_rows(const mopla_csr *csr, int stride);

/* [K B'; B 0], where row j of B is a difference of two of K's unknowns near `stride` j. */
const mopla_csr *saddle_point(const mopla_csr *K, int stride);

/* Symmetric and indefinite, with entries uniform in (0, 1) and the diagonal doubled. */
const mopla_csr *random_tridiagonal(int n);

mopla_operator *ilu_of(mopla_operator *A, double drop, mopla_format storage);
mopla_multigrid_options multigrid_defaults(void);
mopla_operator *multigrid_of(mopla_operator *A, mopla_multigrid_options options);
mopla_operator *automatic_for(mopla_operator *A, mopla_multigrid_options options);
mopla_level_info level_of(const mopla_operator *M, int level);

/* Unlike `solved`, this may allocate. */
typedef struct traced_outcome {
    mopla_status status;
    mopla_report report;
    mopla_attempt attempts[12];
    double *x;
} traced_outcome;
traced_outcome solved_to(double rtol, mopla_operator *A, mopla_operator *M, mopla_null_space kind,
                         const double *null_vector, const double *b);

traced_outcome traced(mopla_solver_options options, mopla_operator *A, mopla_operator *M, const double *b);

/* Solve for a fixed b to 1e-8, and check the residual in long double. */
traced_outcome expect_traced(mopla_method method, const mopla_csr *csr, mopla_operator *A, mopla_operator *M);

/* Solve for a smooth b, check the residual in long double, and return the iterations. */
int64_t iterations_to(double rtol, const mopla_csr *csr, mopla_operator *A, mopla_operator *M);

#endif
