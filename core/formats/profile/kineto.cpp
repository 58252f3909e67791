#include "core/formats/profile/kineto.h"

#include "core/formats/profile/kineto_steps.h"
#include "core/formats/profile/kineto_timeline.h"
#include "core/plan/timing.h"
#include "core/support/numbers.h"
#include "core/support/text.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace fusebench {
namespace {

using namespace kineto;

double microseconds(int64_t nanoseconds) {
    return static_cast<double>(nanoseconds) / 1000;
}

/// Sorts the times.
double medianUs(std::vector<int64_t>& timesNs) {
    std::ranges::sort(timesNs);
    return (microseconds(timesNs[(timesNs.size() - 1) / 2]) + microseconds(timesNs[timesNs.size() / 2])) / 2;
}

/// The device's event tells the geometry, and the op's tells the Triton config.
struct KernelRuns {
    WorkCategory category = WorkCategory::Eager;
    std::vector<int64_t> timesNs;
    std::vector<int> deviceDetails;
    std::vector<int> opDetails;
};

/// The field's value, if all of the details agree on it.
template <class Value>
std::optional<Value> common(const Events& events, const std::vector<int>& details,
                            std::optional<Value> LaunchDetails::* field) {
    const auto valueOf = [&](int each) { return each == none ? std::nullopt : events.details[each].*field; };
    const std::optional<Value> first = valueOf(details.front());
    return std::ranges::all_of(details, [&](int each) { return valueOf(each) == first; }) ? first
                                                                                          : std::nullopt;
}

ProfiledKernel summarise(const Events& events, KernelRuns& runs) {
    ProfiledKernel kernel{.category = runs.category, .count = std::ssize(runs.timesNs)};
    kernel.medianUs = medianUs(runs.timesNs);
    std::vector<double> timesUs(runs.timesNs.size());
    std::ranges::transform(runs.timesNs, timesUs.begin(), microseconds);
    const Timing timing = summarize(std::move(timesUs));
    kernel.lowUs = timing.lowUs;
    kernel.highUs = timing.highUs;
    kernel.minimumUs = microseconds(runs.timesNs.front());
    kernel.maximumUs = microseconds(runs.timesNs.back());
    kernel.totalUs = std::accumulate(runs.timesNs.begin(), runs.timesNs.end(), 0.0) / 1000;
    kernel.launch.registers = common(events, runs.deviceDetails, &LaunchDetails::registers);
    kernel.launch.sharedBytes = common(events, runs.deviceDetails, &LaunchDetails::sharedBytes);
    kernel.launch.grid = common(events, runs.deviceDetails, &LaunchDetails::grid);
    kernel.launch.block = common(events, runs.deviceDetails, &LaunchDetails::block);
    kernel.launch.numWarps = common(events, runs.opDetails, &LaunchDetails::numWarps);
    kernel.launch.numStages = common(events, runs.opDetails, &LaunchDetails::numStages);
    kernel.launch.kernelKwargs = common(events, runs.opDetails, &LaunchDetails::kernelKwargs);
    kernel.launch.kernelHash = common(events, runs.opDetails, &LaunchDetails::kernelHash);
    kernel.launch.kernelFile = common(events, runs.opDetails, &LaunchDetails::kernelFile);
    return kernel;
}

std::vector<ProfiledKernel> listKernels(const Events& events, const Attribution& attribution) {
    const auto note = [](std::vector<int>& details, int latest) {
        if (details.empty() || details.back() != latest) {
            details.push_back(latest);
        }
    };
    std::map<std::array<int, 3>, KernelRuns> groups; // By name, op's name and region.
    for (const Work& work : attribution.work) {
        if (work.name == none) {
            continue;
        }
        KernelRuns& runs = groups[{work.name, work.op == none ? none : events.host[work.op].name,
                                   work.call == none ? none : attribution.calls[work.call].region}];
        runs.category = work.category;
        runs.timesNs.push_back(work.endNs - work.startNs);
        note(runs.deviceDetails, work.details);
        note(runs.opDetails, work.op == none ? none : events.host[work.op].details);
    }
    std::vector<ProfiledKernel> kernels;
    for (auto& [key, runs] : groups) {
        const auto [name, op, region] = key;
        ProfiledKernel& kernel = kernels.emplace_back(summarise(events, runs));
        kernel.name = attribution.hostOnly ? attribution.meanings[name].label : events.names[name];
        kernel.op = op == none ? "" : attribution.meanings[op].label;
        if (region != none) {
            kernel.region = attribution.regions[region];
        }
    }
    std::ranges::stable_sort(kernels, std::greater(), &ProfiledKernel::totalUs);
    return kernels;
}

/// What one call of a region launched.
struct Launches {
    std::vector<int> names;
    std::vector<WorkCategory> categories;
    std::vector<int64_t> timesNs;
};

template <class Range> Launches launchesOf(const Events& events, const Range& callsWork) {
    Launches launches;
    int lastOp = none;
    for (const Work& work : callsWork) {
        if (work.name == none) {
            continue;
        }
        if (work.op == none || work.op != lastOp) {
            launches.names.push_back(work.op == none ? work.name : events.host[work.op].name);
            launches.categories.push_back(work.category);
            launches.timesNs.push_back(0);
        }
        lastOp = work.op;
        // A matmul is one even if it starts by clearing its workspace.
        if (work.category != WorkCategory::Eager) {
            launches.categories.back() = work.category;
        }
        launches.timesNs.back() = checkedAdd(launches.timesNs.back(), work.endNs - work.startNs);
    }
    return launches;
}

/// Leaves the work in order of its call.
std::vector<ProfiledRegion> listRegions(const Events& events, Attribution& attribution) {
    std::ranges::sort(attribution.work, {},
                      [](const Work& work) { return std::tuple(work.call, work.launchNs, work.startNs); });
    std::vector<int> calls(attribution.calls.size());
    std::iota(calls.begin(), calls.end(), 0);
    const auto eventOf = [&](int call) { return events.host[attribution.calls[call].event]; };
    std::ranges::stable_sort(calls, {}, [&](int call) { return eventOf(call).startNs; });

    std::vector<ProfiledRegion> regions;
    std::vector<std::vector<std::vector<int64_t>>> timesNs; // By region, position and call.
    std::map<std::pair<int, std::vector<int>>, size_t> positions;
    for (const int call : calls) {
        const Launches launches =
            launchesOf(events, std::ranges::equal_range(attribution.work, call, {}, &Work::call));
        if (launches.names.empty() || eventOf(call).endNs > attribution.completeUntilNs) {
            continue;
        }
        const int region = attribution.calls[call].region;
        const auto [entry, isNew] = positions.try_emplace({region, launches.names}, regions.size());
        if (isNew) {
            regions.push_back({attribution.regions[region]});
            timesNs.emplace_back(launches.names.size());
        }
        ProfiledRegion& folded = regions[entry->second];
        ++folded.calls;
        for (size_t i = 0; i < launches.names.size(); ++i) {
            if (isNew) {
                folded.launches.push_back(
                    {attribution.meanings[launches.names[i]].label, launches.categories[i]});
            }
            timesNs[entry->second][i].push_back(launches.timesNs[i]);
        }
    }
    for (size_t region = 0; region < regions.size(); ++region) {
        for (size_t i = 0; i < timesNs[region].size(); ++i) {
            RegionLaunch& launch = regions[region].launches[i];
            launch.timeUs = medianUs(timesNs[region][i]);
            launch.minimumUs = microseconds(timesNs[region][i].front());
            launch.maximumUs = microseconds(timesNs[region][i].back());
        }
    }
    return regions;
}

} // namespace

