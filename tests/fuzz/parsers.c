/* A libFuzzer target for each parser; $MOPLA_FUZZ names it. Any input must end in a value or in a message,
 * and leak nothing. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <zlib.h>

#include "cli/geo/geo.h"
#include "cli/linpack/linpack.h"
#include "tests/fuzz/parsers.h"

/* $MOPLA_FUZZ's parser reads this file. */
static char path[32];
static int descriptor;
static mopla_context *ctx;
static int64_t live;
bool fuzz_accepted;

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* Inputs are small, so what takes much memory is only slow. The filling exposes reads of spare capacity. */
static void *allocate(void *user, size_t bytes, size_t alignment)
{
    (void)user;
    void *memory;
    if (bytes > 4 << 20 || posix_memalign(&memory, alignment, bytes) != 0)
        return NULL;
    live++;
    return memset(memory, 0x7f, bytes < 1 << 16 ? bytes : 1 << 16);
}

static void release(void *user, void *memory)
{
    (void)user;
    live--;
    free(memory);
}

static bool succeeds(mopla_status status)
{
    require(status == MOPLA_OK || *mopla_context_message(ctx));
    fuzz_accepted |= status == MOPLA_OK;
    return status == MOPLA_OK;
}

static void read_matrix(void)
{
    mopla_csr *csr;
    mopla_csr_info info = MOPLA_CSR_INFO_INIT;
    if (succeeds(mopla_csr_read(ctx, path, &csr)))
        require(mopla_csr_describe(ctx, csr, &info) != MOPLA_INVALID_INPUT);
    mopla_csr_destroy(csr);
}

static void read_system(void)
{
    mopla_csr *csr;
    mopla_csr_info info = MOPLA_CSR_INFO_INIT;
    double *b;
    if (succeeds(mopla_system_read(ctx, path, &csr, &b)))
        require(mopla_csr_describe(ctx, csr, &info) != MOPLA_INVALID_INPUT);
    for (int64_t row = 0; b && row < csr->rows; row++)
        require(isfinite(b[row]));
    mopla_columns_destroy(ctx, b);
    mopla_csr_destroy(csr);
}

static void read_vector_file(void)
{
    double x[3], *columns;
    int64_t count;
    if (succeeds(mopla_columns_read(ctx, path, 3, &count, &columns)))
        require(count > 0 && isfinite(columns[3 * count - 1]));
    mopla_columns_destroy(ctx, columns);
    if (succeeds(mopla_vector_read(ctx, path, 3, x)))
        require(isfinite(x[0]) && isfinite(x[1]) && isfinite(x[2]));
}

static void read_graph(void)
{
    for (int form = 0; form < 4; form++) {
        const mopla_edges_options options = {sizeof options,
                                             form == 1,
                                             form == 2,
                                             form == 3 ? MOPLA_HEADER_PRESENT : MOPLA_HEADER_AUTO,
                                             {0},
                                             0};
        mopla_edges *edges;
        mopla_labels *labels;
        if (!succeeds(mopla_edges_read(ctx, path, &options, &edges, &labels)))
            continue;
        char room[MOPLA_NUMBER_ID_BYTES];
        for (int64_t k = 0; k < edges->count; k++)
            require(mopla_labels_id(labels, ((const int32_t *)edges->from)[k], room) &&
                    mopla_labels_id(labels, ((const int32_t *)edges->to)[k], room));
        mopla_edges_destroy(edges);
        mopla_labels_destroy(labels);
    }
}

static void read_node_values(void)
{
    mopla_edges *edges;
    mopla_labels *labels;
    double values[4];
    require(mopla_problem_generate_edges(ctx, "rmat:2", &edges, &labels) == MOPLA_OK);
    if (succeeds(mopla_labels_read_values(labels, path, values)))
        require(values[0] >= 0 && values[1] >= 0 && values[2] >= 0 && values[3] >= 0);
    mopla_edges_destroy(edges);
    mopla_labels_destroy(labels);
}

static void read_table(void)
{
    mopla_table *table;
    int64_t column;
    double value;
    if (succeeds(mopla_table_read(ctx, path, &table)))
        succeeds(mopla_table_find(table, "x", &column));
    for (int64_t row = 0; row < mopla_table_rows(table) && row < 8; row++)
        for (column = 0; column < mopla_table_columns(table) && column < 8; column++)
            require(!succeeds(mopla_table_number(table, row, column, &value)) || !isinf(value));
    mopla_points *points = NULL;
    if (succeeds(mopla_points_read(ctx, path, table ? mopla_table_rows(table) : 12, &points)))
        require(points->dimensions == 2 || points->dimensions == 3);
    mopla_points_destroy(points);
    mopla_table_destroy(table);
}

