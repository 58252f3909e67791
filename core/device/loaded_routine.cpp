#include "core/device/loaded_routine.h"

namespace fusebench {

LoadedRoutine::LoadedRoutine(Device& device, const Routine& routine, std::vector<Memory> buffers)
    : device_(device), routine_(routine), launches_(routine.launches), buffers_(std::move(buffers)),
      firstTemporary_(count(buffers_)) {
    buffers_.resize(buffers_.size() + routine.temporaryBytes.size());
    for (const Code& binary : routine.modules) {
        modules_.push_back(device.load(textOf(binary)));
    }
}

Module& LoadedRoutine::moduleOf(const Launch& launch) {
    return launch.gemm ? device_.matmulLibrary() : *modules_.at(launch.module);
}

void LoadedRoutine::launchOne(const Launch& launch) {
    std::vector<void*> pointers;
    pointers.reserve(launch.arguments.size());
    for (const LaunchArgument& argument : launch.arguments) {
        if (const Pointer* pointer = pointerIn(argument)) {
            pointers.push_back(static_cast<char*>(buffers_.at(pointer->buffer).get()) + pointer->offsetBytes);
        } else {
            pointers.push_back(std::bit_cast<void*>(std::get<ScalarBits>(argument).bits));
        }
    }
    moduleOf(launch).launch(launch, std::move(pointers));
}

int64_t LoadedRoutine::runFrugally() {
    std::map<int, const Launch*> lastUse;
    for (const Launch& launch : launches_) {
        for (const int buffer : launch.buffers()) {
            lastUse[buffer] = &launch;
        }
    }
    int64_t held = 0;
    int64_t peak = 0;
    for (Launch& launch : launches_) {
        for (const int buffer : launch.buffers()) {
            if (buffer >= firstTemporary_ && !buffers_.at(buffer)) {
                const int64_t bytes = routine_.temporaryBytes[buffer - firstTemporary_];
                buffers_[buffer] = device_.allocate(bytes);
                device_.fill(buffers_[buffer].get(), poison, bytes);
                held += bytes;
            }
        }
        peak = std::max(peak, held);
        if (launch.gemm) {
            launch.libraryKernels = device_.timer().countKernels([&] { launchOne(launch); });
        } else {
            launchOne(launch);
        }
        for (const int buffer : launch.buffers()) {
            if (buffer >= firstTemporary_ && lastUse[buffer] == &launch && buffers_[buffer]) {
                buffers_[buffer].reset();
                held -= routine_.temporaryBytes[buffer - firstTemporary_];
            }
        }
    }
    return peak;
}

void LoadedRoutine::allocateAll() {
    for (size_t i = 0; i < routine_.temporaryBytes.size(); ++i) {
        buffers_[firstTemporary_ + i] = device_.allocate(routine_.temporaryBytes[i]);
    }
}

const std::vector<Launch>& LoadedRoutine::launch() {
    for (const Launch& each : launches_) {
        launchOne(each);
    }
    return launches_;
}

std::optional<double> LoadedRoutine::occupancy() {
    return launches_.empty() ? std::nullopt : moduleOf(launches_[0]).occupancy(launches_[0]);
}

} // namespace fusebench
