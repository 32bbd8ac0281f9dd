/** The caller's own arrays, in the formats of the context's plan, on the host and on the device.
 *
 *  Kernels reach them through mopla_get and mopla_put in codec.h, on the context's stream. Each side's memory
 *  is taken, and zeroed, when it is first used. In a CPU context the two sides are one. */
#ifndef MOPLA_BUFFER_H
#define MOPLA_BUFFER_H

#include <mopla/plan.h>

typedef struct mopla_buffer mopla_buffer;

/** One side of a buffer, valid for the buffer's life. A CUDA kernel takes it by value. */
typedef struct mopla_buffer_view {
    size_t size;
    mopla_format format;
    int64_t length;
    void *data;
    double scale, inverse_scale; /**< value = decoded code * scale */
    double lowest, highest;      /**< mopla_put leaves a mark of any value that is not between these */
    uint64_t *marks;
} mopla_buffer_view;

#define MOPLA_BUFFER_VIEW_INIT                                           \
    {                                                                    \
        sizeof(mopla_buffer_view), MOPLA_AUTO, 0, NULL, 0, 0, 0, 0, NULL \
    }

/** n values. Any number of buffers can have one id, and an id of which the plan says nothing is FP64. */
MOPLA_API mopla_status mopla_buffer_create(mopla_context *ctx, const char *id, int64_t n,
                                           mopla_buffer **buffer);
MOPLA_API void mopla_buffer_destroy(mopla_buffer *buffer);

MOPLA_API mopla_status mopla_buffer_get_view(mopla_buffer *buffer, mopla_side side, mopla_buffer_view *view);

/** Copy the codes from the host's side to the device's, or back, and wait. These and the next two end with
 *  mopla_plan_check, so that no result of a value out of range is delivered in silence. */
MOPLA_API mopla_status mopla_buffer_upload(mopla_buffer *buffer);
MOPLA_API mopla_status mopla_buffer_download(mopla_buffer *buffer);

/** Fill the host's side from n doubles in host memory, or widen it into them. */
MOPLA_API mopla_status mopla_buffer_pack(mopla_buffer *buffer, const double *values);
MOPLA_API mopla_status mopla_buffer_unpack(mopla_buffer *buffer, double *values);

/** Of one side; and all that its uploads and downloads have moved. */
MOPLA_API int64_t mopla_buffer_bytes(const mopla_buffer *buffer);
MOPLA_API int64_t mopla_buffer_bytes_moved(const mopla_buffer *buffer);

#endif
