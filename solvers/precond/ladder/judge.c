/* When to change rungs. The rules count iterations and never time, so runs repeat. Work is counted in
 * iterations of CG with block-Jacobi. */
#include "accessor/view.h"
#include "solvers/precond/ladder/preconditioner.h"

enum {
    FIRST_JUDGEMENT = 12, /* iterations */
    FIRST_RATE = 20,      /* before which the rate is too unsteady to justify a costly change */
    /* What multigrid's set-up and solve cost. Block-Jacobi's iterations are cheap where indices are shared.
     */
    COST = 220,
    SYSTEM_COST = 350,
    GRID_COST = 380,
    FEWEST_CYCLES = 10, /* in which multigrid may end a solve */
    /* A method, even if it has stalled, is expected to need at most this many times its iterations so far. */
    MOST_GROWTH = 20,
    /* Multigrid often loses on a matrix that does not suit its near-null vectors. There it is tried only in a
       long solve. */
    LARGE_ROWS = 30000,
    LONG_LARGE_SOLVE = 1000,
    LONG_SOLVE = 100000,
    /* A hierarchy is weak if it has had this many iterations, and needs five times as many more. */
    TRIAL = 40,
    /* The direct solve may cost this many times the work that has been spent, or else about a minute. */
    MOST_DIRECT_GROWTH = 30
};

static const double always_affordable_flops = 1e11;

/* The work of building each rung, and of one iteration with it. The direct rung's is that of its analysis. */
static const double build_work[RUNGS] = {0, 100, 150, 200, 1000, 200},
                    step_work[RUNGS] = {1, 8, 11, 5, 12, 30};

static bool is_lanczos(mopla_method method)
{
    return method == MOPLA_METHOD_CG || method == MOPLA_METHOD_MINRES;
}

static double iterations_left(const convergence_record *r)
{
    return r->rate > 0 && !r->is_stuck ? r->remaining / r->rate : INFINITY;
}

/* The entries that an iteration of CG with block-Jacobi reads, with its vectors and its overheads. */
static double work_unit(const preconditioner *M)
{
    return (double)(M->A->info.entries + 8 * M->A->info.total_rows + 2000);
}

static double iteration_work(const preconditioner *M, const convergence_record *r)
{
    const double vectors = r->method == MOPLA_METHOD_CG ? 0 : 10 + r->restart;
    return step_work[M->parts.rung] * (r->method == MOPLA_METHOD_BICGSTAB ? 2 : 1) +
           vectors * (double)M->A->info.total_rows / work_unit(M);
}

static double work_spent(const preconditioner *M, const convergence_record *r)
{
    return build_work[M->parts.rung] + (double)r->iterations * iteration_work(M, r);
}

static double work_left(const preconditioner *M, const convergence_record *r)
{
    return r->is_stuck ? INFINITY
                       : fmin(iterations_left(r), MOST_GROWTH * (double)r->iterations) * iteration_work(M, r);
}

/* Early on the residual may stand still or rise, and says little. For eight digits, a compact mesh then needs
 * about this many iterations in all. Fewer will do if many rows are held, by a boundary or a mass term, so
 * that none is far from one that is. */
static double usual_iterations(const preconditioner *M)
{
    const int size = M->design.nodes.size;
    const double across = cbrt((double)M->A->info.total_rows / size);
    return (size > 1 ? 20 : 8) *
           (M->experience.is_assessed ? fmin(across, 2.5 / M->experience.held_share) : across);
}

static double multigrid_work(const preconditioner *M)
{
    const mopla_operator_info *A = &M->A->info;
    const double value_bytes = mopla_codec_bytes(operator_format(M->A, READ_NARROW));
    return M->design.nodes.size > 1                                                ? SYSTEM_COST
           : (double)A->iteration_bytes < (value_bytes + 1.4) * (double)A->entries ? GRID_COST
                                                                                   : COST;
}

