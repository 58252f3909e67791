#include "core/formats/inductor/fusion_log.h"

#include "core/formats/files/limits.h"
#include "core/formats/files/line_reader.h"
#include "core/formats/files/log_prefix.h"
#include "core/support/text.h"

#include <algorithm>
#include <cmath>
#include <fmt/format.h>
#include <map>
#include <utility>

namespace fusebench {
namespace {

constexpr std::string_view marker = "[__fusion]";
constexpr size_t npos = std::string_view::npos;

/// Empty if either is missing.
std::string_view between(std::string_view text, std::string_view before, std::string_view after) {
    const size_t start = text.find(before);
    const size_t end = start == npos ? npos : text.find(after, start + before.size());
    return end == npos ? std::string_view() : text.substr(start + before.size(), end - start - before.size());
}

/// A count of nodes or rounds. 0 if it is missing or absurd.
int numberBetween(std::string_view text, std::string_view before, std::string_view after) {
    const std::int64_t number = parseInteger(between(text, before, after)).value_or(0);
    return number >= 0 && number <= limits::graphNodes.most ? static_cast<int>(number) : 0;
}

/// From Python's "OrderedSet(['a', 'b'])" or "{a, b}".
std::vector<std::string> namesInSet(std::string_view text) {
    const size_t open = text.find_first_of("[{");
    if (open != npos) {
        text = text.substr(open + 1, text.find_first_of("]}", open) - open - 1);
    }
    std::vector<std::string> names;
    for (const std::string_view item : split(text, ',')) {
        const size_t first = item.find_first_not_of(" '\"\\");
        if (first != npos && item.find('(') == npos) {
            names.emplace_back(item.substr(first, item.find_last_not_of(" '\"\\") - first + 1));
        }
    }
    return names;
}

/// From "SchedulerNode(name='op1'), Pointwise(['[8]', 'origins=OrderedSet([relu, add])', ...".
FusionLogNode parseNode(std::string_view text) {
    FusionLogNode node;
    node.type = text.substr(0, text.find('('));
    const std::string_view own = between(text, "(", ")");
    const bool isGroup = own.starts_with("nodes=");
    node.name = isGroup ? own.substr(6) : between(own, "'", "'");
    node.loopType = isGroup ? "" : between(text, "), ", "(");
    for (size_t at = text.find("'origins="); at != npos; at = text.find("'origins=", at + 1)) {
        for (std::string& origin : namesInSet(between(text.substr(at), "=", "'"))) {
            if (!isGroup ||
                std::find(node.origins.begin(), node.origins.end(), origin) == node.origins.end()) {
                node.origins.push_back(std::move(origin));
            }
        }
    }
    return node;
}

/// From "can fuse (benchmark): fusing {'buf1'} with {'buf2'} cause 1.587x speedup".
FusionBenchmark parseBenchmark(std::string_view text) {
    FusionBenchmark benchmark{namesInSet(between(text, ": fusing ", " with ")),
                              namesInSet(between(text, " with ", " cause "))};
    const auto factor = parseReal(between(text, " cause ", "x "));
    if (factor && std::isfinite(*factor) && *factor > 0) {
        benchmark.speedup = text.ends_with("slowdown") ? 1 / *factor : *factor;
    }
    return benchmark;
}

/// Follows the lines of one rank, which schedules one graph at a time.
class RankLog {
public:
    RankLog(std::vector<FusionLog>& logs, std::optional<int> rank) : logs_(logs), rank_(rank) {}

    void add(std::string_view message, const std::string& compileId, std::int64_t line) {
        const bool startsRound = message.starts_with("===== attempting fusion (");
        const bool startsGraph = startsRound && numberBetween(message, "(", "/") == 1;
        if (startsGraph || !index_ || log().compileId != compileId) {
            // Such as the remarks on combo kernels, which come long after fusion.
            if (!startsRound && !isVerdict(message)) {
                return;
            }
            start(compileId, line);
            hasStart_ = startsGraph;
            log().nodesBefore = startsGraph ? numberBetween(message, "): ", " nodes") : 0;
        }
        if (listsNodes_ && message.starts_with(' ')) {
            log().nodes.push_back(parseNode(trim(message)));
            return;
        }
        listsNodes_ = message.starts_with("fuse_nodes_once, candidates") && round_ == 1;
        if (startsRound) {
            round_ = numberBetween(message, "(", "/");
            log().nodesAfter = numberBetween(message, "): ", " nodes");
        } else if (message.starts_with("completed fusion round")) {
            log().nodesAfter = numberBetween(message, " into ", " nodes");
            round_ = numberBetween(message, "(", "/");
            // At the limit of rounds, Inductor stops without a word.
            log().complete = hasStart_ && round_ == numberBetween(message, "/", ")");
            ++round_;
        } else if (message.starts_with("===== fusion complete")) {
            log().complete = hasStart_;
        } else if (isVerdict(message)) {
            addVerdict(message);
        }
    }

