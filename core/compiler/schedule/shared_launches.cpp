#include "core/compiler/schedule/shared_launches.h"

#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

/// Parts with the same form can run with one config.
struct Form {
    KernelKind kind = KernelKind::Pointwise;
    int64_t length = 1;
    int lanes = 0;

    bool operator==(const Form&) const = default;
};

/// Nothing unless a launch is a good part of its time, and it is pointwise or makes one pass over many rows.
std::optional<Form> formOf(const Program& program, const Settings& settings, const Group& group) {
    constexpr int64_t mostElements = 1 << 17;
    if (group.nests.size() != 1 || group.isTemplate) {
        return std::nullopt;
    }
    const NestShape shape = shapeOf(program, group.nest());
    const Strategy strategy = chooseStrategy(program, group.nest(), shape, settings);
    if (strategy.kind == KernelKind::Pointwise && shape.elements() <= mostElements) {
        return Form{};
    }
    if (isShortPassOverRows(program, group.nest(), shape, strategy)) {
        return Form{strategy.kind, shape.length, strategy.lanes};
    }
    return std::nullopt;
}

struct SharedLaunch {
    GroupId group = 0;
    Form form;
};

bool readSameTensor(const Group& first, const Group& second) {
    return std::ranges::find_first_of(first.reads, second.reads) != first.reads.end();
}

} // namespace

bool isShortPassOverRows(const Program& program, const LoopNest& nest, const NestShape& shape,
                         const Strategy& strategy) {
    constexpr int64_t mostBytes = 48 << 20;
    constexpr int64_t fewestRows = 128;
    const bool walksPlainRows = shape.reduces() && shape.passes == 1 && !shape.scans &&
                                !shape.reducesColumns() && !strategy.hasSecondLaunch() && !strategy.rowStart;
    return walksPlainRows && shape.rows >= fewestRows && bytesMoved(program, nest) <= mostBytes;
}

std::vector<Decision> shareLaunches(const Program& program, const Settings& settings, GroupGraph& graph,
                                    const Overrides& overrides) {
    constexpr size_t mostParts = 4;
    constexpr size_t mostOpenLaunches =
        8; // Parts from further apart would keep their buffers alive for long.
    std::vector<Decision> decisions;
    std::vector<SharedLaunch> launches;
    for (GroupId id = 0; id < count(graph.groups()); ++id) {
        const auto form = formOf(program, settings, graph[id]);
        if (!form) {
            continue;
        }
        const auto launch = std::ranges::find_if(launches, [&](const SharedLaunch& each) {
            const Group& parts = graph[each.group];
            return each.form == *form && parts.nests.size() < mostParts && readSameTensor(parts, graph[id]) &&
                   !overrides.separates(parts, graph[id]) && !graph.precedes(each.group, id) &&
                   !graph.precedes(id, each.group);
        });
        if (launch == launches.end()) {
            launches.push_back({id, *form});
            if (launches.size() > mostOpenLaunches) {
                launches.erase(launches.begin());
            }
            continue;
        }
        std::vector<LoopNest> nests = graph[launch->group].nests;
        nests.push_back(graph[id].nest());
        decisions.push_back({.first = program.nameOf(graph[launch->group].members[0]),
                             .second = program.nameOf(graph[id].members[0]),
                             .verdict = Decision::Verdict::Accepted,
                             .rule = "shared_launch",
                             .reason = fmt::format("One launch runs {}, none of which waits for another.",
                                                   counted(count(nests), "short kernel")),
                             .setting = "shared_launch"});
        graph.merge(launch->group, id, combined(program, graph[launch->group], graph[id], std::move(nests)));
    }
    return decisions;
}

} // namespace fusebench