/* The first few iterations show no rate, so then the mesh alone must leave no doubt. */
static double expected_iterations(const preconditioner *M, const convergence_record *r)
{
    const double digits = r->remaining / log(1e8), usual = usual_iterations(M),
                 usually_left = usual * fmax(1, digits) - (double)r->iterations;
    return r->iterations < FIRST_JUDGEMENT ? digits * usual / 1.5
           : usually_left > 0              ? fmin(usually_left, iterations_left(r))
                                           : iterations_left(r);
}

/* It is quicker; or block-Jacobi may not end within a limit that multigrid may meet. */
static bool is_multigrid_due(const preconditioner *M, const convergence_record *r)
{
    const double expected = expected_iterations(M, r);
    return expected * iteration_work(M, r) > multigrid_work(M) ||
           (r->allowed >= FEWEST_CYCLES && 2 * expected > (double)r->allowed);
}

static mopla_status consider_multigrid(preconditioner *M, const convergence_record *r, rung *next)
{
    const experience *e = &M->experience;
    const int64_t long_solve = M->A->info.total_rows >= LARGE_ROWS ? LONG_LARGE_SOLVE : LONG_SOLVE;
    if (M->parts.rung != RUNG_JACOBI || e->is_tried[RUNG_MULTIGRID] || r->broke_down ||
        !is_multigrid_due(M, r))
        return MOPLA_OK;
    PASS(preconditioner_assess(M));
    if (is_multigrid_due(M, r) &&
        (e->is_promising || (r->method == MOPLA_METHOD_CG && r->iterations >= long_solve)))
        *next = RUNG_MULTIGRID;
    return MOPLA_OK;
}

/* For CG: a stronger hierarchy; or block-Jacobi again, if that was quicker or can tell why CG breaks down. */
static rung reconsider_multigrid(const preconditioner *M, const convergence_record *r)
{
    const experience *e = &M->experience;
    const bool can_strengthen = M->parts.rung == RUNG_MULTIGRID && !e->is_tried[RUNG_STRONG_MULTIGRID],
               is_judged = !r->is_stuck && r->iterations >= TRIAL;
    if (M->is_automatic &&
        ((r->broke_down && (r->by_matrix || !can_strengthen)) ||
         (is_judged && !e->is_promising && r->rate / iteration_work(M, r) < e->speed[RUNG_JACOBI])))
        return RUNG_JACOBI;
    return can_strengthen && (r->broke_down ? !r->by_matrix : is_judged && iterations_left(r) > 5 * TRIAL)
               ? RUNG_STRONG_MULTIGRID
               : M->parts.rung;
}

/* Whether the solve should be slow to turn to incomplete factors. They seldom beat multigrid, or MINRES once
 * it is past its early plateau. */
static bool is_patient(const preconditioner *M, const convergence_record *r)
{
    return is_multigrid(M->parts.rung) || r->method == MOPLA_METHOD_MINRES || !M->is_automatic;
}

/* The incomplete factors that are next to try, and the work that they are expected to take; or M's own rung.
 */
static rung next_factors(const preconditioner *M, const convergence_record *r, double *work)
{
    const experience *e = &M->experience;
    const rung now = M->parts.rung, next = now < RUNG_ILU && !e->is_tried[RUNG_ILU] && !is_lanczos(r->method)
                                               ? RUNG_ILU
                                               : RUNG_ILUT;
    const bool suits_method = r->may_change_method ? r->method != MOPLA_METHOD_CG : !is_lanczos(r->method);
    *work = INFINITY;
    if (now >= RUNG_ILUT || e->is_tried[next] || !suits_method || (!M->is_automatic && now != RUNG_ILU))
        return now;
    *work = build_work[next] + 4 * cbrt((double)M->A->info.total_rows) * step_work[next];
    *work *= is_patient(M, r) ? 5 : 1;
    return next;
}

static double direct_work(const preconditioner *M)
{
    const direct_estimate *d = &M->experience.estimate;
    return (2 * d->flops + 120 * d->entries) / work_unit(M);
}

