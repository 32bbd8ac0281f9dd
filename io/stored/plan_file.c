/* A plan as YAML:
 *
 *     version: 1
 *     buffers:
 *       heat: {range: [0, 150], absolute_tolerance: 0.01}
 *       matrix: fp32
 */
#include <stdlib.h>

#include <yaml.h>

#include "accessor/plan/plan.h"
#include "core/memory.h"
#include "core/words.h"
#include "io/output.h"
#include "io/text/text.h"

enum { PLAN_VERSION = 1, MAX_DEPTH = 8, MAX_PLAN_BYTES = READ_BYTES - 16 };
enum { VERSION, BUFFERS, TOP_KEYS };
enum { RANGE, TOLERANCE, ABSOLUTE_TOLERANCE, FORMAT, SCALE, POINT, ENTRY_KEYS };

static const char *const top_keys[] = {"version", "buffers", NULL};
static const char *const entry_keys[] = {"range", "tolerance", "absolute_tolerance", "format", "scale",
                                         "point", NULL};

typedef struct reader {
    text_file text;
    yaml_document_t document;
} reader;

static void go_to(reader *r, const yaml_node_t *node)
{
    r->text.line_number = (int64_t)node->start_mark.line + 1;
}

#define NODE_ERROR(r, node, ...) (go_to(r, node), TEXT_ERROR(&(r)->text, __VA_ARGS__))

static mopla_status refuse_syntax(text_file *text, const yaml_parser_t *parser)
{
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        return FAILURE(text->ctx, MOPLA_OUT_OF_MEMORY, "out of memory while reading %s", text->name);
    text->line_number = (int64_t)parser->problem_mark.line + 1;
    for (size_t i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset; i++)
        text->line_number += text->next[i] == '\n';
    const char *line = text->next;
    for (int64_t k = 1; k < text->line_number && line < text->end; line++)
        k += *line == '\n';
    while (line < text->end && *line == ' ')
        line++;
    return TEXT_ERROR(text, "malformed YAML: %s%s%s%s", parser->problem, parser->context ? " " : "",
                      parser->context ? parser->context : "",
                      line < text->end && *line == '\t' ? " (tabs cannot indent)" : "");
}

/* Before the tree is built, which takes quadratic time in the depth. */
static mopla_status check_outline(text_file *text, yaml_parser_t *parser)
{
    for (int depth = 0, documents = 0;;) {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event))
            return refuse_syntax(text, parser);
        const yaml_event_type_t type = event.type;
        text->line_number = (int64_t)event.start_mark.line + 1;
        yaml_event_delete(&event);
        depth += (type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT) -
                 (type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT);
        if (depth > MAX_DEPTH)
            return TEXT_ERROR(text, "the YAML is nested more than %d deep, and a plan needs 4", MAX_DEPTH);
        if (type == YAML_DOCUMENT_START_EVENT && ++documents > 1)
            return TEXT_ERROR(text, "a second YAML document begins, and a plan is one");
        if (type == YAML_STREAM_END_EVENT)
            return documents > 0 ? MOPLA_OK
                                 : INVALID(text->ctx, "%s is empty, and so is not a plan", text->name);
    }
}

static mopla_status parse(reader *r, bool builds_tree)
{
    text_file *text = &r->text;
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return refuse_syntax(text, &parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text->next,
                                 (size_t)(text->end - text->next));
    const mopla_status status = !builds_tree                              ? check_outline(text, &parser)
                                : yaml_parser_load(&parser, &r->document) ? MOPLA_OK
                                                                          : refuse_syntax(text, &parser);
    yaml_parser_delete(&parser);
    return status;
}

/* "" unless it is a scalar. */
static char *text_of(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE &&
                   strlen((char *)node->data.scalar.value) == node->data.scalar.length
               ? (char *)node->data.scalar.value
               : "";
}

static yaml_node_t *node_at(reader *r, int index)
{
    return yaml_document_get_node(&r->document, index);
}

static mopla_status read_number(reader *r, const yaml_node_t *node, const char *key, double *value)
{
    char *number = text_of(node);
    if (!*number)
        return NODE_ERROR(r, node, "%s needs a number", key);
    go_to(r, node);
    char plain[128];
    snprintf(plain, sizeof plain, "%s", number);
    text_plain_signs(plain);
    return strlen(number) < sizeof plain ? text_number(&r->text, (field){plain, (int)strlen(plain)}, value)
                                         : NODE_ERROR(r, node, "%s is too long for a number", key);
}

/* values[k] is that of keys[k], or NULL. *stray is the first key that is unknown or repeated, or NULL. */
static void sort_keys(reader *r, const yaml_node_t *map, const char *const *keys, const yaml_node_t **values,
                      const yaml_node_t **stray)
{
    *stray = NULL;
    for (const yaml_node_pair_t *pair = map->data.mapping.pairs.start; pair < map->data.mapping.pairs.top;
         pair++) {
        int k = 0;
        while (keys[k] && !same_word(keys[k], text_of(node_at(r, pair->key))))
            k++;
        if (keys[k] && !values[k])
            values[k] = node_at(r, pair->value);
        else if (!*stray)
            *stray = node_at(r, pair->key);
    }
}

