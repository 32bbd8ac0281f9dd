/* Reading a graph: an edge list, an adjacency list or Matrix Market. */
#include "core/memory.h"
#include "io/graph/edge_columns.h"
#include "io/graph/labels.h"
#include "io/graph/owned_edges.h"
#include "io/matrix/matrix_market.h"

/* Ids wait here to be looked up together. Each is a source, or a target of the latest source. */
typedef struct id_queue {
    int count, used;
    field ids[LABEL_BATCH];
    bool is_target[LABEL_BATCH];
    double weights[LABEL_BATCH];
    char text[64 * LABEL_BATCH];
} id_queue;

typedef struct edge_reader {
    record_file file;
    mopla_edges_options options;
    edge_columns columns;
    mopla_labels *labels;
    id_queue queue;
    int32_t source; /* the latest to leave the queue */
    triplets arcs;
    int64_t capacity;
    int64_t seen; /* the processes keep an edge each in turn */
    int64_t undirected,
        undirected_line;  /* the edges whose type is Gephi's Undirected, and the first's line */
    bool has_marked_name; /* a node's name starts as a comment would, without quotes */
    int ranks, rank;
    int32_t first_target;
    bool first_recurs; /* a later edge has a node of the first */
} edge_reader;

static mopla_status add_edge(edge_reader *r, int32_t from, int32_t to, double weight)
{
    mopla_context *ctx = r->file.text.ctx;
    triplets *arcs = &r->arcs;
    r->first_recurs |= r->seen > 0 && (from <= r->first_target || to <= r->first_target);
    r->first_target = r->seen++ == 0 ? to : r->first_target;
    if (r->ranks > 1 && r->seen % r->ranks != r->rank)
        return MOPLA_OK;
    if (arcs->count == r->capacity) {
        r->capacity += r->capacity / 4 + 1024; /* slowly, since this is the peak of the memory */
        PASS(host_check_capacity(ctx, r->file.text.name,
                                 (r->options.weighted ? 24 : 10) * (double)r->capacity));
        PASS(triplets_resize(ctx, r->capacity, r->options.weighted, arcs));
    }
    arcs->column[arcs->count] = to;
    if (arcs->value)
        arcs->value[arcs->count] = weight;
    arcs->row[arcs->count++] = from;
    return MOPLA_OK;
}

static mopla_status empty_queue(edge_reader *r)
{
    id_queue *q = &r->queue;
    int32_t nodes[LABEL_BATCH];
    PASS(labels_add(r->labels, q->count, q->ids, nodes));
    for (int k = 0; k < q->count; k++)
        if (q->is_target[k])
            PASS(add_edge(r, r->source, nodes[k], q->weights[k]));
        else
            r->source = nodes[k];
    q->count = q->used = 0;
    return MOPLA_OK;
}

/* The next line will take this one's place, so an id that is to wait needs a copy. */
static mopla_status queue_id(edge_reader *r, field id, bool is_target, double weight)
{
    id_queue *q = &r->queue;
    if (id.length == 0)
        return TEXT_ERROR(&r->file.text, "a node's id is empty");
    q->is_target[q->count] = is_target;
    q->weights[q->count] = weight;
    q->ids[q->count++] = id;
    if (q->count == LABEL_BATCH || id.length >= (int)sizeof q->text - q->used)
        return empty_queue(r);
    q->ids[q->count - 1].text = memcpy(q->text + q->used, id.text, (size_t)id.length);
    q->used += id.length;
    q->text[q->used++] = '\0';
    return MOPLA_OK;
}

