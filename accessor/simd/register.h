/* One SIMD register, of doubles or of floats, for the kernels that must count their registers. A call's
 * `format` is MOPLA_FP64 or MOPLA_FP32, and is a constant. Loads and stores need no alignment. */
#ifndef MOPLA_ACCESSOR_SIMD_REGISTER_H
#define MOPLA_ACCESSOR_SIMD_REGISTER_H

#include "accessor/simd/simd.h"

typedef double double_register __attribute__((vector_size(REGISTER_BYTES)));
typedef float float_register __attribute__((vector_size(REGISTER_BYTES)));

/* The compiler drops the member that the format does not use. Given casts instead, GCC spills the sums. */
typedef struct reg {
    double_register doubles;
    float_register floats;
} reg;

enum { REGISTER_DOUBLES = REGISTER_BYTES / sizeof(double) };

/* A register's bytes, for copying. */
MOPLA_INLINE void copy_register(const void *from, void *to)
{
    double_register bits;
    memcpy(&bits, from, sizeof bits);
    memcpy(to, &bits, sizeof bits);
}

MOPLA_INLINE reg reg_load(const void *memory)
{
    double_register doubles;
    float_register floats;
    memcpy(&doubles, memory, sizeof doubles);
    memcpy(&floats, memory, sizeof floats);
    return (reg){doubles, floats};
}

MOPLA_INLINE void reg_store(mopla_format format, void *memory, reg a)
{
    const double_register bits = format == MOPLA_FP32 ? (double_register)a.floats : a.doubles;
    memcpy(memory, &bits, sizeof bits);
}

MOPLA_INLINE reg reg_splat(double value)
{
    return (reg){value - (double_register){0}, (float)value - (float_register){0}};
}

/* The number at `memory` in every lane. */
MOPLA_INLINE reg reg_broadcast(mopla_format format, const void *memory)
{
    return format == MOPLA_FP32 ? (reg){.floats = *(const float *)memory - (float_register){0}}
                                : (reg){.doubles = *(const double *)memory - (double_register){0}};
}

MOPLA_INLINE reg reg_mul(reg a, reg b)
{
    return (reg){a.doubles * b.doubles, a.floats * b.floats};
}

MOPLA_INLINE reg reg_divide(reg a, reg b)
{
    return (reg){a.doubles / b.doubles, a.floats / b.floats};
}

MOPLA_INLINE reg reg_negate(reg a)
{
    return (reg){-a.doubles, -a.floats};
}

/* a b + c. */
MOPLA_INLINE reg reg_fma(mopla_format format, reg a, reg b, reg c)
{
    return format == MOPLA_FP32 ? (reg){.floats = FMA_OF_FLOATS(a.floats, b.floats, c.floats)}
                                : (reg){.doubles = FMA_OF_DOUBLES(a.doubles, b.doubles, c.doubles)};
}

/* The sum of a register's doubles. */
MOPLA_INLINE double reg_sum(reg a)
{
    double sum = a.doubles[0] + a.doubles[REGISTER_DOUBLES / 2];
    for (int lane = 1; lane < REGISTER_DOUBLES / 2; lane++)
        sum += a.doubles[lane] + a.doubles[lane + REGISTER_DOUBLES / 2];
    return sum;
}

#endif
