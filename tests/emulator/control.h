/* What a test can ask of the emulator. The environment sets up the machine:
 *
 *     EMULATED_ORDER=reverse       lanes, warps, blocks and streams run last to first
 *     EMULATED_GPUS=N              how many there are (2)
 *     EMULATED_MULTIPROCESSORS=N   of each (1, which keeps grids small, so that kernels loop over them)
 *     EMULATED_LOOSE_PIVOTS=1      cuSOLVER takes any pivot that is half the largest, as another card might
 *     EMULATED_DRIVER=N            the CUDA version that it serves, such as 11080; 0 for no driver */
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

/* Count device allocations here too, and make them fail. Streams, events, graphs and handles count as `live`.
 */
void emulator_count_allocations(allocations *count);

/* The nth kernel from now faults, and all calls fail from then on. 0 mends the GPU. Returns whether the
 * last one to be chosen did fault. */
int emulator_fail_kernel(int64_t n);

/* The nth cuSOLVER call from now fails. Returns whether the last one to be chosen did. */
int emulator_fail_solver(int64_t n);

/* What a profiler would count. The counts are exact, and say nothing of time. */
typedef struct gpu_counts {
    int64_t launches;       /* by the host, of kernels or of graphs */
    int64_t kernels;        /* that have run, apart from the libraries' */
    int64_t most_blocks;    /* in one kernel */
    int64_t waits;          /* of the host, for work that had not run */
    int64_t allocations;    /* of device memory */
    int64_t bus_bytes;      /* to and from the host */
    int64_t pageable_bytes; /* those of them that were not pinned */
    int64_t atomics;        /* atomic additions to device memory */
    int64_t most_atomics;   /* at one address */
    /* For each load by a warp from the watched memory: its distinct bytes, and the 32-byte sectors that they
     * lie in. */
    int64_t bytes_loaded, sectors;
    int64_t urgent_panels;    /* cuSOLVER's factorisations on a stream of high priority */
    double flops, fp16_flops; /* of the libraries' matrix work, and of its products with FP16 inputs */
} gpu_counts;

/* Return the counts since the last call, and start again. */
gpu_counts emulator_take_counts(void);

/* Count the sectors of the device memory that is allocated between these two calls. */
void emulator_begin_watching(void);
void emulator_end_watching(void);

#ifdef __cplusplus
}
#endif

#endif
