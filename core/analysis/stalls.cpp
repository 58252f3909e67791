#include "core/analysis/stalls.h"

#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

constexpr std::string_view stallPrefix = "stall_";

struct Tally {
    std::map<std::string, double> byName;
    double total = 0;

    void add(const std::string& name, int64_t samples) {
        byName[name] += static_cast<double>(samples);
        total += static_cast<double>(samples);
    }

    std::string commonest() const {
        const auto found =
            std::ranges::max_element(byName, {}, [](const auto& entry) { return entry.second; });
        return found == byName.end() ? "" : found->first;
    }
};

std::vector<StalledLine> ranked(const std::map<int, Tally>& byLine, std::string_view text, double total) {
    const auto lines = split(text, '\n');
    std::vector<StalledLine> stalled;
    for (const auto& [line, tally] : byLine) {
        if (line >= 1 && line <= count(lines) && tally.total > 0) {
            stalled.push_back(
                {line, std::string(trim(lines[line - 1])), tally.total / total, tally.commonest()});
        }
    }
    std::ranges::stable_sort(stalled, std::greater(), &StalledLine::share);
    return stalled;
}

} // namespace

std::string busiestFunction(const std::vector<StallSamples>& samples) {
    Tally functions;
    for (const StallSamples& each : samples) {
        functions.add(each.function, each.samples);
    }
    return functions.commonest();
}

void placeStalls(const std::vector<StallSamples>& samples, const std::vector<Instruction>& instructions,
                 int linesBefore, CounterReading& reading) {
    std::map<int64_t, int> positions; // By offset.
    for (int position = 0; const Instruction& each : instructions) {
        positions[each.offset] = position++;
        reading.sass += fmt::format("{:04x}  {}\n", each.offset, each.text);
    }
    const std::string function = busiestFunction(samples);
    Tally all;
    std::map<int, Tally> bySassLine;
    std::map<int, Tally> bySourceLine;
    for (const StallSamples& each : samples) {
        if (each.function != function) {
            continue;
        }
        all.add(each.reason, each.samples);
        if (const auto found = positions.find(each.offset); found != positions.end()) {
            bySassLine[found->second + 1].add(each.reason, each.samples);
            bySourceLine[instructions[found->second].line - linesBefore].add(each.reason, each.samples);
        }
    }
    for (const auto& [reason, number] : all.byName) {
        if (number > 0) {
            reading.counters[std::string(stallPrefix) + reason] = 100 * number / all.total;
        }
    }
    reading.sassStalls = ranked(bySassLine, reading.sass, all.total);
    reading.sourceStalls = ranked(bySourceLine, reading.source, all.total);
}

std::optional<std::pair<std::string, double>> mainStall(const CounterReading& reading) {
    std::optional<std::pair<std::string, double>> found;
    for (const auto& [name, percent] : reading.counters) {
        if (name.starts_with(stallPrefix) && name != "stall_selected" &&
            (!found || percent > found->second)) {
            found = {name.substr(stallPrefix.size()), percent};
        }
    }
    return found;
}

} // namespace fusebench
