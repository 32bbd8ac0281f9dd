#include "io/graph/frame_labels.h"

#include <stdlib.h>

enum { ORDERED_ROWS = 8, LEAST_LABELLED_ROWS = 5 };

/* Pandas names the columns of a bare array 0, 1 and so on. */
static bool numbers_its_columns(const record *r, int from)
{
    for (int k = from; k < r->count; k++)
        if (r->fields[k].length != 1 || r->fields[k].text[0] != '0' + k - from)
            return false;
    return r->count >= from + 2;
}

bool heads_a_bare_array(const record_file *file, const record *r)
{
    if (r + 1 == file->sample + file->sampled)
        return false;
    if (r->fields[0].length == 0)
        return numbers_its_columns(r, 1) && r[1].fields[0].length > 0;
    return r->indented && !r[1].indented && r[1].count == r->count + 1 && numbers_its_columns(r, 0);
}

/* Whether the edge k lines below the edge from 0 to 1 follows on from those between: it has a node of theirs,
 * or one whose number could be the next. */
static bool follows_on(const record *r, int k)
{
    for (int end = 0; end < 2; end++) {
        const field node = r[k].fields[end];
        if (field_is_number(node) && strtod(node.text, NULL) <= 2 * k + 1)
            return true;
        for (int above = 1; above < k; above++)
            if (field_is(r[above].fields[0], node.text) || field_is(r[above].fields[1], node.text))
                return true;
    }
    return false;
}

/* A list that starts with the edge from 0 to 1 goes on in some order, and its weights are of one kind. Pandas
 * seldom writes blanks, so among those only the next line is asked. */
bool may_head_a_bare_array(const record_file *file, const record *r)
{
    const int below = (int)(file->sample + file->sampled - r) - 1, spaced = file->separator == ' ';
    if (below < 2 || !numbers_its_columns(r, 0))
        return false;
    for (int k = 1; k <= min64(below, spaced ? 1 : ORDERED_ROWS) && r[k].count == r->count; k++)
        if (!follows_on(r, k))
            return true;
    return !spaced && r[1].count == r->count &&
           (numbers_its_columns(r + 1, 0) || (r->count > 2 && strchr(r[1].fields[2].text, '.')));
}

typedef struct number_range {
    double least, most;
} number_range;

/* False unless the column of the sample holds only whole numbers. */
static bool find_range(const record_file *file, const record *first, int column, number_range *range)
{
    *range = (number_range){INFINITY, 0};
    for (const record *r = first; r < file->sample + file->sampled; r++) {
        if (r->count <= column || r->fields[column].length == 0 ||
            (int)strspn(r->fields[column].text, "0123456789") < r->fields[column].length)
            return false;
        const double value = strtod(r->fields[column].text, NULL);
        *range = (number_range){fmin(range->least, value), fmax(range->most, value)};
    }
    return true;
}

static bool are_alike(number_range a, number_range b)
{
    return 2 * (fmin(a.most, b.most) - fmax(a.least, b.least)) >
           fmax(a.most, b.most) - fmin(a.least, b.least);
}

bool has_row_labels(const record_file *file, const record *first, bool weighted)
{
    const record *end = file->sample + file->sampled;
    number_range labels, from, to;
    if (end - first < LEAST_LABELLED_ROWS || first->count < 3 + weighted ||
        !find_range(file, first, 0, &labels) || !find_range(file, first, 1, &from) ||
        !find_range(file, first, 2, &to))
        return false;
    int rises = 0, steps = 0;
    for (const record *r = first + 1; r < end; r++) {
        rises += strtod(r->fields[0].text, NULL) > strtod(r[-1].fields[0].text, NULL);
        steps += strcmp(r->fields[0].text, r[-1].fields[1].text) == 0;
        for (const record *other = first; other < r; other++)
            if (strcmp(r->fields[0].text, other->fields[0].text) == 0)
                return false;
    }
    return are_alike(from, to) && 2 * steps < end - first &&
           (rises == end - first - 1 || !are_alike(labels, from));
}
