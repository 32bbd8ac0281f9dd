/* Who last wrote and read each byte, and whether they are ordered before the thread that touches it now. */
#include <algorithm>

#include <sys/mman.h>

#include "tests/emulator/emulator.h"

namespace emulator
{

/* A time, times MAX_THREADS, plus a thread of the block that ran then. */
using stamp = uint64_t;
enum : stamp { UNALLOCATED, UNWRITTEN, SPLIT };
constexpr stamp ATOMICALLY = stamp(1) << 63; /* marks a writer. Of several such, the last is kept. */

/* A cell of level k stands for 2^k aligned bytes, unless it is SPLIT into two of the level below. Of several
 * unordered readers it keeps the first and the last. */
struct cell {
    stamp writer, first_reader, last_reader;
};
enum { TOP_LEVEL = 3 };

static cell *make_level(int level) noexcept
{
    return reinterpret_cast<cell *>(reserve((ARENA_BYTES >> level) * sizeof(cell), PROT_READ | PROT_WRITE));
}

static cell *const levels[] = {make_level(0), make_level(1), make_level(2), make_level(3)};

static const char *operation = "the host";
static std::vector<interval> unordered; /* the times of earlier operations that this one did not wait for */
static uint64_t now = 1, operation_began, block_began, last_barrier;
static uint64_t warp_met[MAX_THREADS / WARP], lanes_met[MAX_THREADS][WARP];
static stamp me, surely_ordered; /* all stamps below that are */

/* A thread that fences and then takes a ticket releases what it did before the fence, and what its block did
 * before the last barrier. One that takes a ticket and then fences acquires all that was released, and so
 * does its block after the next barrier. */
struct release {
    uint64_t begin, barrier, end, thread;
};
static std::vector<release> released;
static stamp fenced, ticketed, acquired; /* the last of each in this block, or 0 */

uint64_t tick()
{
    me += MAX_THREADS;
    return ++now;
}

void check_operation(const char *name, std::vector<interval> not_waited_for)
{
    operation = name;
    unordered = std::move(not_waited_for);
    operation_began = tick();
    surely_ordered = operation_began * MAX_THREADS;
    for (const interval &other : unordered)
        surely_ordered = std::min(surely_ordered, other.begin * MAX_THREADS);
    released.clear();
    check_block();
    check_thread(0);
}

void check_block()
{
    block_began = last_barrier = tick();
    fenced = ticketed = acquired = 0;
}

void check_thread(unsigned thread)
{
    me = now * MAX_THREADS + thread;
}

void check_barrier()
{
    last_barrier = tick();
}

void check_warp_barrier(unsigned warp, unsigned mask)
{
    tick();
    if (mask == ~0u)
        warp_met[warp] = now;
    else
        for (unsigned a = mask; a; a &= a - 1)
            for (unsigned b = mask; b; b &= b - 1)
                lanes_met[warp * WARP + __builtin_ctz(a)][__builtin_ctz(b)] = now;
}

static bool is_mine(stamp other)
{
    return other != 0 && other % MAX_THREADS == me % MAX_THREADS;
}

void check_fence()
{
    tick();
    fenced = me;
    acquired = is_mine(ticketed) ? me : acquired;
}

void check_ticket()
{
    ticketed = me;
    if (is_mine(fenced))
        released.push_back({block_began, last_barrier, fenced / MAX_THREADS, me % MAX_THREADS});
}

__attribute__((noinline)) static bool was_acquired(uint64_t time, uint64_t thread)
{
    const auto found = std::upper_bound(released.begin(), released.end(), time,
                                        [](uint64_t t, const release &r) { return t < r.end; });
    return (is_mine(acquired) || acquired / MAX_THREADS < last_barrier) && found != released.end() &&
           found->begin <= time && (found->thread == thread || time < found->barrier);
}

/* Who it was, if that access may happen at the same time as this one. */
static inline const char *rival(stamp other)
{
    other &= ~ATOMICALLY;
    if (other < surely_ordered)
        return nullptr;
    const uint64_t time = other / MAX_THREADS, theirs = other % MAX_THREADS, ours = me % MAX_THREADS;
    if (time < operation_began) {
        for (const interval &span : unordered)
            if (span.begin <= time && time < span.end)
                return "work on another stream";
        return nullptr;
    }
    if (time < block_began)
        return acquired && was_acquired(time, theirs) ? nullptr : "another block";
    if (time < last_barrier || theirs == ours)
        return nullptr;
    if (theirs / WARP != ours / WARP)
        return "another warp";
    return time < warp_met[ours / WARP] || time < lanes_met[ours][theirs % WARP] ? nullptr : "another lane";
}

[[noreturn]] static void report(size_t offset, access kind, const char *fault_text, const char *who = "")
{
    fail("%s, thread %d: a %s of %s memory %s%s", operation, int(me % MAX_THREADS),
         kind == READ ? "read" : "write", offset < SHARED_BYTES ? "shared" : "device", fault_text, who);
}

static inline void check_cell(cell &c, size_t offset, access kind)
{
    if (kind == ALLOCATE) {
        c = {UNWRITTEN, 0, 0};
        return;
    }
    if (offset < SHARED_BYTES && (c.writer & ~ATOMICALLY) / MAX_THREADS < block_began)
        c = {UNWRITTEN, 0, 0};
    if (c.writer == UNALLOCATED)
        report(offset, kind, "is out of bounds, or after its release");
    if (kind != WRITE && c.writer == UNWRITTEN)
        report(offset, kind, "that is uninitialised");
    if (const char *who = kind == ATOMIC && c.writer & ATOMICALLY ? nullptr : rival(c.writer))
        report(offset, kind, "races with a write by ", who);
    if (kind == READ) {
        (rival(c.first_reader) ? c.last_reader : c.first_reader) = me;
        return;
    }
    for (const stamp reader : {c.first_reader, c.last_reader})
        if (const char *who = rival(reader))
            report(offset, kind, "races with a read by ", who);
    c = {kind == ATOMIC ? me | ATOMICALLY : me, 0, 0};
}

/* The part of [begin, end) that lies in one cell. */
template <int level> static inline void check_part(size_t index, size_t begin, size_t end, access kind)
{
    cell &c = levels[level][index];
    if constexpr (level > 0) {
        if (c.writer != SPLIT && (begin > index << level || end < (index + 1) << level)) {
            levels[level - 1][2 * index] = levels[level - 1][2 * index + 1] = c;
            c.writer = SPLIT;
        }
        if (c.writer == SPLIT) {
            const size_t middle = (2 * index + 1) << (level - 1);
            if (begin < middle)
                check_part<level - 1>(2 * index, begin, end, kind);
            if (end > middle)
                check_part<level - 1>(2 * index + 1, begin, end, kind);
            return;
        }
    }
    check_cell(c, begin, kind);
}

__attribute__((noinline, flatten)) static void check_cells(size_t offset, size_t bytes, access kind)
{
    for (size_t index = offset >> TOP_LEVEL; bytes > 0 && index << TOP_LEVEL < offset + bytes; index++)
        check_part<TOP_LEVEL>(index, offset, offset + bytes, kind);
}

void check(size_t offset, size_t bytes, access kind)
{
    /* The usual case: a read of just one cell's bytes, which earlier work wrote. Cells never join again, so
     * one that has a writer is in use. */
    if (bytes - 1 < 1 << TOP_LEVEL && ((bytes | offset) & (bytes - 1)) == 0 && offset >= SHARED_BYTES) {
        const int level = __builtin_ctzl(bytes);
        cell &c = levels[level][offset >> level];
        if (kind == READ && c.writer > SPLIT && c.writer < surely_ordered) {
            (rival(c.first_reader) ? c.last_reader : c.first_reader) = me;
            return;
        }
    }
    check_cells(offset, bytes, kind);
}

void check_freed(size_t offset, size_t bytes)
{
    for (int level = 0; level <= TOP_LEVEL; level++)
        madvise(levels[level] + (offset >> level), (bytes >> level) * sizeof(cell), MADV_DONTNEED);
}

} // namespace emulator
