#include "core/import/folder_sets.h"

#include "core/formats/python/fx_readable.h"
#include "core/support/text.h"

namespace fusebench {
namespace {

/// Empty if the text is no graph.
std::string opsIn(const DumpText& text) {
    std::string ops;
    try {
        for (const Node& node : readFxGraph(text.load(), text.file).nodes) {
            ops += node.name + " " + node.target + "\n";
        }
    } catch (const InputError&) {
        ops.clear();
    }
    return ops;
}

/// Of two graphs, the one that the runnable file also has is from before the passes. Of two IR files with
/// nothing fused, either can be. Returns false if the rival is neither.
bool settle(Dump& set, const Dump& rival) {
    const auto& [part, text] = *rival.parts.begin();
    const bool isGraph = part == Part::Readable || part == Part::Transformed;
    if (isGraph && set.has(Part::Runnable) && !(set.has(Part::Readable) && set.has(Part::Transformed))) {
        const DumpText first = set.parts.at(part);
        const std::string before = opsIn(set.parts.at(Part::Runnable));
        const bool firstIsBefore = opsIn(first) == before;
        if (firstIsBefore || opsIn(text) == before) {
            set.parts[Part::Readable] = firstIsBefore ? first : text;
            set.parts[Part::Transformed] = firstIsBefore ? text : first;
            return true;
        }
    }
    return (part == Part::IrBefore && set.parts.emplace(Part::IrAfter, text).second) ||
           set.text(part) == text.load();
}

} // namespace

std::optional<std::string> setOf(const Path& file) {
    for (const std::string_view name :
         {"fx_graph_readable", "fx_graph_runnable", "fx_graph_transformed", "ir_pre_fusion", "ir_post_fusion",
          "output_code", "fusebench_modules", "inductor_provenance_tracking_node_mappings"}) {
        if (const std::string stem(split(file.filename().string(), '.')[0]); stem.starts_with(name)) {
            return stem.substr(name.size());
        }
    }
    return std::nullopt;
}

void FolderSets::add(Dump dump, const Path& file) {
    const Path folder = file.parent_path();
    const bool isDebugFolder =
        isGraphFolderName(folder.filename().string()) || folder.extension() == ".debug";
    const bool standsAlone =
        dump.has(Part::TraceFacts) || dump.has(Part::FusionLog) || (!setOf(file) && !isDebugFolder);
    const size_t position =
        standsAlone ? dumps_.size()
                    : sets_.emplace(std::pair(folder, setOf(file).value_or("")), dumps_.size()).first->second;
    if (position == dumps_.size()) {
        dumps_.push_back(std::move(dump));
        return;
    }
    Dump& set = dumps_[position];
    set.phase = std::max(set.phase, dump.phase);
    set.parts.merge(dump.parts);
    if (!dump.parts.empty()) {
        // A file with Inductor's own name has the first claim.
        if (auto& [part, text] = *dump.parts.begin(); setOf(file) && !setOf(set.file(part))) {
            std::swap(text, set.parts.at(part));
        }
        rivals_.emplace_back(position, std::move(dump));
    }
}

std::vector<Dump> FolderSets::take() {
    for (auto& [position, rival] : rivals_) {
        if (!settle(dumps_[position], rival)) {
            rival.name.clear();
            dumps_.push_back(std::move(rival));
        }
    }
    return std::move(dumps_);
}

} // namespace fusebench
