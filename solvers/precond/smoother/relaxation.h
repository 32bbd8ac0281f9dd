/* Jacobi sweeps on a sparse matrix, for the solver and the smoother. */
#ifndef MOPLA_SOLVERS_PRECOND_SMOOTHER_RELAXATION_H
#define MOPLA_SOLVERS_PRECOND_SMOOTHER_RELAXATION_H

#include "core/operator/operator.h"
#include "solvers/precond/smoother/jacobi_step.h"

typedef struct relaxation {
    mopla_operator *A; /* borrowed */
    mopla_operator *diagonal;
    int64_t revision; /* of A, when the diagonal was inverted */
    /* How many planes each slice reads, if A is packed and may come to have them. */
    uint8_t *planes;
    int64_t slice_count;
    double slices[MAX_PLANES]; /* of all processes, by their planes; all 0 until they have been judged */
    uint8_t *waiting;          /* as in a jacobi_step */
    int64_t bytes;             /* of all processes */
} relaxation;

mopla_status check_omega(mopla_context *ctx, double omega);

/* Prepare sweeps on A. Returns MOPLA_SINGULAR, with a message that names it, for a zero on the diagonal. */
mopla_status relaxation_create(mopla_operator *A, bool widens, relaxation *R);
void relaxation_release(relaxation *R);

/* Follow any change of A's values, and read it narrow again. */
mopla_status relaxation_begin(relaxation *R);

/* The first sweep from x = 0 needs no product: x = omega D^-1 b. */
void relaxation_start(const relaxation *R, double omega, const double *b, double *x);

/* One sweep. The step's inverse is filled in here. READ_NARROW reads each slice's own planes. The sums are
 * this process's alone. */
mopla_status relaxation_sweep(const relaxation *R, read_precision width, jacobi_step step);

/* Widen the slices that need it, and say whether any did. The inverse, most_planes and slices are filled in
 * here. Does nothing unless A is segmented. */
mopla_status relaxation_widen(relaxation *R, widening w, bool *widened);

/* The formats in which slices are read, and the narrowest of them. */
mopla_format_set relaxation_formats(const relaxation *R, mopla_format *narrowest);

#endif
