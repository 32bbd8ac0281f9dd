#include "io/graph/edge_columns.h"

#include "core/words.h"
#include "io/graph/frame_labels.h"

/* The likeliest first: start and end may also be times. */
static const char *const end_words[][2] = {
    {"|source|src|sourceid|sourcenode|srcid|", "|target|dst|dest|destination|targetid|targetnode|dstid|"},
    {"|from|fromnode|fromnodeid|fromid|", "|to|tonode|tonodeid|toid|"},
    {"|origin|sender|", "|dest|destination|receiver|recipient|"},
    {"|node1|nodea|id1|v1|u|", "|node2|nodeb|id2|v2|v|"},
    {"|start|startid|", "|end|endid|"},
    {"|follower|", "|followed|followee|"},
    {"|citing|", "|cited|"},
    {"|parent|", "|child|"}};
static const char weight_words[] = "|weight|weights|w|edgeweight|";

enum {
    MOST_TITLES = 8,
    LEAST_COUNTED_ROWS = 16,
    SURE_END_WORDS = 5
}; /* the later words might be nodes too */

static const char *const *words_of_ends(const record *r)
{
    for (size_t k = 0; k < sizeof end_words / sizeof *end_words; k++)
        if (record_find_word(r, end_words[k][0], -1) >= 0 && record_find_word(r, end_words[k][1], -1) >= 0)
            return end_words[k];
    return NULL;
}

static bool names_both_ends(const record *r)
{
    return words_of_ends(r) != NULL;
}

/* Among the first three fields. */
static int count_numbers(const record *r)
{
    int numbers = 0;
    for (int k = 0; k < r->count && k < 3; k++)
        numbers += field_is_number(r->fields[k]);
    return numbers;
}

static bool share_a_name(const record *a, const record *b)
{
    for (int i = 0; i < a->count && i < 2; i++)
        for (int k = 0; k < b->count && k < 2; k++)
            if (a->fields[i].length > 0 && strcmp(a->fields[i].text, b->fields[k].text) == 0)
                return true;
    return false;
}

/* A line of words above lines with numbers where it has words. Its words appear on no other line. */
static bool stands_out(const record_file *file, const record *r)
{
    const record *end = file->sample + file->sampled, *next = r + 1;
    if (next == end || count_numbers(r) > 0)
        return false;
    for (const record *other = file->sample; other < end; other++)
        if ((other != r && share_a_name(r, other)) ||
            (other > r && other->count > 1 && count_numbers(other) == 0))
            return false;
    return next->count > 1 &&
           (r->count > 2 || field_is_number(next->fields[0]) || field_is_number(next->fields[1]));
}

static bool is_numbered_edge(const record *r)
{
    return r->count > 1 && field_is_number(r->fields[0]) && field_is_number(r->fields[1]);
}

/* Whether a line above the header could be an edge that would be lost. */
static bool has_data_above(const record_file *file, const record *header)
{
    for (const record *r = file->sample; r < header; r++) {
        if (is_numbered_edge(r))
            return true;
        for (const record *other = r + 1; other < file->sample + file->sampled; other++)
            if (r->count > 1 && share_a_name(r, other))
                return true;
    }
    return false;
}

static void find_header(const record_file *file, edge_columns *columns)
{
    if (file->sampled > 0 && heads_a_bare_array(file, file->sample))
        columns->header = file->sample;
    for (const record *r = file->sample;
         !columns->header && r < file->sample + min64(file->sampled, MOST_TITLES); r++)
        if ((names_both_ends(r) || stands_out(file, r)) && !has_data_above(file, r)) {
            columns->header = r;
            columns->guessed = !names_both_ends(r) || r->fields[0].length == 1 ||
                               words_of_ends(r) >= end_words[SURE_END_WORDS];
        }
}

/* Pandas and R put the rows' numbers first, under an empty name or under none. */
static void place_columns(const record_file *file, bool weighted, edge_columns *columns)
{
    const record *header = columns->header, *first = header + 1;
    const int hidden =
        first < file->sample + file->sampled && first->count == header->count + 1 &&
        (first->quoted ? field_is(first->fields[0], "1")
                       : header->indented && !first->indented && field_is_number(first->fields[0]));
    const int numbered = header->fields[0].length == 0;
    const char *const *words = words_of_ends(header);
    const int weight = record_find_word(header, weight_words, -1),
              from = words ? record_find_word(header, words[0], 0) : numbered + (weight == numbered),
              to = words ? record_find_word(header, words[1], 0) : from + 1 + (weight == from + 1);
    columns->from = hidden + from;
    columns->to = hidden + to;
    columns->weight = hidden + (weight >= 0 ? weight : (int)max64(from, to) + 1);
    columns->kind = record_find_word(header, "|type|", -1);
    if (file->separator == ',' && !header->rest && hidden + header->count > (weighted ? columns->weight : 1))
        columns->most_fields = hidden + header->count;
    if (file->separator == ' ')
        columns->spaced_fields = hidden + header->count + 1;
    columns->doubtful = !words && header->count > numbered + 2 + (weight >= 0 || weighted);
}

