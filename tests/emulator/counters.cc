/* What a profiler would count. */
#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "tests/emulator/emulator.h"

extern "C" uint3 threadIdx;

namespace emulator
{

enum { SECTOR_BYTES = 32 };

gpu_counts counts;
interval watched;

/* Lanes run one after another, so a warp's load is each lane's nth execution of one instruction. */
struct load_instruction {
    size_t executions[WARP];
    std::vector<std::set<size_t>> bytes; /* for each execution */
};
static std::map<const void *, load_instruction> instructions;
static std::unordered_map<const void *, int64_t> atomics_at;

void count_load(const void *instruction, size_t offset, size_t bytes)
{
    load_instruction &load = instructions[instruction];
    const size_t execution = load.executions[threadIdx.x % WARP]++;
    load.bytes.resize(std::max(load.bytes.size(), execution + 1));
    for (size_t byte = offset; byte < offset + bytes; byte++)
        load.bytes[execution].insert(byte);
}

void count_warp()
{
    for (const auto &[address, load] : instructions)
        for (const std::set<size_t> &bytes : load.bytes) {
            size_t last_sector = SIZE_MAX;
            for (const size_t byte : bytes)
                counts.sectors += std::exchange(last_sector, byte / SECTOR_BYTES) != byte / SECTOR_BYTES;
            counts.bytes_loaded += int64_t(bytes.size());
        }
    instructions.clear();
}

void count_atomic(const void *address)
{
    counts.atomics++;
    counts.most_atomics = std::max(counts.most_atomics, ++atomics_at[address]);
}

} // namespace emulator

gpu_counts emulator_take_counts()
{
    const std::lock_guard lock(emulator::api);
    emulator::atomics_at.clear();
    return std::exchange(emulator::counts, {});
}
