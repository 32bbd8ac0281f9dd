#include "io/edge_columns.h"

#include <strings.h>

static const char from_words[] =
    "|from|source|src|u|tail|origin|sender|start|node1|nodea|id1|v1|fromnode|fromnodeid|"
    "fromid|sourceid|sourcenode|srcid|startid|",
                  to_words[] =
                      "|to|target|dst|dest|v|head|destination|receiver|recipient|end|node2|nodeb|id2|v2|"
                      "tonode|tonodeid|toid|targetid|targetnode|dstid|endid|",
                  weight_words[] = "|weight|weights|w|edgeweight|";

enum { MOST_TITLES = 8 };

static int find_word(const record *r, const char *words, int otherwise)
{
    for (int k = 0; k < r->count; k++)
        if (field_is_among(r->fields[k], words))
            return k;
    return otherwise;
}

static bool names_both_ends(const record *r)
{
    return find_word(r, from_words, -1) >= 0 && find_word(r, to_words, -1) >= 0;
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
    for (const record *r = file->sample; r < file->sample + min64(file->sampled, MOST_TITLES); r++)
        if ((names_both_ends(r) || stands_out(file, r)) && !has_data_above(file, r)) {
            columns->header = r;
            columns->guessed = !names_both_ends(r) || (r->fields[0].length == 1);
            return;
        }
}

/* Pandas and R put the rows' numbers first, under an empty name or under none. */
static void place_columns(const record_file *file, edge_columns *columns)
{
    const record *header = columns->header, *first = header + 1;
    const int hidden = first < file->sample + file->sampled && first->count == header->count + 1 &&
                       first->quoted && field_is(first->fields[0], "1");
    const int numbered = header->fields[0].length == 0;
    const bool named = names_both_ends(header);
    columns->from = hidden + (named ? find_word(header, from_words, 0) : numbered);
    columns->to = hidden + (named ? find_word(header, to_words, 0) : numbered + 1);
    columns->weight =
        hidden + find_word(header, weight_words, (int)max64(columns->from, columns->to) - hidden + 1);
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
    if (file->separator == ' ' && __builtin_popcount(lengths) > 2 && lengths >> 4)
        return INVALID(text->ctx,
                       "the lines of %s vary in length: if each lists all of a node's targets, read it as an "
                       "adjacency list (--adjacency); if names have spaces, put them in quotes",
                       text->name);
    if (header_is_open && numbered >= 3 && numbered == end - first - 1 && first->count > 1 &&
        !is_numbered_edge(first)) {
        text->line_number = first->line_number;
        return TEXT_ERROR(text, "'%.*s' and '%.*s' may be a title or an edge: say which (--header yes or no)",
                          SHOWN(first->fields[0]), SHOWN(first->fields[1]));
    }
    return MOPLA_OK;
}

static bool starts_with_word(const char *text, const char *word)
{
    return strncasecmp(text, word, strlen(word)) == 0 && strchr(" \t:", text[strlen(word)]);
}

/* KONECT's first line is the kind of graph and then of its weights. */
static bool is_konect(const char *comment, const char *kind)
{
    const char *weights = comment + strlen(kind) + 1;
    if (!starts_with_word(comment, kind) || !weights[-1])
        return false;
    return field_is_among(
        (field){weights, (int)strcspn(weights, " \t\r\n")},
        "|unweighted|positive|posweighted|signed|multisigned|weighted|multiweighted|dynamic|"
        "multiposweighted|");
}

mopla_status edge_columns_find(record_file *file, const mopla_edges_options *options, edge_columns *columns)
{
    *columns = (edge_columns){.to = 1, .weight = 2};
    if (is_konect(file->comment, "bip"))
        return INVALID(file->text.ctx,
                       "%s is a bipartite KONECT graph, in which one number names two nodes: give one "
                       "column a prefix, and remove the first line",
                       file->text.name);
    columns->undirected =
        is_konect(file->comment, "sym") || starts_with_word(file->comment, "Undirected graph");
    if (options->header != MOPLA_HEADER_ABSENT && !options->adjacency)
        find_header(file, columns);
    if (options->header == MOPLA_HEADER_PRESENT) {
        columns->header = columns->header || file->sampled == 0 ? columns->header : file->sample;
        columns->guessed = false;
    }
    if (columns->header)
        place_columns(file, columns);
    return options->adjacency ? MOPLA_OK
                              : refuse_ambiguous(file, columns->header ? columns->header + 1 : file->sample,
                                                 !columns->header && options->header == MOPLA_HEADER_AUTO);
}
