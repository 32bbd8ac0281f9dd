/** The version, and what a call can return. */
#ifndef MOPLA_STATUS_H
#define MOPLA_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MOPLA_VERSION_MAJOR 0
#define MOPLA_VERSION_MINOR 1
#define MOPLA_VERSION_PATCH 2

#ifdef __cplusplus
#define MOPLA_API extern "C" __attribute__((visibility("default")))
#else
#define MOPLA_API extern __attribute__((visibility("default")))
#endif

typedef enum mopla_status {
    MOPLA_OK = 0,
    MOPLA_NOT_CONVERGED, /**< the report and the message say why */
    MOPLA_SINGULAR,      /**< a block or pivot cannot be inverted */
    MOPLA_OVERFLOW,      /**< a value is outside the range of its format */
    MOPLA_INVALID_INPUT, /**< a bad argument, or a file that is missing or malformed */
    MOPLA_NOT_SYMMETRIC, /**< the method needs a symmetric matrix */
    MOPLA_OUT_OF_MEMORY,
    MOPLA_DEVICE_ERROR, /**< no such device or instruction set, or the device failed */
    MOPLA_CANNOT_WRITE,
    MOPLA_CANCELLED,       /**< the monitor asked to stop */
    MOPLA_CALLBACK_FAILED, /**< an operator's callback returned non-zero */
    MOPLA_NOT_DEFINITE     /**< the matrix is not positive definite */
} mopla_status;

/** The version of the library that is loaded, as "major.minor.patch". */
MOPLA_API const char *mopla_version(void);

/** The BLAS that is loaded, with its version and kernels where it tells them. */
MOPLA_API const char *mopla_blas_name(void);

/** A short name such as "out of memory". mopla_context_message has the cause. */
MOPLA_API const char *mopla_status_name(mopla_status status);

#endif
