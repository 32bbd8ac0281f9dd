/* What a test can ask of the emulator. The environment sets up the machine:
 *
 *     EMULATED_ORDER=reverse   lanes, warps, blocks and streams run last to first
 *     EMULATED_GPUS=N          how many there are (2)
 *     EMULATED_DRIVER=N        the CUDA version that it serves, such as 11080; 0 for no driver */
#ifndef MOPLA_TESTS_EMULATOR_CONTROL_H
#define MOPLA_TESTS_EMULATOR_CONTROL_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct allocations {
    int64_t made, live;
    int64_t fail_at; /* the one that fails, counted like `made`; 0 for none */
} allocations;

/* Count device allocations here too, and make them fail. Streams, events and handles count as `live`. */
void emulator_count_allocations(allocations *count);

/* The nth kernel from now faults, and all calls fail from then on. 0 mends the GPU. Returns whether the
 * last one to be chosen did fault. */
int emulator_fail_kernel(int64_t n);

/* How often the host has waited for queued work, and how many bytes have crossed the bus. */
int64_t emulator_waits(void);
int64_t emulator_bus_bytes(void);

#ifdef __cplusplus
}
#endif

#endif