/* What was read can be written, and read again. */
static void read_plan(void)
{
    if (!succeeds(mopla_plan_read(ctx, path)))
        return;
    require(ftruncate(descriptor, 0) == 0 && lseek(descriptor, 0, SEEK_SET) == 0);
    const int output = dup(STDOUT_FILENO);
    dup2(descriptor, STDOUT_FILENO);
    const bool written = succeeds(mopla_plan_write(ctx, "-"));
    dup2(output, STDOUT_FILENO);
    close(output);
    require(!written || mopla_plan_read(ctx, path) == MOPLA_OK);
}

/* No mutation would get past the two checksums, so they are made right. */
static void sign_checkpoint(void)
{
    enum { HEADER = 448, SUM = 8 };
    unsigned char bytes[1024];
    const ssize_t end = pread(descriptor, bytes, sizeof bytes, 0) - SUM;
    if (end < HEADER + SUM)
        return;
    const uint64_t first = crc32(0, bytes, HEADER),
                   second = crc32(first, bytes + HEADER + SUM, (uInt)(end - HEADER - SUM));
    require(pwrite(descriptor, &first, SUM, HEADER) == SUM && pwrite(descriptor, &second, SUM, end) == SUM);
}

static void read_checkpoint(void)
{
    mopla_sparse_options storage = MOPLA_SPARSE_OPTIONS_INIT;
    mopla_lsqr_options options = MOPLA_LSQR_OPTIONS_INIT;
    storage.storage = MOPLA_FP32;
    options.max_iterations = 30;
    mopla_csr *csr;
    mopla_operator *A;
    mopla_lsqr *lsqr;
    double b[6], x[4];
    require(!mopla_csr_read(ctx, STORED_FILES "/rays.mtx", &csr) &&
            !mopla_vector_read(ctx, STORED_FILES "/delays.txt", 6, b) &&
            !mopla_sparse_create(ctx, csr, &storage, &A) && !mopla_lsqr_create(A, &options, &lsqr));
    sign_checkpoint();
    succeeds(mopla_lsqr_resume(lsqr, path, b, x, NULL));
    mopla_lsqr_destroy(lsqr);
    mopla_operator_destroy(A);
    mopla_csr_destroy(csr);
}

static void read_problem_name(void)
{
    char name[64] = "";
    mopla_problem_info info = MOPLA_PROBLEM_INFO_INIT;
    mopla_csr *csr = NULL;
    require(pread(descriptor, name, sizeof name - 1, 0) >= 0);
    if (succeeds(mopla_problem_describe(ctx, name, &info)) && !info.graph)
        succeeds(mopla_problem_generate_rows(ctx, name, info.rows - 1, 1, &csr));
    mopla_csr_destroy(csr);
}

static void read_hpl(void)
{
    hpl_input input;
    fuzz_accepted = read_hpl_input(path, &input) == EXIT_DONE;
    if (fuzz_accepted)
        require(input.sizes.count <= HPL_MOST_VALUES && input.blocks.values[0] > 0);
}

static void read_model(void)
{
    geo_request request = {.model = path,
                           .kernel = NOT_GIVEN,
                           .mean = NOT_GIVEN,
                           .parameters = {NAN, NAN, NAN, NAN},
                           .replicas = 1};
    const mopla_sites sites = mopla_sites_from(1, 2, (double[]){1, 2});
    fuzz_accepted = load_model(&request) == EXIT_DONE;
    if (fuzz_accepted)
        add_saved_mean(&request, &sites, &(double){0});
    json_decref(request.saved);
}

static const struct {
    const char *name;
    void (*read)(void);
} parsers[] = {{"matrix", read_matrix},
               {"system", read_system},
               {"vector", read_vector_file},
               {"graph", read_graph},
               {"nodes", read_node_values},
               {"table", read_table},
               {"plan", read_plan},
               {"checkpoint", read_checkpoint},
               {"problem", read_problem_name},
               {"hpl", read_hpl},
               {"model", read_model}};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *name = getenv("MOPLA_FUZZ");
    size_t k = 0;
    while (name && k < sizeof parsers / sizeof *parsers && strcmp(name, parsers[k].name) != 0)
        k++;
    require(name && k < sizeof parsers / sizeof *parsers);
    descriptor = memfd_create("input", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    const mopla_context_options options = {sizeof options, .threads = 1, .allocate = allocate,
                                           .release = release};
    require(write(descriptor, data, size) == (ssize_t)size &&
            mopla_context_create(&options, &ctx) == MOPLA_OK);
    fuzz_accepted = false;
    parsers[k].read();
    mopla_context_destroy(ctx);
    close(descriptor);
    require(live == 0);
    return 0;
}