static mopla_status take_edge(edge_reader *r, const record *line)
{
    text_file *text = &r->file.text;
    const edge_columns *c = &r->columns;
    double weight = 1;
    if (line->count <= max64(c->from, c->to))
        return TEXT_ERROR(text, "the line is short: it has %d field%s, and an edge needs two nodes",
                          line->count, line->count == 1 ? "" : "s");
    if (r->options.weighted && line->count <= c->weight)
        return TEXT_ERROR(text, "the line is short: it has no plain weight in field %d", c->weight + 1);
    if (c->most_fields && line->count > c->most_fields)
        return TEXT_ERROR(text,
                          "the line has %d fields, but the header has %d: name each column, and put quotes "
                          "around a name or a number with a comma",
                          line->count, c->most_fields);
    PASS(edge_columns_check_names(text, c, line));
    if (c->kind >= 0 && c->kind < line->count && field_is(line->fields[c->kind], "undirected") &&
        r->undirected++ == 0)
        r->undirected_line = line->line_number;
    if (r->options.weighted)
        PASS(text_weight(text, line->fields[c->weight], &weight));
    PASS(queue_id(r, line->fields[c->from], false, 0));
    return queue_id(r, line->fields[c->to], true, weight);
}

static mopla_status take_neighbours(edge_reader *r, record *line)
{
    line->fields[0].length -=
        line->fields[0].length > 1 && line->fields[0].text[line->fields[0].length - 1] == ':';
    PASS(queue_id(r, line->fields[0], false, 0));
    for (int first = 1;; first = 0) {
        for (int k = first; k < line->count; k++)
            PASS(queue_id(r, line->fields[k], true, 1));
        if (!line->rest)
            return MOPLA_OK;
        records_continue(&r->file, line);
    }
}

/* Now that all the nodes are known, see whether the first line was judged rightly. */
static mopla_status reconsider_header(edge_reader *r)
{
    text_file *text = &r->file.text;
    const record *header = r->columns.header;
    for (int k = 0; header && r->columns.guessed && k < header->count && k < 2; k++) {
        int32_t node = -1;
        if (header->fields[k].length > 0)
            PASS(labels_find(r->labels, header->fields[k], &node));
        text->line_number = header->line_number;
        if (node >= 0)
            return TEXT_ERROR(text,
                              "the line looks like a header, but '%.*s' is also a node: say which it is "
                              "(--header yes or no)",
                              SHOWN(header->fields[k]));
    }
    const record *first = r->file.sample;
    if (header || r->options.header != MOPLA_HEADER_AUTO || r->options.adjacency || r->seen < 3 ||
        r->first_recurs || r->file.sampled == 0 || field_is_number(first->fields[0]) ||
        field_is_number(first->fields[1]))
        return MOPLA_OK;
    labels_remark(r->labels,
                  "line %" PRId64
                  " was read as an edge, but '%.*s' and '%.*s' are on no other line: if it is a header, "
                  "say so (--header yes)",
                  first->line_number, SHOWN(first->fields[0]), SHOWN(first->fields[1]));
    return MOPLA_OK;
}

/* Where names start with a comment's mark, a line that starts like one of them is likely to be an edge. */
static mopla_status reconsider_comments(edge_reader *r)
{
    text_file *text = &r->file.text;
    const int64_t line =
        r->file.doubtful_line || !r->has_marked_name ? r->file.doubtful_line : r->file.opening_line;
    if (!line || !r->labels->names)
        return MOPLA_OK;
    text->line_number = line;
    if (r->has_marked_name)
        return TEXT_ERROR(
            text, "this may be a comment or an edge: put a space after the mark, or quotes around the name");
    labels_remark(r->labels,
                  "line %" PRId64
                  " was skipped as a comment: if it is an edge, put quotes around the name that starts it",
                  line);
    return MOPLA_OK;
}

static mopla_status settle_direction(edge_reader *r)
{
    text_file *text = &r->file.text;
    r->columns.undirected |= r->undirected > 0 && r->undirected == r->seen;
    if (r->undirected == 0 || r->columns.undirected || r->options.columns[0] || r->options.ignore_types)
        return MOPLA_OK;
    text->line_number = r->undirected_line;
    return TEXT_ERROR(text, "this edge is undirected, but others are not: list it in both directions, or "
                            "take all alike (--directed or --undirected)");
}

