/* The file is read in rounds. In each, the processes parse consecutive pieces in the order of their ranks,
 * and send the entries to the owners of their rows. So entries arrive in the file's order, and only one
 * round's are in transit.
 *
 * A piece is parsed without knowing those just before it. That is sound unless one of them is eventful: it
 * has a fault, passes the last entry, or changes how later lines are judged. A round ends before its first
 * such piece, and every process then reads that piece as a single process would. A good file has at most
 * four.
 */
#include "io/matrix/market_split.h"

#include "core/distributed/comm_pattern.h"
#include "core/memory.h"

enum { LARGEST_PIECE = 1 << 20, SMALLEST_PIECE = 16, FEWEST_ROUNDS = 8, PAGE_BYTES = 4096 };

typedef struct split {
    market_reader *r;
    int rank, ranks;
    int64_t position, piece_bytes; /* the first is where the round starts */
    int64_t *row_starts;           /* of each rank */
    int64_t capacity; /* of `parsed`; `outbox` has as much for each copy that an entry may need */
    triplets parsed, outbox;
} split;

enum { ENTRIES, LINES, BYTES, TOTALS };

/* What earlier lines have settled about later ones. */
typedef struct precedents {
    int64_t line_above, line_below, doubtful_point_line;
    bool has_decimal_commas, has_commas_between_fields;
} precedents;

static precedents precedents_of(const market_reader *r)
{
    return (precedents){r->line_above, r->line_below, r->text->doubtful_point_line,
                        r->text->has_decimal_commas, r->text->has_commas_between_fields};
}

/* Returns whether they had changed. */
static bool restore_precedents(market_reader *r, precedents p)
{
    const precedents now = precedents_of(r);
    r->line_above = p.line_above;
    r->line_below = p.line_below;
    r->text->doubtful_point_line = p.doubtful_point_line;
    r->text->has_decimal_commas = p.has_decimal_commas;
    r->text->has_commas_between_fields = p.has_commas_between_fields;
    return now.line_above != p.line_above || now.line_below != p.line_below ||
           now.doubtful_point_line != p.doubtful_point_line ||
           now.has_decimal_commas != p.has_decimal_commas ||
           now.has_commas_between_fields != p.has_commas_between_fields;
}

static mopla_status select_bytes(market_reader *r, int64_t begin, int64_t end)
{
    r->plain.count = r->plain.taken = 0;
    return text_select(r->text, begin, end);
}

/* A piece has the lines that start within its bytes. */
static mopla_status select_piece(const split *s, int64_t round_start, int piece, int64_t *bytes)
{
    int64_t begin = round_start, end;
    if (piece > 0)
        PASS(text_find_line_start(s->r->text, round_start + piece * s->piece_bytes, &begin));
    PASS(text_find_line_start(s->r->text, round_start + (piece + 1) * s->piece_bytes, &end));
    *bytes = end - begin;
    return select_bytes(s->r, begin, end);
}

static void put(triplets *t, int64_t e, int64_t row, int64_t column, double value)
{
    t->row[e] = (int32_t)row;
    t->column[e] = (int32_t)column;
    if (t->value)
        t->value[e] = value;
}

/* Parse this process's piece into `parsed`, and leave the reader's idea of the file as it was. */
static mopla_status parse_piece(split *s, int64_t totals[TOTALS], bool *is_eventful)
{
    market_reader *r = s->r;
    const precedents before = precedents_of(r);
    const int64_t line_number = r->text->line_number;
    mopla_status status = select_piece(s, s->position, s->rank, &totals[BYTES]);
    bool found = true;
    s->parsed.count = 0;
    while (status == MOPLA_OK && (status = market_parse_entry(r, &found)) == MOPLA_OK && found &&
           s->parsed.count < s->capacity)
        put(&s->parsed, s->parsed.count++, r->row - 1, r->column - 1, r->value);
    totals[ENTRIES] = s->parsed.count;
    totals[LINES] = r->text->line_number - line_number;
    r->text->line_number = line_number;
    *is_eventful = restore_precedents(r, before) || status != MOPLA_OK || found;
    return status == MOPLA_INVALID_INPUT ? MOPLA_OK : status;
}

