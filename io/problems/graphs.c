/* Random graphs. Each arc is drawn from its own number, so any thread or process can draw any of them. Loops
 * and parallel arcs stay. */
#include "core/memory.h"
#include "core/parallel.h"
#include "core/random.h"
#include "io/problems/problems.h"

enum { ARC_GRAIN = 16384 };

typedef struct random_graph {
    int64_t size, nodes, arcs;
    void (*draw)(int64_t size, int64_t arc, int32_t *from, int32_t *to);
} random_graph;

/* The quadrants' cumulative chances, out of 2^16. */
enum { TOP_LEFT = 37356, TOP = 49807, NOT_BOTTOM_RIGHT = 62259 };

/* A permutation of the numbers below 2^scale: both steps of a round can be undone. */
static int32_t shuffle(int scale, uint32_t node)
{
    for (int round = 0; round < 3; round++) {
        node = (node * 0x9e3779b1u + 0x7f4a7c15u) & ((1u << scale) - 1);
        node ^= node >> (scale + 1) / 2;
    }
    return (int32_t)node;
}

/* R-MAT (Chakrabarti, Zhan and Faloutsos 2004) as Graph500 makes it: each arc picks a quadrant at each level
 * with chances 0.57, 0.19, 0.19 and 0.05. */
static void draw_rmat_arc(int64_t scale, int64_t arc, int32_t *from, int32_t *to)
{
    uint32_t row = 0, column = 0;
    uint64_t bits = 0;
    for (int level = 0; level < scale; level++, bits >>= 16) {
        if (level % 4 == 0)
            bits = random_mix((8 * (uint64_t)arc + (uint64_t)level / 4 + 1) * 0x9e3779b97f4a7c15u);
        const uint32_t draw = bits & 0xffff;
        row = 2 * row + (draw >= TOP);
        column = 2 * column + ((draw >= TOP_LEFT) ^ (draw >= TOP) ^ (draw >= NOT_BOTTOM_RIGHT));
    }
    *from = shuffle((int)scale, row);
    *to = shuffle((int)scale, column);
}

enum { LINKS_PER_PAGE = 12, LARGEST_HOST = 4096, SMALLEST_HOST = 4, NEARBY = 8 };
enum { STREAM_SPLIT = 40, STREAM_LEAK, STREAM_SINK, STREAM_LINK };

typedef struct web_host {
    int64_t home, pages;
} web_host;

/* Each block of LARGEST_HOST pages is halved again and again, with a chance of 0.85. */
static web_host host_of(int64_t pages, int64_t page)
{
    int64_t size = LARGEST_HOST;
    while (size > SMALLEST_HOST && random_uniform(STREAM_SPLIT, 2 * (page & -size) + size) < 0.85)
        size /= 2;
    return (web_host){page & -size, min64(size, pages - (page & -size))};
}

/* A crawl of the web, host after host. One host in 20 is closed. The others send up to 40% of their links to
 * other hosts' home pages, and 15% of their pages are sinks. Half of a host's own links go to nearby pages,
 * and half mostly to its first ones. */
static void draw_web_link(int64_t pages, int64_t arc, int32_t *from, int32_t *to)
{
    double u[4];
    for (int k = 0; k < 4; k++)
        u[k] = random_uniform(STREAM_LINK, 4 * arc + k);
    const web_host host = host_of(pages, arc / LINKS_PER_PAGE);
    const double openness = random_uniform(STREAM_LEAK, host.home),
                 leak = openness < 0.05 ? 0 : 0.4 * openness * openness, skewed = u[2] * u[2] * u[2];
    const int64_t drawn = (arc / LINKS_PER_PAGE - host.home + (int64_t)(NEARBY * u[0] * u[0])) % host.pages,
                  page = leak > 0 && random_uniform(STREAM_SINK, host.home + drawn) < 0.15 ? 0 : drawn;
    *from = (int32_t)(host.home + page);
    *to =
        (int32_t)(u[1] < leak ? host_of(pages, (int64_t)(skewed * (double)pages)).home
                  : u[3] < 0.5
                      ? host.home + (int64_t)(skewed * (double)host.pages)
                      : host.home + (page + NEARBY * (host.pages - 1) + (int64_t)((2 * NEARBY + 1) * u[2])) %
                                        host.pages);
}