static mopla_status analyse(preconditioner *M)
{
    experience *e = &M->experience;
    mopla_status status = preconditioner_find_form(M);
    status = status == MOPLA_OK ? direct_analyse(M->A, &M->form, &e->analysis, &e->estimate) : status;
    if (status == MOPLA_OK && e->estimate.bytes <= (double)host_capacity() / 2)
        return MOPLA_OK;
    direct_release(M->base.ctx, e->analysis);
    e->analysis = NULL;
    e->is_tried[RUNG_DIRECT] = true;
    e->advice = "the direct solve's factors do not fit in memory, so try incomplete factors with more fill, "
                "or a preconditioner of your own";
    return status == MOPLA_OUT_OF_MEMORY ? MOPLA_OK : status;
}

/* The work to spend before analysing A for the direct solve. A large matrix seldom has cheap factors, least
 * of all one that multigrid suits. Long rows make them dear beside CG, too. */
static double work_before_analysis(const preconditioner *M, const convergence_record *r)
{
    const double analysis = build_work[RUNG_DIRECT];
    if (M->A->info.total_rows >= LARGE_ROWS)
        return (is_multigrid(M->parts.rung) ? 40 : 5) * analysis;
    const double length = (double)M->A->info.entries / (double)M->A->info.total_rows;
    return analysis / 4 + (r->method == MOPLA_METHOD_CG ? 1.3 * length * length : 0);
}

/* *next is the iterative rung that is due, or M's own. `other_work` is that of the next iterative rung, due
 * or not. ILUT costs more than the analysis, so that always comes first. */
static mopla_status consider_direct(preconditioner *M, const convergence_record *r, double other_work,
                                    rung *next)
{
    experience *e = &M->experience;
    const double spent = e->spent + work_spent(M, r), left = work_left(M, r);
    const bool is_urgent = r->is_stuck || (*next == RUNG_ILUT && M->parts.rung != RUNG_ILUT);
    if (!M->is_automatic || !r->may_change_method || r->is_singular || e->is_tried[RUNG_DIRECT])
        return MOPLA_OK;
    if (!context_is_alone(M->base.ctx)) {
        e->advice = "the direct solve cannot follow on several ranks, so try one rank";
        return MOPLA_OK;
    }
    if (!e->analysis && left > 3 * build_work[RUNG_DIRECT] &&
        (is_urgent || spent > work_before_analysis(M, r)))
        PASS(analyse(M));
    if (!e->analysis)
        return MOPLA_OK;
    const double work = direct_work(M);
    if (work < fmin(left, other_work) &&
        (is_urgent ? work < MOST_DIRECT_GROWTH * spent || e->estimate.flops < always_affordable_flops
                   : work < (r->iterations < FIRST_RATE ? 0.5 : 3) * spent))
        *next = RUNG_DIRECT;
    e->advice = "the direct solve was not tried, since it would take far longer: name it to run it";
    return MOPLA_OK;
}

/* A rung that was still gaining when it was left, if M's own is much slower. */
static rung quicker_rung(const preconditioner *M, const convergence_record *r)
{
    const double *speed = M->experience.speed;
    rung best = M->parts.rung;
    double most = r->is_stuck ? 0 : r->iterations < 2 * TRIAL ? INFINITY : 3 * r->rate / iteration_work(M, r);
    for (rung other = RUNG_JACOBI; other < M->parts.rung; other++) {
        best = speed[other] > most ? other : best;
        most = fmax(most, speed[other]);
    }
    return best;
}

