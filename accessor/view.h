/* Laying out and dispatching on a mopla_view. */
#ifndef MOPLA_ACCESSOR_VIEW_H
#define MOPLA_ACCESSOR_VIEW_H

#include <mopla/codec.h>

/* Each plane is padded, so that a SIMD load of LANES codes may start at its last code. */
enum { LANES = 8 };

/* The layout of n values; `data` is left to the caller. Planes start on cache lines. */
MOPLA_INLINE mopla_view view_packed(mopla_format format, int64_t n, double scale)
{
    const mopla_view view = {sizeof view, format, 1, (n + LANES + 31) / 32 * 32, scale, NULL};
    return view;
}

static inline mopla_view view_segmented(int segments, int64_t n)
{
    mopla_view view = view_packed(segments == 2 ? MOPLA_SEG32 : MOPLA_SEG16, n, 1);
    view.planes = segments;
    return view;
}

static inline int64_t view_bytes(const mopla_view *view)
{
    return view->planes * view->plane_stride * mopla_codec_bytes(view->format);
}

/* The format that a view's planes add up to. */
static inline mopla_format view_reading(const mopla_view *view)
{
    const int bytes = view->planes * mopla_codec_bytes(view->format);
    return view->planes == 1 ? view->format
           : bytes == 4      ? MOPLA_SEG32
           : bytes == 6      ? MOPLA_SEG48
                             : MOPLA_FP64;
}

/* Drop trailing planes until the view reads as `reading`. False if it never does. */
static inline bool view_narrow_to(mopla_view *view, mopla_format reading)
{
    while (view->planes > 1 && view_reading(view) != reading)
        view->planes--;
    return view_reading(view) == reading;
}

/* Given to a kernel in place of a constant format: it must ask the view which it is. */
#define FORMAT_AT_RUN_TIME MOPLA_AUTO

/* The format that a dispatched kernel is to use with the scalar codecs. */
MOPLA_INLINE mopla_format format_for(mopla_format dispatched, const mopla_view *view)
{
    return dispatched == FORMAT_AT_RUN_TIME ? view->format : dispatched;
}

static inline mopla_format_set format_set_of(mopla_format format)
{
    return (mopla_format_set)1 << format;
}

/* DISPATCH(view, kernel, arguments...) calls kernel(format, planes, arguments...) with constants, so that the
 * compiler specialises it. Large kernels use DISPATCH_COMMON, which does so only for what automatic storage
 * picks; the other formats share one copy, which is given FORMAT_AT_RUN_TIME and must ask the view. */
#define DISPATCH_CASE(view, FORMAT, PLANES, kernel, ...)            \
    if ((view)->format == (FORMAT) && (view)->planes == (PLANES)) { \
        kernel(FORMAT, PLANES, __VA_ARGS__);                        \
        break;                                                      \
    }

/* A quick build for the sanitizers leaves out these copies, whose source is that of the others. */
#ifdef FEWER_FORMATS
#define DISPATCH_SHORT_FLOATS(view, kernel, ...)
#else
#define DISPATCH_SHORT_FLOATS(view, kernel, ...)            \
    DISPATCH_CASE(view, MOPLA_FP32, 1, kernel, __VA_ARGS__) \
    DISPATCH_CASE(view, MOPLA_FP16, 1, kernel, __VA_ARGS__) \
    DISPATCH_CASE(view, MOPLA_BF16, 1, kernel, __VA_ARGS__)
#endif

#define DISPATCH_COMMON(view, kernel, ...)                       \
    do {                                                         \
        DISPATCH_CASE(view, MOPLA_FP64, 1, kernel, __VA_ARGS__)  \
        DISPATCH_SHORT_FLOATS(view, kernel, __VA_ARGS__)         \
        DISPATCH_CASE(view, MOPLA_SEG32, 1, kernel, __VA_ARGS__) \
        DISPATCH_CASE(view, MOPLA_SEG32, 2, kernel, __VA_ARGS__) \
        kernel(FORMAT_AT_RUN_TIME, (view)->planes, __VA_ARGS__); \
    } while (0)

/* Call kernel(format, arguments...) with a constant format whose codes are as wide as this one's. */
#define DISPATCH_WIDTH(format, kernel, ...)      \
    do {                                         \
        if (mopla_codec_bytes(format) == 8)      \
            kernel(MOPLA_FP64, __VA_ARGS__);     \
        else if (mopla_codec_bytes(format) == 4) \
            kernel(MOPLA_SEG32, __VA_ARGS__);    \
        else if (mopla_codec_bytes(format) == 2) \
            kernel(MOPLA_SEG16, __VA_ARGS__);    \
        else                                     \
            kernel(MOPLA_SEG48, __VA_ARGS__);    \
    } while (0)

/* `(view, kernel, arguments...)` travels through the format list as one argument. */
#define DISPATCH_UNPACK(...) __VA_ARGS__
#define DISPATCH_ROTATED(FORMAT, view, ...) DISPATCH_CASE(view, FORMAT, 1, __VA_ARGS__)
#define DISPATCH_EXPANDED(...) DISPATCH_ROTATED(__VA_ARGS__)
#define DISPATCH_LISTED(call, ID, name, bits, exponent, fraction) \
    DISPATCH_EXPANDED(MOPLA_##ID, DISPATCH_UNPACK call)

#define DISPATCH(view, kernel, ...)                                     \
    do {                                                                \
        MOPLA_FORMAT_LIST(DISPATCH_LISTED, (view, kernel, __VA_ARGS__)) \
        DISPATCH_CASE(view, MOPLA_SEG32, 2, kernel, __VA_ARGS__)        \
        DISPATCH_CASE(view, MOPLA_SEG16, 2, kernel, __VA_ARGS__)        \
        DISPATCH_CASE(view, MOPLA_SEG16, 3, kernel, __VA_ARGS__)        \
        kernel(MOPLA_SEG16, 4, __VA_ARGS__);                            \
    } while (0)

#endif
