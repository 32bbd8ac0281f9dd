/** Precision plans: the format of each named buffer, for the caller's own arrays and for the solvers'.
 *
 *  A context has one plan, which starts empty. An id has up to 63 letters, digits, '_', '-' and '.', starts
 *  with a letter or '_', and is the same in any letter case. All code that names it gets the same format.
 *
 *  The solvers' ids are "matrix", "preconditioner", "basis", "factor" and "ranks". The plan decides for an
 *  object that is made while it holds, if that object's options leave the choice automatic. */
#ifndef MOPLA_PLAN_H
#define MOPLA_PLAN_H

#include <math.h>

#include <mopla/context.h>
#include <mopla/format.h>

#define MOPLA_MAX_PLAN_IDS 500

/** Each value v of the range is stored to within max(tolerance |v|, absolute_tolerance), in the narrowest
 *  format that can do so. NaN leaves a number open; with neither tolerance nor format, it is FP64.
 *
 *  The solvers scale their own buffers, so theirs take only a format or a tolerance, and the matrix a range.
 *  For a Cholesky factor the tolerance, or else the format's roundoff, is its accuracy. */
typedef struct mopla_plan_entry {
    size_t size;
    double lowest, highest;
    double tolerance;
    /** If it is open and the range holds zero, values below a millionth of the largest are allowed the error
     *  of one of that size. */
    double absolute_tolerance;
    mopla_format format;
    double scale; /**< with a named format: a power of two, or 0 for one that suits the range */
} mopla_plan_entry;

#define MOPLA_PLAN_ENTRY_INIT                                       \
    {                                                               \
        sizeof(mopla_plan_entry), NAN, NAN, NAN, NAN, MOPLA_AUTO, 0 \
    }
MOPLA_API void mopla_plan_entry_init(mopla_plan_entry *entry, size_t size);

/** Open loop: what the program knows of an id. It may be said again, but a different one is refused, and so
 *  is a first one while a buffer of that id exists. */
MOPLA_API mopla_status mopla_plan_declare(mopla_context *ctx, const char *id, const mopla_plan_entry *entry);

/** User-controlled: an entry's range takes the place of the declared one, and its format or tolerances take
 *  that of all the rest. NULL withdraws the entry. No buffer of the id may exist. */
MOPLA_API mopla_status mopla_plan_set(mopla_context *ctx, const char *id, const mopla_plan_entry *entry);

/** Set the entries of a YAML file, in place of all that were set or recorded. No buffer may exist. On failure
 *  the plan is unchanged. On several ranks all call this and the next three. */
MOPLA_API mopla_status mopla_plan_read(mopla_context *ctx, const char *path);

/** Write each id's range, tolerances and chosen format, under the rules of io.h. */
MOPLA_API mopla_status mopla_plan_write(mopla_context *ctx, const char *path);

/** Closed loop. Between these two, at which no buffer may exist, all that the plan decides is FP64 and the
 *  values put into buffers are noted. The end merges the ranges of the host, the device and all ranks, widens
 *  them by `margin` (such as 0.1) of their size, and sets them in the plan. */
MOPLA_API mopla_status mopla_plan_begin_recording(mopla_context *ctx);
MOPLA_API mopla_status mopla_plan_end_recording(mopla_context *ctx, double margin);

/** Wait for the context's stream, and return MOPLA_OVERFLOW if a value outside its range, or not finite, has
 *  been put into any of this rank's buffers and has not been reported. Each call reports one id. */
MOPLA_API mopla_status mopla_plan_check(mopla_context *ctx);

typedef enum mopla_side { MOPLA_SIDE_HOST = 0, MOPLA_SIDE_DEVICE } mopla_side;

typedef enum mopla_plan_mode {
    MOPLA_PLAN_OPEN_LOOP = 0,
    MOPLA_PLAN_CLOSED_LOOP,
    MOPLA_PLAN_USER_CONTROLLED
} mopla_plan_mode;

typedef struct mopla_plan_info {
    size_t size;
    mopla_plan_mode mode;
    mopla_format format; /**< MOPLA_AUTO where a solver is left to choose */
    double scale;
    double lowest, highest; /**< NaN if it has no range */
    /** By mopla_side: the extremes of the last recording, over all ranks. NaN if that side put no value. */
    double recorded_lowest[2], recorded_highest[2];
} mopla_plan_info;

#define MOPLA_PLAN_INFO_INIT                                                        \
    {                                                                               \
        sizeof(mopla_plan_info), MOPLA_PLAN_OPEN_LOOP, MOPLA_AUTO, 0, 0, 0, {0, 0}, \
        {                                                                           \
            0, 0                                                                    \
        }                                                                           \
    }

/** What the plan now gives an id. */
MOPLA_API mopla_status mopla_plan_describe(mopla_context *ctx, const char *id, mopla_plan_info *info);

/** A warning that names the ids which were set but have not been used, or "". It is lent until the next. */
MOPLA_API const char *mopla_plan_remark(mopla_context *ctx);

#endif
