/* The two fields of a saddle point [K B'; B -C], and the user's matrix for its Schur complement. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "cli/common/print.h"
#include "cli/solve/solve.h"

static mopla_status read_fields(mopla_context *ctx, const char *path, int64_t n, double *fields,
                                solve_outcome *outcome)
{
    const mopla_status status = mopla_context_agree(ctx, mopla_vector_read(ctx, path, n, fields));
    for (int64_t row = 0; status == MOPLA_OK && row < n; row++)
        if (fields[row] != 0 && fields[row] != 1) {
            snprintf(outcome->message, sizeof outcome->message,
                     "--fields gives unknown %" PRId64 " the field %g, but a saddle point has fields 0 and 1",
                     row + 1, fields[row]);
            return MOPLA_INVALID_INPUT;
        }
    return status;
}

/* NaN if the row has no other entry. The arrays are the library's own: 64-bit starts and 32-bit columns. */
static double coupled_diagonal(const mopla_csr *csr, int64_t row, int64_t column)
{
    const int64_t *start = csr->row_start;
    const int32_t *columns = csr->column;
    double diagonal = 0;
    bool is_coupled = false;
    for (int64_t k = start[row]; k < start[row + 1]; k++) {
        diagonal += columns[k] == column ? csr->value[k] : 0;
        is_coupled |= columns[k] != column && csr->value[k] != 0;
    }
    return is_coupled ? diagonal : NAN;
}

/* By the rule of mopla_multigrid_options, which applies it only after the rows have been shared out. */
static void find_fields(const mopla_csr *csr, double *fields)
{
    const int64_t n = csr->cols, first = ranks_sum_before(csr->rows);
    int64_t positive = 0, negative = 0, second = 0;
    for (int64_t row = 0; row < csr->rows; row++)
        fields[first + row] = coupled_diagonal(csr, row, first + row);
    ranks_gather(fields, first, csr->rows);
    ranks_share(fields, (size_t)n * sizeof *fields);
    for (int64_t row = 0; row < n; row++) {
        positive += fields[row] > 0;
        negative += fields[row] < 0;
    }
    for (int64_t row = 0; row < n; row++) {
        const bool is_second = negative > positive ? fields[row] >= 0 : fields[row] <= 0;
        fields[row] = is_second;
        second += is_second;
    }
    for (int64_t row = 0; 2 * second > n && row < n; row++)
        fields[row] = 0;
}

mopla_status load_fields(mopla_context *ctx, const solve_request *request, const mopla_csr *csr,
                         linear_system *s, solve_outcome *outcome)
{
    const int64_t n = csr->cols;
    if (!request->fields && !request->coords)
        return MOPLA_OK;
    mopla_status status;
    double *fields = calloc((size_t)n + 1, sizeof *fields);
    s->place = calloc((size_t)n + 1, sizeof *s->place);
    TRY(agree_on_room(ctx, fields && s->place, outcome));
    if (request->fields)
        TRY(read_fields(ctx, request->fields, n, fields, outcome));
    else
        find_fields(csr, fields);
    for (int64_t row = 0; row < n; row++) {
        s->place[row] = fields[row] == 0 ? row - s->second_count : -1;
        s->second_count += fields[row] != 0;
    }
done:
    free(fields);
    return status;
}

mopla_status create_schur_inverse(mopla_context *ctx, const char *path, mopla_operator **inverse,
                                  solve_outcome *outcome)
{
    mopla_status status;
    mopla_csr *csr = NULL;
    mopla_operator *S = NULL;
    const double start = seconds_now();
    TRY(mopla_csr_read(ctx, path, &csr));
    outcome->setup_seconds -= seconds_now() - start; /* reading is not counted */
    TRY(mopla_sparse_create(ctx, csr, NULL, &S));
    TRY(mopla_multigrid_create(S, NULL, inverse));
done:
    if (status != MOPLA_OK && csr)
        snprintf(outcome->message, sizeof outcome->message, "--schur: %s", mopla_context_message(ctx));
    mopla_operator_destroy(S);
    mopla_csr_destroy(csr);
    return status;
}
