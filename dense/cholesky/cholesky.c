/* The public calls of the Cholesky factorisation: attempts at tighter and tighter accuracies, and the factor
 * as an operator. */
#include "dense/cholesky/cholesky.h"

#include <inttypes.h>

#include "accessor/plan/plan.h"
#include "accessor/view.h"
#include "core/memory.h"
#include "dense/cholesky/estimates.h"
#include "dense/cholesky/factor.h"
#include "dense/cholesky/tile_choice.h"
#include "dense/tile/factors.h"
#include "dense/tile/view.h"

static const double usual_accuracy = 1e-9, tightening = 1e-3, tightest = 1e-15;

static mopla_status solve_columns(mopla_operator *base, const tile *X, const tile *Y)
{
    const triangle *L = &((const cholesky *)base)->L;
    tall_copy(&L->tiling, X, Y);
    PASS(triangle_solve(L, false, Y));
    return triangle_solve(L, true, Y);
}

static void release(mopla_operator *base)
{
    triangle_release(&((cholesky *)base)->L);
    equilibration_release(base->ctx, &((cholesky *)base)->scaling);
}

static mopla_status get_equilibration(mopla_operator *base, mopla_operator *A, equilibration **e)
{
    cholesky *F = (cholesky *)base;
    *e = &F->scaling;
    const mopla_status status =
        F->scaling.rows ? MOPLA_OK
                        : equilibrate_symmetric(&F->L.tiling, A, F->L.scales, 1 / sqrt(F->unit), *e);
    if (status != MOPLA_OK)
        equilibration_release(base->ctx, *e);
    return status;
}

static mopla_status solve_scaled(mopla_operator *base, bool transposed, const tile *B)
{
    (void)transposed;
    const cholesky *F = (const cholesky *)base;
    PASS(tall_scale(&F->L.tiling, B, F->scaling.inverse_columns, B));
    PASS(triangle_solve(&F->L, false, B));
    PASS(triangle_solve(&F->L, true, B));
    return tall_scale(&F->L.tiling, B, F->scaling.inverse_columns, B);
}

void mopla_cholesky_options_init(mopla_cholesky_options *options, size_t size)
{
    const mopla_cholesky_options defaults = MOPLA_CHOLESKY_OPTIONS_INIT;
    sized_init(&defaults, options, size);
}

mopla_status cholesky_read_options(mopla_context *ctx, const mopla_cholesky_options *given,
                                   mopla_cholesky_options *options)
{
    *options = (mopla_cholesky_options)MOPLA_CHOLESKY_OPTIONS_INIT;
    PASS(sized_read(ctx, "mopla_cholesky_options", given, options));
    if (options->accuracy == -1)
        options->accuracy = plan_accuracy(ctx, usual_accuracy);
    if (!(options->accuracy >= 0 && options->accuracy < 1))
        return INVALID(ctx, "the accuracy is %g, but must be from 0 to below 1, such as 1e-9",
                       options->accuracy);
    if ((unsigned)options->arithmetic > MOPLA_ARITHMETIC_MIXED ||
        (unsigned)options->conversion > MOPLA_CONVERSION_AT_RECEIVER ||
        (unsigned)options->tiles > MOPLA_TILES_LOW_RANK)
        return INVALID(ctx, "the options' arithmetic, conversion or kind of tiles is not one of its choices");
    if (options->tile_size < 0 || options->tile_size > MOPLA_MAX_TILE_SIZE)
        return INVALID(ctx, "the tile size is %" PRId64 ", but must be 1 to %d, or 0", options->tile_size,
                       MOPLA_MAX_TILE_SIZE);
    return MOPLA_OK;
}

/* Sets *succeeded unless a tighter accuracy might do better. There are count^2 tiles, and the squares of
 * their errors add. */
static mopla_status attempt(cholesky *F, mopla_operator *H, const mopla_cholesky_options *options,
                            const diagonal_scaling *s, const estimates *a, bool *succeeded)
{
    const tiling *t = &F->L.tiling;
    const bool mixed = options->arithmetic == MOPLA_ARITHMETIC_MIXED && !F->low_rank;
    factoring f = {.L = &F->L,
                   .t = t,
                   .A = H,
                   .options = options,
                   .report = &F->report,
                   .unit = a->unit,
                   .A_norms = a->tile_norms,
                   .sketches = a->sketches.entries && F->report.retries == 0 ? &a->sketches : NULL,
                   .allowed = F->report.accuracy * a->safe_norm / (double)t->count / (mixed ? 2 : 1),
                   .narrowest = mixed ? t->traits.narrowest : MOPLA_CLASS_FP64,
                   .low_rank = F->low_rank && F->report.accuracy > 0};
    F->allowed = f.allowed;
    PASS(factor_run(&f));
    if (f.failed_pivot && !f.rounded)
        return FAILURE(t->ctx, MOPLA_NOT_DEFINITE,
                       "the matrix is not positive definite: pivot %" PRId64
                       " is not positive, so it is indefinite or singular to working precision",
                       f.failed_pivot);
    double scaled_error = INFINITY;
    if (!f.failed_pivot)
        PASS(estimate_factor(&F->L, a, &F->report, &scaled_error));
    F->base.info.rounded = f.rounded;
    *succeeded = !f.failed_pivot && (!f.rounded || fmax(F->report.backward_error, scaled_error * s->spread) <=
                                                       options->accuracy);
    return MOPLA_OK;
}

