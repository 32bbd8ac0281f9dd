/** The storage formats. codec.h defines their bits. */
#ifndef MOPLA_FORMAT_H
#define MOPLA_FORMAT_H

#include <mopla/status.h>

/** X(with, ID, name, bits, exponent bits, fraction bits), append-only. A format without an exponent is a
 *  scaled integer. The seg formats are the leading bits of a double, and so have its whole range. */
#define MOPLA_FORMAT_LIST(X, with)       \
    X(with, FP64, fp64, 64, 11, 52)      \
    X(with, FP32, fp32, 32, 8, 23)       \
    X(with, FP16, fp16, 16, 5, 10)       \
    X(with, BF16, bf16, 16, 8, 7)        \
    X(with, SEG16, seg16, 16, 11, 4)     \
    X(with, SEG32, seg32, 32, 11, 20)    \
    X(with, SEG48, seg48, 48, 11, 36)    \
    X(with, FIXED16, fixed16, 16, 0, 15) \
    X(with, FIXED32, fixed32, 32, 0, 31)

#define MOPLA_FORMAT_ENUMERATOR(with, ID, name, bits, exponent, fraction) MOPLA_##ID,

typedef enum mopla_format {
    MOPLA_AUTO = 0, /**< not a format: leaves the choice to the library */
    MOPLA_FORMAT_LIST(MOPLA_FORMAT_ENUMERATOR, )
} mopla_format;

/** A set of formats: bit (1 << format) for each member. */
typedef uint64_t mopla_format_set;

/** "fp32", "auto" and so on; NULL past the last format, so that a loop can list them. */
MOPLA_API const char *mopla_format_name(mopla_format format);

/** Find a format, or MOPLA_AUTO, by its name in any letter case. */
MOPLA_API mopla_status mopla_format_parse(const char *name, mopla_format *format);

/** Bits per value; 0 if it is not a format. */
MOPLA_API int mopla_format_bits(mopla_format format);

/** The bound on the error of packing a value: relative to the value in a floating format (above its subnormal
 *  range), and to the array's largest value in a fixed one. */
MOPLA_API double mopla_format_roundoff(mopla_format format);

#endif
