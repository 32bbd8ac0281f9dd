/** The adaptive tile Cholesky factorisation A = L L', for the matrices of dense.h and for covariances. */
#ifndef MOPLA_CHOLESKY_H
#define MOPLA_CHOLESKY_H

#include <mopla/dense.h>

#define MOPLA_MAX_TILE_SIZE 8192

typedef enum mopla_arithmetic {
    MOPLA_ARITHMETIC_FP64 = 0,
    /** Each tile's updates run in the narrowest class that the accuracy allows. */
    MOPLA_ARITHMETIC_MIXED
} mopla_arithmetic;

/** The classes of arithmetic, widest first. The last two need a GPU. */
typedef enum mopla_class {
    MOPLA_CLASS_FP64 = 0,
    MOPLA_CLASS_FP32,
    MOPLA_CLASS_FP16_FP32, /**< FP16 inputs with FP32 sums */
    MOPLA_CLASS_FP16
} mopla_class;

/** Where a tile that travels is narrowed for the updates that read it. */
typedef enum mopla_conversion {
    MOPLA_CONVERSION_AUTO = 0, /**< at the sender wherever that moves fewer bytes */
    MOPLA_CONVERSION_AT_RECEIVER
} mopla_conversion;

typedef enum mopla_tiles {
    MOPLA_TILES_AUTO = 0, /**< whichever a few tiles of A show to be faster */
    MOPLA_TILES_DENSE,
    /** A tile below the diagonal is U V' wherever that is cheaper. Arithmetic is then FP64. At accuracy 0
     *  none is. */
    MOPLA_TILES_LOW_RANK
} mopla_tiles;

/** Called for each column of tiles, or batch of kriging targets, with the share of the work that is done.
 *  Non-zero cancels. */
typedef int (*mopla_work_monitor)(void *user, double done);

typedef struct mopla_cholesky_options {
    size_t size;
    /** ||A - L L'||_F <= accuracy ||A||_F, for A as it is and scaled to a unit diagonal. From 0 to below 1.
     *  With 0, or below what FP64 can give, L is FP64. -1 is the plan's for "factor", or else 1e-9. */
    double accuracy;
    mopla_arithmetic arithmetic;
    mopla_conversion conversion;
    mopla_tiles tiles;
    int64_t tile_size; /**< 1 to MOPLA_MAX_TILE_SIZE, or 0 for one that suits the order, the device and the
                          kind */
    /** The most GPU memory for the tiles below the diagonal, or -1 for what is free. The rest stay on the
     *  host, and are streamed through. */
    int64_t gpu_bytes;
    mopla_work_monitor monitor;
    void *monitor_user;
} mopla_cholesky_options;

#define MOPLA_CHOLESKY_OPTIONS_INIT                                                                         \
    {                                                                                                       \
        sizeof(mopla_cholesky_options), -1, MOPLA_ARITHMETIC_FP64, MOPLA_CONVERSION_AUTO, MOPLA_TILES_AUTO, \
            0, -1, NULL, NULL                                                                               \
    }
MOPLA_API void mopla_cholesky_options_init(mopla_cholesky_options *options, size_t size);

/** Factor A, which is read a tile at a time and not kept. As an operator the factor is (L L')^-1: mopla_apply
 *  and mopla_apply_columns solve with it, and mopla_refine makes those solutions exact.
 *
 *  If rounding loses definiteness or misses the accuracy, it starts again at a tighter one, ending in FP64,
 *  and its info says so. No shift is ever added. MOPLA_NOT_DEFINITE names the pivot that failed in FP64.
 *  Whether A is singular to working precision is for mopla_refine to say. */
MOPLA_API mopla_status mopla_cholesky_create(mopla_operator *A, const mopla_cholesky_options *options,
                                             mopla_operator **factor);

typedef struct mopla_cholesky_info {
    size_t size;
    double log_determinant;       /**< of L L' */
    double backward_error;        /**< ||A - L L'||_F / ||A||_F, estimated from four random probes */
    double log_determinant_error; /**< the size of its effect on the log-determinant, from the same probes */
    double accuracy;              /**< at which L was made: tighter than was asked if there were retries */
    int64_t retries;
    int64_t tile_size, tile_rows;
    int64_t bytes, fp64_bytes; /**< of the factor, and of the triangle in FP64 */
    int64_t host_bytes;        /**< the part of a GPU's factor that is on the host */
    int64_t products[8];       /**< those of two tiles that ran in each mopla_class, with room for more */
    int64_t widened_tiles;     /**< with a term in a wider class than A's own tile would suggest */
    /** The tiles sent to the GPU or to other processes, and the same had each been sent as it is stored. */
    int64_t bytes_sent, bytes_sent_as_stored;
    mopla_tiles tiles; /**< the kind that was used; never MOPLA_TILES_AUTO */
    int64_t low_rank_tiles, largest_rank;
    double mean_rank;
    int64_t low_rank_bytes, low_rank_fp64_bytes; /**< of their vectors, and of the same in FP64 */
} mopla_cholesky_info;

#define MOPLA_CHOLESKY_INFO_INIT                                                                             \
    {                                                                                                        \
        sizeof(mopla_cholesky_info), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, {0}, 0, 0, 0, MOPLA_TILES_DENSE, 0, 0, 0, \
            0, 0                                                                                             \
    }

MOPLA_API mopla_status mopla_cholesky_describe(const mopla_operator *factor, mopla_cholesky_info *info);

typedef struct mopla_tile_info {
    size_t size;
    int64_t bytes;       /**< 0 if the tile was dropped */
    mopla_format format; /**< of a low-rank tile, the widest of its vectors'; MOPLA_AUTO if it was dropped */
    mopla_class arithmetic_class; /**< the widest in which one of its updates ran */
    int64_t rank;                 /**< 0 unless it is a low-rank tile */
} mopla_tile_info;

#define MOPLA_TILE_INFO_INIT                                        \
    {                                                               \
        sizeof(mopla_tile_info), 0, MOPLA_AUTO, MOPLA_CLASS_FP64, 0 \
    }

/** One tile of L, with 0 <= col <= row < tile_rows. */
MOPLA_API mopla_status mopla_cholesky_describe_tile(const mopla_operator *factor, int64_t row, int64_t col,
                                                    mopla_tile_info *info);

/** B = L^-1 B, or L'^-1 B, in place. B is in the context's memory, by columns that start ldb entries
 *  apart. */
MOPLA_API mopla_status mopla_cholesky_solve_triangle(mopla_operator *factor, bool transposed, int64_t columns,
                                                     double *B, int64_t ldb);

/** Y = L X, or L' X. X and Y do not overlap. */
MOPLA_API mopla_status mopla_cholesky_multiply(mopla_operator *factor, bool transposed, int64_t columns,
                                               const double *X, int64_t ldx, double *Y, int64_t ldy);

#endif
