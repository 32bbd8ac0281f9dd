/* The QR factorisation of a few tall columns by Gram-Schmidt, and least squares with it. */
#include "solvers/geostat/model/regression.h"

/* Take the first `count` columns of Q out of y, and set its share of each. */
static void project_out(const regression *r, int count, double *y, double *shares)
{
    for (int pass = 0; pass < 2; pass++)
        for (int k = 0; k < count; k++) {
            const double *q = r->Q + k * r->n, share = host_dot(r->n, q, y);
            for (int64_t i = 0; i < r->n; i++)
                y[i] -= share * q[i];
            shares[k] = pass == 0 ? share : shares[k] + share;
        }
}

int regression_factor(regression *r)
{
    for (int j = 0; j < r->terms; j++) {
        double *column = r->Q + j * r->n, shares[MAX_TERMS];
        const double before = sqrt(host_dot(r->n, column, column));
        project_out(r, j, column, shares);
        shares[j] = sqrt(host_dot(r->n, column, column));
        if (!(shares[j] > 1e-12 * before))
            return j;
        for (int k = 0; k <= j; k++)
            r->R[k][j] = shares[k];
        for (int64_t i = 0; i < r->n; i++)
            column[i] /= shares[j];
    }
    return -1;
}

double regression_solve(const regression *r, double *y, double *coefficients)
{
    project_out(r, r->terms, y, coefficients);
    for (int j = r->terms; j-- > 0;)
        coefficients[j] =
            (coefficients[j] - host_dot(r->terms - j - 1, &r->R[j][j + 1], coefficients + j + 1)) /
            r->R[j][j];
    return host_dot(r->n, y, y);
}

void regression_whiten(const regression *r, double *x)
{
    for (int j = 0; j < r->terms; j++) {
        for (int k = 0; k < j; k++)
            x[j] -= r->R[k][j] * x[k];
        x[j] /= r->R[j][j];
    }
}

double regression_log_determinant(const regression *r)
{
    double sum = 0;
    for (int j = 0; j < r->terms; j++)
        sum += 2 * log(r->R[j][j]);
    return sum;
}
