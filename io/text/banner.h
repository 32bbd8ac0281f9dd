/* Recognising Matrix Market's first line and PETSc's first bytes, which every reader must tell from its own
 * format. */
#ifndef MOPLA_IO_TEXT_BANNER_H
#define MOPLA_IO_TEXT_BANNER_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_LINES_ABOVE_BANNER = 100 };

bool is_matrix_market_banner(const char *line);

/* Whether a banner starts one of the first lines of a text. */
bool has_banner_ahead(const char *text);

/* What follows "%%MatrixMarket" in the line, or NULL if it is no banner. */
const char *after_banner_word(const char *line);

/* Each object in a binary file of PETSc's starts with its class, as in PETSc's *_FILE_CLASSID. */
enum {
    PETSC_FIRST_CLASS = 1211213,
    PETSC_VECTOR = 1211214,
    PETSC_MATRIX = 1211216,
    PETSC_INDEX_SET = 1211218,
    PETSC_LAST_CLASS = 1211225
};

static inline bool is_petsc_class(int64_t number)
{
    return number >= PETSC_FIRST_CLASS && number <= PETSC_LAST_CLASS;
}

/* A signed integer of 4 or 8 bytes, with the most significant first. */
static inline int64_t big_endian(const void *stored, int bytes)
{
    const unsigned char *b = stored;
    const uint32_t high = (uint32_t)b[0] << 24 | (uint32_t)b[1] << 16 | (uint32_t)b[2] << 8 | b[3];
    if (bytes == 4)
        return (int32_t)high;
    return (int64_t)((uint64_t)high << 32 | (uint32_t)b[4] << 24 | (uint32_t)b[5] << 16 |
                     (uint32_t)b[6] << 8 | b[7]);
}

/* The size of the integers in a file of PETSc's that starts with these bytes; or 0 if it is no such file. */
int petsc_integer_bytes(const char *start, int64_t count);

#endif
