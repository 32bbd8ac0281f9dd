/* Runs a kernel, one block at a time. Each thread is a fiber that runs until it ends or has to wait. */
#include <algorithm>
#include <cstring>
#include <utility>

#include <sys/mman.h>
#include <ucontext.h>

#include "tests/emulator/emulator.h"

/* Kernels see these as constants, which they are to any one thread. */
extern "C" {
uint3 threadIdx, blockIdx, blockDim, gridDim;
}

namespace emulator
{

char *const stacks = reserve(STACKS_BYTES, PROT_READ | PROT_WRITE);

enum state { READY, AT_BARRIER, AT_WARP, ENDED };

struct fiber {
    void *resume[5];
    state waits;
    int line;
    unsigned mask, source_lane;
    uint64_t given, taken;
};

static fiber scheduler, fibers[MAX_THREADS];
static unsigned fibers_made, lanes_waiting[MAX_THREADS / WARP];
static void (*run_thread)(const void *call);
static char *const kernel_call = stacks + MAX_THREADS * STACK_BYTES; /* where the checker does not look */
static int64_t kernels_until_fault;

/* swapcontext would make a system call at each switch. These two must not be in one function. */
__attribute__((noipa, noreturn)) static void jump(fiber &to)
{
    __builtin_longjmp(to.resume, 1);
}

__attribute__((noipa)) static void switch_fiber(fiber &from, fiber &to)
{
    if (__builtin_setjmp(from.resume) == 0)
        jump(to);
}

static void live()
{
    for (fiber &self = fibers[fibers_made++];; self.waits = ENDED) {
        switch_fiber(self, scheduler);
        run_thread(kernel_call);
    }
}

__attribute__((noipa)) static void make_fiber()
{
    static ucontext_t start;
    getcontext(&start);
    start.uc_stack = {stacks + fibers_made * STACK_BYTES, 0, STACK_BYTES};
    makecontext(&start, live, 0);
    if (__builtin_setjmp(scheduler.resume) == 0)
        setcontext(&start);
}

/* Until each of its threads has ended or waits for another warp. */
static void run_warp(unsigned warp)
{
    for (bool ran = true; ran;) {
        ran = false;
        for (unsigned lane = 0; lane < WARP; lane++) {
            const unsigned thread = warp * WARP + in_order(lane, WARP);
            if (thread >= blockDim.x || fibers[thread].waits != READY)
                continue;
            threadIdx.x = thread;
            check_thread(thread);
            switch_fiber(scheduler, fibers[thread]);
            ran = true;
        }
    }
    if (lanes_waiting[warp])
        fail("the warp operation on line %d is not reached by all the lanes of its mask",
             fibers[warp * WARP + __builtin_ctz(lanes_waiting[warp])].line);
}

static void run_block()
{
    const unsigned warps = (blockDim.x + WARP - 1) / WARP;
    for (check_block();; check_barrier()) {
        for (unsigned thread = 0; thread < blockDim.x; thread++)
            fibers[thread].waits = READY;
        for (unsigned warp = 0; warp < warps; warp++) {
            run_warp(in_order(warp, warps));
            count_warp();
        }
        for (const fiber *f = fibers + 1; f < fibers + blockDim.x; f++)
            if (f->waits != fibers->waits || (f->waits == AT_BARRIER && f->line != fibers->line))
                fail("the barrier on line %d is not reached by all threads",
                     (f->waits == AT_BARRIER ? f : fibers)->line);
        if (fibers->waits == ENDED)
            return;
    }
}

/* Wait for the lanes of the mask. The last to arrive hands out the values. */
static uint64_t meet_lanes(unsigned mask, uint64_t value, unsigned source_lane, int line, bool orders_memory)
{
    const unsigned warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    fiber *lanes = fibers + warp * WARP, &self = lanes[lane];
    if (!(mask >> lane & 1) || source_lane >= WARP || !(mask >> source_lane & 1))
        fail("the warp operation on line %d uses a lane outside its mask", line);
    self = {{}, AT_WARP, line, mask, source_lane, value, 0};
    if (((lanes_waiting[warp] |= 1u << lane) & mask) == mask) {
        for (unsigned left = mask; left; left &= left - 1) {
            fiber &other = lanes[__builtin_ctz(left)];
            if (other.mask != mask || other.line != line)
                fail("the warp operation on line %d meets another, on line %d", line, other.line);
            other.taken = lanes[other.source_lane].given;
            other.waits = READY;
        }
        lanes_waiting[warp] &= ~mask;
        if (orders_memory)
            check_warp_barrier(warp, mask);
    }
    switch_fiber(self, scheduler);
    return self.taken;
}

void enqueue_kernel(const kernel_launch &launch, cudaStream_t stream)
{
    enqueue(stream, launch.name, [launch] {
        if (kernels_until_fault > 0 && --kernels_until_fault == 0) {
            fault = cudaErrorLaunchFailure;
            return;
        }
        counts.kernels++;
        counts.most_blocks = std::max<int64_t>(counts.most_blocks, launch.blocks);
        while (fibers_made < launch.threads)
            make_fiber();
        memcpy(kernel_call, launch.call.data(), launch.call.size());
        run_thread = launch.thread;
        gridDim = {launch.blocks, 1, 1};
        blockDim = {launch.threads, 1, 1};
        for (unsigned index = 0; index < launch.blocks; index++) {
            blockIdx.x = in_order(index, launch.blocks);
            run_block();
        }
    });
}

} // namespace emulator

using namespace emulator;

extern "C" {

void emulator_barrier(int line)
{
    fiber &self = fibers[threadIdx.x];
    self.waits = AT_BARRIER;
    self.line = line;
    switch_fiber(self, scheduler);
}

void emulator_warp_barrier(unsigned mask, int line)
{
    meet_lanes(mask, 0, threadIdx.x % WARP, line, true);
}

uint64_t emulator_shuffle(unsigned mask, uint64_t bits, unsigned source_lane, int line)
{
    return meet_lanes(mask, bits, source_lane, line, false);
}

cudaError_t emulator_launch(const char *name, void (*thread)(const void *call), const void *call,
                            size_t call_bytes, dim3 grid, dim3 block, cudaStream_t stream)
{
    const std::lock_guard lock(api);
    if (grid.y * grid.z * block.y * block.z != 1)
        fail("only one-dimensional launches are modelled");
    if (grid.x < 1 || grid.x > INT32_MAX || block.x < 1 || block.x > MAX_THREADS || call_bytes > 4096)
        return cudaErrorInvalidConfiguration;
    const auto *bytes = static_cast<const char *>(call);
    const kernel_launch launch = {name, thread, {bytes, bytes + call_bytes}, grid.x, block.x};
    if (graph_node) {
        *graph_node = launch;
    } else {
        counts.launches++;
        enqueue_kernel(launch, stream);
    }
    return fault;
}

int emulator_fail_kernel(int64_t n)
{
    const std::lock_guard lock(api);
    kernels_until_fault = n;
    return std::exchange(fault, cudaSuccess) != cudaSuccess;
}
}