bool isKinetoTrace(std::string_view head) {
    head = trim(head);
    const auto has = [&](std::string_view text) { return head.find(text) != std::string_view::npos; };
    const bool isObject = head.starts_with('{');
    if (isObject && has("\"schemaVersion\"") && (has("\"deviceProperties\"") || has("\"traceEvents\""))) {
        return true;
    }
    // Other tools write Chrome traces too, Dynamo among them, but not with these categories.
    constexpr std::array categories{"\"cpu_op\"",       "\"user_annotation\"", "\"python_function\"",
                                    "\"cuda_runtime\"", "\"cuda_driver\"",     "\"kernel\"",
                                    "\"Kernel\"",       "\"Operator\""};
    const bool hasEvents =
        isObject ? has("\"traceEvents\"") : head.starts_with('[') && trim(head.substr(1)).starts_with('{');
    return hasEvents && has("\"ph\"") && std::ranges::any_of(categories, has);
}

Profile readProfile(InputFile& file, const Job& job) {
    Events events = readEvents(file, job);
    Attribution attribution = attributeWork(events);
    if (job.stopped()) {
        throw Stopped();
    }
    if (attribution.work.empty()) {
        job.warn(file.path() + ": the profile has no kernels or ops to time");
    }
    Profile profile{.gpuName = events.gpuName, .rank = events.rank, .hostOnly = attribution.hostOnly};
    profile.steps = splitSteps(events, attribution);
    profile.timeline = timelineOf(events, attribution, job);
    profile.kernels = listKernels(events, attribution);
    profile.regions = listRegions(events, attribution);
    return profile;
}

} // namespace fusebench
