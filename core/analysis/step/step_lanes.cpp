#include "core/analysis/step/step_lanes.h"

#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

constexpr size_t moduleLanes = 3;

bool isLayerNumber(std::string_view part) {
    return part == "*" || parseInteger(part);
}

BarKind kindOf(WorkCategory category) {
    return static_cast<BarKind>(category);
}

class LaneMaker {
public:
    explicit LaneMaker(const Account& account) : account_(account), items_(account.items) {}

    Lanes run(const MemoryAccount& memory) {
        const Timeline* timeline = account_.timeline();
        lanes_.isTime = account_.costs.isTime();
        lanes_.isProfiled = timeline != nullptr;
        lanes_.length = items_.empty() ? 0 : items_.back().when.endUs();
        addGroups("Phase", [](const Item& item) { return std::pair(nameOf(item.phase), std::string()); });
        addModules();
        addKernels();
        if (timeline != nullptr) {
            addHost("Idle", timeline->idle, BarKind::Idle);
            addHost("Host", timeline->host, BarKind::Host);
        }
        for (const Timeline& rank : account_.timelines) {
            lanes_.length = std::max(lanes_.length, rank.spanUs);
            if (&rank != timeline) {
                addRank(rank);
            }
        }
        addMemory(memory);
        std::erase_if(lanes_.lanes, [](const Lane& lane) { return lane.bars.empty(); });
        return std::move(lanes_);
    }

private:
    int labelOf(const std::string& text) {
        const auto [entry, isNew] = labels_.emplace(text, count(lanes_.labels));
        if (isNew) {
            lanes_.labels.push_back(text);
        }
        return entry->second;
    }

    /// Items that follow each other with the same label and detail become one bar.
    template <class Describe> void addGroups(const std::string& title, const Describe& describe) {
        std::vector<Bar>& bars = lanes_.lanes.emplace_back(Lane{title}).bars;
        std::optional<std::tuple<StepPhase, int, int>> previous;
        for (int position = 0; position < count(items_); ++position) {
            const Item& item = items_[position];
            if (item.category == WorkCategory::Communication) {
                continue;
            }
            const auto [label, detail] = describe(item);
            const auto key = std::tuple(item.phase, labelOf(label), labelOf(detail));
            const bool continues = std::exchange(previous, key) == key;
            if (label.empty()) {
                continue;
            }
            if (!continues) {
                const double start = std::max(item.when.startUs, bars.empty() ? 0 : bars.back().end());
                bars.push_back({start, 0, labelOf(label), labelOf(detail), position});
            }
            Bar& bar = bars.back();
            bar.length = std::max(bar.length, item.when.endUs() - bar.start);
            bar.item = item.cost > items_[bar.item].cost ? position : bar.item;
        }
    }

    void addModules() {
        const std::string trunk = trunkOf(account_);
        for (size_t depth = 0; depth < moduleLanes; ++depth) {
            addGroups(depth == 0 ? "Module" : "", [&](const Item& item) {
                const auto levels = levelsBelow(trunk, item.module);
                const bool isThere = depth < levels.size() && item.phase != StepPhase::Optimizer;
                return isThere ? std::pair(levels[depth], join(std::span(levels).first(depth + 1), "."))
                               : std::pair<std::string, std::string>();
            });
        }
    }

    void addKernels() {
        std::map<int, std::vector<Bar>> streams;
        for (int position = 0; position < count(items_); ++position) {
            const Item& item = items_[position];
            const std::string detail(trim(item.module + " " + shortPlace(item.place)));
            streams[item.stream].push_back({item.when.startUs, item.when.timeUs, labelOf(item.title),
                                            labelOf(detail), position, kindOf(item.category)});
        }
        for (auto& [stream, bars] : streams) {
            lanes_.lanes.push_back(
                {streams.size() > 1 ? fmt::format("Stream {}", stream) : "Kernels", std::move(bars)});
        }
    }

    void addHost(const std::string& title, const std::vector<HostSpan>& spans, BarKind kind) {
        std::vector<Bar>& bars = lanes_.lanes.emplace_back(Lane{title}).bars;
        for (const HostSpan& span : spans) {
            const std::string cause = replaceAll(nameOf(span.cause), "_", " ");
            const std::string label = span.cause == IdleCause::Launching && kind == BarKind::Host
                                          ? "launching " + span.name
                                          : cause;
            if (span.when.timeUs > 0 && span.cause != IdleCause::KernelGaps) {
                const std::string detail(trim(span.name + " " + shortPlace(span.place)));
                bars.push_back(
                    {span.when.startUs, span.when.timeUs, labelOf(label), labelOf(detail), -1, kind});
            }
        }
    }

    /// Its collectives have a lane of their own, since they overlap the rest.
    void addRank(const Timeline& rank) {
        std::array<Lane, 2> both{Lane{fmt::format("Rank {}", rank.rank.value_or(0))}, Lane()};
        for (const DeviceSpan& span : rank.work) {
            both.at(span.category == WorkCategory::Communication ? 1 : 0)
                .bars.push_back({span.when.startUs, span.when.timeUs,
                                 labelOf(span.op.empty() ? span.name : span.op), 0, -1,
                                 kindOf(span.category)});
        }
        lanes_.lanes.insert(lanes_.lanes.end(), both.begin(), both.end());
    }

    void addMemory(const MemoryAccount& memory) {
        const auto owners = enumNames(Owner());
        lanes_.owners.assign(owners.begin(), owners.end());
        for (const MemoryLevel& level : memory.levels) {
            lanes_.memory.push_back(
                {items_[level.item].when.startUs, {level.bytes.begin(), level.bytes.end()}});
        }
    }

    const Account& account_;
    const std::vector<Item>& items_;
    Lanes lanes_;
    std::map<std::string, int> labels_{{"", 0}};
};

} // namespace

Lanes lanesOf(const Account& account, const MemoryAccount& memory) {
    return LaneMaker(account).run(memory);
}

std::string trunkOf(const Account& account) {
    constexpr double most = 0.6;
    std::map<std::string, double> ofModules;
    double total = 0;
    for (const Item& item : account.items) {
        if (!item.module.empty() && item.phase != StepPhase::Optimizer) {
            ofModules[item.module] += item.cost.value_or(0);
            total += item.cost.value_or(0);
        }
    }
    std::map<std::string, double> below; // For the modules around others, but for layers and their lists.
    for (const auto& [module, cost] : ofModules) {
        const auto parts = split(module, '.');
        for (size_t depth = 0;
             depth + 1 < parts.size() && !isLayerNumber(parts[depth]) && !isLayerNumber(parts[depth + 1]);
             ++depth) {
            below[std::string(module.data(), parts[depth].data() + parts[depth].size())] += cost;
        }
    }
    std::string trunk;
    for (const auto& [module, cost] : below) {
        trunk = cost > most * total && module.size() > trunk.size() ? module : trunk;
    }
    return trunk;
}

std::vector<std::string> levelsBelow(const std::string& trunk, const std::string& module) {
    const std::string common = commonModule(trunk, module);
    if (common == module) {
        return module.empty() ? std::vector<std::string>()
                              : std::vector{std::string(split(module, '.').back())};
    }
    std::vector<std::string> levels;
    for (const std::string_view part :
         split(std::string_view(module).substr(common.empty() ? 0 : common.size() + 1), '.')) {
        if (isLayerNumber(part) && !levels.empty()) {
            levels.back().append(".").append(part);
        } else {
            levels.emplace_back(part);
        }
    }
    return levels;
}

} // namespace fusebench
