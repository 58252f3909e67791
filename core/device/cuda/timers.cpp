#include "core/device/cuda/timers.h"

#include "core/device/cuda/cupti.h"
#include "core/device/cuda/driver.h"

#include <cmath>
#include <cupti_activity.h>

#include <mutex>

namespace fusebench {
namespace {

struct Cupti {
    CudaLibrary library = openCupti();

    FUSEBENCH_IMPORT(cuptiActivityRegisterCallbacks);
    FUSEBENCH_IMPORT(cuptiActivityEnable);
    FUSEBENCH_IMPORT(cuptiActivityFlushAll);
    FUSEBENCH_IMPORT(cuptiActivityGetNextRecord);
};

const Cupti& cupti() {
    static const Cupti loaded;
    return loaded;
}

// CUDA 12 writes the earlier record.
static_assert(offsetof(CUpti_ActivityKernel9, start) == offsetof(CUpti_ActivityKernel10, start) &&
              offsetof(CUpti_ActivityKernel9, gridX) == offsetof(CUpti_ActivityKernel10, gridX) &&
              offsetof(CUpti_ActivityKernel9, gridId) == offsetof(CUpti_ActivityKernel10, gridId));

/// It has no name: after a module is unloaded, CUPTI may give its kernel's name to a later one.
struct KernelRecord {
    std::int64_t gridId = 0; ///< Counts the context's launches.
    std::uint64_t startNs = 0;
    std::uint64_t endNs = 0;
    std::array<int64_t, 3> grid{};
    int threads = 0;
};

/// CUPTI delivers records through plain functions, from a thread of its own.
struct Mailbox {
    std::mutex mutex;
    std::vector<KernelRecord> records;
};

Mailbox& mailbox() {
    static Mailbox box;
    return box;
}

void CUPTIAPI provideBuffer(std::uint8_t** buffer, size_t* size, size_t* mostRecords) {
    *size = 1 << 20;
    *buffer = static_cast<std::uint8_t*>(std::calloc(*size, 1));
    *mostRecords = 0;
}

void CUPTIAPI receiveBuffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                            size_t /*size*/, size_t used) {
    const std::scoped_lock lock(mailbox().mutex);
    CUpti_Activity* record = nullptr;
    while (cupti().cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
        if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
            const auto* kernel = reinterpret_cast<const CUpti_ActivityKernel10*>(record);
            mailbox().records.push_back({kernel->gridId,
                                         kernel->start,
                                         kernel->end,
                                         {kernel->gridX, kernel->gridY, kernel->gridZ},
                                         kernel->blockX});
        }
    }
    std::free(buffer);
}

bool isOf(const Launch& launch, const KernelRecord& record) {
    return record.threads == launch.threads && (launch.isPersistent || record.grid == launch.grid);
}

class CuptiTimer : public Timer {
public:
    CuptiTimer() {
        if (cupti().cuptiActivityRegisterCallbacks(provideBuffer, receiveBuffer) != CUPTI_SUCCESS ||
            cupti().cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) != CUPTI_SUCCESS) {
            throw WorkError("CUPTI cannot record kernels");
        }
    }

    std::string name() const override { return "cupti"; }

    std::vector<double> time(int samples, const std::function<void(int)>& prepare,
                             const std::function<const std::vector<Launch>&(int)>& issue) override {
        takeRecords();
        std::vector<const std::vector<Launch>*> issued;
        for (int sample = 0; sample < samples; ++sample) {
            prepare(sample);
            issued.push_back(&issue(sample));
        }
        const auto records = takeRecords();
        auto record = records.begin();
        std::vector<double> times;
        for (const auto* launches : issued) {
            std::uint64_t total = 0;
            for (const Launch& launch : *launches) {
                for (int left = launch.gemm ? launch.libraryKernels : 1; left > 0; --left, ++record) {
                    check(record != records.end() && record->endNs > record->startNs &&
                          (launch.gemm || isOf(launch, *record)));
                    total += record->endNs - record->startNs;
                }
            }
            times.push_back(static_cast<double>(total) / 1000);
        }
        check(record == records.end());
        return times;
    }

    int countKernels(const std::function<void()>& work) override {
        takeRecords();
        work();
        const int kernels = count(takeRecords());
        check(kernels > 0);
        return kernels;
    }

private:
    /// A lost or stray record must not shift the others onto the wrong samples.
    static void check(bool fits) {
        if (!fits) {
            throw DeviceError(TrialStatus::TimerError,
                              "CUPTI's records do not match the launches; FUSEBENCH_TIMER=events avoids it");
        }
    }

    static std::vector<KernelRecord> takeRecords() {
        synchronize();
        cupti().cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
        const std::scoped_lock lock(mailbox().mutex);
        std::vector<KernelRecord> records;
        records.swap(mailbox().records);
        std::sort(records.begin(), records.end(),
                  [](const KernelRecord& a, const KernelRecord& b) { return a.gridId < b.gridId; });
        return records;
    }
};

class EventTimer : public Timer {
public:
    std::string name() const override { return "events"; }

    std::vector<double> time(int samples, const std::function<void(int)>& prepare,
                             const std::function<const std::vector<Launch>&(int)>& issue) override {
        std::vector<std::pair<Event, Event>> events(samples);
        for (auto& pair : events) {
            pair = {makeEvent(), makeEvent()};
        }
        for (int sample = 0; sample < samples; ++sample) {
            prepare(sample);
            checkCuda(driver().cuEventRecord(events[sample].first.get(), nullptr), "recording an event");
            issue(sample);
            checkCuda(driver().cuEventRecord(events[sample].second.get(), nullptr), "recording an event");
        }
        synchronize();
        std::vector<double> times;
        for (const auto& [start, end] : events) {
            float milliseconds = 0;
            checkCuda(driver().eventElapsedTime(&milliseconds, start.get(), end.get()), "reading an event");
            times.push_back(std::round(1e6 * milliseconds) / 1000);
        }
        return times;
    }

private:
    using Event = std::shared_ptr<CUevent_st>;

    static Event makeEvent() {
        CUevent event = nullptr;
        checkCuda(driver().cuEventCreate(&event, CU_EVENT_DEFAULT), "making an event");
        return {event, driver().cuEventDestroy};
    }
};

} // namespace

std::unique_ptr<Timer> makeGpuTimer() {
    const char* wish = std::getenv("FUSEBENCH_TIMER");
    if (wish != nullptr && std::string_view(wish) == "events") {
        return std::make_unique<EventTimer>();
    }
    try {
        return std::make_unique<CuptiTimer>();
    } catch (const WorkError&) {
        return std::make_unique<EventTimer>(); // Every trial names its timer, and the fronts warn of this
                                               // one.
    }
}

} // namespace fusebench
