/* Words in any letter case. Not strcasecmp, for which I and i are different letters in a Turkish locale. */
#ifndef MOPLA_CORE_WORDS_H
#define MOPLA_CORE_WORDS_H

#include <stdbool.h>
#include <string.h>

static inline char lower_case(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static inline bool starts_with_word(const char *text, const char *word)
{
    for (; *word; text++, word++)
        if (lower_case(*text) != lower_case(*word))
            return false;
    return true;
}

static inline bool same_word(const char *text, const char *word)
{
    return starts_with_word(text, word) && text[strlen(word)] == '\0';
}

#endif