static mopla_status read_list(edge_reader *r)
{
    text_file *text = &r->file.text;
    PASS(labels_create(text->ctx, 0, &r->labels));
    PASS(edge_columns_find(&r->file, &r->options, &r->columns));
    for (record line;;) {
        PASS(records_next(&r->file, r->columns.header ? r->columns.header->line_number : 0, &line));
        if (line.count == 0)
            break;
        if (line.fills_margin)
            return TEXT_ERROR(text, "the line starts in a column that the first lines leave empty: name the "
                                    "columns of the ends (--columns)");
        r->has_marked_name |= line.has_marked_name;
        PASS(r->options.adjacency ? take_neighbours(r, &line) : take_edge(r, &line));
    }
    PASS(empty_queue(r));
    PASS(reconsider_comments(r));
    PASS(settle_direction(r));
    if (r->columns.doubtful || (r->columns.has_labels && r->labels->names))
        labels_remark(r->labels,
                      "columns %d and %d were taken for the ends of an edge: if they are not, name the right "
                      "ones (--columns), and put quotes around names with spaces",
                      r->file.margin + r->columns.from + 1, r->file.margin + r->columns.to + 1);
    PASS(reconsider_header(r));
    return labels_shrink(r->labels);
}

static mopla_status read_matrix(edge_reader *r)
{
    text_file *text = &r->file.text;
    int64_t nodes;
    PASS(matrix_market_read_graph(text, r->options.weighted, &r->arcs, &nodes, &r->columns.undirected));
    return labels_create(text->ctx, nodes, &r->labels);
}

void mopla_edges_options_init(mopla_edges_options *options, size_t size)
{
    const mopla_edges_options defaults = MOPLA_EDGES_OPTIONS_INIT;
    sized_init(&defaults, options, size);
}

/* A Matrix Market file is left at its banner. */
static mopla_status open_graph(mopla_context *ctx, const char *path, const mopla_edges_options *options,
                               edge_reader *r)
{
    PASS(sized_read(ctx, "mopla_edges_options", options, &r->options));
    if (r->options.weighted && r->options.adjacency)
        return INVALID(ctx, "an adjacency list has no weights");
    if ((unsigned)r->options.header > MOPLA_HEADER_ABSENT)
        return INVALID(ctx, "%d is not a mopla_header", (int)r->options.header);
    PASS(records_open(ctx, path, "an edge list", &r->file));
    text_file *text = &r->file.text;
    if (r->file.has_banner)
        do
            PASS(text_next_line(text));
        while (text->line && !is_matrix_market_banner(text->line));
    return MOPLA_OK;
}

static mopla_status read_share(mopla_context *ctx, const char *path, const mopla_edges_options *options,
                               mopla_edges **edges, mopla_labels **labels)
{
    PASS(agree_if_usable(ctx, owned_edges_check(ctx, path, edges, labels)));
    mopla_status status;
    edge_reader r = {
        .options = MOPLA_EDGES_OPTIONS_INIT, .ranks = context_ranks(ctx), .rank = context_rank(ctx)};
    TRY(context_agree(ctx, open_graph(ctx, path, options, &r)));
    TRY(CHECK_SAME(ctx, "kind of file, and `weighted`", r.file.has_banner, r.options.weighted));
    TRY(r.file.has_banner ? read_matrix(&r) : read_list(&r));
    if (r.labels->count == 0)
        TRY(INVALID(ctx, "the graph in %s is empty: it has no edges", r.file.text.name));
    TRY(owned_edges_create(ctx, r.labels->count, r.columns.undirected, &r.arcs, edges));
    if (labels) {
        *labels = r.labels;
        r.labels = NULL;
    }
done:
    mopla_labels_destroy(r.labels);
    triplets_release(ctx, &r.arcs);
    records_close(&r.file);
    return status;
}

mopla_status mopla_edges_read(mopla_context *ctx, const char *path, const mopla_edges_options *options,
                              mopla_edges **edges, mopla_labels **labels)
{
    return owned_edges_agree(ctx, read_share(ctx, path, options, edges, labels), edges, labels);
}
