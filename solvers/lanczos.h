/* A running estimate of the condition number from CG's coefficients, in constant memory and time.
 *
 * The Lanczos matrix is B'B, with B upper bidiagonal: 1 / sqrt(alpha) on the diagonal, sqrt(beta / alpha)
 * above. The norms of B and of its inverse are estimated a column at a time (Meurant and Tichy 2019). */
#ifndef MOPLA_SOLVERS_LANCZOS_H
#define MOPLA_SOLVERS_LANCZOS_H

/* The squared norm reached by a unit vector that grows by one entry a step: (keep * old, last). */
typedef struct norm_estimate {
    double square, keep, last;
} norm_estimate;

/* The estimates of ||B||^2 and ||B^-1||^2. It starts as all zeros. */
typedef struct lanczos {
    norm_estimate forward, inverse;
    double alpha; /* of the last step */
    /* B^-1's last column: its product with B^-1 times the estimate's vector, and its squared norm. */
    double coupling, column;
    double greatest_condition; /* over all restarts */
    /* The recent mean of |log(alpha / last alpha)|. It is near 0 where the eigenvalues are dense at the scale
     * that CG has resolved, and grows as CG picks them off one by one. */
    double roughness;
    double latest_roughness; /* the same over a quarter as many steps */
} lanczos;

/* Add a step of length alpha along z + beta p. beta = 0 begins a new sequence. */
void lanczos_add(lanczos *l, double alpha, double beta);

#endif
