// The framing of a TORCH_TRACE log: a line that ends in JSON, then payload lines that start with a tab.
#pragma once

#include "core/formats/files/input_file.h"
#include "core/support/job.h"

namespace fusebench {

struct TraceRecord {
    std::string kind; ///< The first key, or an artifact's name.
    std::string json; ///< The whole header.
    std::string compileId;
    int attempt = 0;
    std::optional<int> rank;
    std::int64_t line = 0;
    std::string payload;
};

/// Most of a log is of no use to us, and is passed over without parsing, copying or hashing.
enum class TraceInterest : std::uint8_t { None, Header, Payload };

/// The JSON that ends the line, if it is a record's header. Else empty.
std::string_view traceHeaderJson(std::string_view line);

/// Hands over the complete records that are of interest, each rank's in order, and warns of damage.
/// Returns whether it warned that the log is cut off.
bool readTraceRecords(InputFile& file, TraceInterest (*interestIn)(std::string_view kind),
                      const std::function<void(TraceRecord&)>& take, const Job& job);

} // namespace fusebench
