/* A Mat as Mopla holds it: packed, with a preconditioner, and on several ranks perhaps partitioned anew.
 * All ranks of the Mat make each call. */
#ifndef MOPLA_PETSC_SYSTEM_H
#define MOPLA_PETSC_SYSTEM_H

#include <petscksp.h>

#include <mopla/mopla.h>

#if defined(PETSC_USE_COMPLEX) || !defined(PETSC_USE_REAL_DOUBLE) || PETSC_VERSION_LT(3, 18, 0)
#error "Mopla needs PETSc 3.18 or later, with real doubles"
#endif

/* What a system is built with. */
typedef struct system_settings {
    char device[32];
    PetscInt threads, block_size;
    mopla_format storage;
    MatNullSpace near_null; /* borrowed, or NULL */
    PetscBool is_automatic; /* M is the automatic preconditioner, and not multigrid alone */
    PetscBool is_transposed;
} system_settings;

/* While these stay the same, new values are tried in the packed pattern. A Mat's nonzero state would not tell
 * whether they fit, since MatShift raises it where a rank has no rows. */
typedef struct system_source {
    PetscObjectId matrix, near_null;
} system_source;

typedef struct linear_system {
    mopla_context *ctx;
    mopla_operator *A, *M; /* NULL for a Mat without entries */
    int64_t rows;          /* this rank's, after any partition */
    double *b, *x;         /* in the context's memory */
    mopla_status status;   /* of the last set-up, whose cause the context has */

    IS order; /* the Mat's number of each of those rows; NULL unless it was partitioned */
    VecScatter partition;
    Vec partitioned;

    /* What it was made from. */
    PetscBool is_automatic, is_transposed;
    system_source source;
    Vec probe, image; /* a random vector, and the Mat's product with it */
    PetscInt block_size, near_null_count, builds, refreshes;

    /* The KSP's, which ends when the values change. It is good for another solve if it reads A, and the null
     * space is the same. */
    mopla_solver *solver;
    PetscBool solver_reads_A, solver_knows_null_space;
    PetscObjectId null_space;
} linear_system;

/* Build the system, or give it new values if nothing else has changed. A numerical failure is left in
 * s->status. */
PetscErrorCode system_set_up(linear_system *s, Mat P, const system_settings *settings);
PetscErrorCode system_destroy(linear_system *s);

/* Whether s->A is `A` as it is now. A Mat's state would not tell, since the blocks of a MATNEST, or arrays
 * that a Mat borrows, can change without it. */
PetscErrorCode system_holds(const linear_system *s, Mat A, PetscBool *holds);

/* y = A x, or A' x in a transposed system. */
PetscErrorCode system_multiply(const linear_system *s, Mat A, Vec x, Vec y);

/* Copy between a Vec and a vector of the context's. */
PetscErrorCode system_take(linear_system *s, Vec from, double *to);
PetscErrorCode system_give(linear_system *s, const double *from, Vec to);

/* The vectors of a space, its constant included, one after another in host memory. PetscFree frees them. */
PetscErrorCode system_take_space(linear_system *s, MatNullSpace space, PetscInt *count, double **vectors);

/* rows.c */

/* Whether a Mat can list its entries, as a shell cannot. */
PetscErrorCode has_entries(Mat A, PetscBool *has);

/* This rank's rows, with the columns of the whole. `csr` reads the arrays of `local`. */
typedef struct own_rows {
    Mat local;
    mopla_csr csr;
} own_rows;

PetscErrorCode rows_get(Mat A, PetscBool is_transposed, own_rows *rows);
PetscErrorCode rows_restore(own_rows *rows);

/* Mopla meets infinities on purpose, so its work runs without the traps of -fp_trap. */
#define CALL_WITHOUT_TRAPS(call)                       \
    do {                                               \
        PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF)); \
        const PetscErrorCode outcome = (call);         \
        PetscCall(PetscFPTrapPop());                   \
        PetscCall(outcome);                            \
    } while (0)

/* Raise a status that is not MOPLA_OK as PETSc's error. */
#define CHECK_MOPLA(comm, ctx, call)                                                                        \
    do {                                                                                                    \
        const mopla_status raised = (call);                                                                 \
        PetscCheck(raised == MOPLA_OK, comm, raised == MOPLA_OUT_OF_MEMORY ? PETSC_ERR_MEM : PETSC_ERR_LIB, \
                   "Mopla: %s", mopla_context_message(ctx));                                                \
    } while (0)

#endif
