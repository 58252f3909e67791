// How much of anything a reader takes, so that a damaged or hostile file cannot fill the memory or the
// stack. Each is far above what real models give. docs/limits.md lists them for users. The limit on a
// tensor's size is in core/graph/bind.h, which lies below this layer.
#pragma once

#include "core/support/files.h"

#include <cstdint>
#include <string>
#include <string_view>

namespace fusebench {

struct Limit {
    const char* subject;
    std::int64_t most;
    const char* unit = nullptr; ///< Null for bytes.

    /// "the graph is over the limit of 1000000 nodes"
    std::string refusal() const;

    /// Throws InputError with the refusal if there is more. Leave `file` out where a caller adds it.
    void check(std::int64_t amount, std::string_view file = {}, int line = 0) const {
        if (amount > most) {
            refuse(file, line);
        }
    }
    [[noreturn]] void refuse(std::string_view file, int line) const;
};

namespace limits {

constexpr std::int64_t mebibyte = std::int64_t{1} << 20;

// Logs, traces and profiles are streamed, so only their pieces have limits.
constexpr Limit wholeFile{"the file", mostFileBytes};
constexpr Limit textLines{"the text", 50'000'000, "lines"};
constexpr Limit traceRecord{"a record of the trace", 1024 * mebibyte};
/// A lost quote makes the rest of a file look like one value.
constexpr Limit jsonValue{"a JSON value", 64 * mebibyte};
constexpr Limit bestConfig{"the autotuner's result", 4096};
constexpr Limit expression{"an expression", 16 * mebibyte};
/// Of a profile, one step is stored event by event.
constexpr Limit stepEvents{"a step of the profile", 200'000, "kernels"};
/// A longer line of a log comes in pieces.
constexpr size_t longestLineBytes = 32 * mebibyte;
/// A longer source comment is cut, since each node under it gets a copy.
constexpr size_t longestCommentBytes = 4096;

constexpr Limit graphNodes{"the graph", 1'000'000, "nodes"};
/// Which step needs which is a table of all pairs.
constexpr Limit planCalls{"Inductor's plan", 200'000, "steps"};
/// Statements and values, beyond one for each byte. Functions and lists can repeat each other.
constexpr Limit wrapperSteps{"following the wrapper", 1'000'000, "extra steps"};

// These keep recursion within the stack. Python itself takes no more than 200 brackets.
constexpr Limit codeNesting{"the code", 200, "levels of nesting"};
constexpr Limit jsonNesting{"the JSON", 200, "levels of nesting"};

constexpr Limit pickleNesting{"the pickle", 1000, "levels of nesting"};
constexpr Limit pickleValues{"the pickle", 100'000'000, "values"};
/// A pickle stores a shared object once, and we copy it for each use.
constexpr Limit snapshotExpansion{"the memory snapshot with its shared parts written out", 1000,
                                  "times its size"};

/// A .tar.gz is two. This also ends an archive that holds itself.
constexpr Limit archiveLayers{"the archive", 8, "layers of packing"};
constexpr Limit archiveMembers{"the archive", 200'000, "members"};
constexpr Limit memberName{"a name in the archive", 4096};
/// gzip reaches 1030, so this must be well below that.
constexpr Limit archiveExpansion{"the archive's content", 500, "times its packed size"};
/// How far either expansion may run ahead of its ratio. It sets the time that a refusal takes.
constexpr std::int64_t expansionGraceBytes = 64 * mebibyte;

} // namespace limits

/// Before a text is split into lines.
void checkLineCount(std::string_view text, std::string_view file = {});

/// Before nlohmann-json gets a text: it copies and prints by recursion. The text need not be valid.
void checkJsonNesting(std::string_view text, std::string_view file = {});

} // namespace fusebench
