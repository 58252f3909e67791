#include "core/plan/traffic.h"

#include "core/graph/graph.h"
#include "core/support/containers.h"

namespace fusebench {
namespace {

/// The call's last, if it has any.
const Transfer* readBy(int call, const Content& content) {
    const auto after =
        std::ranges::upper_bound(content.reads, call, {}, &std::pair<int, const Transfer*>::first);
    return after != content.reads.begin() && (after - 1)->first == call ? (after - 1)->second : nullptr;
}

std::optional<Sharing> share(const Content& content, int first, int second, const Plan& plan) {
    const bool isVertical = content.writer == first;
    Sharing sharing{&content, isVertical, isVertical ? content.write : readBy(first, content),
                    readBy(second, content)};
    if (sharing.first == nullptr || sharing.second == nullptr) {
        return std::nullopt;
    }
    if (!sharing.first->bytes || !sharing.second->bytes) {
        return sharing;
    }
    const int64_t smaller = std::min(*sharing.first->bytes, *sharing.second->bytes);
    const int64_t larger = std::max(*sharing.first->bytes, *sharing.second->bytes);
    if (sharing.isVertical) {
        const bool vanishes =
            !content.isKept && content.reads.front().first == second && content.reads.back().first == second;
        sharing.bytesSaved = smaller + (vanishes ? *sharing.first->bytes : 0);
    } else {
        // Two parts of one buffer, such as the queries and the keys, may have nothing in common.
        const auto whole =
            content.write != nullptr ? content.write->bytes : plan.buffers[content.buffer].bytes;
        sharing.bytesSaved = larger >= whole || sharing.first->index == sharing.second->index ? smaller : 0;
    }
    return sharing;
}

} // namespace

std::optional<int64_t> Traffic::leastBytes() const {
    int64_t total = 0;
    for (const Content& content : contents_) {
        // Calls may read the same part of an input, so only the largest read is certain.
        std::optional<int64_t> bytes = 0;
        if (content.writer) {
            bytes = content.isKept ? content.write->bytes : 0;
        } else {
            for (const auto& [call, read] : content.reads) {
                bytes = bytes && read->bytes ? std::max(bytes, read->bytes) : std::nullopt;
            }
        }
        if (!bytes) {
            return std::nullopt;
        }
        total += *bytes;
    }
    return total;
}

std::string libraryOp(const Call& call) {
    return call.kernel ? "" : Node{.target = call.name}.opName();
}

Traffic::Traffic(const Plan& plan)
    : plan_(plan), contentsRead_(plan.calls.size()), suppliers_(plan.calls.size()),
      needed_(plan.calls.size()) {
    std::vector<int> latest(plan.buffers.size());
    for (BufferId buffer = 0; buffer < count(plan.buffers); ++buffer) {
        latest[buffer] = buffer;
        contents_.push_back({buffer});
    }
    for (int call = 0; call < count(plan.calls); ++call) {
        const auto& transfers = plan.calls[call].transfers;
        for (const Transfer& transfer : transfers) {
            Content& content = contents_[latest[transfer.buffer]];
            // Writing under the name that the buffer has already changes it in place; another name is a
            // reuse.
            const bool continues =
                !transfer.isWrite || (content.write != nullptr && content.write->name == transfer.name);
            if (continues && content.writer) {
                addOnce(suppliers_[call], *content.writer);
            }
            if (!transfer.isWrite) {
                content.reads.emplace_back(call, &transfer);
                addOnce(contentsRead_[call], latest[transfer.buffer]);
            } else if (continues) {
                content.isKept = true;
            }
        }
        for (const Transfer& transfer : transfers) {
            if (transfer.isWrite) {
                latest[transfer.buffer] = count(contents_);
                contents_.push_back({transfer.buffer, call, &transfer});
            }
        }
        needed_[call].resize(call / 64 + 1);
        for (const int supplier : suppliers_[call]) {
            needed_[call][supplier / 64] |= std::uint64_t{1} << supplier % 64;
            std::transform(needed_[supplier].begin(), needed_[supplier].end(), needed_[call].begin(),
                           needed_[call].begin(), std::bit_or());
        }
    }
    for (BufferId buffer = 0; buffer < count(plan.buffers); ++buffer) {
        contents_[latest[buffer]].isKept = plan.buffers[buffer].role != Buffer::Role::Intermediate &&
                                           plan.buffers[buffer].lastCall + 1 == count(plan.calls);
    }
}

bool Traffic::needs(int later, int earlier) const {
    return earlier < later && (needed_[later][earlier / 64] >> earlier % 64 & 1) != 0;
}

std::optional<int> Traffic::callBetween(int first, int second) const {
    const auto& suppliers = suppliers_.at(second);
    const auto found = std::find_if(suppliers.begin(), suppliers.end(),
                                    [&](int supplier) { return needs(supplier, first); });
    return found == suppliers.end() ? std::nullopt : std::optional(*found);
}

std::vector<Sharing> Traffic::shared(int first, int second) const {
    std::vector<Sharing> sharings;
    for (const int content : contentsRead_.at(second)) {
        if (const auto sharing = share(contents_[content], first, second, plan_)) {
            sharings.push_back(*sharing);
        }
    }
    return sharings;
}

std::optional<int64_t> Traffic::bytesSaved(int a, int b) const {
    int64_t total = 0;
    for (const Sharing& sharing : shared(std::min(a, b), std::max(a, b))) {
        if (!sharing.bytesSaved) {
            return std::nullopt;
        }
        total += *sharing.bytesSaved;
    }
    return total;
}

bool Traffic::isEpilogue(int first, int second) const {
    const auto& kernel = plan_.calls[second].kernel;
    return isMatmul(libraryOp(plan_.calls[first])) && kernel &&
           contains(std::array{"pointwise", "tiled_pointwise", "cpp"}, plan_.kernels[*kernel].kind);
}

bool Traffic::holdsPartialResults(const Content& content, int reader) const {
    const auto reduces = [&](const Call& call) {
        return call.kernel && plan_.kernels[*call.kernel].kind.find("reduction") != std::string::npos;
    };
    const auto largestRead = [](const Call& call) {
        int64_t largest = 0;
        for (const Transfer& each : call.transfers) {
            largest = std::max(largest, each.isWrite ? 0 : each.bytes.value_or(0));
        }
        return largest;
    };
    const Call& first = plan_.calls[content.writer.value()];
    const Call& second = plan_.calls[reader];
    const int64_t bytes = content.write != nullptr ? content.write->bytes.value_or(0) : 0;
    const bool isReduced = bytes <= largestRead(first) / 2;
    const bool shareANode = !first.nodes.empty() && contains(second.nodes, first.nodes.back());
    return reduces(first) && reduces(second) && isReduced && (shareANode || bytes >= largestRead(second));
}

std::vector<MissedFusion> Traffic::missedFusions() const {
    if (!plan_.facts.isStraight) {
        return {};
    }
    // A tensor that every layer reads must not give a pair for every two layers.
    constexpr int nearestReaders = 16;
    std::map<std::pair<int, int>, int64_t> savings;
    for (const Content& content : contents_) {
        MissedFusion best;
        const auto consider = [&](int first, int second) {
            const Sharing sharing =
                first < second ? share(content, first, second, plan_).value_or(Sharing()) : Sharing();
            const int64_t saved = sharing.bytesSaved.value_or(0);
            if (saved <= best.bytesSaved) {
                return;
            }
            const bool bothGenerated = plan_.calls[first].kernel && plan_.calls[second].kernel;
            const bool epilogue = sharing.isVertical && isEpilogue(first, second) &&
                                  sharing.second->bytes == sharing.first->bytes;
            if ((bothGenerated || epilogue) && !callBetween(first, second)) {
                best = {first, second, saved};
            }
        };
        for (int i = 0; i < count(content.reads); ++i) {
            if (content.writer && !holdsPartialResults(content, content.reads[i].first)) {
                consider(*content.writer, content.reads[i].first);
            }
            for (int j = std::max(i - nearestReaders, 0); j < i; ++j) {
                consider(content.reads[j].first, content.reads[i].first);
            }
        }
        if (best.bytesSaved > 0) {
            savings[{best.first, best.second}] += best.bytesSaved;
        }
    }
    std::vector<MissedFusion> missed;
    missed.reserve(savings.size());
    for (const auto& [pair, bytes] : savings) {
        missed.push_back({pair.first, pair.second, bytes, !plan_.calls[pair.first].kernel});
    }
    return missed;
}

} // namespace fusebench
