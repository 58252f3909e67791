#include "core/protocol/ptxas_report.h"

#include "core/support/text.h"

namespace fusebench {
namespace {

/// The number just before `words` in a line such as "Used 32 registers, 128 bytes smem".
std::optional<std::int64_t> figureBefore(std::string_view line, std::string_view words) {
    const size_t at = line.find(words);
    return at == std::string_view::npos ? std::nullopt : parseInteger(split(line.substr(0, at), ' ').back());
}

} // namespace

std::map<std::string, Resources> readPtxasReport(std::string_view log) {
    constexpr std::string_view entryMark = "Compiling entry function '";
    constexpr std::string_view propertiesMark = "Function properties for ";
    std::map<std::string, Resources> resources;
    std::string entry;
    std::string described; // The functions that a kernel calls are described too.
    for (const std::string_view line : split(log, '\n')) {
        if (line.find(entryMark) != std::string_view::npos) {
            entry = split(line, '\'')[1];
        } else if (const size_t at = line.find(propertiesMark); at != std::string_view::npos) {
            described = trim(line.substr(at + propertiesMark.size()));
        } else if (const auto stack = figureBefore(line, " bytes stack frame"); stack && described == entry) {
            resources[entry].stackBytes = stack;
            resources[entry].spillStoreBytes = figureBefore(line, " bytes spill stores");
            resources[entry].spillLoadBytes = figureBefore(line, " bytes spill loads");
        } else if (const auto registers = figureBefore(line, " registers")) {
            resources[entry].registers = registers;
            resources[entry].sharedBytes = figureBefore(line, " bytes smem").value_or(0);
        }
    }
    return resources;
}

} // namespace fusebench
