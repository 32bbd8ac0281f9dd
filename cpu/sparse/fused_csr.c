/* The fused product over a caller's own CSR arrays, a row at a time. */
#include "cpu/sparse/fused.h"

/* A row costs a step besides its entries. */
static int64_t work_before(const csr_view *A, int64_t row)
{
    return csr_start(A, row) / LANES + row;
}

static int64_t work(const matrix_part *part)
{
    return work_before(&part->csr, part->csr.rows);
}

static int64_t unit_at(const matrix_part *part, int64_t done)
{
    int64_t low = 0;
    for (int64_t step = (int64_t)1 << 31; step > 0; step /= 2)
        if (low + step <= part->csr.rows && work_before(&part->csr, low + step - 1) < done)
            low += step;
    return low;
}

static void reach(const unit_range *rows, column_span windows[WINDOWS])
{
    const csr_view A = rows->part->csr;
    for (int64_t e = csr_start(&A, rows->begin), end = csr_start(&A, rows->end); e < end; e++)
        span_include(&windows[0], csr_column(&A, e), csr_column(&A, e) + 1);
}

MOPLA_INLINE double fused_rows(int column_bits, const unit_range *rows, const fused_product s, double *Atu)
{
    csr_view A = rows->part->csr;
    A.column_bits = column_bits;
    double squares = 0;
    for (int64_t row = rows->begin; row < rows->end; row++) {
        const double u = fused_row(&s, s.x ? csr_row_sum(&A, row, s.x) : 0, row, &squares);
        for (int64_t e = csr_start(&A, row), end = csr_start(&A, row + 1); e < end && s.Atu; e++)
            Atu[csr_column(&A, e)] += fused_term(&s, A.value[e], u);
    }
    return squares;
}

static double run(const unit_range *rows, const mopla_view *values, const fused_product *s,
                  double *const Atu_windows[WINDOWS])
{
    (void)values;
    return rows->part->csr.column_bits == 32 ? fused_rows(32, rows, *s, Atu_windows[0])
                                             : fused_rows(64, rows, *s, Atu_windows[0]);
}

const layout_kernels ISA_NAME(csr_layout) = {work, unit_at, reach, run};