static mopla_status refuse_key(reader *r, const yaml_node_t *key, const char *const *keys)
{
    char known[128] = "";
    for (int k = 0; keys[k]; k++) {
        if (same_word(keys[k], text_of(key)))
            return NODE_ERROR(r, key, "%s is given twice", keys[k]);
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", k ? ", " : "", keys[k]);
    }
    return NODE_ERROR(r, key, "unknown key '%.70s': the keys here are %s", text_of(key), known);
}

static mopla_status read_format(reader *r, const yaml_node_t *node, mopla_format *format)
{
#define SPELLED(with, ID, name, bits, exponent, fraction) ", " #name
    if (mopla_format_parse(text_of(node), format) != MOPLA_OK)
        return NODE_ERROR(r, node,
                          "unknown format '%.70s': the formats are auto" MOPLA_FORMAT_LIST(SPELLED, ),
                          text_of(node));
    return MOPLA_OK;
}

static mopla_status read_range(reader *r, const yaml_node_t *node, mopla_plan_entry *entry)
{
    if (node->type != YAML_SEQUENCE_NODE ||
        node->data.sequence.items.top - node->data.sequence.items.start != 2)
        return NODE_ERROR(r, node, "range needs two numbers, as in [0, 1.5]");
    PASS(read_number(r, node_at(r, node->data.sequence.items.start[0]), "range", &entry->lowest));
    return read_number(r, node_at(r, node->data.sequence.items.start[1]), "range", &entry->highest);
}

static mopla_status read_point(reader *r, const yaml_node_t *node, mopla_plan_entry *entry)
{
    double point;
    PASS(read_number(r, node, "point", &point));
    if (point != floor(point) || fabs(point) > 1022)
        return NODE_ERROR(r, node, "point counts the bits after it, from -1022 to 1022, and is not %g",
                          point);
    if (!format_is_fixed(entry->format) || entry->scale != 0)
        return NODE_ERROR(r, node, "point is for fixed16 and fixed32, in place of a scale");
    entry->scale = ldexp(1, -(int)point);
    return MOPLA_OK;
}

static mopla_status read_entry(reader *r, const yaml_node_t *node, mopla_plan_entry *entry)
{
    const yaml_node_t *values[ENTRY_KEYS] = {0}, *stray;
    if (*text_of(node))
        return read_format(r, node, &entry->format);
    if (node->type != YAML_MAPPING_NODE)
        return NODE_ERROR(r, node,
                          "a buffer needs a format, or keys such as range and tolerance indented below it");
    sort_keys(r, node, entry_keys, values, &stray);
    if (stray)
        return refuse_key(r, stray, entry_keys);
    double *const numbers[ENTRY_KEYS] = {[TOLERANCE] = &entry->tolerance,
                                         [ABSOLUTE_TOLERANCE] = &entry->absolute_tolerance,
                                         [SCALE] = &entry->scale};
    for (int k = 0; k < ENTRY_KEYS; k++)
        if (values[k])
            PASS(k == RANGE    ? read_range(r, values[k], entry)
                 : k == FORMAT ? read_format(r, values[k], &entry->format)
                 : k == POINT  ? read_point(r, values[k], entry)
                               : read_number(r, values[k], entry_keys[k], numbers[k]));
    return MOPLA_OK;
}

static mopla_status read_buffer(reader *r, const yaml_node_t *key, const yaml_node_t *value)
{
    mopla_context *ctx = r->text.ctx;
    plan_row *row;
    if (plan_find(ctx, text_of(key), &row) != MOPLA_OK)
        return NODE_ERROR(r, key, "%s", ctx->message);
    if (row->set.line > 0)
        return NODE_ERROR(r, key, "conflicting entries for '%s': line %d has one too", row->id,
                          row->set.line);
    row->set.mode = MOPLA_PLAN_USER_CONTROLLED;
    row->set.line = (int)key->start_mark.line + 1;
    row->used = false;
    PASS(read_entry(r, value, &row->set.entry));
    return plan_blame(ctx, row, plan_check_entry(ctx, row, &row->set.entry));
}

