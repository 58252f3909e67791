// Reads inductor_provenance_tracking_node_mappings.json.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace fusebench {

/// From a call, as "name:handle" or in older versions "name", to the post-grad nodes that it came from.
using NodesByCall = std::map<std::string, std::vector<std::string>>;

bool isProvenance(std::string_view head);

/// Throws InputError naming `file`.
NodesByCall readProvenance(std::string_view text, const std::string& file);

} // namespace fusebench
