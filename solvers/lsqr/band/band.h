/* LSQR's own preconditioner: the inverse of a band of B' B, plus the products of a few long rows.
 *
 * Each row of A is cut into its runs of adjacent columns. The normal matrix of those runs is a narrow band,
 * which is definite if A has full rank. It falls into blocks wherever no run joins two neighbours: for Gaia,
 * one for each star and one for each axis of the attitude. */
#ifndef MOPLA_SOLVERS_LSQR_BAND_BAND_H
#define MOPLA_SOLVERS_LSQR_BAND_BAND_H

#include "core/operator/operator.h"
#include "solvers/lsqr/band/kernels.h"
#include "sparse/matrix/part.h"

typedef struct band_source {
    mopla_operator *A;   /* stores rows */
    const double *roots; /* of the rows' weights, or NULL */
    const double *sizes; /* the norms of B's columns */
    double typical_norm;
    double *work; /* has A's rows */
} band_source;

/* What the factor shows of B' B. */
typedef struct band_summary {
    int64_t outliers;  /* pivots that are far from the typical one, of which each slows plain LSQR */
    int64_t dependent; /* columns that depend on their neighbours, and so each give a null vector */
    bool is_whole;     /* the band is nearly all of B' B */
} band_summary;

/* Make the operator that is near (B' B)^-1. Collective. */
mopla_status band_create(const band_source *source, mopla_operator **M, band_summary *summary);

/* How many copies of `length` sums a walk over A should have; and adding them all to the first. */
int walk_copies(const mopla_operator *A, int64_t length);
void walk_merge(mopla_context *ctx, const walk_sums *sums);

/* The rest is shared by this folder's files. */

typedef struct band {
    mopla_operator base;
    band_factor factor;
    /* The long rows take Z Z' from the factor's inverse. Z is stored by columns. */
    int long_count;
    double *Z, *coefficients;
} band;

/* survey.c. Choose the width and this process's long rows, and number those among all processes'. Collective.
 */
mopla_status band_survey(const band_source *source, row_walk *walk, int *first_long, int *long_count,
                         bool *is_whole);

/* Walk over this process's rows, and leave the sums in the first copy. */
void band_walk(const mopla_operator *A, const row_walk *walk, const walk_sums *sums);

/* factor.c. Factor a band that is on the host, with its diagonal, in units of the typical norm. It is
 * overwritten. f->width must be set. Collective. */
mopla_status band_factorise(const band_source *source, double *entries, band_factor *f,
                            band_summary *summary);

/* long_rows.c. Turn the long rows in M->Z, which are in units of the typical norm, into Z. Collective. */
mopla_status band_absorb_long_rows(band *M, double typical_norm);

/* y -= Z Z' x. Collective. */
void band_subtract_long_rows(const band *M, const double *x, double *y);

#endif
