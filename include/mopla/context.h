/** A context says where work runs and where memory comes from, and holds the last failure's message. */
#ifndef MOPLA_CONTEXT_H
#define MOPLA_CONTEXT_H

#include <mopla/status.h>

typedef struct mopla_context mopla_context;

typedef struct mopla_context_options {
    size_t size;
    /** "cpu" (or NULL), "cuda" for the calling thread's current GPU, or "cuda:N". A device that is not there
     *  is an error, never the CPU. Vectors given to a CUDA context are in that GPU's memory. */
    const char *device;
    /** "portable", "avx2", "avx512" or "neon". NULL takes $MOPLA_ISA, or else the best that the CPU runs. */
    const char *instruction_set;
    /** 1 to 4096, or 0 for OpenMP's count at the time of the call. */
    int threads;
    /** The source of host memory: both functions or neither. They are called only from the thread that called
     *  Mopla. allocate returns NULL when it cannot; release is never given NULL. */
    void *(*allocate)(void *user, size_t bytes, size_t alignment);
    void (*release)(void *user, void *memory);
    void *allocator_user;
    /** A cudaStream_t of that GPU, borrowed for the context's life; NULL is the legacy default stream. A call
     *  queues its work behind what is on the stream, and returns when that work is done. */
    void *stream;
} mopla_context_options;

#define MOPLA_CONTEXT_OPTIONS_INIT                                           \
    {                                                                        \
        sizeof(mopla_context_options), NULL, NULL, 0, NULL, NULL, NULL, NULL \
    }
MOPLA_API void mopla_context_options_init(mopla_context_options *options, size_t size);

/** On failure *ctx is still to be destroyed: it holds only the message, or is NULL if memory ran out. */
MOPLA_API mopla_status mopla_context_create(const mopla_context_options *options, mopla_context **ctx);
MOPLA_API void mopla_context_destroy(mopla_context *ctx);

/** The cause of the last failure, valid until the next call on the context or its objects. Never NULL. Rows,
 *  columns and entries are counted from 1 in messages. */
MOPLA_API const char *mopla_context_message(const mopla_context *ctx);

/** For a context of mopla/mpi.h, on all its ranks: the first failure among their statuses, with that rank's
 *  message. It lets all stop together after a step that each took alone. On one process it returns status. */
MOPLA_API mopla_status mopla_context_agree(mopla_context *ctx, mopla_status status);

/** "cpu" or "cuda"; the GPU's index, or -1; and what the context's host code runs on. */
MOPLA_API const char *mopla_context_device(const mopla_context *ctx);
MOPLA_API int mopla_context_gpu(const mopla_context *ctx);
MOPLA_API const char *mopla_context_instruction_set(const mopla_context *ctx);
MOPLA_API int mopla_context_threads(const mopla_context *ctx);

typedef struct mopla_gpu_info {
    size_t size;
    char name[256];
    int64_t memory_bytes;
    int major, minor; /**< the compute capability */
} mopla_gpu_info;

#define MOPLA_GPU_INFO_INIT                 \
    {                                       \
        sizeof(mopla_gpu_info), "", 0, 0, 0 \
    }

/** Describe the GPU that "cuda:index" names, without starting it. ctx is any context, and takes the message:
 *  MOPLA_DEVICE_ERROR says whether the module, the driver or the GPU is missing. */
MOPLA_API mopla_status mopla_gpu_describe(mopla_context *ctx, int index, mopla_gpu_info *info);

/** A vector of n zeros in the context's memory, for code that serves any device. A CPU context takes any host
 *  array just as well. The vector keeps its context alive. */
MOPLA_API mopla_status mopla_vector_create(mopla_context *ctx, int64_t n, double **vector);
MOPLA_API void mopla_vector_destroy(mopla_context *ctx, double *vector);

/** Copy n values between host memory and the context's memory, and wait until they are there. */
MOPLA_API mopla_status mopla_vector_upload(mopla_context *ctx, int64_t n, const double *host, double *vector);
MOPLA_API mopla_status mopla_vector_download(mopla_context *ctx, int64_t n, const double *vector,
                                             double *host);

#endif
