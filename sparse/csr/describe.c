/* mopla_csr_describe: the sum, norm, non-zeros and symmetry of a caller's CSR matrix. */
#include "sparse/csr/host_csr.h"

mopla_status mopla_csr_describe(mopla_context *ctx, const mopla_csr *csr, mopla_csr_info *result)
{
    if (!context_is_usable(ctx))
        return MOPLA_INVALID_INPUT;
    mopla_status status;
    mopla_csr_info info = MOPLA_CSR_INFO_INIT;
    host_csr A;
    value_stats values;
    TRY(rows_import(ctx, csr, 0, &A, &values));
    const double magnitude = stats_magnitude(&values), unit = magnitude > 0 ? ldexp(1, ilogb(magnitude)) : 1;
    double squares = 0, lost = 0; /* Neumaier's summation: a matrix's entries often cancel */
    for (int64_t e = 0; e < rows_entries(&A); e++) {
        const double value = A.value[e], sum = info.sum + value;
        lost += fabs(info.sum) >= fabs(value) ? (info.sum - sum) + value : (value - sum) + info.sum;
        info.sum = sum;
        squares += (value / unit) * (value / unit);
        info.nonzeros += value != 0;
    }
    info.sum += isfinite(lost) ? lost : 0;
    info.frobenius_norm = sqrt(squares) * unit;
    info.symmetric = rows_are_symmetric(ctx, &A);
    TRY(sized_write(ctx, "mopla_csr_info", &info, result));
done:
    rows_release(ctx, &A);
    return status;
}
