/* The entries of a process's rows whose x is another's. They are one more part of the packed matrix, after
 * the others, with a row for each row that has any and a column for each ghost. The other parts work while
 * the ghosts travel. */
#ifndef MOPLA_SPARSE_MATRIX_BORDER_H
#define MOPLA_SPARSE_MATRIX_BORDER_H

#include "core/distributed/halo.h"
#include "sparse/matrix/matrix.h"

typedef struct border {
    halo halo;
    int64_t rows;
    int32_t *listed, *order; /* on the host: its rows among the process's, and each ghost's column */
    int64_t unsent_begin,
        unsent_end; /* on a CPU: entries of x, in whole vectors, that no other process needs */
    /* In back-end memory. */
    int32_t *places;       /* `listed` again */
    double *ghosts, *sums; /* its x and y */
    double *spare;         /* for a sweep that does not keep its u */
    stored_rows stored;
} border;

/* On every process: give A a border from its far entries, if any process has some. */
mopla_status border_create(sparse_matrix *A);
void border_release(sparse_matrix *A);
int64_t border_bytes(const sparse_matrix *A);

/* Far entries, which are overwritten, as rows of the border. Release those in any case. */
mopla_status border_assemble(const sparse_matrix *A, triplets *far, csr_rows *rows, survey *values);

/* Send for p's ghosts; and once the other parts have left their product, add the border's. */
void border_start(const sparse_matrix *A, const double *x);
void border_finish(const sparse_matrix *A, read_width width, const product *p);

/* For the sparse kind. */
mopla_status border_prepare_sweeps(mopla_operator *A);
void border_sweep(mopla_operator *A, read_width width, const sweep *s);

#endif
