#include "core/formats/profile/memory_snapshot.h"

#include "core/formats/files/limits.h"
#include "core/formats/python/pickle.h"
#include "core/support/numbers.h"
#include "core/support/text.h"

#include <algorithm>
#include <fmt/format.h>
#include <map>
#include <unordered_map>

namespace fusebench {
namespace {

using namespace std::string_view_literals;
using Value = Pickle::Value;

/// Inductor's cache is full of large pickles, so this looks only for a dict that starts with our keys.
bool startsLikeSnapshot(std::string_view bytes) {
    constexpr size_t frameBytes = 9;
    const std::string_view head = bytes.substr(0, 4096);
    const size_t root = head.size() > 2 && head[2] == '\x95' ? 2 + frameBytes : 2;
    // A key follows its length, which has one byte or four.
    constexpr std::array keys{"\x08segments"sv, "\x08\0\0\0segments"sv, "\015device_traces"sv,
                              "\015\0\0\0device_traces"sv};
    return looksLikePickle(head) && root < head.size() && head[root] == '}' &&
           std::ranges::any_of(keys, [&](std::string_view key) { return head.find(key) != head.npos; });
}

/// Inductor names a module "c" and 51 digits of base 32.
bool isGeneratedModule(std::string_view file) {
    const std::string_view name = file.substr(file.find_last_of("/\\") + 1);
    return name.size() == 55 && name.starts_with('c') && name.ends_with(".py") &&
           name.find_first_not_of("abcdefghijklmnopqrstuvwxyz234567") == 52;
}

bool isWrapperFrame(const StackFrame& frame) {
    return (frame.function == "call" || frame.function.starts_with("partition_")) &&
           (isGeneratedModule(frame.file) || frame.file.ends_with("output_code.py"));
}

bool isUserFrame(const StackFrame& frame) {
    const std::string file = replaceAll(frame.file, "\\", "/");
    constexpr std::array foreign{"/site-packages/", "/dist-packages/", "/lib/python3",   "/Lib/",
                                 "/torch/",         "<frozen ",        "<eval_with_key>"};
    return !isGeneratedModule(file) && !isWrapperFrame(frame) &&
           std::ranges::none_of(foreign, [&](const char* part) { return file.find(part) != file.npos; });
}

/// A block from its allocation to its free.
struct Lifetime {
    int64_t bytes = 0;
    std::optional<Value> frames;
    std::optional<int64_t> allocated;
    std::optional<int64_t> freed;
};

struct FinalBlock {
    int64_t bytes = 0;
    Value frames;
};

/// What the snapshot holds for one device.
struct Recording {
    std::map<int64_t, FinalBlock> finalBlocks; ///< By address.
    std::vector<Value> events;
};

class SnapshotReader {
public:
    SnapshotReader(const std::string& file, const Job& job, size_t fileBytes)
        : file_(file), job_(job),
          bytesLeft_(fileBytes * limits::snapshotExpansion.most + limits::expansionGraceBytes) {}

    MemorySnapshot run(Value root) {
        std::map<int64_t, Recording> recordings;
        for (const Value segment : items(root["segments"])) {
            addFinalBlocks(segment, recordings[segment["device"].integer().value_or(0)]);
        }
        int64_t index = 0;
        for (const Value trace : items(root["device_traces"])) {
            recordings[index++].events = items(trace);
        }
        MemorySnapshot snapshot;
        for (const auto& [device, recording] : recordings) {
            if (!recording.finalBlocks.empty() || !recording.events.empty()) {
                snapshot.devices.push_back(replay(static_cast<int>(device), recording));
            }
        }
        return snapshot;
    }

private:
    /// Lists, dicts and texts can be shared, so a small file could otherwise describe endless work.
    void spend(size_t bytes) {
        if (bytes > bytesLeft_) {
            limits::snapshotExpansion.refuse(file_, 0);
        }
        bytesLeft_ -= bytes;
    }

    std::vector<Value> items(Value list) {
        if (job_.stopped()) {
            throw Stopped();
        }
        std::vector<Value> values;
        values.reserve(list.size());
        for (size_t i = 0; i < list.size(); ++i) {
            values.push_back(list.item(i));
            spend(sizeof(Value) * (1 + values.back().keyCount()));
        }
        return values;
    }

    int64_t required(Value record, std::string_view key) const {
        const auto value = record[key].integer();
        if (!value || *value < 0) {
            throw InputError(file_, 0, fmt::format("a record of the memory snapshot has no valid '{}'", key));
        }
        return *value;
    }

    void addFinalBlocks(Value segment, Recording& recording) {
        // Older versions give a block no address, but a segment's blocks lie end to end.
        int64_t address = required(segment, "address");
        for (const Value block : items(segment["blocks"])) {
            address = block["address"].integer().value_or(address);
            if (block["state"].text() == "active_allocated") {
                const Value history = block["history"].item(0); // Where 2.0 keeps the frames.
                spend(sizeof(Value) * history.keyCount());
                recording.finalBlocks.insert(
                    {address,
                     {required(block, block["requested_size"].integer() ? "requested_size" : "size"),
                      history.kind() == Pickle::Kind::Dict ? history["frames"] : block["frames"]}});
            }
            address = checkedAdd(address, required(block, "size"));
        }
    }

