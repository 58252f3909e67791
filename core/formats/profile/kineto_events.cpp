#include "core/formats/profile/kineto_events.h"

#include "core/formats/files/limits.h"
#include "core/formats/profile/kineto_names.h"
#include "core/formats/profile/kineto_repair.h"
#include "core/formats/profile/kineto_stream.h"
#include "core/support/containers.h"
#include "core/support/numbers.h"
#include "core/support/text.h"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>
#include <map>
#include <set>
#include <unordered_map>

namespace fusebench::kineto {
namespace {

using namespace std::string_view_literals;

constexpr int64_t progressEveryBytes = int64_t{16} << 20;
constexpr std::array detailKeys{
    "registers per thread"sv, "shared memory"sv, "grid"sv,        "block"sv,      "num_warps"sv,
    "num_stages"sv,           "kernel_kwargs"sv, "kernel_hash"sv, "kernel_file"sv};

enum class Kind : std::uint8_t { Other, Op, Annotation, ApiCall, Kernel, Transfer, Line };

// An event's members, its arguments, and the items of those.
constexpr int memberDepth = 1;
constexpr int argumentDepth = 2;
constexpr int itemDepth = 3;

/// A trace that went through a data frame has "7.0" for 7.
std::string_view digits(std::string_view value) {
    return value.ends_with(".0") ? value.substr(0, value.size() - 2) : value;
}

/// Empty if there is none.
std::string_view find(const Fields& fields, std::string_view key, int depth = memberDepth) {
    const auto* field = fields.find(key, depth);
    return field != nullptr ? field->text : "";
}

std::optional<int64_t> findInteger(const Fields& fields, std::string_view key, int depth = argumentDepth) {
    return parseInteger(digits(find(fields, key, depth)));
}

std::optional<std::string> findText(const Fields& fields, std::string_view key) {
    const auto* field = fields.find(key, argumentDepth);
    return field != nullptr && field->isString ? std::optional(toValidUtf8(field->text)) : std::nullopt;
}

std::optional<std::array<int64_t, 3>> findExtents(const Fields& fields, std::string_view key) {
    std::vector<int64_t> items;
    for (const auto& field : fields.all) {
        if (field.key == key && field.depth == itemDepth) {
            items.push_back(parseInteger(digits(field.text)).value_or(none));
        }
    }
    const bool isWhole = items.size() == 3 && !contains(items, none);
    return isWhole ? std::optional(std::array{items[0], items[1], items[2]}) : std::nullopt;
}

/// "[8, 4] [4, 2]", without the inputs that are no tensors.
std::string describeInputSizes(const Fields& fields) {
    std::string text;
    int list = none;
    for (const auto& field : fields.all) {
        if (field.key == "Input Dims" && field.depth == itemDepth + 1) {
            const char* opening = text.empty() ? "[" : "] [";
            text.append(field.list == list ? ", " : opening).append(field.text);
            list = field.list;
        }
    }
    return text.empty() ? text : text + "]";
}

/// The capitalised names are those of older Kineto versions.
Kind kindOf(const Fields& event) {
    const std::string_view category = find(event, "cat");
    if (category == "python_line") {
        return Kind::Line;
    }
    if (category == "python_function") {
        return find(event, "name").starts_with(modulePrefix) ? Kind::Annotation : Kind::Other;
    }
    if (category == "cpu_op" || category == "Operator") {
        return Kind::Op;
    }
    if (category == "cuda_runtime" || category == "cuda_driver" || category == "Runtime") {
        return Kind::ApiCall;
    }
    if (category == "kernel" || category == "Kernel") {
        return Kind::Kernel;
    }
    if (category == "gpu_memcpy" || category == "gpu_memset" || category == "Memcpy" ||
        category == "Memset") {
        return Kind::Transfer;
    }
    return category == "user_annotation" ? Kind::Annotation : Kind::Other;
}

/// Reads the whole and the fraction apart: a double cannot hold nanoseconds since 1970.
std::optional<int64_t> nanoseconds(std::string_view microseconds) {
    constexpr int64_t latestUs = 4'000'000'000'000'000; // A start plus a duration still fits.
    const size_t point = microseconds.find('.');
    const auto whole = parseInteger(microseconds.substr(0, point));
    const auto fraction = point == std::string_view::npos ? 0.0 : parseReal(microseconds.substr(point));
    if (whole && fraction && microseconds.find_first_of("-eE") == std::string_view::npos) {
        return *whole < latestUs ? std::optional(*whole * 1000 + std::llround(*fraction * 1000))
                                 : std::nullopt;
    }
    const double real = parseReal(microseconds).value_or(-1);
    return real >= 0 && real < latestUs ? std::optional<int64_t>(std::llround(real * 1000)) : std::nullopt;
}

class EventReader {
public:
    EventReader(InputFile& file, const Job& job)
        : input_(file), stream_(file), file_(file.path()), job_(job) {}

