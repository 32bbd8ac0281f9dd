#include "io/graph/labels.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/random.h"
#include "core/words.h"
#include "sparse/csr/host_csr.h"

typedef enum label_kind { LABEL_NUMBER, LABEL_NEGATIVE, LABEL_NAME } label_kind;

/* A name's key is its hash. */
typedef struct label {
    label_kind kind;
    uint64_t key;
    field name;
} label;

/* The hash ignores letter case, so that names which differ only in that meet in the table. */
static label name_label(field name)
{
    uint64_t key = 0;
    for (int i = 0; i < name.length; i++)
        key = key * 0x100000001b3 + (unsigned char)lower_case(name.text[i]);
    return (label){LABEL_NAME, key, name};
}

/* An id is a number only if that keeps its spelling, as 007 would not; or if it is a whole number with a
 * point or e+, as programs write that hold their ids in doubles. */
static label parse(const mopla_labels *labels, field id)
{
    const bool negative = id.text[0] == '-';
    uint64_t size = 0;
    int i = negative;
    for (; i < id.length && id.text[i] >= '0' && id.text[i] <= '9'; i++)
        if (__builtin_mul_overflow(size, 10, &size) || __builtin_add_overflow(size, id.text[i] - '0', &size))
            return name_label(id);
    if (i == negative || (id.text[negative] == '0' && (i > negative + 1 || (negative && i == id.length))))
        return name_label(id);
    if (i < id.length) {
        char *stop;
        const double number = fabs(strtod_l(id.text, &stop, labels->c_locale));
        if ((id.text[i] != '.' && !starts_with_word(id.text + i, "e+")) || stop != id.text + id.length ||
            number != floor(number) || number >= 0x1p53)
            return name_label(id);
        size = (uint64_t)number;
    }
    return (label){negative && size > 0 ? LABEL_NEGATIVE : LABEL_NUMBER, size, id};
}

static bool is_label_of(const mopla_labels *labels, int32_t node, label l)
{
    if (l.kind != LABEL_NAME)
        return labels->key[node] == l.key && labels->kind[node] == l.kind;
    const char *name = labels->kind[node] == LABEL_NAME ? labels->names + labels->key[node] : "";
    return strncmp(name, l.name.text, (size_t)l.name.length) == 0 && name[l.name.length] == '\0';
}

/* The label's slot, or the empty one where it belongs. */
static int32_t *slot_of(const mopla_labels *labels, label l)
{
    const uint64_t mask = (uint64_t)labels->slot_count - 1;
    uint64_t at = random_mix(l.key) & mask;
    while (labels->slots[at] >= 0 && !is_label_of(labels, labels->slots[at], l))
        at = (at + 1) & mask;
    return &labels->slots[at];
}

static mopla_status index_labels(mopla_labels *labels)
{
    host_release(labels->ctx, labels->slots);
    for (labels->slot_count = 64; labels->slot_count <= 2 * labels->count;)
        labels->slot_count *= 2;
    PASS(HOST_NEW(labels->ctx, labels->slot_count, &labels->slots));
    memset(labels->slots, -1, (size_t)labels->slot_count * sizeof *labels->slots);
    const uint64_t mask = (uint64_t)labels->slot_count - 1;
    for (int32_t node = 0; node < labels->count; node++) {
        label l = {labels->kind[node], labels->key[node], {"", 0}};
        if (l.kind == LABEL_NAME)
            l = name_label((field){labels->names + l.key, (int)strlen(labels->names + l.key)});
        uint64_t at = random_mix(l.key) & mask;
        while (labels->slots[at] >= 0)
            at = (at + 1) & mask;
        labels->slots[at] = node;
    }
    return MOPLA_OK;
}

static mopla_status resize(mopla_labels *labels, int64_t capacity)
{
    PASS(HOST_RESIZE(labels->ctx, labels->count, capacity, &labels->key));
    PASS(HOST_RESIZE(labels->ctx, labels->count, capacity, &labels->kind));
    labels->capacity = capacity;
    return MOPLA_OK;
}

static mopla_status append(mopla_labels *labels, label l)
{
    if (labels->count == MAX_DIMENSION)
        return INVALID(labels->ctx, "there are more than the limit of %d nodes", MAX_DIMENSION);
    if (labels->count == labels->capacity)
        PASS(resize(labels, 2 * labels->capacity + 256));
    if (l.kind == LABEL_NAME) {
        const int64_t used = labels->names_used, end = used + l.name.length + 1;
        if (end > labels->names_capacity) {
            PASS(HOST_RESIZE(labels->ctx, used, 2 * end, &labels->names));
            labels->names_capacity = 2 * end;
        }
        memcpy(labels->names + used, l.name.text, (size_t)l.name.length);
        labels->names[end - 1] = '\0';
        labels->names_used = end;
        l.key = (uint64_t)used;
    }
    labels->key[labels->count] = l.key;
    labels->kind[labels->count++] = (uint8_t)l.kind;
    return MOPLA_OK;
}

/* Of the newest name, which has just passed its likes on the way to its slot. */
static void remark_on_letter_case(mopla_labels *labels, label l, const int32_t *slot)
{
    const char *name = labels->names + labels->key[*slot];
    const uint64_t mask = (uint64_t)labels->slot_count - 1;
    for (uint64_t at = random_mix(l.key) & mask; &labels->slots[at] != slot; at = (at + 1) & mask) {
        const int32_t other = labels->slots[at];
        if (labels->kind[other] == LABEL_NAME && same_word(labels->names + labels->key[other], name))
            labels_remark(labels,
                          "'%.40s' and '%.40s' were taken for two nodes: spell them alike if they are one",
                          labels->names + labels->key[other], name);
    }
}