static mopla_status choose_tiling(cholesky *F, mopla_operator *A)
{
    PASS(choose_tiles(A, &F->options, &F->L.tiling, &F->low_rank));
    return context_agree(A->ctx, triangle_create(&F->L));
}

/* The diagonal can be read only once tiles are distributed. If it calls for scaling, the samples that chose
 * them were misleading. */
static mopla_status factor(cholesky *F, mopla_operator *A)
{
    mopla_status status;
    diagonal_scaling s;
    estimates a = {0};
    TRY(diagonal_scaling_find(&F->L.tiling, A, &s));
    dense_view scaled = view_scaled(A, s.scales);
    mopla_operator *H = s.scales ? &scaled.base : A;
    if (s.scales) {
        triangle_release(&F->L);
        F->L = (triangle){.tiling.ctx = A->ctx};
        TRY(choose_tiling(F, H));
    }
    TRY(estimate_matrix(&F->L.tiling, A, H, &s, F->low_rank, &a));
    for (;;) {
        bool succeeded;
        TRY(attempt(F, H, &F->options, &s, &a, &succeeded));
        if (succeeded)
            break;
        const double tighter = F->report.accuracy * tightening;
        F->report = (mopla_cholesky_info){.accuracy = tighter < tightest ? 0 : tighter,
                                          .retries = F->report.retries + 1};
        triangle_clear(&F->L);
    }
    F->report.log_determinant += s.log_determinant;
    F->unit = s.unit;
    F->L.scales = s.scales;
    s.scales = NULL;
done:
    estimates_release(F->base.ctx, &a);
    diagonal_scaling_release(F->base.ctx, &s);
    return status;
}

static void describe_tiles(cholesky *F)
{
    const tiling *t = &F->L.tiling;
    mopla_cholesky_info *report = &F->report;
    for (int64_t i = 0; i < t->count; i++)
        for (int64_t j = 0; j <= i; j++) {
            const stored_tile *stored = triangle_at(&F->L, i, j);
            const int64_t rank = stored->low_rank_form.rank;
            F->base.info.formats |= i == j ? F->L.columns[j].diagonal_formats : stored_formats(stored);
            if (rank == 0)
                continue;
            report->low_rank_tiles++;
            report->largest_rank = max64(report->largest_rank, rank);
            report->mean_rank += (double)rank;
            report->low_rank_bytes += triangle_bytes(&F->L, i, j, stored->format);
            report->low_rank_fp64_bytes += rank * (tiling_rows(t, i) + t->size) * (int64_t)sizeof(double);
        }
    report->mean_rank /= (double)max64(report->low_rank_tiles, 1);
}

static void describe_storage(cholesky *F)
{
    const tiling *t = &F->L.tiling;
    mopla_operator_info *info = &F->base.info;
    mopla_cholesky_info *report = &F->report;
    report->size = sizeof *report;
    report->tile_size = t->size;
    report->tile_rows = t->count;
    report->host_bytes = F->L.host_bytes;
    info->entries = triangle_index(t->n, 0);
    info->bytes = info->iteration_bytes = report->bytes = F->L.bytes;
    info->fp64_bytes = report->fp64_bytes = info->entries * (int64_t)sizeof(double);
    report->tiles = F->low_rank && report->accuracy > 0 ? MOPLA_TILES_LOW_RANK : MOPLA_TILES_DENSE;
    describe_tiles(F);
    info->iteration_formats = info->formats;
}

static mopla_status widen(mopla_operator *base, mopla_operator *A, mopla_work_monitor monitor, void *user)
{
    cholesky *F = (cholesky *)base;
    mopla_cholesky_options options = F->options;
    mopla_operator *made;
    options.accuracy = 0;
    options.monitor = monitor;
    options.monitor_user = user;
    PASS(mopla_cholesky_create(A, &options, &made));
    cholesky *wide = (cholesky *)made;
    const triangle narrow = F->L;
    F->L = wide->L;
    F->report = wide->report;
    F->low_rank = wide->low_rank;
    F->scaling.condition = 0;
    base->info = made->info;
    wide->L = narrow;
    mopla_operator_destroy(made);
    return MOPLA_OK;
}