    Events run() {
        const bool whole = stream_.accept('[') ? readList() : stream_.accept('{') && readTopLevel();
        if (eventCount_ == 0) {
            throw InputError(file_, whole ? 0 : stream_.line(),
                             stream_.isPastLimit() ? limits::jsonValue.refusal()
                                                   : "the profile has no complete event");
        }
        if (!whole) {
            job_.warn(fmt::format(
                "{}:{}: {} here{}", file_, stream_.line(),
                stream_.isPastLimit() ? limits::jsonValue.refusal() : "the profile is cut off or damaged",
                events_.cut ? "; later events, and the steps and calls that need them, are lost"
                            : ", after its last event"));
        }
        if (lost_ > 0) {
            job_.warn(fmt::format("{}: skipped {} that could not be read", file_, counted(lost_, "event")));
        }
        if (untimed_ > 0) {
            job_.warn(fmt::format("{}: skipped {} without a valid time", file_, counted(untimed_, "event")));
        }
        nameGpu();
        return std::move(events_);
    }

private:
    bool readTopLevel() {
        while (!stream_.accept('}')) {
            // The user's own metadata is written with no escapes either.
            if (!readMember() &&
                (eventCount_ > 0 ||
                 !stream_.takeUntil({"\"deviceProperties\":", "\"distributedInfo\":", "\"traceEvents\":"}))) {
                return false;
            }
            stream_.accept(',');
        }
        return true;
    }

    bool readMember() {
        const Fields* name = stream_.value();
        const std::string key(name != nullptr ? find(*name, "", 0) : "");
        if (!stream_.accept(':')) {
            return false;
        }
        if (key == "traceEvents") {
            return stream_.accept('[') && readList();
        }
        const Fields* value = stream_.value();
        if (value != nullptr && key == "distributedInfo") {
            events_.rank = findInteger(*value, "rank", memberDepth);
        } else if (value != nullptr && key == "deviceProperties") {
            readGpus(*value);
        }
        return value != nullptr;
    }

    void readGpus(const Fields& list) {
        std::map<int, Fields> gpus;
        for (const auto& field : list.all) {
            gpus[field.item].all.push_back(field);
        }
        for (const auto& [item, gpu] : gpus) {
            if (const auto name = findText(gpu, "name")) {
                gpuNames_[findInteger(gpu, "id").value_or(count(gpuNames_))] = *name;
                multiprocessors_[*name] = findInteger(gpu, "numSms");
            }
        }
    }

    bool readList() {
        int64_t reportedBytes = 0;
        while (!stream_.accept(']')) {
            if (job_.stopped()) {
                throw Stopped();
            }
            event_ = stream_.value();
            if (event_ == nullptr && !readDamaged()) {
                events_.cut = true;
                return false;
            }
            ++eventCount_;
            readEvent();
            stream_.accept(',');
            if (input_.bytesRead() >= reportedBytes + progressEveryBytes) {
                reportedBytes = input_.bytesRead();
                job_.progress(fmt::format("Reading {}: {}", file_, formatBytes(reportedBytes)));
            }
        }
        return true;
    }

    /// Mends an event, or else passes over it. False if the file is cut off within it.
    bool readDamaged() {
        auto text = stream_.takeUntilEvent();
        text = text ? text : stream_.takeUntil({"\n  ]", "\n]"});
        if (!text) {
            return false;
        }
        event_ = stream_.parse(escapeStrings(*text));
        lost_ += event_ == nullptr ? 1 : 0;
        return true;
    }

