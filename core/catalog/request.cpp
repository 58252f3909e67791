#include "core/catalog/request.h"

#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <fnmatch.h>

namespace fusebench {

void checkNames(const Request& request) {
    for (const auto& name : {request.run, request.modelName}) {
        if (name && trim(*name).empty()) {
            throw InputError("the name of a run or a model cannot be empty");
        }
    }
}

bool matchesAny(const std::vector<std::string>& patterns, const std::string& name) {
    return patterns.empty() || std::any_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
               return pattern == name || ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
           });
}

std::string literalPattern(const std::string& name) {
    std::string pattern;
    for (const char c : name) {
        pattern += std::string_view("*?[\\").find(c) == std::string_view::npos ? std::string{c}
                                                                               : std::string{'\\', c};
    }
    return pattern;
}

void throwNoMatch(std::string_view noun, const std::vector<std::string>& patterns,
                  const std::vector<std::string>& names) {
    constexpr size_t mostShown = 8;
    std::vector<std::string> known;
    for (const std::string& name : names) {
        addOnce(known, name);
    }
    if (known.size() > mostShown) {
        known.resize(mostShown);
        known.emplace_back("...");
    }
    throw InputError(fmt::format("there is no {} '{}'{}", noun, join(patterns, "' or '"),
                                 known.empty() ? "" : "; there are: " + join(known, ", ")));
}

} // namespace fusebench