static mopla_status choose(preconditioner *M, const convergence_record *r, rung *next)
{
    const rung now = *next = M->parts.rung;
    if (r->iterations == 0 && !r->is_stuck) { /* a method that was named, and that the rung may not suit */
        const mopla_method suited = rung_traits(&M->base).method;
        const bool is_unfit = suited == MOPLA_METHOD_DIRECT || suited == MOPLA_METHOD_GMRES;
        *next = M->is_automatic && is_lanczos(r->method) && is_unfit ? RUNG_JACOBI : now;
        return MOPLA_OK;
    }
    if (r->by_matrix && r->may_change_method) /* MINRES has the next turn */
        return MOPLA_OK;
    PASS(consider_multigrid(M, r, next));
    if (is_multigrid(now) && r->method == MOPLA_METHOD_CG)
        *next = reconsider_multigrid(M, r);
    if (*next != now || (r->broke_down && r->method == MOPLA_METHOD_CG))
        return MOPLA_OK;
    double work;
    const rung factors = next_factors(M, r, &work);
    const double trial = !is_patient(M, r) ? build_work[factors] / 3 : factors == RUNG_ILU ? work : work / 2;
    if (work_left(M, r) > work && (r->is_stuck || (r->iterations >= FIRST_RATE && work_spent(M, r) > trial)))
        *next = factors;
    PASS(consider_direct(M, r, work, next));
    if (*next == now && now >= RUNG_ILU && M->is_automatic)
        *next = quicker_rung(M, r);
    return MOPLA_OK;
}

mopla_status ladder_judge(mopla_operator *base, const convergence_record *r, const char **reason)
{
    preconditioner *M = (preconditioner *)base;
    experience *e = &M->experience;
    const rung now = M->parts.rung;
    PASS(choose(M, r, &e->next));
    e->next = e->has_failed[e->next] ? now : e->next;
    *reason = e->next == now       ? NULL
              : r->broke_down      ? "breakdown"
              : r->is_stuck        ? "stagnated"
              : r->iterations == 0 ? "unsuited to the method"
                                   : "too slow";
    e->spent += e->next != now ? work_spent(M, r) : 0;
    if (e->next != now)
        e->speed[now] =
            e->next < now || r->is_stuck || r->iterations == 0
                ? 0
                : fmax(r->rate, r->remaining / (double)(MOST_GROWTH * r->iterations)) / iteration_work(M, r);
    return MOPLA_OK;
}

mopla_status ladder_change(mopla_operator *base)
{
    preconditioner *M = (preconditioner *)base;
    experience *e = &M->experience;
    const bool goes_back = e->next < M->parts.rung;
    mopla_status status = rung_take(M, e->next);
    if (status == MOPLA_SINGULAR && e->next == RUNG_JACOBI && M->parts.rung == RUNG_DIRECT)
        status = ladder_start(M);
    e->has_failed[e->next] = status != MOPLA_OK;
    if (goes_back && (status != MOPLA_OK || e->next != RUNG_JACOBI || e->is_tried[RUNG_ILUT]))
        e->speed[e->next] = 0;
    if (e->next == RUNG_DIRECT)
        e->advice = status == MOPLA_SINGULAR
                        ? "the direct solve found the matrix singular to working precision"
                    : status == MOPLA_OUT_OF_MEMORY ? "there was no memory for the direct solve's factors"
                                                    : NULL;
    if (e->next == RUNG_DIRECT && status == MOPLA_SINGULAR)
        e->is_singular = e->is_tried[RUNG_ILU] = e->is_tried[RUNG_ILUT] = true;
    return status == MOPLA_OUT_OF_MEMORY || is_unsuited(status) ? MOPLA_OK : status;
}

mopla_status ladder_start(preconditioner *M)
{
    bool is_saddle = M->second.total > 0;
    if (is_saddle)
        PASS(preconditioner_find_form(M));
    if (is_saddle && !form_suits_lanczos(&M->form) && !M->second.given) {
        PASS(preconditioner_assess(M));
        is_saddle = M->experience.is_promising;
    }
    mopla_status status = rung_take(M, is_saddle ? RUNG_MULTIGRID : RUNG_JACOBI);
    if (is_unsuited(status) && !is_saddle && M->second.total > 0)
        status = rung_take(M, RUNG_MULTIGRID);
    return is_unsuited(status) ? rung_take(M, RUNG_ILU) : status;
}
