#include "core/analysis/step_changes.h"

#include "core/analysis/step/tally.h"
#include "core/catalog/captured_settings.h"
#include "core/support/cells.h"
#include "core/support/text.h"

#include <cmath>
#include <fmt/core.h>

namespace fusebench {
namespace {

/// What it is a part by, its name, and its phase.
using Part = std::array<std::string, 3>;

std::map<Part, double> partsOf(const Summary& summary) {
    const Account& account = summary.account;
    std::map<Part, double> parts;
    for (const Tally& each : byModule(account, {})) {
        parts[{"module", each.module.empty() ? "(none)" : each.module, nameOf(each.first.phase)}] +=
            each.cost.value_or(0);
    }
    // Generated kernels are numbered anew in each compilation, so they go by their ops.
    for (const Tally& each : byCall(account)) {
        const std::string name(trim(each.first.title + " " + each.first.arithmetic.shape));
        parts[{"op", name, nameOf(each.first.phase)}] += each.cost.value_or(0);
    }
    for (const IdleShare& share : account.idle) {
        parts[{"idle", nameOf(share.cause), ""}] += share.timeUs;
    }
    return parts;
}

bool areAlike(const Account& a, const Account& b) {
    return a.timeline() != nullptr && b.timeline() != nullptr && a.costs.deviceModel == b.costs.deviceModel;
}

/// A trace lists every setting, and a debug folder only those that were changed. So a setting that one side
/// lacks is at its default, or unknown to that version, and counts only if both list few.
void addSettings(const Summary& before, const Summary& after, Table& table) {
    std::array settings{settingsOf(before.reports->at(0)), settingsOf(after.reports->at(0))};
    std::set<std::string> names;
    for (const int side : {0, 1}) {
        const Summary& summary = side == 0 ? before : after;
        if (const auto& gpu = summary.graphAt(0).captureGpu) {
            settings.at(side)["gpu"] = *gpu;
        }
        for (const auto& entry : settings.at(side)) {
            names.insert(entry.first);
        }
    }
    const auto listsAll = [](const NamedSettings& own) { return own.contains("inductor.max_fusion_size"); };
    const bool comparesAbsent =
        listsAll(settings[0]) == listsAll(settings[1]) && settings[0]["torch"] == settings[1]["torch"];
    for (const std::string& name : names) {
        const std::string& was = settings[0][name];
        const std::string& is = settings[1][name];
        if (was != is && (comparesAbsent || (!was.empty() && !is.empty()))) {
            table.rows.push_back(row(after.model, name, was, is));
        }
    }
}

} // namespace

std::string StepChanges::add(const Summary& before, const Summary& after) {
    addSettings(before, after, settings);
    if (!areAlike(before.account, after.account)) {
        return "";
    }
    std::map<Part, std::array<double, 2>> timesUs;
    const bool comparesIdle = before.account.clockedUs.has_value() == after.account.clockedUs.has_value();
    for (const int side : {0, 1}) {
        for (const auto& [part, timeUs] : partsOf(side == 0 ? before : after)) {
            if (comparesIdle || part[0] != "idle") {
                timesUs[part].at(side) = timeUs;
            }
        }
    }
    std::multimap<double, Part, std::greater<>> bySize;
    for (const auto& [part, times] : timesUs) {
        bySize.emplace(std::abs(times[1] - times[0]), part);
    }
    std::vector<std::string> largest;
    std::set<std::string> named;
    for (const auto& [size, part] : bySize) {
        const auto [beforeUs, afterUs] = timesUs.at(part);
        parts.rows.push_back(
            row(after.model, part[0], part[1], part[2], beforeUs, afterUs, afterUs - beforeUs));
        if (size > bySize.begin()->first / 4 && named.insert(part[0]).second) {
            largest.push_back(fmt::format("{} {}{} ({}{})", part[0] == "idle" ? "idle time for" : part[0],
                                          part[1], part[2].empty() ? "" : ", " + part[2],
                                          afterUs > beforeUs ? "+" : "−", formatTime(size)));
        }
    }
    return largest.empty() ? "" : fmt::format("{} changed most in {}.", after.model, join(largest, "; "));
}

} // namespace fusebench
