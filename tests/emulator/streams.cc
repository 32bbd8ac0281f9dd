/* Streams and events. Work is only queued; a wait runs what it depends on and nothing else, so that a missing
 * dependency shows. */
#include <chrono>
#include <deque>

#include "tests/emulator/emulator.h"

using namespace emulator;

/* For each stream, how many of its operations come first. */
using vector_clock = std::vector<size_t>;

struct queued_work {
    const char *name;
    vector_clock after;
    uint64_t queued_at; /* the host had waited for all that ran before this */
    std::function<void()> work;
};

struct CUstream_st {
    size_t index;
    int device;
    bool legacy, blocking, destroyed, urgent;
    vector_clock clock;
    std::deque<queued_work> queue;
    size_t finished;
    std::vector<interval> recent; /* of the last operations to finish: all since the GPU was last idle */
};

struct CUevent_st {
    vector_clock clock;
    std::chrono::steady_clock::time_point time;
    bool timed, happened;
};

static std::vector<CUstream_st *> streams;

static void join(vector_clock &clock, const vector_clock &other)
{
    clock.resize(streams.size());
    for (size_t i = 0; i < other.size(); i++)
        clock[i] = std::max(clock[i], other[i]);
}

static CUstream_st *new_stream(bool legacy, bool blocking)
{
    streams.push_back(
        new CUstream_st{streams.size(), current_device(), legacy, blocking, false, false, {}, {}, 0, {}});
    return streams.back();
}

/* The stream, made to follow those that it must: the legacy stream and the blocking ones take turns. */
static CUstream_st &resolve(cudaStream_t stream)
{
    for (CUstream_st *other : streams)
        if (!stream && other->legacy && other->device == current_device())
            stream = other;
    CUstream_st &s = stream ? *stream : *new_stream(true, true);
    if (s.destroyed)
        fail("a stream is used after it was destroyed");
    s.clock.resize(streams.size());
    for (const CUstream_st *other : streams)
        if (other->device == s.device && other->blocking && s.blocking && other->legacy != s.legacy)
            join(s.clock, other->clock);
    return s;
}

static void run_until(const vector_clock &clock);

static void run_next(CUstream_st &s)
{
    const queued_work next = std::move(s.queue.front());
    s.queue.pop_front();
    run_until(next.after);
    std::vector<interval> unordered;
    for (const CUstream_st *other : streams) {
        const size_t awaited = other->index < next.after.size() ? next.after[other->index] : 0;
        for (size_t back = 1; back <= other->recent.size() && other->finished - back >= awaited; back++)
            if (const interval &ran = other->recent[other->recent.size() - back]; ran.begin > next.queued_at)
                unordered.push_back(ran);
    }
    const uint64_t begin = tick();
    check_operation(next.name, std::move(unordered));
    if (fault == cudaSuccess)
        next.work();
    s.recent.push_back({begin, tick()});
    s.finished++;
}

static void run_until(const vector_clock &clock)
{
    for (unsigned i = 0; i < clock.size(); i++)
        for (CUstream_st &s = *streams[in_order(i, clock.size())]; s.finished < clock[s.index];)
            run_next(s);
}

static cudaError_t wait_for(const vector_clock &clock)
{
    bool due = false, idle = true;
    for (size_t i = 0; i < clock.size(); i++)
        due |= streams[i]->finished < clock[i];
    if (!due)
        return fault;
    counts.waits++;
    open_arena(true);
    run_until(clock);
    open_arena(false);
    for (const CUstream_st *s : streams)
        idle &= s->queue.empty();
    for (CUstream_st *s : streams)
        s->recent.resize(idle ? 0 : s->recent.size());
    return fault;
}

bool emulator::is_urgent(cudaStream_t stream)
{
    return stream && stream->urgent;
}

void emulator::enqueue(cudaStream_t stream, const char *name, std::function<void()> work)
{
    const std::lock_guard lock(api);
    CUstream_st &s = resolve(stream);
    if (s.device != current_device())
        fail("%s is queued for GPU %d while GPU %d is current", name, s.device, current_device());
    s.queue.push_back({name, s.clock, tick(), std::move(work)});
    s.clock[s.index]++;
}

extern "C" {

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags)
{
    const std::lock_guard lock(api);
    *stream = new_stream(false, flags != cudaStreamNonBlocking);
    counted->live++;
    return cudaSuccess;
}

/* A lower number is a higher priority. */
cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest)
{
    *least = 0;
    *greatest = -5;
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority)
{
    const cudaError_t error = cudaStreamCreateWithFlags(stream, flags);
    (*stream)->urgent = priority < 0;
    return error;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    const std::lock_guard lock(api);
    resolve(stream).destroyed = true;
    counted->live--;
    return fault;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    const std::lock_guard lock(api);
    return wait_for(resolve(stream).clock);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    const std::lock_guard lock(api);
    *event = new CUevent_st{{}, {}, !(flags & cudaEventDisableTiming), false};
    counted->live++;
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    const std::lock_guard lock(api);
    if (event->timed && !event->clock.empty() && !event->happened)
        fail("destroying a timed event before it has happened is not modelled");
    delete event;
    counted->live--;
    return fault;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    const std::lock_guard lock(api);
    event->happened = false;
    if (event->timed)
        enqueue(stream, "an event", [event] {
            event->time = std::chrono::steady_clock::now();
            event->happened = true;
        });
    event->clock = resolve(stream).clock;
    return fault;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned)
{
    const std::lock_guard lock(api);
    join(resolve(stream).clock, event->clock);
    return fault;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    const std::lock_guard lock(api);
    return wait_for(event->clock);
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end)
{
    *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count();
    return start->happened && end->happened ? cudaSuccess : cudaErrorNotReady;
}
}
