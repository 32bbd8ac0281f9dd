#include <mopla/codec.h>

#include "core/words.h"

#define NAME(with, ID, name, bits, exponent, fraction) #name,

static const char *const names[] = {"auto", MOPLA_FORMAT_LIST(NAME, )};

const char *mopla_format_name(mopla_format format)
{
    return (size_t)format < sizeof names / sizeof *names ? names[format] : NULL;
}

mopla_status mopla_format_parse(const char *name, mopla_format *format)
{
    for (size_t i = 0; name && format && i < sizeof names / sizeof *names; i++)
        if (same_word(name, names[i])) {
            *format = (mopla_format)i;
            return MOPLA_OK;
        }
    return MOPLA_INVALID_INPUT;
}

int mopla_format_bits(mopla_format format)
{
    return 8 * mopla_codec_bytes(format);
}

double mopla_format_roundoff(mopla_format format)
{
    if (mopla_codec_bytes(format) == 0)
        return 0;
    /* A fixed format's largest value may use little more than half its range. */
    return ldexp(1, -mopla_codec_fraction_bits(format) - (mopla_codec_exponent_bits(format) > 0));
}
