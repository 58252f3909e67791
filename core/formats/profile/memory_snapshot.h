// The pickles of torch.cuda.memory._dump_snapshot: what the caching allocator held, and when.
//
// Sizes are the bytes that were requested, which is what the allocator's events record and what a
// wrapper's buffers add up to. torch.cuda.max_memory_allocated() counts blocks, which are rounded up to
// 512 bytes or more, so it reads a little higher. Memory counts as freed at free_requested, when its
// tensor dies, though another stream may keep the block from being reused until free_completed.
#pragma once

#include "core/support/job.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fusebench {

struct StackFrame {
    std::string file;
    int line = 0;
    std::string function;

    auto operator<=>(const StackFrame&) const = default;
};

struct LiveBlock {
    std::int64_t bytes = 0;
    /// The number of the event that allocated it. Nothing if it predates the recording.
    std::optional<std::int64_t> event;
    /// The Python frames, innermost first. Empty if none were recorded.
    std::vector<StackFrame> stack;
    /// Those of them that are in neither an installed package, Python's library nor generated code.
    std::vector<StackFrame> userFrames;
    /// The innermost frame in a wrapper that Inductor generated. Its line is one of output_code.py.
    std::optional<StackFrame> wrapperFrame;

    bool predatesRecording() const { return !event; }
};

/// The state after one allocation or free.
struct MemorySample {
    std::int64_t event = 0;       ///< Its position among all of the device's events, from 0.
    std::optional<double> timeUs; ///< Since the device's first event.
    std::int64_t allocatedBytes = 0;
};

struct DeviceMemory {
    int device = 0;
    std::int64_t startBytes = 0; ///< Allocated before the first event.
    /// Empty if no history was recorded. The start and the peak are then the moment of the snapshot.
    std::vector<MemorySample> timeline;
    std::int64_t peakBytes = 0;
    /// The first event that reaches the peak. Nothing if none exceeds the start.
    std::optional<std::int64_t> peakEvent;
    std::vector<LiveBlock> liveAtPeak; ///< The largest first. They add up to peakBytes.
};

struct MemorySnapshot {
    std::vector<DeviceMemory> devices; ///< Those with any block or event, in order.
};

/// Whether a file that starts so is a pickle of protocol 2 to 5.
bool looksLikePickle(std::string_view head);

/// Nothing, and no warning, for a pickle of something else. Throws InputError for a snapshot that is cut
/// or damaged, since the state at its end is needed to know the one at its start; and Stopped.
std::optional<MemorySnapshot> readMemorySnapshot(std::string_view bytes, const std::string& file,
                                                 const Job& job);

} // namespace fusebench
