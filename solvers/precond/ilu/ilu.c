/* Building and applying incomplete factors. The diagonal is shifted until the elimination is sound and the
 * solves are stable (Manteuffel 1980; Chow and Saad 1997). The values are then rounded as far as a probe
 * shows to be harmless. */
#include "solvers/precond/ilu/ilu.h"

#include "accessor/plan/plan.h"
#include "accessor/round.h"
#include "core/memory.h"
#include "core/random.h"
#include "sparse/csr/algebra.h"

enum { STREAM = 26, MOST_SHIFTS = 24 };

/* Beside a diagonal of 1. Each failure triples it. ILUT costs more to try, so its steps are tenfold. */
static const double first_shift = 0.003;

/* Stable factors have ||A M b|| near ||b||. Dropped entries can make it grow exponentially along the rows. */
static const double most_growth = 1e4;

/* The most that fp16 may change A M b, over ||b||. */
static const double most_change = 0.02;

typedef struct ilu_builder {
    mopla_context *ctx;
    host_csr A; /* matched, scaled and in the schedule's order */
    matching m;
    schedule s;
    double *host, *device; /* three vectors, and two */
} ilu_builder;

void ilu_release(mopla_context *ctx, incomplete_factors *ilu)
{
    member_array arrays[FACTOR_ARRAYS];
    for (int k = ilu_list_arrays(ilu, arrays); k-- > 0;)
        device_release(ctx, member_data(arrays[k]));
    device_release(ctx, ilu->F.work);
    host_release(ctx, ilu->stage_start);
    *ilu = (incomplete_factors){0};
}

void ilu_apply(mopla_context *ctx, const incomplete_factors *ilu, const double *b, double *x)
{
    for (int64_t step = 0; step < 2 * ilu->stage_count; step++) {
        const int triangle = step < ilu->stage_count ? LOWER : UPPER;
        const int32_t *stage =
            ilu->stage_start + (triangle == LOWER ? step : 2 * ilu->stage_count - 1 - step);
        ctx->backend->ilu->substitute(ctx, &ilu->F,
                                      &(substitution){triangle, stage[0], stage[1] - stage[0], b, x});
    }
}

void ilu_describe(mopla_context *ctx, const incomplete_factors *ilu, mopla_operator_info *info)
{
    incomplete_factors copy = *ilu;
    member_array arrays[FACTOR_ARRAYS];
    int64_t sums[2] = {ilu->rows, 0};
    for (int k = ilu_list_arrays(&copy, arrays); k-- > 0;)
        sums[1] += arrays[k].bytes;
    for (const sparse_triangle *T = ilu->F.triangles; T <= ilu->F.triangles + UPPER; T++)
        sums[0] += T->near_count + T->far_count;
    ctx->communicator->allreduce(ctx, REDUCE_SUM, sums, 2);
    info->entries = sums[0];
    info->iteration_bytes = sums[1];
    info->bytes = sums[1] + info->total_rows * (int64_t)sizeof *ilu->F.work;
    info->fp64_bytes = 12 * info->entries + 4 * (info->total_rows + 1);
    info->formats = info->iteration_formats = (mopla_format_set)context_allreduce(
        ctx, REDUCE_OR, (int64_t)format_set_of(ilu->F.triangles->values.format));
}

/* y = A M b for the scaled A and a random b. *change = ||y - the last y|| / ||b||. */
static mopla_status probe(const ilu_builder *b, const incomplete_factors *ilu, double *change)
{
    mopla_context *ctx = b->ctx;
    const host_csr A = b->A;
    const size_t bytes = (size_t)A.rows * sizeof(double);
    double *given = b->host, *x = given + A.rows, *y = x + A.rows, squares = 0;
    for (int64_t j = 0; j < A.rows; j++)
        given[b->m.row_of[j]] = random_probe(STREAM, j, 0) / b->m.left[j];
    PASS(ctx->backend->memory->upload(ctx, given, b->device, bytes));
    ilu_apply(ctx, ilu, b->device, b->device + A.rows);
    PASS(ctx->backend->memory->download(ctx, b->device + A.rows, given, bytes));
    for (int64_t i = 0; i < A.rows; i++)
        x[i] = given[b->s.order[i]] / b->m.right[b->s.order[i]];
    for (int64_t i = 0; i < A.rows; i++) {
        double sum = 0;
        for (int64_t e = A.start[i]; e < A.start[i + 1]; e++)
            sum += A.value[e] * x[A.column[e]];
        squares += (sum - y[i]) * (sum - y[i]);
        y[i] = sum;
    }
    *change = sqrt(squares / (double)max64(A.rows, 1)) / 0.75;
    return MOPLA_OK;
}

