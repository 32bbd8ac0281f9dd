#include "tests/support/support.h"

#include <dirent.h>
#include <ftw.h>
#include <limits.h>
#include <unistd.h>

#include "core/random.h"

/* New memory is all ones: NaN in any floating format, so that reading it shows. */
static void *counting_allocate(void *user, size_t bytes, size_t alignment)
{
    allocations *count = user;
    void *memory;
    if (++count->made == count->fail_at || posix_memalign(&memory, alignment, bytes) != 0)
        return NULL;
    count->live++;
    return memset(memory, 0xff, bytes);
}

static void counting_release(void *user, void *memory)
{
    ((allocations *)user)->live--;
    free(memory);
}

mopla_context *ctx;
const char *command_device;
allocations allocated;
mopla_context_options target = {sizeof target, .threads = 2, .allocate = counting_allocate,
                                .release = counting_release, .allocator_user = &allocated};

typedef enum held_kind {
    HOST,
    DEVICE,
    OPERATOR,
    ARRAY,
    CSR,
    GEO,
    LSQR,
    TABLE,
    GRAPH,
    EDGES,
    LABELS,
    CONTEXT
} held_kind;

static struct held {
    struct held *next;
    held_kind kind;
    void *object;
    mopla_context *owner;
} * all_held;

static char folder[PATH_MAX];
static int64_t draws;

static void *hold(held_kind kind, void *object)
{
    struct held *held = malloc(sizeof *held);
    EXPECT(held && object, "nothing to hold");
    *held = (struct held){all_held, kind, object, ctx};
    all_held = held;
    return object;
}

static void release_held(void)
{
    while (all_held) {
        const struct held held = *all_held;
        free(all_held);
        all_held = held.next;
        if (held.kind == HOST)
            free(held.object);
        else if (held.kind == DEVICE)
            mopla_vector_destroy(held.owner, held.object);
        else if (held.kind == OPERATOR)
            mopla_operator_destroy(held.object);
        else if (held.kind == ARRAY)
            mopla_array_destroy(held.object);
        else if (held.kind == CSR)
            mopla_csr_destroy(held.object);
        else if (held.kind == GEO)
            mopla_geo_destroy(held.object);
        else if (held.kind == LSQR)
            mopla_lsqr_destroy(held.object);
        else if (held.kind == TABLE)
            mopla_table_destroy(held.object);
        else if (held.kind == GRAPH)
            mopla_graph_destroy(held.object);
        else if (held.kind == EDGES)
            mopla_edges_destroy(held.object);
        else if (held.kind == LABELS)
            mopla_labels_destroy(held.object);
        else
            mopla_context_destroy(held.object);
    }
}

static void use_context(const mopla_context_options *options)
{
    OK(mopla_context_create(options, &ctx));
    hold(CONTEXT, ctx);
}

void use_made_context(mopla_context *made)
{
    ctx = made;
    hold(CONTEXT, ctx);
}

void use_threads(int threads)
{
    mopla_context_options options = target;
    options.threads = threads;
    use_context(&options);
}

void use_device(const char *device)
{
    mopla_context_options options = target;
    options.device = device;
    use_context(&options);
}

