#include "io/text/separator.h"

/* The earlier candidate wins a tie. The comma is last, since decimal commas may split lines as evenly as the
 * true separator does. */
mopla_status guess_separator(separator_scorer score_of, void *sample, char *separator)
{
    int64_t best = 0, score;
    *separator = ' ';
    for (const char *candidate = "\t;|,"; *candidate; candidate++) {
        PASS(score_of(sample, *candidate, &score));
        if (score > best) {
            best = score;
            *separator = *candidate;
        }
    }
    return MOPLA_OK;
}
