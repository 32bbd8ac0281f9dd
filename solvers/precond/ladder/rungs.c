/* Building, applying and describing each rung. */
#include "solvers/precond/ladder/preconditioner.h"

#include "core/memory.h"
#include "dense/vector.h"
#include "solvers/precond/block_jacobi/jacobi.h"

/* Of ILUT, where the caller has named none. */
static const double usual_drop = 1e-3;

static void describe_hierarchy(const preconditioner *M, mopla_operator_info *info)
{
    const hierarchy *h = &M->parts.hierarchy;
    const int64_t kept = nodes_bytes(&M->design.nodes) + 32 * M->second.count +
                         (M->second.total > 0 ? 8 * M->A->info.rows : 0);
    int64_t values = 0, saved = 0;
    for (const level *lv = h->levels; lv < h->levels + h->count; lv++) {
        const int64_t own = lv->A.entries + lv->P.entries + lv->R.entries;
        values += own;
        saved += own * (8 - mopla_codec_bytes((mopla_format)lv->info.format));
        info->iteration_bytes += lv->info.bytes;
        info->iteration_formats = info->formats |= format_set_of((mopla_format)lv->info.format);
    }
    info->levels = h->count;
    info->entries = context_allreduce(M->base.ctx, REDUCE_SUM, values);
    info->bytes = info->iteration_bytes + context_allreduce(M->base.ctx, REDUCE_SUM, kept);
    info->fp64_bytes = info->bytes + context_allreduce(M->base.ctx, REDUCE_SUM, saved);
}

static void describe(preconditioner *M)
{
    const mopla_operator_info *A = &M->A->info;
    const rung_parts *parts = &M->parts;
    mopla_operator_info info = {sizeof info,
                                A->rows,
                                A->cols,
                                .total_rows = A->total_rows,
                                .total_cols = A->total_cols,
                                .first_row = A->first_row,
                                .first_col = A->first_col};
    if (parts->rung == RUNG_JACOBI)
        info = parts->jacobi->info;
    else if (is_multigrid(parts->rung))
        describe_hierarchy(M, &info);
    else if (parts->rung == RUNG_DIRECT)
        direct_describe(parts->direct, &info);
    else
        ilu_describe(M->base.ctx, &parts->ilu, &info);
    M->base.info = info;
    M->base.revision++;
    if (M->outer) {
        M->outer->info = info;
        M->outer->revision++;
    }
}

preconditioner_traits rung_traits(const mopla_operator *base)
{
    static const char *const names[RUNGS] = {"block-jacobi", "amg", "amg", "ilu", "ilut", "lu"};
    const preconditioner *M = (const preconditioner *)base;
    const rung r = M->parts.rung;
    const bool has_fields = is_multigrid(r) && M->second.total > 0;
    const mopla_method method = r == RUNG_DIRECT                             ? MOPLA_METHOD_DIRECT
                                : r >= RUNG_ILU && !M->parts.ilu.is_definite ? MOPLA_METHOD_GMRES
                                : has_fields                                 ? MOPLA_METHOD_MINRES
                                                                             : MOPLA_METHOD_CG;
    return (preconditioner_traits){
        names[r],       method, r != RUNG_JACOBI, has_fields, M->experience.is_singular, M->experience.advice,
        M->is_automatic};
}

mopla_status preconditioner_find_form(preconditioner *M)
{
    mopla_context *ctx = M->base.ctx;
    const int64_t n = M->A->info.rows;
    mopla_status status;
    double *work = NULL;
    if (M->form.revision == M->A->revision)
        return MOPLA_OK;
    form_release(ctx, &M->form);
    TRY(context_agree(ctx, DEVICE_NEW(ctx, 4 * n, &work)));
    TRY(form_find(M->A, (double *[]){work, work + n, work + 2 * n, work + 3 * n}, &M->form));
done:
    device_release(ctx, work);
    return status;
}

/* Blocks that are not blocks of the twin give way to the diagonal. */
static mopla_status build_jacobi(const preconditioner *M, mopla_operator **jacobi)
{
    mopla_block_jacobi_options options = MOPLA_BLOCK_JACOBI_OPTIONS_INIT;
    options.storage = M->design.storage;
    PASS(block_jacobi_create(M->given_A, &options, true, jacobi));
    if (M->A == M->given_A || (*jacobi)->twin)
        return MOPLA_OK;
    mopla_operator_destroy(*jacobi);
    options.max_block = 1;
    return block_jacobi_create(M->given_A, &options, true, jacobi);
}

