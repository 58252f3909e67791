#include "core/formats/trace/torch_trace.h"

#include "core/formats/files/limits.h"
#include "core/formats/trace/secrets.h"
#include "core/formats/trace/trace_graphs.h"
#include "core/support/containers.h"
#include "core/support/json.h"
#include "core/support/text.h"

#include <fmt/format.h>
#include <list>
#include <utility>

namespace fusebench {
namespace {

/// More than this is not kept waiting for backward graphs, which may never be compiled.
constexpr size_t mostHeldBytes = size_t{128} << 20;

bool endsCompilation(std::string_view kind) {
    return kind == "compilation_metrics" || kind == "bwd_compilation_metrics";
}

bool isAutotuning(std::string_view kind) {
    return kind == "compilation_metrics_runtime" || kind == "bwd_compilation_metrics_runtime";
}

TraceInterest interestIn(std::string_view kind) {
    if (kind == "str" || kind == "dynamo_start" || kind == "describe_source" || endsCompilation(kind) ||
        isAutotuning(kind)) {
        return TraceInterest::Header;
    }
    if (kind == "dynamo_graph_break_reason" || kind == "recompile_reasons" || kind == "torch_version") {
        return TraceInterest::Payload;
    }
    return TraceGraphs::interestIn(kind);
}

/// Discarded if the text is not JSON.
Json parseLeniently(const std::string& text) {
    checkJsonNesting(text);
    return Json::parse(text, nullptr, false);
}

/// The value of the record's first key. Null if the header is not JSON, as when it holds a NaN.
Json valueOf(const TraceRecord& record) {
    Json header = parseLeniently(record.json);
    return header.contains(record.kind) ? std::move(header[record.kind]) : Json();
}

std::string textAt(const Json& object, const char* key) {
    const auto found = object.find(key);
    return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

int integerAt(const Json& object, const char* key, int otherwise) {
    const auto found = object.find(key);
    return found != object.end() && found->is_number_integer() ? found->get<int>() : otherwise;
}

CompileTime compileTimeIn(const Json& metrics, CompileTime::Stage stage) {
    CompileTime time{stage, std::nullopt, textAt(metrics, "co_name"), textAt(metrics, "co_filename"),
                     integerAt(metrics, "co_firstlineno", 0)};
    // The later ones are those of early versions.
    for (const auto& [key, microseconds] : {std::pair("duration_us", 1.0),
                                            {"entire_frame_compile_time_s", 1e6},
                                            {"inductor_compile_time_s", 1e6}}) {
        if (const auto found = metrics.find(key);
            !time.timeUs && found != metrics.end() && found->is_number()) {
            time.timeUs = found->get<double>() * microseconds;
        }
    }
    return time;
}

/// The error's type, and the first line of its message.
std::string failureIn(const Json& metrics) {
    constexpr size_t longest = 300;
    const std::string type = replaceAll(replaceAll(textAt(metrics, "fail_type"), "<class '", ""), "'>", "");
    const std::string reason = maskGuards(replaceAll(textAt(metrics, "fail_reason"), "raised:\n", "raised "));
    return type.empty() ? ""
                        : singleLine(shortened(type + ": " + reason.substr(0, reason.find('\n')), longest));
}

/// The payload is a JSON list, or one reason as it is.
TraceEvent parseRecompile(const std::string& payload) {
    std::vector<std::string> reasons;
    const Json parsed = parseLeniently(payload);
    for (const Json& each : parsed.is_discarded() ? Json(payload) : parsed) {
        if (each.is_string()) {
            reasons.emplace_back(trim(each.get_ref<const std::string&>()));
        }
    }
    // There is one for each earlier compilation, the latest first.
    const std::string detail = join(reasons, "\n");
    return {.kind = TraceEvent::Kind::Recompile,
            .reason = singleLine(detail.substr(0, detail.find('\n'))),
            .detail = detail};
}

/// A compile id for which records may still come.
struct Pending {
    std::string compileId;
    std::optional<int> rank;
    TraceGraphs graphs;
    std::vector<TraceEvent> events;
    bool started = false;
    bool ended = false; ///< Dynamo is done with it, though its backward graphs may be compiled yet.
    size_t heldBytes = 0;
    std::vector<CompileTime> times;
    NamedSettings settings;
    std::string failure;
};

class TraceReader {
public:
    explicit TraceReader(const std::function<void(TraceCompilation&&)>& take) : take_(take) {}

    void add(TraceRecord& record) {
        if (record.kind == "str") {
            const Json pair = valueOf(record);
            if (pair.is_array() && pair.size() == 2 && pair[0].is_string() && pair[1].is_number_integer()) {
                fileNames_[pair[1].get<int>()] = pair[0].get<std::string>();
            }
        } else if (record.kind == "torch_version") {
            torchVersion_ = textAt(parseLeniently(record.payload), "pytorch_version");
        } else if (isAutotuning(record.kind)) {
            take_({.compileId = record.compileId,
                   .rank = record.rank,
                   .times = {compileTimeIn(valueOf(record), CompileTime::Stage::Autotuning)}});
        } else {
            const Place pending = pendingFor(record);
            addTo(*pending, record);
            if (endsCompilation(record.kind) && !pending->graphs.awaitsBackward()) {
                finish(pending);
            } else if (record.kind != "describe_source") {
                limitMemory(pending);
            }
        }
    }

    /// Returns the compile id that the log ends in the middle of, if any.
    std::optional<std::string> finishAll() {
        std::optional<std::string> unfinished;
        while (!pending_.empty()) {
            const Pending& first = pending_.front();
            if ((first.started && !first.ended) || (!first.compileId.empty() && first.graphs.isMidGraph())) {
                unfinished = first.compileId;
            }
            finish(pending_.begin());
        }
        return unfinished;
    }

private:
    using Place = std::list<Pending>::iterator;

    Place pendingFor(const TraceRecord& record) {
        const auto key = std::pair(record.rank, record.compileId);
        if (const auto found = places_.find(key); found != places_.end()) {
            // Compile ids start over after torch._dynamo.reset(), and where logs were joined.
            const bool starts = record.kind == "dynamo_start" || record.kind == "recompile_reasons";
            if (!starts || !found->second->ended) {
                return found->second;
            }
            finish(found->second);
        }
        return places_[key] = pending_.insert(pending_.end(), Pending{record.compileId, record.rank});
    }

    void addTo(Pending& pending, TraceRecord& record) {
        if (record.kind == "describe_source") {
            pending.graphs.addSource(textAt(valueOf(record), "source"));
        } else if (record.kind == "dynamo_start") {
            pending.started = true;
            locateRecompile(pending, valueOf(record));
        } else if (record.kind == "recompile_reasons") {
            addOnce(pending.events, parseRecompile(record.payload));
        } else if (record.kind == "dynamo_graph_break_reason") {
            addOnce(pending.events, parseGraphBreak(record.payload));
        } else if (endsCompilation(record.kind)) {
            pending.ended = true;
            pending.graphs.endFrame();
            addMetrics(pending, record);
        } else if (record.kind == "inductor_output_code") {
            pending.graphs.addWrapper(record, textAt(valueOf(record), "filename"));
        } else {
            if (record.kind == "fx_graph_runnable") {
                keepIfKnown(torchVersion_, torchVersionIn(record.payload));
                keepIfKnown(gpu_, gpuIn(record.payload));
            }
            pending.graphs.add(record);
        }
    }

    static void keepIfKnown(std::string& kept, const std::string& value) {
        kept = value.empty() ? kept : value;
    }

    /// The innermost frame is the function that is compiled, except in early versions.
    void locateRecompile(Pending& pending, const Json& start) {
        const auto stack = start.find("stack");
        if (pending.events.empty() || stack == start.end() || !stack->is_array() || stack->empty()) {
            return;
        }
        TraceEvent& event = pending.events.back();
        const std::string& file = fileNames_[integerAt(stack->back(), "filename", -1)];
        if (event.kind == TraceEvent::Kind::Recompile && file.find("torch/_dynamo/") == std::string::npos) {
            event.file = file;
            event.line = integerAt(stack->back(), "line", 0);
            event.code = textAt(stack->back(), "loc");
        }
    }

    void addMetrics(Pending& pending, const TraceRecord& record) {
        using enum CompileTime::Stage;
        const Json metrics = valueOf(record);
        keepIfKnown(torchVersion_, textAt(metrics, "pytorch_version"));
        keepIfKnown(pending.failure, failureIn(metrics));
        pending.times.push_back(
            compileTimeIn(metrics, record.kind == "compilation_metrics" ? Frame : Backward));
        for (const auto& [name, value] : settingsInMetrics(record.json)) {
            if (std::exchange(settings_[name], value) != value) {
                pending.settings[name] = value;
            }
        }
        addRestarts(pending, metrics);
    }

    /// Early versions have no record for a graph break, but list it as a reason to restart.
    static void addRestarts(Pending& pending, const Json& metrics) {
        const auto isBreak = [](const TraceEvent& event) {
            return event.kind == TraceEvent::Kind::GraphBreak;
        };
        const auto reasons = metrics.find("restart_reasons");
        if (reasons == metrics.end() || integerAt(metrics, "num_graph_breaks", 1) == 0 ||
            std::any_of(pending.events.begin(), pending.events.end(), isBreak)) {
            return;
        }
        for (const Json& reason : *reasons) {
            if (reason.is_string() && reason != "Unknown reason") {
                TraceEvent event = parseGraphBreak(reason.get_ref<const std::string&>());
                event.file = event.file.empty() ? textAt(metrics, "co_filename") : event.file;
                addOnce(pending.events, event);
            }
        }
    }

    void handOver(Pending& pending, bool all) {
        TraceCompilation compilation{pending.compileId,
                                     pending.rank,
                                     pending.graphs.take(all),
                                     std::exchange(pending.events, {}),
                                     torchVersion_,
                                     gpu_,
                                     std::exchange(pending.times, {}),
                                     std::exchange(pending.settings, {}),
                                     std::exchange(pending.failure, {})};
        recount(pending);
        if (!compilation.graphs.empty() || !compilation.events.empty() || !compilation.times.empty()) {
            take_(std::move(compilation));
        }
    }

    void finish(Place pending) {
        handOver(*pending, true);
        heldBytes_ -= pending->heldBytes;
        places_.erase({pending->rank, pending->compileId});
        pending_.erase(pending);
    }

    void recount(Pending& pending) {
        heldBytes_ -= pending.heldBytes;
        pending.heldBytes = pending.graphs.heldBytes();
        heldBytes_ += pending.heldBytes;
    }

    /// Finished graphs go first, since nothing is lost by that, and then the oldest that wait.
    void limitMemory(Place current) {
        recount(*current);
        if (heldBytes_ <= mostHeldBytes) {
            return;
        }
        for (Pending& pending : pending_) {
            handOver(pending, false);
        }
        for (auto next = pending_.begin(); next != pending_.end() && heldBytes_ > mostHeldBytes / 2;) {
            const auto pending = next++;
            if (pending != current) {
                finish(pending);
            }
        }
    }

    const std::function<void(TraceCompilation&&)>& take_;
    std::list<Pending> pending_; ///< The oldest first.
    std::map<std::pair<std::optional<int>, std::string>, Place> places_;
    size_t heldBytes_ = 0;
    std::map<int, std::string> fileNames_;
    std::string torchVersion_;
    std::string gpu_;
    NamedSettings settings_;
};

} // namespace

bool isTorchTrace(std::string_view decodedHead) {
    const std::vector<std::string_view> lines = split(decodedHead, '\n');
    return std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
        const std::string_view json = traceHeaderJson(line);
        return json.starts_with("{\"str\": [") || json.starts_with("{\"dynamo_start\": ") ||
               json.find("\"has_payload\": ") != std::string_view::npos ||
               json.find("\"frame_compile_id\": ") != std::string_view::npos;
    });
}

void readTorchTrace(InputFile& file, const std::function<void(TraceCompilation&&)>& take, const Job& job) {
    TraceReader reader(take);
    const auto add = [&](TraceRecord& record) {
        try {
            reader.add(record);
        } catch (const InputError& error) {
            throw InputError(file.path(), static_cast<int>(record.line), error.what());
        }
    };
    const bool warned = readTraceRecords(file, interestIn, add, job);
    if (const auto unfinished = reader.finishAll(); unfinished && !warned) {
        job.warn(fmt::format("{}: the trace is cut off in compilation {}; its complete records are kept",
                             file.path(), *unfinished));
    }
}

} // namespace fusebench
