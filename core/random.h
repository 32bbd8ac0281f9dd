/* Random numbers by counter: item i of a stream is the same wherever and in whatever order it is drawn. */
#ifndef MOPLA_CORE_RANDOM_H
#define MOPLA_CORE_RANDOM_H

#include <mopla/codec.h>

/* The SplitMix64 finaliser (Steele, Lea and Flood 2014). */
MOPLA_INLINE uint64_t random_mix(uint64_t z)
{
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9u;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebu;
    return z ^ (z >> 31);
}

/* Uniform on (0, 1). */
MOPLA_INLINE double random_uniform(uint64_t stream, int64_t i)
{
    const uint64_t bits = random_mix(random_mix(stream + 1) + (uint64_t)i * 0x9e3779b97f4a7c15u);
    return ((double)(int64_t)(bits >> 12) + 0.5) * 0x1p-52;
}

/* Standard normal, by Box and Muller. */
MOPLA_INLINE double random_normal(uint64_t stream, int64_t i)
{
    return sqrt(-2 * log(random_uniform(stream, 2 * i))) *
           cos(6.283185307179586 * random_uniform(stream, 2 * i + 1));
}

/* A random value of either sign and of magnitude 1/2 to 1, divided by sqrt|weight| unless that is zero. */
MOPLA_INLINE double random_probe(uint64_t stream, int64_t i, double weight)
{
    const double centred = random_uniform(stream, i) - 0.5;
    return (centred + copysign(0.5, centred)) / (weight != 0 ? sqrt(fabs(weight)) : 1);
}

#endif
