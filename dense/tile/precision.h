/* The precision map: which format stores a tile, which class updates it, and in which format it travels. Each
 * is the narrowest whose roundoff, times the size of what it rounds, is within a tile's share of the error
 * (Higham and Mary 2022; Cao et al. 2023). */
#ifndef MOPLA_DENSE_TILE_PRECISION_H
#define MOPLA_DENSE_TILE_PRECISION_H

#include "core/context.h"
#include "dense/tile/kernels.h"

enum { CLASSES = MOPLA_CLASS_FP16 + 1 };

#define TILE_DROPPED MOPLA_AUTO /* the format of a negligible tile, which is not stored */

/* The narrowest format, or class, whose rounding of a tile of norm `size` errs by at most `allowed`. The
 * format is TILE_DROPPED if size <= allowed. */
mopla_format format_within(double size, double allowed);
mopla_class class_within(double size, double allowed, mopla_class narrowest);

double class_roundoff(mopla_class arithmetic);
mopla_format class_operands(mopla_class arithmetic);
mopla_format class_sums(mopla_class arithmetic);

/* The scale at which to hold a tile of this Frobenius norm, and a sum of products of at most this one. */
double operand_scale(mopla_format format, double norm);
double sums_scale(mopla_format format, double norm);

/* The format in which to keep a second copy for sending, given how many readers of each class it will be sent
 * to; `stored` if that would save nothing. Readers that are wider than the copy get the stored tile. */
mopla_format travel_format(mopla_format stored, const int64_t readers[CLASSES]);

static inline bool is_narrower(mopla_format a, mopla_format b)
{
    return mopla_codec_bytes(a) < mopla_codec_bytes(b);
}

#endif
