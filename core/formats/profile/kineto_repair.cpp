#include "core/formats/profile/kineto_repair.h"

#include "core/support/json.h"
#include "core/support/text.h"

namespace fusebench::kineto {
namespace {

constexpr auto npos = std::string_view::npos;

/// Whether the next member begins, or the object ends on this line or the next.
bool endsValue(std::string_view after) {
    const std::string_view next = trim(after.substr(0, 80));
    if (next.starts_with(',')) {
        const std::string_view member = trim(next.substr(1));
        const size_t keyEnd = member.find('"', 1);
        return member.starts_with('"') && keyEnd != npos && member.substr(keyEnd).starts_with("\":");
    }
    return next.starts_with('}') && next.find_first_not_of("}, \t\r\n") == npos;
}

/// The position of the quote that closes the string value which begins at `start`.
size_t closingQuote(std::string_view event, size_t start, bool isName) {
    // A name can hold whole members of its own, but what follows it is always the same.
    if (const size_t end = isName ? event.find("\", \"pid\":", start) : npos; end != npos) {
        return end;
    }
    size_t quote = event.find('"', start);
    while (quote != npos && !endsValue(event.substr(quote + 1))) {
        quote = event.find('"', quote + 1);
    }
    return quote;
}

std::string escaped(std::string_view text) {
    const std::string bare = replaceAll(std::string(text), "\\\"", "\"");
    const std::string quoted = dumpJson(toValidUtf8(bare));
    return quoted.substr(1, quoted.size() - 2);
}

} // namespace

std::string escapeStrings(std::string_view event) {
    constexpr std::string_view opening = "\": \"";
    std::string repaired;
    for (size_t at = event.find(opening); at != npos; at = event.find(opening)) {
        const size_t start = at + opening.size();
        const size_t end = closingQuote(event, start, event.substr(0, at).ends_with("\"name"));
        if (end == npos) {
            break;
        }
        repaired += event.substr(0, start);
        repaired += escaped(event.substr(start, end - start)) + '"';
        event.remove_prefix(end + 1);
    }
    return repaired.append(event);
}

} // namespace fusebench::kineto