static random_graph rmat_graph(int64_t scale)
{
    return (random_graph){scale, (int64_t)1 << scale, (int64_t)16 << scale, draw_rmat_arc};
}

static random_graph web_graph(int64_t pages)
{
    return (random_graph){pages, pages, LINKS_PER_PAGE * pages, draw_web_link};
}

typedef struct drawing {
    random_graph graph;
    int64_t skipped;          /* arcs before the first that is drawn */
    int64_t first, rows;      /* the sources that are wanted */
    int64_t place[MAX_TASKS]; /* each task's count of arcs from those, and then its first */
    triplets *arcs;           /* NULL while they are counted */
} drawing;

static void draw_task(const void *data, parallel_task *task)
{
    drawing *job = (drawing *)data;
    const bool all = job->rows == job->graph.nodes;
    int64_t at = all ? task->begin : job->arcs ? job->place[task->index] : 0;
    for (int64_t arc = task->begin; arc < task->end; arc++) {
        int32_t from, to;
        job->graph.draw(job->graph.size, job->skipped + arc, &from, &to);
        if (from < job->first || from >= job->first + job->rows)
            continue;
        if (job->arcs) {
            job->arcs->row[at] = (int32_t)(from - job->first);
            job->arcs->column[at] = to;
        }
        at++;
    }
    job->place[task->index] = at;
}

double rmat_nodes(double scale)
{
    return exp2(scale);
}

/* Those of these arcs that are from these rows, which are numbered from the first of them. */
static mopla_status draw_arcs(mopla_context *ctx, random_graph graph, distribution among, int64_t first,
                              int64_t rows, triplets *arcs)
{
    drawing job = {graph, among.first, first, rows, {0}, NULL};
    const int64_t drawn = among.own;
    int64_t count = drawn;
    if (rows < graph.nodes) {
        const int tasks = parallel_for(ctx, drawn, ARC_GRAIN, draw_task, &job);
        count = 0;
        for (int t = 0; t < tasks; t++) {
            count += job.place[t];
            job.place[t] = count - job.place[t];
        }
    }
    PASS(triplets_resize(ctx, count, false, arcs));
    job.arcs = arcs;
    parallel_for(ctx, drawn, ARC_GRAIN, draw_task, &job);
    arcs->count = count;
    return MOPLA_OK;
}

static mopla_status draw_share(mopla_context *ctx, random_graph graph, triplets *arcs)
{
    return draw_arcs(ctx, graph, distribution_even(ctx, graph.arcs, 1), 0, graph.nodes, arcs);
}

static mopla_status draw_rows(mopla_context *ctx, random_graph graph, int64_t first, host_csr *A)
{
    mopla_status status;
    triplets arcs = {0};
    TRY(draw_arcs(ctx, graph, (distribution){.own = graph.arcs}, first, A->rows, &arcs));
    TRY(HOST_NEW(ctx, arcs.count, &arcs.value));
    ctx->host->vector->fill(ctx, arcs.count, 1, arcs.value);
    TRY(rows_assemble(ctx, A->rows, A->cols, &arcs, 0, A));
done:
    triplets_release(ctx, &arcs);
    return status;
}

mopla_status rmat_arcs(mopla_context *ctx, int64_t size, triplets *arcs)
{
    return draw_share(ctx, rmat_graph(size), arcs);
}

mopla_status generate_rmat(mopla_context *ctx, int64_t size, int64_t first, host_csr *A)
{
    return draw_rows(ctx, rmat_graph(size), first, A);
}

mopla_status web_arcs(mopla_context *ctx, int64_t size, triplets *arcs)
{
    return draw_share(ctx, web_graph(size), arcs);
}

mopla_status generate_web(mopla_context *ctx, int64_t size, int64_t first, host_csr *A)
{
    return draw_rows(ctx, web_graph(size), first, A);
}