/* A column that never changes is a relation or a keyword; and names with spaces make lines of unequal length.
 */
static bool looks_like_another_format(const record_file *file, const record *first,
                                      const edge_columns *columns)
{
    const record *end = file->sample + file->sampled;
    const int ends[2] = {columns->from, columns->to};
    int unchanged[2] = {0, 0};
    for (const record *r = first; r < end && r->count > max64(ends[0], ends[1]); r++) {
        const bool is_named = !field_is_number(r->fields[ends[0]]) || !field_is_number(r->fields[ends[1]]);
        if (file->separator == ' ' && is_named && r->count != first->count)
            return true;
        for (int k = 0; k < 2; k++)
            unchanged[k] +=
                r->count > 2 && is_named && strcmp(r->fields[ends[k]].text, first->fields[ends[k]].text) == 0;
    }
    return end - first > 2 && max64(unchanged[0], unchanged[1]) == end - first;
}

static mopla_status refuse_ambiguous(record_file *file, const record *first, bool header_is_open)
{
    text_file *text = &file->text;
    const record *end = file->sample + file->sampled;
    uint32_t lengths = 0;
    int numbered = 0;
    for (const record *r = first; r < end; r++) {
        lengths |= 1u << r->count;
        numbered += is_numbered_edge(r);
    }
    if ((file->separator == ' ' || first == file->sample) && __builtin_popcount(lengths) > 2 && lengths >> 4)
        return INVALID(text->ctx,
                       "the lines of %s vary in length: if each lists all of a node's targets, read it as an "
                       "adjacency list (--adjacency); if names have spaces, put them in quotes",
                       text->name);
    if (header_is_open && may_head_a_bare_array(file, first)) {
        text->line_number = first->line_number;
        return TEXT_ERROR(
            text,
            "0 and 1 may number the columns, as pandas does, or be an edge: say which (--header yes or no)");
    }
    if (header_is_open && numbered >= 3 && numbered == end - first - 1 && first->count > 1 &&
        !is_numbered_edge(first)) {
        text->line_number = first->line_number;
        return TEXT_ERROR(text, "'%.*s' and '%.*s' may be a title or an edge: say which (--header yes or no)",
                          SHOWN(first->fields[0]), SHOWN(first->fields[1]));
    }
    return MOPLA_OK;
}

/* Not a number, a date or a time. */
static bool is_word(field f)
{
    return f.length > 0 && !field_is_number(f) && !(f.text[0] >= '0' && f.text[0] <= '9');
}

/* Row numbers before two columns of nodes: names that are not numbers, or whole numbers that the two share. A
 * weighted path looks much the same, but its targets count up too. */
static bool has_row_numbers(const record_file *file, const record *first, int column, bool weighted,
                            int least_numbered)
{
    const record *end = file->sample + file->sampled;
    int steps = 0, changes = 0;
    if (records_number_pairs(file, first, column))
        return true;
    if (end - first < least_numbered || !records_count_rows(file, first, column))
        return false;
    for (const record *r = first; r < end; r++) {
        if (r->count < column + 3 + weighted)
            return false;
        const field third = r->fields[column + 2];
        if (field_is_number(third) && (int)strspn(third.text, "0123456789") < third.length)
            return false;
        steps += r > first && strcmp(r->fields[column].text, r[-1].fields[column + 1].text) == 0;
        changes += strcmp(third.text, first->fields[column + 2].text) != 0;
    }
    return 2 * steps < end - first && changes > 0 &&
           records_share_a_name(file, first, column + 1, column + 2);
}

/* Another column, from 0, that is likelier to hold an end: it has the names of one, and the other has not.
 * Numbers may agree by chance, so they count only beside row numbers. Or -1. */
static int find_likelier_end(const record_file *file, const record *first, const edge_columns *c)
{
    const int next = (int)max64(c->from, c->to) + 1;
    if (first->count <= next)
        return -1;
    if (c->header && c->doubtful && has_row_numbers(file, first, c->from, false, 0))
        return next;
    return is_word(first->fields[next]) && !records_share_a_name(file, first, c->from, c->to) &&
                   (records_share_a_name(file, first, next, c->from) ||
                    records_share_a_name(file, first, next, c->to))
               ? next
               : -1;
}

/* Words after the ends describe the edges if every line has as many, the ends make a graph, and the words are
 * none of its nodes. */
static bool words_are_labels(const record_file *file, const record *first)
{
    for (const record *r = first; r < file->sample + file->sampled; r++)
        if (r->count != first->count || r->count < 3 || !is_word(r->fields[2]))
            return false;
    return records_share_a_name(file, first, 0, 1) && !records_share_a_name(file, first, 2, 0) &&
           !records_share_a_name(file, first, 2, 1);
}

static bool has_numbers(const record_file *file, const record *first, int column)
{
    for (const record *r = first; r < file->sample + file->sampled; r++)
        if (r->count > column && field_is_number(r->fields[column]))
            return true;
    return false;
}

