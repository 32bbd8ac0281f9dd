/** Files and generated problems. Everything here is in host memory, vectors too, unless it says otherwise.
 *
 *  Files may be gzipped, and are written so if their name ends in ".gz". "-" is standard input or output.
 *  Numbers do not depend on the locale and read back exactly. A file is written whole or not at all.
 *
 *  On several ranks, mopla_csr_read, mopla_system_read and mopla_problem_generate give each its share of the
 *  rows, and mopla_edges_read and mopla_problem_generate_edges its share of the edges, with all the labels.
 *  All ranks must name the same file, or copies of it. Each reads only its share of a matrix that is not
 *  gzipped, and the whole of any other file. */
#ifndef MOPLA_IO_H
#define MOPLA_IO_H

#include <mopla/graph.h>
#include <mopla/sparse.h>

/** Read a matrix from Matrix Market, AmgX's form of it, or PETSc's binary format. The content tells which.
 *  The result, like a generated one, has both triangles, base 0, 64-bit row starts and sorted 32-bit columns
 *  without duplicates. */
MOPLA_API mopla_status mopla_csr_read(mopla_context *ctx, const char *path, mopla_csr **csr);

/** mopla_csr_read, and in the same pass the right-hand side that a file of PETSc's or AmgX's may hold. *b is
 *  NULL if there is none. Otherwise it has a value for each row of the whole matrix, on every rank, and is
 *  freed by mopla_columns_destroy. */
MOPLA_API mopla_status mopla_system_read(mopla_context *ctx, const char *path, mopla_csr **csr, double **b);

/** Write Matrix Market coordinates: the lower triangle if the matrix is symmetric. */
MOPLA_API mopla_status mopla_csr_write(mopla_context *ctx, const char *path, const mopla_csr *csr);

/** On several ranks: deal a square matrix's rows out again, so that few entries are in other ranks' columns.
 *  *partitioned gets this rank's new rows, and order[i] the old number of row and column i of the whole, on
 *  every rank. `order` has room for csr->cols numbers.
 *
 *  *partitioned is NULL, and `order` unchanged, unless more than a tenth of the entries are remote and the
 *  partition halves that. A node stays together: `node_size` consecutive rows, or with 0 consecutive rows
 * that have one pattern. The first rank holds the graph of all the nodes meanwhile. */
MOPLA_API mopla_status mopla_csr_partition(mopla_context *ctx, const mopla_csr *csr, int64_t node_size,
                                           int64_t *order, mopla_csr **partitioned);

/** Free a matrix that Mopla read, generated or partitioned. */
MOPLA_API void mopla_csr_destroy(mopla_csr *csr);

/** Read exactly n values, from Matrix Market, PETSc's binary format or one number a line. Of a file with a
 *  matrix and a right-hand side, this reads the right-hand side. On failure `values` is unchanged. */
MOPLA_API mopla_status mopla_vector_read(mopla_context *ctx, const char *path, int64_t n, double *values);

/** Write n values as a Matrix Market array. An infinity is written as inf, and a NaN is refused. */
MOPLA_API mopla_status mopla_vector_write(mopla_context *ctx, const char *path, int64_t n,
                                          const double *values);

/** mopla_vector_read for one or more columns of `rows` values each: a matrix's, PETSc's vectors, or a row of
 *  numbers a line. *values gets them one column after another, and is freed by mopla_columns_destroy. */
MOPLA_API mopla_status mopla_columns_read(mopla_context *ctx, const char *path, int64_t rows,
                                          int64_t *columns, double **values);
MOPLA_API void mopla_columns_destroy(mopla_context *ctx, double *values);

/** mopla_vector_write for several columns, one after another. */
MOPLA_API mopla_status mopla_columns_write(mopla_context *ctx, const char *path, int64_t rows,
                                           int64_t columns, const double *values);

/** The points of a whole mesh, in the form that mopla_multigrid_options takes. */
typedef struct mopla_points {
    size_t size;
    int64_t count, dimensions;
    double *coordinates; /**< point after point */
    int32_t *components; /**< from 0, with a point for each unknown; or NULL */
} mopla_points;

/** Read a table or a matrix with a row for each node, or for each of a matrix's `unknowns`: 2 or
 * 3 coordinates, and in the second case perhaps a component. docs/files.md has the rules. */
MOPLA_API mopla_status mopla_points_read(mopla_context *ctx, const char *path, int64_t unknowns,
                                         mopla_points **points);
MOPLA_API void mopla_points_destroy(mopla_points *points);

/** The ids that a file gives its nodes. */
typedef struct mopla_labels mopla_labels;

typedef enum mopla_header { MOPLA_HEADER_AUTO = 0, MOPLA_HEADER_PRESENT, MOPLA_HEADER_ABSENT } mopla_header;

