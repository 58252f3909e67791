#include "core/formats/trace/trace_records.h"

#include "core/formats/files/limits.h"
#include "core/formats/files/line_reader.h"
#include "core/formats/files/log_prefix.h"
#include "core/support/hash.h"
#include "core/support/text.h"

#include <fmt/format.h>
#include <map>

namespace fusebench {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr std::int64_t progressBytes = std::int64_t{16} << 20;

std::string_view quotedAfter(std::string_view json, std::string_view before) {
    const size_t at = json.find(before);
    json = at == npos ? std::string_view() : json.substr(at + before.size());
    return json.substr(0, json.find('"'));
}

std::string_view kindOf(std::string_view json) {
    const std::string_view key = quotedAfter(json, "{\"");
    return key == "artifact" || key == "graph_dump" ? quotedAfter(json, R"("name": ")") : key;
}

/// The keys that follow the record's own value: rank, compile id and checksum. A few of those names
/// also occur within values, so the value is skipped by its brackets.
std::string_view contextOf(std::string_view json) {
    int depth = 0;
    bool quoted = false;
    for (size_t at = 0; at < json.size(); ++at) {
        const char c = json[at];
        if (quoted) {
            at += c == '\\' ? 1 : 0;
            quoted = c != '"';
        } else if (c == ',' && depth == 1) {
            return json.substr(at);
        } else {
            quoted = c == '"';
            depth += (c == '{' || c == '[' ? 1 : 0) - (c == '}' || c == ']' ? 1 : 0);
        }
    }
    return {};
}

std::optional<int> numberAt(std::string_view context, std::string_view key) {
    const std::string_view rest = quotedAfter(context, fmt::format(", \"{}\": ", key));
    const auto number = parseInteger(rest.substr(0, rest.find_first_of(",}")));
    return number ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

/// Spelled as PyTorch's other logs spell it.
std::string compileIdOf(std::string_view context) {
    const auto autograd = numberAt(context, "compiled_autograd_id");
    const auto frame = numberAt(context, "frame_id");
    std::string id = autograd ? fmt::format("!{}", *autograd) : "";
    if (frame) {
        id += fmt::format("{}{}/{}", autograd ? "/" : "", *frame,
                          numberAt(context, "frame_compile_id").value_or(0));
    }
    return id;
}

/// A record whose payload may still grow.
struct OpenRecord {
    std::optional<TraceRecord> record; ///< Nothing while one is being passed over.
    std::string checksum;              ///< Empty if the payload is not wanted.
    size_t beforeOtherOutput = npos;   ///< The payload's length when a foreign line first came.
};

class RecordReader {
public:
    RecordReader(InputFile& file, TraceInterest (*interestIn)(std::string_view),
                 const std::function<void(TraceRecord&)>& take, const Job& job)
        : file_(file), lines_(file), interestIn_(interestIn), take_(take), job_(job) {}

    bool read() {
        OpenRecord* latest = &open_[std::nullopt];
        while (auto line = lines_.next()) {
            const std::optional<int> rank = line->starts_with('[') ? takeRankPrefix(*line) : std::nullopt;
            if (line->starts_with('\t')) {
                // Some launchers prefix every line, and PyTorch only the first of a message.
                addPayload(rank ? open_[rank] : *latest, line->substr(1));
            } else if (const std::string_view json = traceHeaderJson(*line); !json.empty()) {
                latest = &open_[rank];
                close(*latest, false);
                start(*latest, json, rank);
            } else if (!line->empty()) {
                latest->beforeOtherOutput = std::min(latest->beforeOtherOutput, payloadSize(*latest));
                cutOff_ = cutOff_ || (!lines_.lastLineWasComplete() && line->starts_with('V'));
            }
            report();
        }
        for (auto& [rank, open] : open_) {
            close(open, true);
        }
        warn();
        return cutOff_;
    }

private:
    static size_t payloadSize(const OpenRecord& open) {
        return open.record ? open.record->payload.size() : 0;
    }

    void addPayload(OpenRecord& open, std::string_view line) const {
        if (open.record && !open.checksum.empty()) {
            open.record->payload.append(line).push_back('\n');
            limits::traceRecord.check(std::ssize(open.record->payload), file_.path(),
                                      static_cast<int>(open.record->line));
        }
    }

    void start(OpenRecord& open, std::string_view json, std::optional<int> rank) {
        // A cut may also fall just behind the brace that closes the record's own value.
        if (!json.ends_with('}') || (!lines_.lastLineWasComplete() && contextOf(json).empty())) {
            cutOff_ = true;
            return;
        }
        const std::string_view kind = kindOf(json);
        const TraceInterest interest = interestIn_(kind);
        if (interest == TraceInterest::None) {
            return;
        }
        const std::string_view context = contextOf(json);
        const std::optional<int> ownRank = numberAt(context, "rank");
        open.record = TraceRecord{.kind = std::string(kind),
                                  .json = std::string(json),
                                  .compileId = compileIdOf(context),
                                  .attempt = numberAt(context, "attempt").value_or(0),
                                  .rank = ownRank ? ownRank : rank,
                                  .line = lines_.lineNumber()};
        open.checksum = interest == TraceInterest::Payload ? quotedAfter(context, R"("has_payload": ")") : "";
    }

    /// Other output may have lines that start with a tab too. The checksum tells if they are ours.
    static bool verify(OpenRecord& open, std::string& payload) {
        const auto matches = [&](size_t length) {
            return length > 0 && md5(std::string_view(payload).substr(0, length - 1)) == open.checksum;
        };
        const bool whole = matches(payload.size());
        const bool start =
            !whole && open.beforeOtherOutput < payload.size() && matches(open.beforeOtherOutput);
        const size_t length = start ? open.beforeOtherOutput : payload.size();
        payload.resize(length > 0 ? length - 1 : 0);
        return whole || start;
    }

    void close(OpenRecord& open, bool isLast) {
        if (open.record) {
            TraceRecord& record = *open.record;
            const bool intact = open.checksum.empty() || verify(open, record.payload);
            // In a log that was edited throughout, one more mismatch is no sign of a cut.
            if (!intact && isLast && (edited_ == 0 || !lines_.lastLineWasComplete())) {
                cutOff_ = true;
            } else {
                firstEditedLine_ = edited_ == 0 ? record.line : firstEditedLine_;
                edited_ += intact ? 0 : 1;
                take_(record);
            }
        }
        open = {};
    }

    void report() {
        if (job_.stopped()) {
            throw Stopped();
        }
        if (file_.bytesRead() >= reportedBytes_ + progressBytes) {
            reportedBytes_ = file_.bytesRead();
            const auto size = file_.size();
            job_.progress(fmt::format("Reading {}: {}{}", file_.path(), formatBytes(reportedBytes_),
                                      size ? " of " + formatBytes(*size) : ""));
        }
    }

    void warn() const {
        if (edited_ > 0) {
            job_.warn(fmt::format("{}:{}: the checksum differs for {}, so the log was edited or damaged; "
                                  "it is read as it is",
                                  file_.path(), firstEditedLine_, counted(edited_, "record")));
        }
        if (cutOff_) {
            job_.warn(fmt::format("{}: the trace is cut off; its complete records are kept", file_.path()));
        }
    }

    InputFile& file_;
    LineReader lines_;
    TraceInterest (*interestIn_)(std::string_view);
    const std::function<void(TraceRecord&)>& take_;
    const Job& job_;
    std::map<std::optional<int>, OpenRecord> open_; ///< By the rank in the lines' prefix.
    std::int64_t reportedBytes_ = 0;
    std::int64_t edited_ = 0;
    std::int64_t firstEditedLine_ = 0;
    bool cutOff_ = false;
};

} // namespace

std::string_view traceHeaderJson(std::string_view line) {
    // "V1225 09:15:38.786000 2096 torch/_dynamo/utils.py:2126] {"
    const size_t end = line.find("] {\"");
    if (end == npos) {
        return {};
    }
    const std::string_view prefix = line.substr(0, end);
    const size_t extension = prefix.rfind(".py:");
    const bool hasPlace = extension != npos && parseInteger(prefix.substr(extension + 4));
    return hasPlace ? trim(line.substr(end + 2)) : std::string_view();
}

bool readTraceRecords(InputFile& file, TraceInterest (*interestIn)(std::string_view kind),
                      const std::function<void(TraceRecord&)>& take, const Job& job) {
    return RecordReader(file, interestIn, take, job).read();
}

} // namespace fusebench