    void readEvent() {
        const Kind kind = event_ != nullptr ? kindOf(*event_) : Kind::Other;
        if (kind == Kind::Other || find(*event_, "ph") != "X") {
            return;
        }
        const auto start = nanoseconds(find(*event_, "ts"));
        const auto duration = nanoseconds(find(*event_, "dur"));
        // CUPTI gives a start of 0 to device work that it failed to time.
        const bool onDevice = kind == Kind::Kernel || kind == Kind::Transfer;
        if (!start || !duration || (onDevice && *start == 0 && *duration == 0)) {
            ++untimed_;
            return;
        }
        const int64_t end = *start + *duration;
        if (kind == Kind::ApiCall) {
            addApiCall(*start, end);
        } else if (kind == Kind::Line) {
            events_.lines.push_back({*start, end, intern(find(*event_, "file", argumentDepth)),
                                     static_cast<int>(id("line")), id("fetches") == 1});
        } else if (onDevice) {
            events_.device.push_back({*start, end, id("correlation"), id("External id"), name(), details(),
                                      static_cast<int>(id("stream")), kind == Kind::Kernel});
            usedGpus_.insert(id("device"));
        } else {
            events_.host.push_back({*start, end, id("External id"), thread(), name(), details(),
                                    static_cast<int>(id("Sequence number")), none, inputs(),
                                    kind == Kind::Annotation});
        }
    }

    void addApiCall(int64_t startNs, int64_t endNs) {
        const std::string_view called = find(*event_, "name");
        const auto mentions = [&](std::string_view word) { return called.find(word) != called.npos; };
        events_.apiCalls.push_back({startNs, id("correlation"), thread(), mentions("GraphLaunch")});
        if (mentions("Synchronize")) {
            events_.syncs.push_back({startNs, endNs, thread(), name()});
        }
    }

    int64_t id(std::string_view key) const { return findInteger(*event_, key).value_or(none); }

    int thread() {
        key_.assign(digits(find(*event_, "pid"))).append("/").append(digits(find(*event_, "tid")));
        return threads_.try_emplace(key_, count(threads_)).first->second;
    }

    int name() { return intern(find(*event_, "name")); }

    int inputs() {
        const std::string sizes = describeInputSizes(*event_);
        return sizes.empty() ? none
                             : intern(sizes + "\n" + std::string(find(*event_, "Input type", itemDepth)));
    }

    int intern(std::string_view text) {
        key_ = text;
        const auto [entry, isNew] = names_.try_emplace(key_, count(names_));
        if (isNew) {
            events_.names.push_back(toValidUtf8(key_));
        }
        return entry->second;
    }

    int details() {
        key_.clear();
        for (const auto& field : event_->all) {
            if (field.depth >= argumentDepth && contains(detailKeys, field.key)) {
                key_.append(field.key).append(field.text).push_back('\n');
            }
        }
        if (key_.empty()) {
            return none;
        }
        const auto [entry, isNew] = details_.try_emplace(key_, count(details_));
        if (isNew) {
            events_.details.push_back({findInteger(*event_, "registers per thread"),
                                       findInteger(*event_, "shared memory"), findExtents(*event_, "grid"),
                                       findExtents(*event_, "block"), findInteger(*event_, "num_warps"),
                                       findInteger(*event_, "num_stages"), findText(*event_, "kernel_kwargs"),
                                       findText(*event_, "kernel_hash"), findText(*event_, "kernel_file")});
        }
        return entry->second;
    }

    /// The trace lists every GPU of the machine, used or not.
    void nameGpu() {
        // ROCm numbers the devices of its events in another way than those of the list.
        const bool idsMatch =
            std::ranges::all_of(usedGpus_, [&](int64_t gpu) { return gpuNames_.contains(gpu); });
        std::set<std::string> names;
        for (const auto& [gpu, gpuName] : gpuNames_) {
            if (usedGpus_.contains(gpu) || !idsMatch) {
                names.insert(gpuName);
            }
        }
        if (names.size() == 1) {
            events_.gpuName = *names.begin();
            events_.multiprocessors = multiprocessors_[*names.begin()];
        }
        events_.listsGpus = !gpuNames_.empty();
    }

    InputFile& input_;
    Stream stream_;
    const std::string& file_;
    const Job& job_;
    Events events_;
    int64_t eventCount_ = 0;
    int64_t untimed_ = 0;
    int64_t lost_ = 0;
    std::unordered_map<std::string, int> threads_;
    std::unordered_map<std::string, int> names_;
    std::unordered_map<std::string, int> details_;
    std::map<int64_t, std::string> gpuNames_;
    std::map<std::string, std::optional<int64_t>> multiprocessors_;
    std::set<int64_t> usedGpus_;
    const Fields* event_ = nullptr;
    std::string key_; ///< Kept between events, so that reading one allocates nothing.
};

} // namespace

Events readEvents(InputFile& file, const Job& job) {
    return EventReader(file, job).run();
}

} // namespace fusebench::kineto