static mopla_status build_multigrid(preconditioner *M, rung_parts *parts)
{
    parts->hierarchy = (hierarchy){M->A, .is_strong = parts->rung == RUNG_STRONG_MULTIGRID};
    PASS(hierarchy_build(&M->design, &M->form, &parts->hierarchy));
    return M->second.total > 0 && !M->second.given
               ? schur_invert_diagonal(M->A, &M->second, &parts->schur_inverse)
               : MOPLA_OK;
}

static mopla_status build_ilu(const preconditioner *M, rung_parts *parts)
{
    ilu_design design = M->ilu_design;
    design.drop = parts->rung == RUNG_ILU ? 0 : design.drop > 0 ? design.drop : usual_drop;
    design.is_definite = parts->rung == RUNG_ILU && form_suits_lanczos(&M->form) && M->form.constraints == 0;
    return ilu_build(M->A, &M->form, &design, &parts->ilu);
}

static mopla_status build_direct(preconditioner *M, rung_parts *parts)
{
    parts->direct = M->experience.analysis;
    M->experience.analysis = NULL;
    if (!parts->direct)
        PASS(direct_analyse(M->A, &M->form, &parts->direct, &M->experience.estimate));
    return direct_factor(M->base.ctx, parts->direct);
}

static mopla_status build(preconditioner *M, rung_parts *parts)
{
    if (parts->rung == RUNG_JACOBI)
        return build_jacobi(M, &parts->jacobi);
    PASS(preconditioner_find_form(M));
    return is_multigrid(parts->rung)    ? build_multigrid(M, parts)
           : parts->rung == RUNG_DIRECT ? build_direct(M, parts)
                                        : build_ilu(M, parts);
}

static void release_parts(mopla_context *ctx, rung_parts *parts)
{
    mopla_operator_destroy(parts->jacobi);
    hierarchy_release(&parts->hierarchy);
    device_release(ctx, parts->schur_inverse);
    ilu_release(ctx, &parts->ilu);
    direct_release(ctx, parts->direct);
}

mopla_status rung_take(preconditioner *M, rung r)
{
    mopla_context *ctx = M->base.ctx;
    rung_parts fresh = {.rung = r};
    const mopla_status status = synchronize_all(ctx, build(M, &fresh));
    M->experience.is_tried[r] = true;
    release_parts(ctx, status == MOPLA_OK ? &M->parts : &fresh);
    PASS(status);
    M->parts = fresh;
    M->built_revision = M->A->revision;
    describe(M);
    return MOPLA_OK;
}

static mopla_status apply_multigrid(const preconditioner *M, const double *b, double *x)
{
    mopla_context *ctx = M->base.ctx;
    const hierarchy *h = &M->parts.hierarchy;
    if (M->second.total > 0)
        vector_zero(ctx, M->base.info.rows, x);
    hierarchy_cycle(h, b, x);
    if (M->second.total > 0)
        PASS(schur_apply(M->A, h->sign, M->may_be_asymmetric, &M->second, M->parts.schur_inverse, b, x));
    if (h->sign < 0)
        vector_axpby(ctx, M->base.info.rows, -1, x, 0, x);
    return MOPLA_OK;
}

mopla_status rung_apply(const preconditioner *M, const double *b, double *x)
{
    const rung_parts *parts = &M->parts;
    if (parts->rung == RUNG_JACOBI)
        return operator_apply(jacobi_of(M), READ_EXACT, b, x, NULL);
    if (is_multigrid(parts->rung))
        return apply_multigrid(M, b, x);
    if (parts->rung == RUNG_DIRECT)
        return direct_apply(M->base.ctx, parts->direct, b, x);
    ilu_apply(M->base.ctx, &parts->ilu, b, x);
    return MOPLA_OK;
}

void experience_forget(preconditioner *M)
{
    direct_release(M->base.ctx, M->experience.analysis);
    M->experience = (experience){0};
}

void preconditioner_release(mopla_operator *base)
{
    preconditioner *M = (preconditioner *)base;
    release_parts(base->ctx, &M->parts);
    experience_forget(M);
    nodes_release(base->ctx, &M->design.nodes);
    second_field_release(base->ctx, &M->second);
    form_release(base->ctx, &M->form);
    mopla_operator_destroy(M->given_A);
}
