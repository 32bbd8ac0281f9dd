/* Picks the instruction set at run time. */

#include "core/context.h"
#include "core/words.h"

extern const backend cpu_backend_portable;
/* A build for the sanitizers may leave these out. */
__attribute__((weak, visibility("hidden"))) extern const backend cpu_backend_avx2, cpu_backend_avx512,
    cpu_backend_neon;

/* NULL where this CPU cannot run it. */
typedef struct candidate {
    const char *name;
    const backend *table;
} candidate;

mopla_status cpu_backend_choose(mopla_context *ctx, const char *name, const backend **table)
{
    const backend *avx512 = NULL, *avx2 = NULL, *neon = NULL;
#if defined(__x86_64__)
    /* Every CPU with AVX2 and FMA has F16C, which clang cannot ask about. */
    const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (has_avx2)
        avx2 = &cpu_backend_avx2;
    if (has_avx2 && __builtin_cpu_supports("avx512f"))
        avx512 = &cpu_backend_avx512;
#elif defined(__aarch64__)
    neon = &cpu_backend_neon;
#endif
    const candidate best_first[] = {
        {"avx512", avx512}, {"avx2", avx2}, {"neon", neon}, {"portable", &cpu_backend_portable}};
    for (size_t i = 0; i < sizeof best_first / sizeof *best_first; i++) {
        if (name && *name ? !same_word(name, best_first[i].name) : !best_first[i].table)
            continue;
        *table = best_first[i].table;
        return *table ? MOPLA_OK
                      : FAILURE(ctx, MOPLA_DEVICE_ERROR, "this CPU cannot run %s", best_first[i].name);
    }
    return INVALID(ctx, "unknown instruction set '%s': the choices are portable, avx2, avx512 and neon",
                   name);
}
