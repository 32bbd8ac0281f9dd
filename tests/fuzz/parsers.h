#ifndef MOPLA_TESTS_FUZZ_PARSERS_H
#define MOPLA_TESTS_FUZZ_PARSERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

extern bool fuzz_accepted; /* the last input */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