void test_begin(void)
{
    allocated = (allocations){0};
    draws = 0;
    use_threads(target.threads);
    snprintf(folder, sizeof folder, "%s/mopla-test-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

void test_end(void)
{
    release_held();
    ck_assert(chdir("/") == 0);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    ck_assert_int_eq(allocated.live, 0);
}

void expect_failure(const char *call, mopla_status status, mopla_status expected, const char *words)
{
    const char *message = mopla_context_message(ctx);
    EXPECT(status == expected && strstr(message, words), "%s: expected %s with '%s', got %s with '%s'", call,
           mopla_status_name(expected), words, mopla_status_name(status), message);
}

void expect_same(const char *file, int line, const double *found, const double *expected, int64_t n)
{
    for (int64_t i = 0; i < n; i++)
        EXPECT(same_bits(found[i], expected[i]), "%s:%d: entry %d is %.17g, not %.17g", file, line, (int)i,
               found[i], expected[i]);
}

void *scratch(int64_t count, size_t item_bytes)
{
    return hold(HOST, calloc((size_t)(count > 0 ? count : 1), item_bytes));
}

double *filled(int64_t n, double value)
{
    double *x = scratch(n, sizeof *x);
    for (int64_t i = 0; i < n; i++)
        x[i] = value;
    return x;
}

void random_seed(int seed)
{
    draws = (int64_t)seed << 32;
}

uint64_t random_bits(void)
{
    return random_mix((uint64_t)++draws * 0x9e3779b97f4a7c15u);
}

double *random_values(int64_t n)
{
    double *x = scratch(n, sizeof *x);
    for (int64_t i = 0; i < n; i++)
        x[i] = 2 * random_uniform(0, ++draws) - 1;
    return x;
}

double *on_device(int64_t n, const double *host)
{
    double *device;
    OK(mopla_vector_create(ctx, n, &device));
    OK(mopla_vector_upload(ctx, n, host, device));
    return hold(DEVICE, device);
}

void *bytes_on_device(size_t bytes, const void *host)
{
    const int64_t n = (int64_t)(bytes + sizeof(double) - 1) / (int64_t)sizeof(double);
    return on_device(n, memcpy(scratch(n, sizeof(double)), host, bytes));
}

double *on_host(int64_t n, const double *device)
{
    double *host = scratch(n, sizeof *host);
    OK(mopla_vector_download(ctx, n, device, host));
    return host;
}

mopla_operator *keep_operator(mopla_operator *A)
{
    return hold(OPERATOR, A);
}

mopla_array *keep_array(mopla_array *array)
{
    return hold(ARRAY, array);
}

mopla_csr *keep_csr(mopla_csr *csr)
{
    return hold(CSR, csr);
}

mopla_geo *keep_geo(mopla_geo *geo)
{
    return hold(GEO, geo);
}

mopla_lsqr *keep_lsqr(mopla_lsqr *lsqr)
{
    return hold(LSQR, lsqr);
}

mopla_table *keep_table(mopla_table *table)
{
    return hold(TABLE, table);
}

mopla_graph *keep_graph(mopla_graph *graph)
{
    return hold(GRAPH, graph);
}

mopla_edges *keep_edges(mopla_edges *edges)
{
    return hold(EDGES, edges);
}

mopla_labels *keep_labels(mopla_labels *labels)
{
    return hold(LABELS, labels);
}

char **expected_row(const char *name, int row)
{
    enum { MOST_FIELDS = 32 };
    char *rest = read_file(data_path(name, "expected.tsv")), *line = NULL,
         **fields = scratch(MOST_FIELDS, sizeof *fields);
    for (int k = 0; k < row + 2; k++)
        ck_assert((line = strsep(&rest, "\n")));
    for (int k = 0; k < MOST_FIELDS; k++)
        fields[k] = strsep(&line, "\t");
    return fields;
}

const char *write_file(const char *name, const char *text)
{
    FILE *file = fopen(name, "w");
    EXPECT(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", name);
    return name;
}

char *read_file(const char *name)
{
    FILE *file = fopen(name, "r");
    EXPECT(file && fseek(file, 0, SEEK_END) == 0, "cannot read %s", name);
    const long bytes = ftell(file);
    char *text = scratch(bytes + 1, 1);
    rewind(file);
    EXPECT(fread(text, 1, (size_t)bytes, file) == (size_t)bytes, "cannot read %s", name);
    fclose(file);
    return text;
}

const char *data_path(const char *subfolder, const char *name)
{
    const char *root = getenv("MOPLA_TEST_DATA");
    char *path = scratch(PATH_MAX, 1);
    snprintf(path, PATH_MAX, "%s/%s/%s", root ? root : DEFAULT_TEST_DATA, subfolder, name);
    return path;
}

int count_files(void)
{
    DIR *directory = opendir(".");
    int count = -2;
    while (directory && readdir(directory))
        count++;
    if (directory)
        closedir(directory);
    return count;
}
