/** The tuner: finds the fastest plan whose error, against FP64 storage, is small enough. */
#ifndef MOPLA_TUNE_H
#define MOPLA_TUNE_H

#include <mopla/plan.h>

#define MOPLA_MAX_TUNE_REPEATS 99

typedef struct mopla_trial {
    size_t size;
    bool is_reference; /**< in the first run, in FP64: keep its result, to compare with */
    double time_limit; /**< in seconds. A run that takes longer has lost, and may end as MOPLA_CANCELLED */
    double error;      /**< for the function to set, except in the reference: 0 or more, in any measure */
    double seconds;    /**< it may set this too, if only part of the call should count */
} mopla_trial;

/** Do the work once under the context's plan: make its buffers and solvers, and destroy them.
 *
 *  A failure rules out that plan. The tuning ends only if the reference fails, or at MOPLA_CANCELLED within
 *  the time limit. */
typedef mopla_status (*mopla_trial_function)(void *user, mopla_trial *trial);

typedef struct mopla_tune_options {
    size_t size;
    double max_error;
    double margin;   /**< for the recorded ranges, which buffers that have no other are given */
    int64_t repeats; /**< of each of the two or three finalists, whose medians decide */
} mopla_tune_options;

#define MOPLA_TUNE_OPTIONS_INIT                  \
    {                                            \
        sizeof(mopla_tune_options), 1e-6, 0.1, 3 \
    }
MOPLA_API void mopla_tune_options_init(mopla_tune_options *options, size_t size);

typedef struct mopla_tuning mopla_tuning;

/** Try plans for the ids that the work uses, at most five for each id and seven more, and leave the best in
 *  the context. The plan as it stood is one of them, and is kept unless another is faster by 3% or it misses
 *  the error. On failure the plan is unchanged; MOPLA_NOT_CONVERGED means that not even FP64 met the error.
 *
 *  No buffer may exist. Only max_error bounds the formats: declared tolerances do not. A format that a
 *  solver's options name is not tuned, and holds in the reference too.
 *
 *  options and tuning may be NULL. On several ranks all call it, and the largest time and error count. */
MOPLA_API mopla_status mopla_tune(mopla_context *ctx, mopla_trial_function work, void *user,
                                  const mopla_tune_options *options, mopla_tuning **tuning);
MOPLA_API void mopla_tuning_destroy(mopla_tuning *tuning);

typedef struct mopla_candidate_info {
    size_t size;
    mopla_status status; /**< of the work; MOPLA_CANCELLED if it was stopped as too slow */
    int runs;
    bool on_front; /**< no other is as accurate and faster */
    bool chosen;
    double seconds;
    double error; /**< the largest of its runs; infinite unless the status is MOPLA_OK */
} mopla_candidate_info;

#define MOPLA_CANDIDATE_INFO_INIT                                     \
    {                                                                 \
        sizeof(mopla_candidate_info), MOPLA_OK, 0, false, false, 0, 0 \
    }

/** Candidates count from 0, in the order tried: FP64, the plan as it stood, and then the others. */
MOPLA_API int64_t mopla_tuning_count(const mopla_tuning *tuning);
MOPLA_API mopla_status mopla_tuning_describe(const mopla_tuning *tuning, int64_t candidate,
                                             mopla_candidate_info *info);

/** Id k of those that were tuned, and a candidate's choice for it: a format's name, an accuracy, or for the
 *  plan as it stood "given" if that set one and otherwise "auto". NULL past the last. They last as long as
 *  the tuning. */
MOPLA_API const char *mopla_tuning_id(const mopla_tuning *tuning, int64_t k);
MOPLA_API const char *mopla_tuning_choice(const mopla_tuning *tuning, int64_t candidate, int64_t k);

#endif
