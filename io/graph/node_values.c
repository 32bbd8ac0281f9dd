/* A file of node ids, each with a weight or alone. */
#include "core/memory.h"
#include "io/graph/labels.h"
#include "io/text/records.h"

/* Our own output puts an apostrophe before a name that a spreadsheet would take for a formula. */
static mopla_status find_node(mopla_labels *labels, field id, int32_t *node)
{
    *node = -1;
    if (id.length > 0)
        PASS(labels_find(labels, id, node));
    if (*node < 0 && id.length > 1 && id.text[0] == '\'')
        PASS(labels_find(labels, (field){id.text + 1, id.length - 1}, node));
    return MOPLA_OK;
}

static bool has_weights(const record_file *file)
{
    for (const record *r = file->sample; r < file->sample + file->sampled; r++)
        if (r->count == 2 && field_is_number(r->fields[1]))
            return true;
    return false;
}

typedef struct value_columns {
    int64_t header; /* its line, or 0 */
    int node, weight;
    bool named; /* by the header, so that there may be others */
} value_columns;

/* In a line above all numbers. */
static bool find_named_columns(const record_file *file, value_columns *columns)
{
    for (const record *r = file->sample; r < file->sample + file->sampled && !columns->named; r++) {
        for (int k = 0; k < r->count && r->count > 1; k++)
            if (field_is_number(r->fields[k]))
                return false;
        const int weight = record_find_word(r, "|weight|weights|score|value|personalization|", -1);
        const int other = record_find_word(r, "|id|name|label|", r->count == 2 ? 1 - weight : -1);
        const int node = record_find_word(r, "|node|nodes|nodeid|vertex|seed|seeds|", other);
        if (weight >= 0 && node >= 0)
            *columns = (value_columns){r->line_number, node, weight, true};
    }
    return columns->named;
}

/* A header of other words comes before the first node. */
static mopla_status find_columns(mopla_labels *labels, const record_file *file, value_columns *columns)
{
    *columns = (value_columns){.weight = 1};
    if (find_named_columns(file, columns))
        return MOPLA_OK;
    int32_t node = -1;
    for (const record *r = file->sample; r < file->sample + file->sampled && node < 0; r++) {
        PASS(find_node(labels, r->fields[0], &node));
        if (node < 0 && !field_is_number(r->fields[0]) &&
            (r->count > 1
                 ? !field_is_number(r->fields[1])
                 : field_is_among(r->fields[0], "|node|nodes|id|nodeid|name|vertex|label|seed|seeds|")))
            columns->header = r->line_number;
    }
    return MOPLA_OK;
}

static mopla_status read_values(mopla_labels *labels, record_file *file, double *values)
{
    text_file *text = &file->text;
    int64_t weighted = 0, count = 0;
    value_columns columns;
    PASS(find_columns(labels, file, &columns));
    for (record r;; count++) {
        int32_t node;
        double weight = 1;
        PASS(records_next(file, columns.header, &r));
        if (r.count == 0)
            break;
        if (columns.named && r.count <= max64(columns.node, columns.weight))
            return TEXT_ERROR(text, "the line is short: it lacks its node or its weight");
        const field id = r.fields[columns.node];
        PASS(find_node(labels, id, &node));
        if (node < 0)
            return TEXT_ERROR(text, "the graph has no node '%.*s'", SHOWN(id));
        weighted += r.count > 1;
        if ((r.count > 2 && !columns.named) || (weighted > 0 && weighted <= count))
            return TEXT_ERROR(
                text, "the line has %d field%s, but all must have a node and its weight, or all a node alone",
                r.count, r.count == 1 ? "" : "s");
        if (r.count > 1)
            PASS(text_weight(text, r.fields[columns.weight], &weight));
        if (!isfinite(values[node] += weight))
            return TEXT_ERROR(text, "the weights of '%.*s' add up to more than a double holds", SHOWN(id));
    }
    if (file->doubtful_line && labels->names) {
        text->line_number = file->doubtful_line;
        return TEXT_ERROR(
            text, "this may be a comment or a node: put a space after the mark, or quotes around the name");
    }
    return count > 0 ? MOPLA_OK : INVALID(text->ctx, "%s names no node", text->name);
}

mopla_status mopla_labels_read_values(mopla_labels *labels, const char *path, double *values)
{
    if (!labels)
        return MOPLA_INVALID_INPUT;
    mopla_context *ctx = labels->ctx;
    if (!path || !values)
        return INVALID(ctx, "the path or the place for the values is NULL");
    mopla_status status;
    record_file file;
    double *read = NULL;
    const size_t bytes = (size_t)labels->count * sizeof *read;
    TRY(records_open(ctx, path, "a list of nodes", &file));
    records_drop_margin(&file);
    if (file.separator == ' ' && labels->names && !has_weights(&file))
        records_use_separator(&file, '\t'); /* so that names may have spaces */
    TRY(HOST_NEW(ctx, labels->count, &read));
    TRY(read_values(labels, &file, memset(read, 0, bytes)));
    TRY(labels_shrink(labels));
    memcpy(values, read, bytes);
done:
    host_release(ctx, read);
    records_close(&file);
    return status;
}