static mopla_status try_shift(const ilu_builder *b, const ilu_design *design, double shift,
                              mopla_format format, incomplete_factors *ilu, bool *is_sound)
{
    mopla_status status;
    elimination e = {0};
    double growth;
    ilu_release(b->ctx, ilu);
    TRY(eliminate(b->ctx, &b->A, &b->s, design, shift, &e, is_sound));
    if (!*is_sound)
        goto done;
    TRY(ilu_pack(b->ctx, &e, &b->s, &b->m, format, ilu));
    memset(b->host + 2 * b->A.rows, 0, (size_t)b->A.rows * sizeof *b->host);
    TRY(probe(b, ilu, &growth));
    *is_sound = growth <= most_growth && isfinite(ilu->largest);
done:
    elimination_release(b->ctx, &e);
    return status;
}

/* Round the values to `format`. If `may_refuse`, keep them as they are unless the probe hardly changes. */
static mopla_status narrow(const ilu_builder *b, mopla_format format, bool may_refuse,
                           incomplete_factors *ilu)
{
    mopla_status status;
    incomplete_factors other = *ilu;
    double change = 0;
    other.F.triangles[LOWER].values.data = other.F.triangles[UPPER].values.data = NULL;
    for (int k = LOWER; k <= UPPER; k++) {
        const sparse_triangle *T = &ilu->F.triangles[k];
        TRY(view_round(b->ctx, &T->values, T->near_count + T->far_count, ilu->largest, format,
                       &other.F.triangles[k].values));
    }
    if (may_refuse)
        TRY(probe(b, &other, &change));
    if (change <= most_change) {
        const incomplete_factors wide = *ilu;
        *ilu = other;
        other = wide;
    }
done:
    device_release(b->ctx, other.F.triangles[LOWER].values.data);
    device_release(b->ctx, other.F.triangles[UPPER].values.data);
    return status;
}

static mopla_status factor(const ilu_builder *b, const ilu_design *design, incomplete_factors *ilu)
{
    const mopla_format named = plan_storage(b->ctx, ID_PRECONDITIONER, design->storage),
                       first = format_to_round_from(named);
    bool is_sound = false;
    for (int k = 0; k < MOST_SHIFTS && !is_sound; k++)
        PASS(try_shift(b, design,
                       k == 0             ? 0
                       : design->drop > 0 ? first_shift * pow(10, k)
                                          : first_shift * pow(3, k - 1),
                       first, ilu, &is_sound));
    if (!is_sound)
        return FAILURE(b->ctx, MOPLA_OVERFLOW, "no shift of the diagonal gives stable incomplete factors");
    ilu->is_definite = design->is_definite;
    return named == first ? MOPLA_OK
                          : narrow(b, named == MOPLA_AUTO ? MOPLA_FP16 : named, named == MOPLA_AUTO, ilu);
}

mopla_status ilu_build(mopla_operator *A, const matrix_form *form, const ilu_design *design,
                       incomplete_factors *ilu)
{
    mopla_context *ctx = A->ctx;
    mopla_status status;
    ilu_builder b = {.ctx = ctx};
    host_csr block;
    TRY(read_own_block(A, form, form->lifts && design->is_definite, &block));
    TRY(csr_match(ctx, design->is_definite ? EXCHANGE_NEVER : EXCHANGE_FREELY, &block, &b.m));
    TRY(schedule_create(ctx, &block, &b.s));
    TRY(csr_permute(ctx, &block, b.s.order, b.s.order, &b.A));
    rows_release(ctx, &block);
    TRY(HOST_NEW(ctx, 3 * b.A.rows, &b.host));
    TRY(DEVICE_NEW(ctx, 2 * b.A.rows, &b.device));
    TRY(factor(&b, design, ilu));
done:
    rows_release(ctx, &block);
    rows_release(ctx, &b.A);
    matching_release(ctx, &b.m);
    schedule_release(ctx, &b.s);
    host_release(ctx, b.host);
    device_release(ctx, b.device);
    return synchronize_all(ctx, status);
}