/* The version comes first, since it explains any other fault. */
static mopla_status read_document(reader *r)
{
    const yaml_node_t *root = node_at(r, 1), *values[TOP_KEYS] = {0}, *stray = NULL;
    double version;
    if (root->type == YAML_MAPPING_NODE)
        sort_keys(r, root, top_keys, values, &stray);
    if (!values[VERSION])
        return NODE_ERROR(r, root, "a plan needs the line 'version: %d', and then 'buffers:'", PLAN_VERSION);
    PASS(read_number(r, values[VERSION], "version", &version));
    if (version != PLAN_VERSION)
        return NODE_ERROR(r, values[VERSION], "the plan has version %g, and this Mopla reads version %d%s",
                          version, PLAN_VERSION, version > PLAN_VERSION ? ": it needs a later release" : "");
    if (stray)
        return refuse_key(r, stray, top_keys);
    const yaml_node_t *map = values[BUFFERS];
    if (!map || (map->type == YAML_SCALAR_NODE && map->data.scalar.length == 0))
        return MOPLA_OK;
    if (map->type != YAML_MAPPING_NODE)
        return NODE_ERROR(
            r, map,
            "buffers needs a line for each id, such as 'matrix: fp32', with that space and without a dash");
    for (const yaml_node_pair_t *pair = map->data.mapping.pairs.start; pair < map->data.mapping.pairs.top;
         pair++)
        PASS(read_buffer(r, node_at(r, pair->key), node_at(r, pair->value)));
    return MOPLA_OK;
}

static mopla_status read_file(mopla_context *ctx, const char *path, double *digest)
{
    mopla_status status;
    reader r = {0};
    TRY(text_open(ctx, path, "YAML", &r.text));
    if (r.text.end - r.text.next > MAX_PLAN_BYTES)
        TRY(INVALID(ctx, "%s is longer than a plan's limit of %d KiB", r.text.name, READ_BYTES / 1024));
    *digest = (double)crc32_z(0, (const Bytef *)r.text.next, (size_t)(r.text.end - r.text.next));
    TRY(parse(&r, false));
    TRY(parse(&r, true));
    snprintf(ctx->plan->file, sizeof ctx->plan->file, "%s", r.text.name);
    for (int k = 0; k < ctx->plan->count; k++)
        ctx->plan->rows[k].set = (setting){.entry = MOPLA_PLAN_ENTRY_INIT};
    status = read_document(&r);
    yaml_document_delete(&r.document);
done:
    text_close(&r.text);
    return status;
}

mopla_status mopla_plan_read(mopla_context *ctx, const char *path)
{
    PASS(agree_if_usable(ctx, plan_check_idle(ctx)));
    mopla_status status;
    precision_plan *before = NULL;
    double digest = 0;
    TRY(context_agree(ctx, path ? plan_copy(ctx, &before) : INVALID(ctx, "the path is NULL")));
    status = context_agree(ctx, read_file(ctx, path, &digest));
    if (status != MOPLA_OK || (status = CHECK_SAME(ctx, "plan", digest)) != MOPLA_OK)
        plan_restore(ctx, before);
done:
    host_release(ctx, before);
    return status;
}

/* In the fewest digits that read back as the same double. */
static void write_number(gzFile file, const char *before, double value, const char *after)
{
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    if (!isnan(value))
        gzprintf(file, "%s%s%s", before, text, after);
}

static mopla_status write_row(gzFile file, mopla_context *ctx, const plan_row *row)
{
    const mopla_plan_entry entry = plan_entry_of(row);
    encoding chosen = {.format = entry.format, .scale = 1};
    if (!plan_is_solvers(ctx, row))
        PASS(plan_encoding_of(ctx, row, &chosen));
    gzprintf(file, "  %s:\n", row->id);
    write_number(file, "    range: [", entry.lowest, ", ");
    write_number(file, "", entry.highest, "]\n");
    write_number(file, "    tolerance: ", entry.tolerance, "\n");
    write_number(file, "    absolute_tolerance: ", entry.absolute_tolerance, "\n");
    gzprintf(file, "    format: %s\n", mopla_format_name(chosen.format));
    if (format_is_fixed(chosen.format) && !plan_is_solvers(ctx, row))
        gzprintf(file, "    point: %d\n", -ilogb(chosen.scale));
    else if (chosen.scale != 1)
        write_number(file, "    scale: ", chosen.scale, "\n");
    return MOPLA_OK;
}

static mopla_status write_plan(gzFile file, const void *data)
{
    mopla_context *ctx = *(mopla_context *const *)data;
    gzprintf(file, "# A precision plan for Mopla.\nversion: %d\nbuffers:\n", PLAN_VERSION);
    for (const plan_row *row = ctx->plan->rows; row < ctx->plan->rows + ctx->plan->count; row++)
        if (row->is_declared || row->set.mode != MOPLA_PLAN_OPEN_LOOP)
            PASS(write_row(file, ctx, row));
    return MOPLA_OK;
}

static mopla_status write_file(mopla_context *ctx, const char *path)
{
    PASS(plan_open(ctx));
    if (!path || ctx->plan->recording)
        return INVALID(ctx, path ? "the plan cannot be written until its recording has ended"
                                 : "the path is NULL");
    return context_rank(ctx) == 0 ? output_write(ctx, path, write_plan, &ctx) : MOPLA_OK;
}

mopla_status mopla_plan_write(mopla_context *ctx, const char *path)
{
    return agree_if_usable(ctx, write_file(ctx, path));
}