static bool may_be_name(const edge_columns *c, field f)
{
    return is_word(f) && !(c->has_values && field_is_among(f, "|na|n/a|nan|null|none|inf|+inf|infinity|"));
}

mopla_status edge_columns_check_names(text_file *text, const edge_columns *c, const record *line)
{
    const int next = (int)max64(c->from, c->to) + 1;
    if (c->spaced_fields == 0 || line->count <= next || (line->quoted && !line->has_attributes) ||
        (!line->has_attributes && (line->count < c->spaced_fields || !may_be_name(c, line->fields[next]))) ||
        (field_is_number(line->fields[c->from]) && field_is_number(line->fields[c->to])))
        return MOPLA_OK;
    return TEXT_ERROR(
        text,
        "'%.*s' would be ignored, but may be a name or a part of one: put quotes around names with "
        "spaces, or tabs between them; or else name the ends (--columns %d,%d)",
        SHOWN(line->fields[next]), c->from + 1, c->to + 1);
}

static mopla_status refuse_other_readings(record_file *file, const record *first, bool weighted,
                                          const edge_columns *c)
{
    text_file *text = &file->text;
    if (first == file->sample + file->sampled)
        return MOPLA_OK;
    const bool is_named = c->header && names_both_ends(c->header);
    if (file->two_way_line > 0 && !is_named) {
        text->line_number = file->two_way_line;
        return TEXT_ERROR(text,
                          "either '%c' or the spaces may separate the nodes: put quotes around the names, or "
                          "name the columns that '%c' makes (--columns 1,2)",
                          file->separator, file->separator);
    }
    int other = is_named || (file->separator == ' ' && !c->header && !first->quoted)
                    ? -1
                    : find_likelier_end(file, first, c);
    if (c->from + c->to == 1 && (!c->header || first->count > c->header->count) &&
        (has_row_numbers(file, first, 0, weighted, LEAST_COUNTED_ROWS) ||
         has_row_labels(file, first, weighted)))
        other = 2;
    if (other < 0)
        return MOPLA_OK;
    text->line_number = first->line_number;
    return TEXT_ERROR(
        text, "column %d, which has '%.*s', may hold an end of each edge: name the two that do (--columns)",
        file->margin + other + 1, SHOWN(first->fields[other]));
}

static bool opens_with(const char *text, const char *word)
{
    return starts_with_word(text, word) && strchr(" \t:", text[strlen(word)]);
}

/* KONECT's first line is the kind of graph and then of its weights. */
static bool is_konect(const char *comment, const char *kind)
{
    const char *weights = comment + strlen(kind) + 1;
    if (!opens_with(comment, kind) || !weights[-1])
        return false;
    return field_is_among(
        (field){weights, (int)strcspn(weights, " \t\r\n")},
        "|unweighted|positive|posweighted|signed|multisigned|weighted|multiweighted|dynamic|"
        "multiposweighted|");
}

mopla_status edge_columns_find(record_file *file, const mopla_edges_options *options, edge_columns *columns)
{
    *columns = (edge_columns){.to = 1, .weight = 2, .kind = -1};
    if (is_konect(file->comment, "bip"))
        return INVALID(file->text.ctx,
                       "%s is a bipartite KONECT graph, in which one number names two nodes: give one "
                       "column a prefix, and remove the first line",
                       file->text.name);
    columns->undirected = is_konect(file->comment, "sym") || opens_with(file->comment, "Undirected graph");
    if (!options->columns[0] && !options->columns[1] && !options->columns[2])
        records_drop_margin(file);
    if (options->header != MOPLA_HEADER_ABSENT && !options->adjacency)
        find_header(file, columns);
    if (options->header == MOPLA_HEADER_PRESENT) {
        columns->header = columns->header || file->sampled == 0 ? columns->header : file->sample;
        columns->guessed = false;
    }
    if (columns->header)
        place_columns(file, options->weighted, columns);
    const record *first = columns->header ? columns->header + 1 : file->sample;
    int *const chosen[] = {&columns->from, &columns->to, &columns->weight};
    for (int k = 0; k < 3; k++) {
        if (options->columns[k] < 0 || options->columns[k] > RECORD_FIELDS)
            return INVALID(file->text.ctx, "a column is counted from 1 to %d, not %" PRId64, RECORD_FIELDS,
                           options->columns[k]);
        *chosen[k] = options->columns[k] ? (int)options->columns[k] - 1 : *chosen[k];
    }
    columns->doubtful = !options->columns[0] && !options->adjacency &&
                        (columns->doubtful || looks_like_another_format(file, first, columns));
    if (options->columns[0] || options->adjacency) {
        columns->spaced_fields = 0;
        return MOPLA_OK;
    }
    if (file->separator == ' ' && !columns->header) {
        columns->has_labels = words_are_labels(file, first);
        columns->spaced_fields = columns->has_labels ? first->count + 1 : 3;
    }
    columns->has_values = has_numbers(file, first, (int)max64(columns->from, columns->to) + 1);
    PASS(refuse_ambiguous(file, first, !columns->header && options->header == MOPLA_HEADER_AUTO));
    return refuse_other_readings(file, first, options->weighted, columns);
}