    /// From "model__0_forward_1 debug trace: /run/torchinductor/model__0_forward_1.0".
    void nameFolder(std::string_view line) {
        if (index_ && log().debugFolder.empty()) {
            log().debugFolder = trim(line.substr(line.find_last_of("/\\") + 1));
        }
    }

    void markCutOff() {
        if (index_) {
            log().complete = false;
        }
    }

private:
    FusionLog& log() { return logs_[index_.value_or(0)]; }

    static bool isVerdict(std::string_view message) {
        return (message.starts_with("fusing ") || message.starts_with("can fuse (") ||
                message.starts_with("cannot fuse ")) &&
               message.find(" with ") != npos;
    }

    void start(const std::string& compileId, std::int64_t line) {
        index_ = logs_.size();
        logs_.push_back({.compileId = compileId, .rank = rank_, .line = line});
        round_ = 0;
        listsNodes_ = false;
        approval_.reset();
    }

    /// "fusing A with B" is logged as the fusion is made, so it is final. A benchmark's approval
    /// comes directly before it, and a benchmark's refusal instead of it.
    void addVerdict(std::string_view message) {
        FusionLogEntry entry{.round = round_};
        const std::optional<FusionLogEntry> approval = std::exchange(approval_, std::nullopt);
        if (message.starts_with("fusing ")) {
            entry = approval.value_or(entry);
            entry.fused = true;
            entry.first = between(message, "fusing ", " with ");
            entry.second = trim(message.substr(message.find(" with ") + 6));
            log().nodesAfter = std::max(log().nodesAfter - 1, 0);
        } else if (message.starts_with("can fuse (") || message.starts_with("cannot fuse (")) {
            entry.reason = trim(message);
            if (between(message, "(", ")") == "benchmark") {
                entry.benchmark = parseBenchmark(entry.reason);
            }
            if (message.starts_with("can ")) {
                approval_ = std::move(entry);
                return;
            }
        } else {
            entry.first = between(message, "cannot fuse ", " with ");
            entry.second = between(message, " with ", ":");
            if (entry.second.empty()) {
                return;
            }
            entry.reason = trim(message.substr(message.find(':') + 1));
        }
        log().entries.push_back(std::move(entry));
    }

    std::vector<FusionLog>& logs_;
    std::optional<int> rank_;
    std::optional<size_t> index_;
    int round_ = 0;
    bool hasStart_ = false;
    bool listsNodes_ = false;
    std::optional<FusionLogEntry> approval_;
};

} // namespace

bool looksLikeFusionLog(std::string_view text) {
    return findLogMarker(text, marker) != npos;
}

std::vector<FusionLog> readFusionLogs(InputFile& file, const Job& job,
                                      const std::function<void(std::string_view)>& onLine) {
    std::vector<FusionLog> logs;
    std::map<std::optional<int>, RankLog> ranks;
    LineReader lines(file);
    while (auto line = lines.next()) {
        if (job.stopped()) {
            throw Stopped();
        }
        onLine(*line);
        const size_t at = findLogMarker(*line, marker);
        if (at == npos && (logs.empty() || line->find(" debug trace: ") == npos)) {
            continue;
        }
        const auto [rank, compileId] = originOf(line->substr(0, at));
        RankLog& log = ranks.try_emplace(rank, logs, rank).first->second;
        if (at == npos) {
            log.nameFolder(*line);
            continue;
        }
        const std::string_view message = line->substr(std::min(at + marker.size() + 1, line->size()));
        // Half a line could read "fusing op1 with op2" for op23. These endings cannot be halves.
        if (lines.lastLineWasComplete() || message.ends_with(" =====") || message.ends_with(" fusions")) {
            log.add(message, compileId, lines.lineNumber());
        } else {
            log.markCutOff();
        }
    }
    const auto isCut = [](const FusionLog& log) { return !log.complete; };
    if (const auto cut = std::find_if(logs.begin(), logs.end(), isCut); cut != logs.end()) {
        job.warn(fmt::format("{}:{}: the fusion log is cut off for {}, so some decisions are missing",
                             file.path(), cut->line,
                             counted(std::count_if(cut, logs.end(), isCut), "graph")));
    }
    return logs;
}

} // namespace fusebench
