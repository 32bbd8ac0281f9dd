#include "io/text/banner.h"

#include <string.h>

#include "core/words.h"

const char *after_banner_word(const char *line)
{
    static const char word[] = "MatrixMarket";
    line += strspn(line, " \t\"");
    const size_t percents = strspn(line, "%");
    if (percents == 0 || !starts_with_word(line + percents, word))
        return NULL;
    return line + percents + strlen(word);
}

bool is_matrix_market_banner(const char *line)
{
    return after_banner_word(line) != NULL;
}

bool has_banner_ahead(const char *text)
{
    for (int line = 0; line <= MAX_LINES_ABOVE_BANNER && *text; line++) {
        if (is_matrix_market_banner(text))
            return true;
        text += strcspn(text, "\r\n");
        text += strspn(text, "\r\n");
    }
    return false;
}

int petsc_integer_bytes(const char *start, int64_t count)
{
    for (int bytes = 4; bytes <= 8 && bytes <= count; bytes += 4)
        if (is_petsc_class(big_endian(start, bytes)))
            return bytes;
    return 0;
}
