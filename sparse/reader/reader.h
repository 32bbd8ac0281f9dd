/* Reading the rows of a sparse operator on the host, from its exact values. */
#ifndef MOPLA_SPARSE_READER_READER_H
#define MOPLA_SPARSE_READER_READER_H

#include "sparse/matrix/matrix.h"

/* Where a row is in its part's slices. */
typedef struct row_place {
    int32_t slice;
    uint32_t tile : 27, member : 2, lane : 3; /* in a sliced matrix, `tile` is the part */
} row_place;

typedef struct row_reader {
    mopla_operator *A;
    int64_t rows, ghosts;
    int64_t longest;    /* a bound on the entries of a row */
    matrix_part *parts; /* in host memory, with any off-diagonal block last */
    int64_t part_count;
    row_place *places;
    row_place *remote_places; /* or NULL. A row with no remote entry has the slice -1 */
} row_reader;

static inline bool can_read_rows(const mopla_operator *A)
{
    return A->kind->extract_blocks;
}

/* A is square. On a GPU this copies its arrays to the host. */
mopla_status reader_open(mopla_operator *A, row_reader *r);
void reader_close(row_reader *r);

/* List a row's entries that are not zero, and return their number. The lists have room for r->longest + 1.
 * Columns from r->rows on are ghosts, and come last. */
int32_t reader_row(const row_reader *r, int64_t row, int32_t *columns, double *values);

/* Call `visit` on each row, from several threads. */
typedef void (*row_visitor)(void *job, int64_t row, int32_t count, const int32_t *columns,
                            const double *values);
mopla_status reader_visit(const row_reader *r, row_visitor visit, void *job);

/* Given a number for each row, append those of the ghosts. Collective. */
mopla_status reader_fill_ghosts(const row_reader *r, double *values);

/* Whether a row's sum is within `tolerance` of the sum of its magnitudes. */
static inline bool sums_to_zero(int32_t count, const double *values, double tolerance)
{
    double sum = 0, size = 0;
    for (int32_t k = 0; k < count; k++) {
        sum += values[k];
        size += fabs(values[k]);
    }
    return fabs(sum) <= tolerance * size;
}

#endif
