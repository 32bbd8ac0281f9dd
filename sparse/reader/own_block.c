/* A process's diagonal block of a matrix as host CSR, for a factorisation. */
#include "core/memory.h"
#include "sparse/reader/form.h"

typedef struct block_reading {
    const matrix_form *form;
    bool lifts;
    host_csr *block; /* whose entries are only counted while it has no room for them */
} block_reading;

static void take_row(void *data, int64_t row, int32_t count, const int32_t *columns, const double *values)
{
    const block_reading *job = data;
    const host_csr B = *job->block;
    const bool is_lifted = job->lifts && form_is_fixed(job->form, row);
    const int64_t start = B.column ? B.start[row] : 0;
    int64_t e = start;
    for (int32_t k = 0; k < count; k++) {
        if (columns[k] >= B.cols || (job->lifts && columns[k] != row && form_is_fixed(job->form, columns[k])))
            continue;
        if (B.column) {
            B.column[e] = columns[k];
            B.value[e] = is_lifted ? copysign(values[k], job->form->sign) : values[k];
        }
        e++;
    }
    if (!B.column) {
        B.start[row + 1] = max64(e, 1);
    } else if (e == start) {
        B.column[e] = (int32_t)row;
        B.value[e] = job->form->sign;
    }
}

mopla_status read_own_block(mopla_operator *A, const matrix_form *form, bool lifts, host_csr *block)
{
    mopla_context *ctx = A->ctx;
    mopla_status status;
    row_reader reader;
    block_reading job = {form, lifts, block};
    *block = (host_csr){.rows = A->info.rows, .cols = A->info.rows};
    TRY(reader_open(A, &reader));
    TRY(HOST_NEW(ctx, block->rows + 1, &block->start));
    TRY(reader_visit(&reader, take_row, &job));
    TRY(csr_allocate_entries(ctx, block));
    TRY(reader_visit(&reader, take_row, &job));
    TRY(csr_sort_and_sum(ctx, block));
done:
    reader_close(&reader);
    return status;
}