static mopla_fallback *fallback(mopla_operator *base)
{
    return &((cholesky *)base)->fallback;
}

static const factors_kind cholesky_kind = {{.apply = apply_as_column,
                                            .apply_transposed = apply_as_column,
                                            .apply_columns = solve_columns,
                                            .widen = widen,
                                            .release = release},
                                           get_equilibration,
                                           solve_scaled,
                                           fallback,
                                           .scales_best = true};

mopla_status mopla_cholesky_create(mopla_operator *A, const mopla_cholesky_options *given,
                                   mopla_operator **created)
{
    if (created)
        *created = NULL;
    if (!A)
        return MOPLA_INVALID_INPUT;
    mopla_context *ctx = A->ctx;
    mopla_cholesky_options options;
    PASS(context_agree(
        ctx, !created ? INVALID(ctx, "the place for the factor's handle is NULL")
             : !A->kind->fill || A->kind->general
                 ? INVALID(ctx, "the Cholesky factorisation needs a dense symmetric matrix or a covariance")
                 : cholesky_read_options(ctx, given, &options)));
    mopla_status status;
    const int64_t n = A->info.rows;
    PASS(CHECK_SAME(ctx, "order and options", (double)n, (double)options.tile_size, options.accuracy,
                    options.arithmetic, options.conversion, options.tiles));
    cholesky *F = operator_allocate(ctx, &cholesky_kind.kind, sizeof *F, n, n);
    TRY(context_agree(ctx, F ? MOPLA_OK : MOPLA_OUT_OF_MEMORY));
    F->options = options;
    TRY(choose_tiling(F, A));
    F->report.accuracy = options.accuracy;
    TRY(synchronize_all(ctx, n > 0 ? factor(F, A) : MOPLA_OK));
    describe_storage(F);
    *created = operator_retain(&F->base);
done:
    mopla_operator_destroy((mopla_operator *)F);
    return status;
}

static mopla_status as_cholesky(const mopla_operator *factor, const cholesky **F)
{
    if (!factor)
        return MOPLA_INVALID_INPUT;
    *F = (const cholesky *)factor;
    return factor->kind == &cholesky_kind.kind
               ? MOPLA_OK
               : INVALID(factor->ctx, "the operator is not a Cholesky factor");
}

mopla_status mopla_cholesky_describe(const mopla_operator *factor, mopla_cholesky_info *info)
{
    const cholesky *F;
    PASS(as_cholesky(factor, &F));
    return sized_write(factor->ctx, "mopla_cholesky_info", &F->report, info);
}

mopla_status mopla_cholesky_describe_tile(const mopla_operator *factor, int64_t row, int64_t col,
                                          mopla_tile_info *info)
{
    const cholesky *F;
    PASS(as_cholesky(factor, &F));
    if (col < 0 || col > row || row >= F->L.tiling.count)
        return INVALID(factor->ctx, "the factor has no tile (%" PRId64 ", %" PRId64 ")", row, col);
    const stored_tile *stored = triangle_at(&F->L, row, col);
    const mopla_tile_info ours = {sizeof ours, triangle_bytes(&F->L, row, col, stored->format),
                                  stored->format, stored->arithmetic, stored->low_rank_form.rank};
    return sized_write(factor->ctx, "mopla_tile_info", &ours, info);
}

mopla_status mopla_cholesky_solve_triangle(mopla_operator *factor, bool transposed, int64_t columns,
                                           double *B, int64_t ldb)
{
    const cholesky *F;
    tile right;
    PASS(as_cholesky(factor, &F));
    PASS(context_agree(factor->ctx,
                       check_columns(factor->ctx, "B", factor->info.rows, columns, B, ldb, &right)));
    PASS(CHECK_SAME(factor->ctx, "number of columns and transposition", (double)columns, transposed));
    return synchronize_all(factor->ctx, triangle_solve(&F->L, transposed, &right));
}

mopla_status mopla_cholesky_multiply(mopla_operator *factor, bool transposed, int64_t columns,
                                     const double *X, int64_t ldx, double *Y, int64_t ldy)
{
    const cholesky *F;
    tile from, to;
    PASS(as_cholesky(factor, &F));
    PASS(check_operands(factor, columns, X, ldx, Y, ldy, &from, &to));
    PASS(CHECK_SAME(factor->ctx, "transposition", transposed));
    return synchronize_all(factor->ctx, triangle_multiply(&F->L, transposed, &from, &to));
}
