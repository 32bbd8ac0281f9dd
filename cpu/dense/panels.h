/* The shapes in which the dense product reads its factors, after BLIS (Van Zee and van de Geijn 2015).
 *
 * The micro-kernel keeps a block of C in registers: MICRO_HEIGHT registers down, by MICRO_WIDTH columns. It
 * reads a panel of A of that height, and one of B' with MICRO_WIDTH rows. A panel lies by columns with no
 * gaps, and a matrix's panels follow one another. */
#ifndef MOPLA_CPU_DENSE_PANELS_H
#define MOPLA_CPU_DENSE_PANELS_H

#include "accessor/simd/register.h"
#include "cpu/dense/host.h"
#include "cpu/kernels.h"

/* The most that leave registers for a column of A's panel and an entry of B's. */
enum {
    MICRO_HEIGHT = REGISTER_BYTES == 64 ? 3 : 64 / REGISTER_BYTES,
    MICRO_WIDTH = REGISTER_BYTES == 64                ? 8
                  : REGISTER_BYTES * REGISTERS == 512 ? 6
                                                      : 2,
    MICRO_BYTES = MICRO_HEIGHT * REGISTER_BYTES
};

/* The rows of a panel of A, where the arithmetic is in this format. */
MOPLA_INLINE int micro_rows(mopla_format format)
{
    return format == MOPLA_FP32 ? MICRO_BYTES / sizeof(float) : MICRO_BYTES / sizeof(double);
}

/* panels.c. Write A, or A', which may be in any format, as panels of fp64; or its unscaled codes as panels of
 * fp32. Zeros fill the last. */
void ISA_NAME(cpu_widen_panels)(const tile *A, bool transposed, mopla_format format, char *panels);

/* gemv.c. A product with one column of FP64, on this thread. */
void ISA_NAME(cpu_multiply_column)(const tile_product *p);

/* dots.c. A product A' B in FP64, as dot products of their columns. */
void ISA_NAME(cpu_multiply_by_dots)(const tile_product *p, double *scratch);

#endif