/* An array's entries have no place until those before them are counted. */
static void place_array(split *s, int64_t before, int64_t after)
{
    market_reader *r = s->r;
    triplets *t = &s->parsed;
    int64_t kept = 0;
    market_step_down_array(r, before);
    for (int64_t e = 0; e < t->count; e++) {
        market_step_down_array(r, 1);
        if (market_stores(&r->header, t->value[e]))
            put(t, kept++, r->row - 1, r->column - 1, t->value[e]);
    }
    market_step_down_array(r, after);
    t->count = kept;
}

static mopla_status keep_edges(split *s)
{
    triplets *kept = &s->r->entries;
    PASS(market_reserve(s->r, s->parsed.count));
    for (int64_t e = 0; e < s->parsed.count; e++)
        put(kept, kept->count++, s->parsed.row[e], s->parsed.column[e], s->parsed.value[e]);
    return MOPLA_OK;
}

/* Advance next[k] for each entry that rank k needs, and if there is an outbox put the entry there. One copy
 * serves for an entry and its mirror image, if they have one owner. */
static void deal(const split *s, int64_t *next, triplets *outbox)
{
    const triplets *t = &s->parsed;
    const bool mirrors = s->r->header.mirror != 0;
    for (int64_t e = 0; e < t->count; e++) {
        const int owner = distribution_owner(s->row_starts, s->ranks, t->row[e]),
                  other = mirrors ? distribution_owner(s->row_starts, s->ranks, t->column[e]) : owner;
        if (outbox)
            put(outbox, next[owner], t->row[e], t->column[e], t->value[e]);
        next[owner]++;
        if (outbox && other != owner)
            put(outbox, next[other], t->row[e], t->column[e], t->value[e]);
        next[other] += other != owner;
    }
}

/* The rank that owns all the piece's entries and their mirror images, as is usual in a sorted file; or -1. */
static int sole_owner(const split *s)
{
    const triplets *t = &s->parsed;
    const int32_t *image = s->r->header.mirror != 0 ? t->column : t->row;
    const int owner = distribution_owner(s->row_starts, s->ranks, t->count > 0 ? t->row[0] : 0);
    const uint32_t first = (uint32_t)s->row_starts[owner], rows = (uint32_t)s->row_starts[owner + 1] - first;
    uint32_t strays = 0;
    for (int64_t e = 0; e < t->count; e++)
        strays += ((uint32_t)t->row[e] - first >= rows) | ((uint32_t)image[e] - first >= rows);
    return strays > 0 ? -1 : owner;
}

static void fill_outbox(split *s, int64_t *starts)
{
    deal(s, starts, &s->outbox); /* which turns each rank's start into the next one's */
    memmove(starts + 1, starts, (size_t)s->ranks * sizeof *starts);
    starts[0] = 0;
}

static mopla_status send_to_owners(split *s)
{
    mopla_context *ctx = s->r->text->ctx;
    triplets *kept = &s->r->entries;
    mopla_status status;
    comm_pattern pattern;
    TRY(comm_pattern_begin(ctx, &pattern));
    const int owner = sole_owner(s);
    const triplets *sent = owner < 0 ? &s->outbox : &s->parsed;
    if (owner < 0)
        deal(s, pattern.out + 1, NULL);
    else
        pattern.out[owner + 1] = s->parsed.count;
    TRY(comm_pattern_connect(ctx, true, &pattern));
    TRY(context_agree(ctx, market_reserve(s->r, max64(pattern.received, 1))));
    if (owner < 0)
        fill_outbox(s, pattern.out);
    comm_pattern_carry(ctx, &pattern, false, sizeof *kept->row, sent->row, kept->row + kept->count);
    comm_pattern_carry(ctx, &pattern, false, sizeof *kept->column, sent->column, kept->column + kept->count);
    comm_pattern_carry(ctx, &pattern, false, sizeof *kept->value, sent->value, kept->value + kept->count);
    kept->count += pattern.received;
done:
    comm_pattern_release(ctx, &pattern);
    return status;
}

static mopla_status read_piece_in_order(split *s, int64_t round_start, int piece)
{
    int64_t bytes;
    PASS(select_piece(s, round_start, piece, &bytes));
    PASS(market_read_entries(s->r));
    s->position = text_tell(s->r->text);
    return MOPLA_OK;
}

