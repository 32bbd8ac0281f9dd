/* Standard errors from the observed information: minus the log-likelihood's second differences.
 *
 * The likelihood is a narrow, curved ridge. Differences along the axes err by more than its curvature along
 * that ridge, so they only serve to find conjugate directions, along which it is measured again. For such
 * directions d, with curvatures c, the inverse of the information is the sum of d d' / c. */
#include "solvers/geostat/fit/fit.h"

enum { MAX_ROUNDS = 4 };
static const double longest_step = 0.5; /* in a logarithm */

/* The curvature along directions p and q together, or along one if they are the same. alone[side] keeps the
 * evaluations along p, which also serve when a mere scale moves with it. */
static mopla_status measure_along(fitting *f, const conjugate_basis *b, int p, int q, evaluation alone[2],
                                  double *curvature)
{
    *curvature = 0;
    for (int side = 0; side < 2; side++) {
        estimate e = f->best;
        for (int k = 0; k < PARAMETERS; k++)
            e.log[k] += (side ? 1 : -1) * (b->direction[p].log[k] + (p == q ? 0 : b->direction[q].log[k]));
        evaluation v = p == 0 ? f->at_best : alone[side];
        if (!(q == 0 && b->first_is_scale))
            PASS(fit_evaluate(f, &e, &v));
        if (p == q)
            alone[side] = v;
        *curvature += f->report.log_likelihood - fit_log_likelihood(f, &e, &v);
    }
    return MOPLA_OK;
}

/* The lower triangle of the information, in the basis. */
static mopla_status measure(fitting *f, const conjugate_basis *b, double H[PARAMETERS][PARAMETERS])
{
    for (int p = 0; p < b->count; p++) {
        evaluation alone[2] = {0};
        for (int q = p; q >= 0; q--) {
            PASS(measure_along(f, b, p, q, alone, &H[p][q]));
            if (q < p)
                H[p][q] = (H[p][q] - H[p][p] - H[q][q]) / 2;
        }
    }
    return MOPLA_OK;
}

double basis_stretch(conjugate_basis *b, int p, double curvature, double wanted)
{
    double length = 0;
    for (int k = 0; k < PARAMETERS; k++)
        length = fmax(length, fabs(b->direction[p].log[k]));
    const double stretch = fmin(sqrt(wanted / curvature), longest_step / length);
    b->curvature[p] = curvature * stretch * stretch;
    for (int k = 0; k < PARAMETERS; k++)
        b->direction[p].log[k] *= stretch;
    return stretch;
}

/* Make the directions conjugate, by elimination, and stretch each towards the curvature `wanted`. True if
 * they were nearly so already, and well above the noise. */
static bool conjugate(conjugate_basis *b, double H[PARAMETERS][PARAMETERS], double wanted, double noise)
{
    bool settled = true;
    for (int p = 0; p < b->count; p++)
        b->curvature[p] = H[p][p];
    for (int p = 0; p < b->count; p++) {
        const double pivot = fmax(fabs(H[p][p]), noise), before = b->curvature[p];
        for (int later = p + 1; later < b->count; later++) {
            for (int q = p + 1; q <= later; q++)
                H[later][q] -= H[later][p] * H[q][p] / pivot;
            for (int k = 0; k < PARAMETERS; k++)
                b->direction[later].log[k] -= H[later][p] / pivot * b->direction[p].log[k];
        }
        const double stretch = basis_stretch(b, p, pivot, wanted);
        settled &= H[p][p] > fmax(before / 4, 4 * noise) && stretch > 0.3 && stretch < 3;
    }
    return settled;
}

void fit_report_errors(fitting *f, const conjugate_basis *b)
{
    const mopla_covariance c = fit_covariance(f, &f->best);
    for (int k = 0; k < PARAMETERS; k++) {
        double variance = 0;
        for (int p = 0; p < b->count; p++) { /* the nugget's logarithm is the ratio's plus the variance's */
            const double *d = b->direction[p].log, moved = d[k] + (k == NUGGET ? d[VARIANCE] : 0);
            variance += moved * moved / b->curvature[p];
        }
        if (f->free[k] && !f->report.on_bound[k])
            f->report.standard_errors[k] = (k == ANGLE ? 180 / M_PI : parameter_of(&c, k)) * sqrt(variance);
    }
}

double fit_step_curvature(const fitting *f)
{
    return fmin(fmax(2 * sqrt(f->noise), 1e-3), 1);
}

void fit_guess_basis(fitting *f, const information_matrix *fisher)
{
    conjugate_basis b = {0};
    double H[PARAMETERS][PARAMETERS];
    int parameter[PARAMETERS];
    for (int k = 0; k < PARAMETERS; k++)
        if (f->free[k] && !f->report.on_bound[k]) {
            if (!(fisher->of[k][k] > 0))
                return;
            parameter[b.count] = k;
            for (int q = 0; q <= b.count; q++)
                H[b.count][q] = fisher->of[k][parameter[q]];
            b.direction[b.count++].log[k] = 1;
        }
    conjugate(&b, H, fit_step_curvature(f), 1e-12);
    f->basis = b;
}

mopla_status fit_measure_basis(fitting *f)
{
    const double noise = fmax(f->noise, 1e-12), wanted = fit_step_curvature(f);
    conjugate_basis b = f->basis;
    for (int p = 0; p < b.count; p++)
        basis_stretch(&b, p, b.curvature[p], wanted);
    for (int k = 0; k < PARAMETERS && f->basis.count == 0; k++)
        if (f->free[k] && !f->report.on_bound[k])
            b.direction[b.count++].log[k] = fmin(sqrt(2 * wanted / (double)f->geo->n), longest_step);
    b.first_is_scale = f->profiled;
    f->basis = (conjugate_basis){0};
    for (int round = 0; round < MAX_ROUNDS; round++) {
        double H[PARAMETERS][PARAMETERS];
        const mopla_status status = measure(f, &b, H);
        if (status != MOPLA_OK)
            return status == MOPLA_NOT_DEFINITE ? MOPLA_OK : status;
        if (conjugate(&b, H, wanted, noise)) {
            f->basis = b;
            break;
        }
    }
    return MOPLA_OK;
}
