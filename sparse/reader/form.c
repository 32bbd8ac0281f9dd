#include "sparse/reader/form.h"

#include "core/memory.h"

/* Far above the rounding of an assembly, or of a file with seven digits; CG does not notice less. */
static const double most_asymmetry = 1e-6;

/* A row as it is first seen, before the matrix's sign is known. */
enum { POSITIVE = 1, NEGATIVE = 2, COUPLED = 4, SIGHTS = 8 };

void form_release(mopla_context *ctx, matrix_form *form)
{
    host_release(ctx, form->roles);
    *form = (matrix_form){.revision = -1};
}

mopla_status form_refuse(mopla_context *ctx, const matrix_form *form)
{
    return FAILURE(ctx, MOPLA_NOT_SYMMETRIC,
                   "the matrix is not symmetric, which CG, MINRES and Cholesky need (it differs from its "
                   "transpose by about %.0e of its size); if it is one triangle of a symmetric matrix, "
                   "declare it so",
                   form->asymmetry);
}

mopla_status has_mixed_diagonal(mopla_operator *A, double *work, bool *is_mixed, int *sign)
{
    mopla_context *ctx = A->ctx;
    value_stats inverse;
    matrix_extract_diagonal(A, work);
    ctx->backend->vector->invert(ctx, A->info.rows, work);
    PASS(context_agree_on_gpu(ctx, stats_on_device(ctx, A->info.rows, work, &inverse)));
    const int64_t seen =
        context_allreduce(ctx, REDUCE_OR,
                          !stats_is_finite(&inverse)
                              ? POSITIVE | NEGATIVE
                              : (inverse.highest > 0 ? POSITIVE : 0) | (inverse.lowest < 0 ? NEGATIVE : 0));
    *is_mixed = seen == (POSITIVE | NEGATIVE);
    *sign = seen == NEGATIVE ? -1 : 1;
    return MOPLA_OK;
}

static void see_row(void *sights, int64_t row, int32_t count, const int32_t *columns, const double *values)
{
    double diagonal = 0;
    bool is_coupled = false;
    for (int32_t k = 0; k < count; k++) {
        diagonal += columns[k] == row ? values[k] : 0;
        is_coupled |= columns[k] != row;
    }
    ((uint8_t *)sights)[row] = (diagonal > 0   ? POSITIVE
                                : diagonal < 0 ? NEGATIVE
                                               : 0) |
                               (is_coupled ? COUPLED : 0);
}

static mopla_status see_rows(mopla_operator *A, uint8_t **sights)
{
    mopla_status status;
    row_reader reader;
    TRY(reader_open(A, &reader));
    TRY(HOST_NEW(A->ctx, reader.rows, sights));
    TRY(reader_visit(&reader, see_row, *sights));
done:
    reader_close(&reader);
    return status;
}

static void assign_roles(mopla_operator *A, matrix_form *form)
{
    int64_t seen[SIGHTS] = {0};
    for (int64_t row = 0; row < A->info.rows; row++)
        seen[form->roles[row]]++;
    A->ctx->communicator->allreduce(A->ctx, REDUCE_SUM, seen, SIGHTS);
    const int voters = seen[COUPLED | POSITIVE] + seen[COUPLED | NEGATIVE] > 0 ? COUPLED : 0,
              usual = seen[voters | NEGATIVE] > seen[voters | POSITIVE] ? NEGATIVE : POSITIVE;
    form->sign = usual == NEGATIVE ? -1 : 1;
    form->constraints = seen[COUPLED] + seen[COUPLED | (usual ^ (POSITIVE | NEGATIVE))];
    const row_role empty = form->is_symmetric ? ROW_FREE : ROW_ZEROED;
    for (uint8_t *role = form->roles; role < form->roles + A->info.rows; role++)
        *role = *role & COUPLED ? (*role & usual ? ROW_FREE : ROW_CONSTRAINT) : *role ? ROW_FIXED : empty;
    form->fixed = seen[POSITIVE] + seen[NEGATIVE] + (empty == ROW_ZEROED ? seen[0] : 0);
}

static mopla_status make_mask(const mopla_operator *A, const matrix_form *form, double **mask)
{
    PASS(HOST_NEW(A->ctx, A->info.rows, mask));
    for (int64_t row = 0; row < A->info.rows; row++)
        (*mask)[row] = !form_is_fixed(form, row);
    return MOVE_TO_DEVICE(A->ctx, A->info.rows, mask);
}

static mopla_status test_lifting(mopla_operator *A, double *const work[4], matrix_form *form)
{
    mopla_status status;
    double *mask = NULL, asymmetry;
    TRY(context_agree(A->ctx, make_mask(A, form, &mask)));
    TRY(matrix_measure_asymmetry(A, mask, work, &asymmetry));
    form->lifts = !(asymmetry > most_asymmetry);
done:
    device_release(A->ctx, mask);
    return status;
}

static mopla_status examine(mopla_operator *A, double *const work[4], matrix_form *form)
{
    bool is_mixed;
    PASS(matrix_measure_asymmetry(A, NULL, work, &form->asymmetry));
    form->is_symmetric = !(form->asymmetry > most_asymmetry);
    PASS(has_mixed_diagonal(A, work[0], &is_mixed, &form->sign));
    if (form->is_symmetric && !is_mixed)
        return MOPLA_OK;
    PASS(context_agree(A->ctx, see_rows(A, &form->roles)));
    assign_roles(A, form);
    return form->fixed > 0 ? test_lifting(A, work, form) : MOPLA_OK;
}

mopla_status form_find(mopla_operator *A, double *const work[4], matrix_form *form)
{
    *form = (matrix_form){A->revision, .is_symmetric = true, .sign = 1};
    const mopla_status status = can_read_rows(A) ? examine(A, work, form) : MOPLA_OK;
    if (status != MOPLA_OK)
        form_release(A->ctx, form);
    return status;
}
