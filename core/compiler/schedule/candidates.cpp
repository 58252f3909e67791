#include "core/compiler/schedule/candidates.h"

namespace fusebench {

ValueId readerIn(const Group& group, ValueId value) {
    const auto found = std::ranges::upper_bound(group.members, value);
    return found == group.members.end() ? group.members.back() : *found;
}

std::vector<Candidate> findCandidates(const Program& program, const GroupGraph& graph,
                                      const std::function<bool(const Candidate&)>& isNear) {
    // A tensor that every layer reads must not give a pair for every two layers.
    constexpr int nearestReaders = 16;
    std::map<std::pair<GroupId, GroupId>, Candidate> byGroups;
    const auto note = [&](GroupId a, GroupId b, const Candidate& pair) {
        const auto [entry, isNew] = byGroups.emplace(std::minmax(a, b), pair);
        entry->second.sharedBytes += isNew ? 0 : pair.sharedBytes;
    };
    for (ValueId value = count(program.values) - 1; value >= 0; --value) {
        const auto maker = program[value].kind == Value::Kind::Matmul ? std::nullopt : graph.makerOf(value);
        std::vector<GroupId> kernels;
        for (const GroupId reader : graph.readersOf(value)) {
            const int64_t bytes = program[value].bytes();
            if (maker && !(graph[*maker].isLibrary() && graph[reader].isLibrary())) {
                note(*maker, reader, {value, readerIn(graph[reader], value), 2 * bytes});
            }
            if (!graph[reader].isLibrary()) {
                for (int i = std::max(count(kernels) - nearestReaders, 0); i < count(kernels); ++i) {
                    const Candidate pair{readerIn(graph[kernels[i]], value), readerIn(graph[reader], value),
                                         bytes};
                    if (i + 1 == count(kernels) || isNear(pair)) {
                        note(kernels[i], reader, pair);
                    }
                }
                kernels.push_back(reader);
            }
        }
    }
    std::vector<Candidate> pairs(byGroups.size());
    std::ranges::transform(byGroups, pairs.begin(), [](const auto& entry) { return entry.second; });
    std::ranges::stable_sort(pairs, {}, [](const Candidate& pair) {
        return std::pair(-pair.sharedBytes, std::abs(pair.second - pair.first));
    });
    return pairs;
}

} // namespace fusebench