static mopla_status find_label(mopla_labels *labels, label l, bool add, int32_t *node)
{
    if (!labels->key) {
        *node = l.kind == LABEL_NUMBER && l.key - 1 < (uint64_t)labels->count ? (int32_t)(l.key - 1) : -1;
        return MOPLA_OK;
    }
    if (!labels->slots || 2 * labels->count >= labels->slot_count)
        PASS(index_labels(labels));
    int32_t *slot = slot_of(labels, l);
    if (*slot < 0 && add) {
        PASS(append(labels, l));
        *slot = (int32_t)(labels->count - 1);
        if (l.kind == LABEL_NAME && !*labels->remark)
            remark_on_letter_case(labels, l, slot);
    }
    *node = *slot;
    return MOPLA_OK;
}

mopla_status labels_find(mopla_labels *labels, field id, int32_t *node)
{
    return find_label(labels, parse(labels, id), false, node);
}

/* A search reads a slot, its node's key and then the name, and each may miss the cache. So each of these is
 * asked for in turn, for all the labels and their first few slots. Unless this is inlined, GCC drops it as
 * having no effect. */
MOPLA_INLINE void prefetch_searches(const mopla_labels *labels, int count, const label *sought)
{
    enum { PROBES = 8 };
    const uint64_t mask = (uint64_t)labels->slot_count - 1;
    int32_t met[PROBES * LABEL_BATCH];
    int meetings = 0;
    for (int k = 0; k < count; k++)
        __builtin_prefetch(labels->slots + (random_mix(sought[k].key) & mask));
    for (int k = 0; k < count; k++) {
        const uint64_t first = random_mix(sought[k].key);
        for (uint64_t at = 0; at < PROBES && labels->slots[(first + at) & mask] >= 0; at++) {
            const int32_t node = met[meetings++] = labels->slots[(first + at) & mask];
            __builtin_prefetch(labels->key + node);
            __builtin_prefetch(labels->kind + node);
        }
    }
    for (int k = 0; k < meetings && labels->names; k++)
        if (labels->kind[met[k]] == LABEL_NAME) {
            const int64_t name = (int64_t)labels->key[met[k]];
            __builtin_prefetch(labels->names + name);
            __builtin_prefetch(labels->names + min64(name + 32, labels->names_used));
        }
}

mopla_status labels_add(mopla_labels *labels, int count, const field *ids, int32_t *nodes)
{
    label sought[LABEL_BATCH];
    for (int k = 0; k < count; k++)
        sought[k] = parse(labels, ids[k]);
    if (labels->slots)
        prefetch_searches(labels, count, sought);
    for (int k = 0; k < count; k++)
        PASS(find_label(labels, sought[k], true, &nodes[k]));
    return MOPLA_OK;
}

mopla_status labels_shrink(mopla_labels *labels)
{
    host_release(labels->ctx, labels->slots);
    labels->slots = NULL;
    return labels->capacity > labels->count ? resize(labels, labels->count) : MOPLA_OK;
}

mopla_status labels_create(mopla_context *ctx, int64_t count, mopla_labels **labels)
{
    PASS(HOST_NEW(ctx, 1, labels));
    **labels = (mopla_labels){
        .ctx = context_retain(ctx), .count = count, .c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0)};
    if (!(*labels)->c_locale)
        return FAILURE(ctx, MOPLA_OUT_OF_MEMORY, "out of memory for a locale");
    return count > 0 ? MOPLA_OK : resize(*labels, 0);
}

void mopla_labels_destroy(mopla_labels *labels)
{
    if (!labels)
        return;
    mopla_context *ctx = labels->ctx;
    if (labels->c_locale)
        freelocale(labels->c_locale);
    void *const arrays[] = {labels->key, labels->kind, labels->names, labels->slots, labels};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        host_release(ctx, arrays[i]);
    mopla_context_destroy(ctx);
}

const char *mopla_labels_id(const mopla_labels *labels, int64_t node, char room[MOPLA_NUMBER_ID_BYTES])
{
    if (!labels || !room || node < 0 || node >= labels->count)
        return NULL;
    const label_kind kind = labels->key ? labels->kind[node] : LABEL_NUMBER;
    if (kind == LABEL_NAME)
        return labels->names + labels->key[node];
    snprintf(room, MOPLA_NUMBER_ID_BYTES, "%s%" PRIu64, kind == LABEL_NEGATIVE ? "-" : "",
             labels->key ? labels->key[node] : (uint64_t)node + 1);
    return room;
}

mopla_status mopla_labels_find(mopla_labels *labels, const char *id, int64_t *node)
{
    if (!labels)
        return MOPLA_INVALID_INPUT;
    if (!id || !node)
        return INVALID(labels->ctx, "the id or the place for its node is NULL");
    int32_t found = -1;
    const field f = {id, (int)strnlen(id, MAX_LINE_BYTES)};
    if (f.length > 0)
        PASS(labels_find(labels, f, &found));
    *node = found;
    return found >= 0 ? MOPLA_OK : INVALID(labels->ctx, "the graph has no node '%.*s'", SHOWN(f));
}

void labels_remark(mopla_labels *labels, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!*labels->remark)
        vsnprintf(labels->remark, sizeof labels->remark, format, arguments);
    va_end(arguments);
}

const char *mopla_labels_remark(const mopla_labels *labels)
{
    return labels ? labels->remark : "";
}
