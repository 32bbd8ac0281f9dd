/* Choosing the formats of a low-rank tile's vectors, and packing them. */
#include "dense/low_rank/low_rank_tile.h"

#include "accessor/view.h"
#include "dense/tile/precision.h"

static const mopla_format widths[VECTOR_WIDTHS] = {MOPLA_FP64, MOPLA_SEG48, MOPLA_FP32, MOPLA_FP16};

vector_groups low_rank_choose_formats(int rank, const double *squares, double weight, double allowed,
                                      double unit)
{
    vector_groups groups = {0};
    for (int width = VECTOR_WIDTHS - 1, first = rank; width >= 0; width--) {
        const double roundoff = width > 0 ? mopla_format_roundoff(widths[width]) : 0;
        double sum = 0;
        groups.end[width] = (int16_t)first;
        while (first > 0 && (width == 0 || roundoff * weight * sqrt(sum + squares[first - 1]) <= allowed))
            sum += squares[--first];
        groups.exponent[width] =
            (int16_t)ilogb(operand_scale(widths[width], unit > 0 ? unit * sqrt(sum) : 1));
    }
    return groups;
}

static int group_start(const vector_groups *groups, int width)
{
    return width > 0 ? groups->end[width - 1] : 0;
}

mopla_format_set low_rank_formats(const packed_low_rank *p)
{
    mopla_format_set formats = 0;
    for (int width = 0; width < VECTOR_WIDTHS; width++)
        if (p->U.end[width] > group_start(&p->U, width) || p->V.end[width] > group_start(&p->V, width))
            formats |= format_set_of(widths[width]);
    return formats;
}

mopla_format low_rank_widest(const packed_low_rank *p)
{
    int width = 0;
    while (width < VECTOR_WIDTHS - 1 && p->U.end[width] == 0 && p->V.end[width] == 0)
        width++;
    return widths[width];
}

/* In this order they need no gaps to be aligned. */
int64_t low_rank_groups(const packed_low_rank *p, int rows, int cols, const void *data,
                        tile groups[2][VECTOR_WIDTHS])
{
    static const int order[VECTOR_WIDTHS] = {0, 2, 1, 3};
    int64_t at = 0;
    for (int k = 0; k < 2 * VECTOR_WIDTHS; k++) {
        const vector_groups *side = k % 2 ? &p->V : &p->U;
        const int width = order[k / 2], length = k % 2 ? cols : rows,
                  count = side->end[width] - group_start(side, width);
        groups[k % 2][width] = (tile){data ? (char *)data + at : NULL, length, length, count, widths[width],
                                      ldexp(1, side->exponent[width])};
        at += (int64_t)length * count * mopla_codec_bytes(widths[width]);
    }
    return at;
}

int64_t low_rank_bytes(const packed_low_rank *p, int rows, int cols)
{
    tile unused[2][VECTOR_WIDTHS];
    return low_rank_groups(p, rows, cols, NULL, unused);
}

static void convert_groups(const tiling *t, const packed_low_rank *p, const low_rank_tile *wide,
                           const void *data, bool packs)
{
    tile groups[2][VECTOR_WIDTHS];
    low_rank_groups(p, wide->U.rows, wide->V.rows, data, groups);
    for (int side = 0; side < 2; side++)
        for (int width = 0, first = 0; width < VECTOR_WIDTHS; first += groups[side][width++].cols) {
            const tile vectors = side ? wide->V : wide->U;
            tile packed = groups[side][width];
            if ((packed.cols = (int)min64(packed.cols, vectors.cols - first)) <= 0)
                continue;
            const tile part = tile_part(vectors, 0, first, packed.rows, packed.cols);
            t->kernels->convert(t->ctx, packs ? &part : &packed, packs ? &packed : &part);
        }
}

void low_rank_pack(const tiling *t, const packed_low_rank *p, const low_rank_tile *from, void *data)
{
    convert_groups(t, p, from, data, true);
}

void low_rank_unpack(const tiling *t, const packed_low_rank *p, const void *data, const low_rank_tile *to)
{
    convert_groups(t, p, to, data, false);
}

void low_rank_weigh(const tiling *t, const low_rank_tile *T, tile weighted, const double *scratch)
{
    const tile core = tile_of_doubles(scratch, T->V.cols, T->V.cols, T->V.cols);
    tiling_multiply(t, (tile_product){T->V, T->V, core, true, .alpha = 1});
    tiling_multiply(t, (tile_product){T->U, core, weighted, .alpha = 1});
}
