/* Standard errors from the observed information: minus the log-likelihood's second differences. */
#include "solvers/geostat/fit.h"

/* In the logarithms. Its square is well above the likelihood's noise, and its truncation error is negligible.
 */
static const double step = 0.02;

/* The log-likelihood with two parameters moved by `sign` steps, less that at the best. They may be the same
 * one, which moves once. alone[p] keeps the evaluation with p moved, which also serves when a mere scale
 * moves with it. */
static mopla_status change(fitting *f, int p, int q, int sign, evaluation alone[PARAMETERS], double *result)
{
    estimate e = f->best;
    e.log[p] += sign * step;
    e.log[q] += p == q ? 0 : sign * step;
    evaluation v = p == VARIANCE && f->profiled ? f->at_best : alone[p];
    if (!(q == VARIANCE && f->profiled))
        PASS(fit_evaluate(f, &e, &v));
    if (p == q)
        alone[p] = v;
    *result = fit_log_likelihood(f, &e, &v) - f->report.log_likelihood;
    return MOPLA_OK;
}

/* The information of the parameters in use, and the identity for the others. */
static mopla_status measure(fitting *f, const bool used[PARAMETERS],
                            double information[PARAMETERS][PARAMETERS])
{
    evaluation alone[2][PARAMETERS] = {0};
    for (int p = 0; p < PARAMETERS; p++)
        for (int q = p; q >= 0; q--) {
            double up = 0, down = 0;
            information[p][q] = information[q][p] = p == q;
            if (!used[p] || !used[q])
                continue;
            PASS(change(f, p, q, 1, alone[0], &up));
            PASS(change(f, p, q, -1, alone[1], &down));
            const double along = -(up + down) / (step * step);
            information[p][q] = information[q][p] =
                p == q ? along : (along - information[p][p] - information[q][q]) / 2;
        }
    return MOPLA_OK;
}

/* Gauss-Jordan in place. False if the matrix is not positive definite. */
static bool invert(double M[PARAMETERS][PARAMETERS])
{
    for (int k = 0; k < PARAMETERS; k++) {
        const double pivot = M[k][k];
        if (!(pivot > 0))
            return false;
        M[k][k] = 1;
        for (int j = 0; j < PARAMETERS; j++)
            M[k][j] /= pivot;
        for (int i = 0; i < PARAMETERS; i++) {
            const double factor = i == k ? 0 : M[i][k];
            M[i][k] = i == k ? M[i][k] : 0;
            for (int j = 0; j < PARAMETERS; j++)
                M[i][j] -= factor * M[k][j];
        }
    }
    return true;
}

mopla_status fit_standard_errors(fitting *f)
{
    bool used[PARAMETERS];
    double M[PARAMETERS][PARAMETERS];
    for (int p = 0; p < PARAMETERS; p++)
        used[p] = f->free[p] && !f->report.on_bound[p];
    const mopla_status status = measure(f, used, M);
    if (status != MOPLA_OK || !invert(M))
        return status == MOPLA_NOT_DEFINITE ? MOPLA_OK : status;
    if (used[VARIANCE]) /* the nugget's logarithm is the ratio's plus the variance's */
        M[NUGGET][NUGGET] += M[VARIANCE][VARIANCE] + 2 * M[VARIANCE][NUGGET];
    const mopla_covariance c = fit_covariance(f, &f->best);
    const double values[] = {c.variance, c.range, c.smoothness, c.nugget};
    for (int p = 0; p < PARAMETERS; p++)
        f->report.standard_errors[p] = used[p] ? values[p] * sqrt(M[p][p]) : NAN;
    return MOPLA_OK;
}