    /// Fills the timeline with the change since the start, which is known only once all events are seen.
    std::vector<Lifetime> followBlocks(const Recording& recording, DeviceMemory& memory) const {
        // The recording can be told to skip free_requested.
        const bool hasRequests = std::ranges::any_of(
            recording.events, [](Value event) { return event["action"].text() == "free_requested"; });
        const std::string_view freeing = hasRequests ? "free_requested" : "free_completed";
        std::vector<Lifetime> blocks;
        std::unordered_map<int64_t, size_t> latest; // The last block at each address.
        const auto startUs =
            recording.events.empty() ? std::nullopt : recording.events[0]["time_us"].integer();
        int64_t change = 0;
        int64_t mismatches = 0;
        for (int64_t number = 0; number < std::ssize(recording.events); ++number) {
            const Value event = recording.events[number];
            const std::string_view action = event["action"].text();
            if (action != "alloc" && action != freeing) {
                continue;
            }
            const int64_t bytes = required(event, "size");
            const auto [entry, isNew] = latest.try_emplace(required(event, "addr"), blocks.size());
            const bool wasLive = !isNew && !blocks[entry->second].freed;
            if (wasLive) {
                blocks[entry->second].freed = number;
                change = checkedAdd(change, -blocks[entry->second].bytes);
            }
            if (action == "alloc") {
                mismatches += wasLive ? 1 : 0;
                entry->second = blocks.size();
                blocks.push_back({bytes, event["frames"], number});
                change = checkedAdd(change, bytes);
            } else if (isNew) {
                // The event's frames are those of the free, so this block has no stack.
                blocks.push_back({bytes, std::nullopt, std::nullopt, number});
                change = checkedAdd(change, -bytes);
            } else {
                mismatches += wasLive ? 0 : 1;
            }
            memory.timeline.push_back({number, elapsedUs(startUs, event), change});
        }
        for (const auto& [address, block] : latest) {
            mismatches += blocks[block].freed.has_value() == recording.finalBlocks.contains(address) ? 1 : 0;
        }
        for (const auto& [address, block] : recording.finalBlocks) {
            if (!latest.contains(address)) {
                blocks.push_back({block.bytes, block.frames});
            }
        }
        if (mismatches > 0) {
            job_.warn(
                fmt::format("{}: the history of device {} lacks the allocation or the free of {}, so its "
                            "timeline and peak may be off",
                            file_, memory.device, counted(mismatches, "block")));
        }
        return blocks;
    }

    static std::optional<double> elapsedUs(std::optional<int64_t> start, Value event) {
        const auto time = event["time_us"].integer();
        return start && time ? std::optional(static_cast<double>(*time) - static_cast<double>(*start))
                             : std::nullopt;
    }

    DeviceMemory replay(int device, const Recording& recording) {
        DeviceMemory memory{.device = device};
        const std::vector<Lifetime> blocks = followBlocks(recording, memory);
        for (const Lifetime& block : blocks) {
            memory.startBytes = checkedAdd(memory.startBytes, block.allocated ? 0 : block.bytes);
        }
        memory.peakBytes = memory.startBytes;
        for (MemorySample& sample : memory.timeline) {
            sample.allocatedBytes = checkedAdd(sample.allocatedBytes, memory.startBytes);
            if (sample.allocatedBytes > memory.peakBytes) {
                memory.peakBytes = sample.allocatedBytes;
                memory.peakEvent = sample.event;
            }
        }
        const int64_t peak = memory.peakEvent.value_or(-1);
        for (const Lifetime& block : blocks) {
            if (block.allocated.value_or(-1) <= peak && block.freed.value_or(peak + 1) > peak) {
                memory.liveAtPeak.push_back(describe(block));
            }
        }
        std::ranges::stable_sort(memory.liveAtPeak, std::greater(), &LiveBlock::bytes);
        return memory;
    }

    LiveBlock describe(const Lifetime& lifetime) {
        LiveBlock block{.bytes = lifetime.bytes, .event = lifetime.allocated};
        for (const Value each : lifetime.frames ? items(*lifetime.frames) : std::vector<Value>()) {
            // C++ frames are mixed in by default. Python's have a source file, or a name such as <stdin>.
            const std::string_view file = each["filename"].text();
            if (!file.ends_with(".py") && !(file.starts_with('<') && file != "<invalid>")) {
                continue;
            }
            const StackFrame frame{toValidUtf8(file), static_cast<int>(each["line"].integer().value_or(0)),
                                   toValidUtf8(each["name"].text())};
            spend(sizeof frame + frame.file.size() + frame.function.size());
            block.stack.push_back(frame);
            if (isUserFrame(frame)) {
                block.userFrames.push_back(frame);
            } else if (!block.wrapperFrame && isWrapperFrame(frame)) {
                block.wrapperFrame = frame;
            }
        }
        return block;
    }

    const std::string& file_;
    const Job& job_;
    size_t bytesLeft_;
};

} // namespace

bool looksLikePickle(std::string_view head) {
    return head.size() >= 3 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5;
}

std::optional<MemorySnapshot> readMemorySnapshot(std::string_view bytes, const std::string& file,
                                                 const Job& job) {
    if (!startsLikeSnapshot(bytes)) {
        return std::nullopt;
    }
    const Pickle pickle(bytes, file, job);
    const Value segments = pickle.root()["segments"];
    const bool isSnapshot = segments.kind() == Pickle::Kind::List &&
                            (pickle.root()["device_traces"].kind() == Pickle::Kind::List ||
                             segments.item(0)["blocks"].kind() == Pickle::Kind::List);
    if (!isSnapshot) {
        return std::nullopt;
    }
    return SnapshotReader(file, job, bytes.size()).run(pickle.root());
}

} // namespace fusebench
