/* Least squares on a few tall columns. LAPACK runs on one thread, because all ranks must get the same bits.
 */
#include "solvers/geostat/model/regression.h"

#include <string.h>

#include "dense/lapack.h"

static void factor(void *job)
{
    regression *r = job;
    const int n = (int)r->n, rank = (int)min64(n, r->terms);
    double tau[MAX_TERMS], work[MAX_TERMS];
    int info;
    dgeqrf_(&n, &r->terms, r->Q, &n, tau, work, &(int){MAX_TERMS}, &info);
    for (int j = 0; j < rank; j++)
        memcpy(r->R[j], r->Q + j * r->n, (size_t)(j + 1) * sizeof *r->Q);
    dorgqr_(&n, &rank, &rank, r->Q, &n, tau, work, &(int){MAX_TERMS}, &info);
}

int regression_factor(regression *r)
{
    blas_on_one_thread(factor, r);
    /* Column j of R has the norm of column j of X, and ends in its distance from the earlier ones. */
    for (int j = 0; j < r->terms; j++)
        if (j >= r->n || !(fabs(r->R[j][j]) > 1e-12 * sqrt(host_dot(j + 1, r->R[j], r->R[j]))))
            return j;
    return -1;
}

/* x = R^-1 x if `transpose` is "N", and R'^-1 x if it is "T". One right-hand side is never threaded. */
static void solve_triangle(const regression *r, const char *transpose, double *x)
{
    dtrtrs_("U", transpose, "N", &r->terms, &(int){1}, r->R[0], &(int){MAX_TERMS}, x, &(int){MAX_TERMS},
            &(int){0}, 1, 1, 1);
}

double regression_solve(const regression *r, double *y, double *coefficients)
{
    /* The second pass removes what the rounding of the first has left in the span of Q. */
    for (int pass = 0; pass < 2; pass++)
        for (int k = 0; k < r->terms; k++) {
            const double *q = r->Q + k * r->n, share = host_dot(r->n, q, y);
            for (int64_t i = 0; i < r->n; i++)
                y[i] -= share * q[i];
            coefficients[k] = pass == 0 ? share : coefficients[k] + share;
        }
    solve_triangle(r, "N", coefficients);
    return host_dot(r->n, y, y);
}

void regression_whiten(const regression *r, double *x)
{
    solve_triangle(r, "T", x);
}
