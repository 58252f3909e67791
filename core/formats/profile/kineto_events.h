// The first stage of reading a profile: its events as records of a few words each, so that the
// millions in a large trace fit in memory. They come in no useful order, so all must be kept.
#pragma once

#include "core/formats/profile/kineto.h"

#include <deque>

namespace fusebench::kineto {

/// Marks an id or a position that is absent.
constexpr int none = -1;

/// An op or an annotation on a host thread.
struct HostEvent {
    std::int64_t startNs = 0;
    std::int64_t endNs = 0;
    std::int64_t externalId = none;
    int thread = 0;
    int name = 0;
    int details = none;
    int sequence = none; ///< Autograd's number, which a backward op shares with its forward op.
    int parent = none;   ///< The event that encloses it. Set by attributeWork.
    int inputs = none;   ///< Their sizes and type, among the names.
    bool annotation = false;
};

/// A call of the CUDA or HIP API.
struct ApiCall {
    std::int64_t startNs = 0;
    std::int64_t correlation = none;
    int thread = 0;
    bool replaysGraph = false;
};

/// A call of that API which waits for the device.
struct SyncCall {
    std::int64_t startNs = 0;
    std::int64_t endNs = 0;
    int thread = 0;
    int name = 0;
};

/// The script was at one line, as `capture` records it.
struct LineEvent {
    std::int64_t startNs = 0;
    std::int64_t endNs = 0;
    int file = 0; ///< Among the names.
    int line = 0;
    bool fetches = false; ///< It waits for an iterator's next item.
};

/// A kernel, copy or fill.
struct DeviceEvent {
    std::int64_t startNs = 0;
    std::int64_t endNs = 0;
    std::int64_t correlation = none;
    std::int64_t externalId = none;
    int name = 0;
    int details = none;
    int stream = 0;
    bool kernel = false;
};

/// Deques, since a vector needs up to three times its size while it grows.
struct Events {
    std::vector<std::string> names;
    std::vector<LaunchDetails> details;
    std::deque<HostEvent> host;
    std::deque<ApiCall> apiCalls;
    std::deque<DeviceEvent> device;
    std::vector<SyncCall> syncs;
    std::vector<LineEvent> lines;
    std::optional<std::string> gpuName;
    std::optional<int> multiprocessors;
    std::optional<std::int64_t> rank;
    bool listsGpus = false;
    bool cut = false; ///< The list of events ends early.
};

/// Takes, warns and throws as readProfile does.
Events readEvents(InputFile& file, const Job& job);

} // namespace fusebench::kineto
