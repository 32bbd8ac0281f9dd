/* One attempt at the tile Cholesky factorisation, and what its files share. */
#ifndef MOPLA_DENSE_FACTOR_H
#define MOPLA_DENSE_FACTOR_H

#include "dense/triangle.h"

typedef struct factoring {
    triangle *L;
    const tiling *t;
    mopla_operator *A;
    const mopla_cholesky_options *options;
    mopla_cholesky_report *report;
    double unit;           /* an even power of two near A's largest entry; the next two are over it */
    const double *A_norms; /* of its tiles, by triangle_index */
    double allowed;        /* each tile's error from its storage, and as much again from narrow arithmetic */
    mopla_class narrowest;
    int64_t device_limit;

    /* The outcome. */
    bool rounded;         /* something was narrower than FP64, or dropped */
    int64_t failed_pivot; /* counted from 1; or 0 */

    /* The current column, and its workspace. */
    int64_t k;
    double *panel;      /* column k, in FP64 */
    double *pivot_tile; /* L_kk, where another process owns it */
    char *row_memory[CLASSES], *row_arrivals;
    tile
        *row[CLASSES]; /* L_kj for each j, in each class's operands; the two fp16 classes share the first's */
    bool class_in_use[CLASSES];
    int64_t *targets, target_count; /* the process's tile rows below the diagonal */
    double *measures, *fetched;     /* on the device and the host: see factor.c */
    int *pivot_status;
} factoring;

/* factor.c. Fill L from A, or stop at a failed pivot. The caller sets the fields before the outcome. */
mopla_status factor_run(factoring *f);

/* update.c. The class of each tile's updates, as far as A can tell. */
void update_plan_classes(factoring *f);

/* Settle column k's classes, and bring row k to every process in the formats that they need. */
mopla_status update_prepare(factoring *f);

/* The tasks that leave this process's share of A_ik - sum L_ij L_kj' in the panel. */
int64_t update_task_count(const factoring *f);
mopla_status update_task(const factoring *f, int64_t index, int worker);

/* The format for a second copy of tile (i, j), to be streamed to the updates that will read it. */
mopla_format update_travel_format(const factoring *f, int64_t i, int64_t j);

#endif