static mopla_status read_round(split *s)
{
    market_reader *r = s->r;
    mopla_context *ctx = r->text->ctx;
    const int64_t round_start = s->position;
    int64_t totals[TOTALS] = {0};
    bool is_eventful;
    PASS(context_agree(ctx, parse_piece(s, totals, &is_eventful)));
    const int64_t before = context_allreduce(ctx, REDUCE_EXSCAN, totals[ENTRIES]);
    is_eventful |= r->count + before + totals[ENTRIES] > r->header.entries;
    const int sound =
        s->ranks - (int)context_allreduce(ctx, REDUCE_MAX, is_eventful ? s->ranks - s->rank : 0);
    if (s->rank >= sound)
        s->parsed.count = totals[ENTRIES] = totals[LINES] = totals[BYTES] = 0;
    ctx->communicator->allreduce(ctx, REDUCE_SUM, totals, TOTALS);
    if (r->header.is_array)
        place_array(s, min64(before, totals[ENTRIES]), max64(totals[ENTRIES] - before - s->parsed.count, 0));
    PASS(r->is_graph ? context_agree(ctx, keep_edges(s)) : send_to_owners(s));
    r->count += totals[ENTRIES];
    r->text->line_number += totals[LINES];
    s->position += totals[BYTES];
    if (sound == s->ranks)
        return MOPLA_OK;
    PASS(context_agree(ctx, read_piece_in_order(s, round_start, sound)));
    return CHECK_SAME(ctx, "file", (double)s->position, (double)r->count);
}

/* A line has two bytes or more for each field. */
static int64_t most_entries(const split *s, int64_t bytes)
{
    return bytes / 2 / (s->r->plain.integers + s->r->plain.has_value) + 1;
}

/* A sorted file fills one rank after another, and the rest would wait for each one's page faults in turn. So
 * all fault their pages in at once, for an equal share of the entries that the file has room for. */
static mopla_status prepare_share(const split *s)
{
    market_reader *r = s->r;
    const int64_t share = min64(r->header.entries, most_entries(s, r->text->stored_bytes)) / s->ranks;
    PASS(market_reserve(r, 1));
    PASS(market_reserve(r, share + share / 8));
    for (int64_t e = 0; e < share; e += PAGE_BYTES / (int)sizeof(double))
        put(&r->entries, e, 0, 0, 0);
    return MOPLA_OK;
}

static mopla_status take_room(split *s)
{
    const market_reader *r = s->r;
    mopla_context *ctx = r->text->ctx;
    const int64_t even = divide_up(r->text->stored_bytes - s->position, (int64_t)s->ranks * FEWEST_ROUNDS);
    s->piece_bytes = max64(SMALLEST_PIECE, min64(even, LARGEST_PIECE));
    s->capacity = most_entries(s, s->piece_bytes);
    if (!r->header.is_array)
        PASS(prepare_share(s));
    PASS(triplets_resize(ctx, s->capacity, true, &s->parsed));
    return r->is_graph
               ? MOPLA_OK
               : triplets_resize(ctx, (r->header.mirror != 0 ? 2 : 1) * s->capacity, true, &s->outbox);
}

mopla_status market_read_split(market_reader *r)
{
    text_file *text = r->text;
    mopla_context *ctx = text->ctx;
    const market_header *h = &r->header;
    split s = {r, context_rank(ctx), context_ranks(ctx), .position = text_tell(text)};
    PASS(CHECK_SAME(ctx, "file", (double)h->rows, (double)h->cols, (double)h->entries, h->mirror,
                    h->amgx.has_rhs, (double)s.position));
    if (context_allreduce(ctx, REDUCE_MAX, !text->is_plain))
        return MOPLA_OK;
    PASS(CHECK_SAME(ctx, "file", (double)text->stored_bytes));
    mopla_status status;
    TRY(context_agree(ctx, take_room(&s)));
    TRY(distribution_list_starts(ctx, r->rows, &s.row_starts));
    while (r->count < h->entries && s.position < text->stored_bytes)
        TRY(read_round(&s));
    TRY(context_agree(ctx, select_bytes(r, s.position, text->stored_bytes)));
done:
    host_release(ctx, s.row_starts);
    triplets_release(ctx, &s.parsed);
    triplets_release(ctx, &s.outbox);
    return status;
}