typedef struct mopla_edges_options {
    size_t size;
    bool weighted;  /**< read weights: the third column, one named "weight", or a matrix's values */
    bool adjacency; /**< a line is a node and then all its targets */
    mopla_header header;
    int64_t columns[3];   /**< of the source, the target and the weight, from 1 to 16; or 0 to find them */
    int64_t ignore_types; /**< 1 takes a mixture of Gephi's directed and undirected edges, all as directed */
} mopla_edges_options;

#define MOPLA_EDGES_OPTIONS_INIT                                                   \
    {                                                                              \
        sizeof(mopla_edges_options), false, false, MOPLA_HEADER_AUTO, {0, 0, 0}, 0 \
    }
MOPLA_API void mopla_edges_options_init(mopla_edges_options *options, size_t size);

/** Read an edge list, whose nodes are numbered from 0 as their ids first appear; or a Matrix Market file,
 *  whose rows are the nodes. The edges have 32-bit indices, and are undirected if the file says so. labels
 *  may be NULL. */
MOPLA_API mopla_status mopla_edges_read(mopla_context *ctx, const char *path,
                                        const mopla_edges_options *options, mopla_edges **edges,
                                        mopla_labels **labels);

/** Write Matrix Market coordinates, with a line for each edge. */
MOPLA_API mopla_status mopla_edges_write(mopla_context *ctx, const char *path, const mopla_edges *edges);

/** Free edges that Mopla read or generated. */
MOPLA_API void mopla_edges_destroy(mopla_edges *edges);
MOPLA_API void mopla_labels_destroy(mopla_labels *labels);

#define MOPLA_NUMBER_ID_BYTES 24

/** A node's id; NULL if there is no such node. A name lasts as long as the labels, and a number is spelled in
 *  `room`. */
MOPLA_API const char *mopla_labels_id(const mopla_labels *labels, int64_t node,
                                      char room[MOPLA_NUMBER_ID_BYTES]);

/** The node with this id. The first call indexes the labels, in up to 16 bytes a node. */
MOPLA_API mopla_status mopla_labels_find(mopla_labels *labels, const char *id, int64_t *node);

/** A doubt about the file that its user should hear of, or "". */
MOPLA_API const char *mopla_labels_remark(const mopla_labels *labels);

/** Read lines of an id and a weight, or of ids alone, which weigh 1, into a value for each node. Nodes that
 *  are not named get 0. On failure `values` is unchanged. */
MOPLA_API mopla_status mopla_labels_read_values(mopla_labels *labels, const char *path, double *values);

/** Write any bytes under the rules above. */
MOPLA_API mopla_status mopla_file_write(mopla_context *ctx, const char *path, size_t bytes, const void *data);

/** Generate a seeded problem: "diffusion:M", "elasticity:M", "poisson:M" or "unstructured:N", which are
 *  symmetric and positive definite; "transport:M", which is not symmetric; "gaia:STARS", for least squares;
 *  or a graph, "rmat:SCALE" or "web:PAGES", whose entries count its parallel edges. */
MOPLA_API mopla_status mopla_problem_generate(mopla_context *ctx, const char *problem, mopla_csr **csr);

/** `count` of its rows from `first`: the same values however they are cut. "unstructured" can only be
 *  generated whole. */
MOPLA_API mopla_status mopla_problem_generate_rows(mopla_context *ctx, const char *problem, int64_t first,
                                                   int64_t count, mopla_csr **csr);

/** A point for each node of "elasticity:M". *points is NULL for the other problems, which need none. */
MOPLA_API mopla_status mopla_problem_points(mopla_context *ctx, const char *problem, mopla_points **points);

/** A graph's edges, and unless labels is NULL their ids, which count from 1. */
MOPLA_API mopla_status mopla_problem_generate_edges(mopla_context *ctx, const char *problem,
                                                    mopla_edges **edges, mopla_labels **labels);

typedef struct mopla_problem_info {
    size_t size;
    bool least_squares; /**< the three functions below take it */
    bool graph;         /**< mopla_problem_generate_edges does */
    int64_t rows, cols;
} mopla_problem_info;

#define MOPLA_PROBLEM_INFO_INIT                        \
    {                                                  \
        sizeof(mopla_problem_info), false, false, 0, 0 \
    }

/** Its size and kind, without generating it. */
MOPLA_API mopla_status mopla_problem_describe(mopla_context *ctx, const char *problem,
                                              mopla_problem_info *info);

/** A least-squares problem as a run matrix in the context's memory, generated a block of rows at a time. */
MOPLA_API mopla_status mopla_problem_create_runs(mopla_context *ctx, const char *problem,
                                                 const mopla_sparse_options *options, mopla_operator **A);

/** Entries of its known solution x, and of b, which is A x plus normal noise with a deviation of 0.01. */
MOPLA_API mopla_status mopla_problem_solution(mopla_context *ctx, const char *problem, int64_t first,
                                              int64_t count, double *x);
MOPLA_API mopla_status mopla_problem_rhs(mopla_context *ctx, const char *problem, int64_t first,
                                         int64_t count, double *b);

#endif
