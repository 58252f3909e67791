#include "core/formats/inductor/provenance.h"

#include "core/formats/files/limits.h"
#include "core/support/json.h"
#include "core/support/text.h"

namespace fusebench {

bool isProvenance(std::string_view head) {
    const std::string_view start = trim(head).substr(0, 60);
    return start.starts_with('{') && (start.find("\"preToPost\"") != std::string_view::npos ||
                                      start.find("\"cppCodeToPost\"") != std::string_view::npos);
}

NodesByCall readProvenance(std::string_view text, const std::string& file) {
    checkJsonNesting(text, file);
    try {
        return Json::parse(text).value("cppCodeToPost", NodesByCall());
    } catch (const Json::exception&) {
        throw InputError(file, 0, "this is not the JSON of Inductor's provenance; it may be cut off");
    }
}

} // namespace fusebench
