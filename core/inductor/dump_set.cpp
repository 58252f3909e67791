#include "core/inductor/dump_set.h"

#include "core/graph/bind.h"
#include "core/inductor/scheduler_nodes.h"
#include "core/support/containers.h"
#include "core/support/files.h"
#include "core/support/text.h"

namespace fusebench {
namespace {

using Names = std::set<std::string>;

template <class Value> bool contradict(const std::optional<Value>& a, const std::optional<Value>& b) {
    return a && b && a != b;
}

std::string essenceOf(const Graph& graph) {
    std::string text = Term::of(Term::Kind::List, "", graph.outputs).toString();
    for (const Node& node : graph.nodes) {
        text += node.name + node.describeType() +
                Term::of(Term::Kind::Call, node.target, node.arguments).toString();
    }
    return text;
}

/// Nothing if a size has no value.
std::optional<std::vector<std::pair<std::string, View>>> inputsOf(const Graph& graph) {
    std::vector<std::pair<std::string, View>> inputs;
    try {
        for (const Node& node : bindSizes(graph, {}).nodes) {
            if (node.kind == NodeKind::Placeholder && node.tensor) {
                inputs.emplace_back(node.name, viewOf(*node.tensor));
            }
        }
    } catch (const InputError&) {
        return std::nullopt;
    }
    return inputs;
}

bool wrapperFitsGraph(const Wrapper& wrapper, Graph graph) {
    std::vector<std::string> names;
    for (const Node& node : graph.nodes) {
        append(names,
               node.kind == NodeKind::Placeholder ? std::vector{node.name} : std::vector<std::string>());
    }
    graph.hints.insert(wrapper.sizes.begin(), wrapper.sizes.end());
    const auto inputs = inputsOf(graph);
    const auto fits = [&](const std::pair<std::string, View>& input) {
        return std::none_of(
            wrapper.storages.begin(), wrapper.storages.end(), [&](const WrapperStorage& storage) {
                return storage.name == input.first && (contradict<Sizes>(storage.sizes, input.second.sizes) ||
                                                       contradict<DType>(storage.dtype, input.second.dtype));
            });
    };
    // Inductor's passes rename some nodes, but not most.
    int known = 0;
    int named = 0;
    for (const WrapperKernel& kernel : wrapper.kernels) {
        for (const auto& node : kernel.fragment) {
            named += node.first.find("_default") == std::string::npos &&
                             node.first.find("_tensor") == std::string::npos
                         ? 1
                         : 0;
            known += graph.find(node.first) ? 1 : 0;
        }
    }
    return names == wrapper.inputs && 2 * known >= named &&
           (!inputs || std::all_of(inputs->begin(), inputs->end(), fits));
}

/// The numbers in the names of the scheduler's nodes or of their buffers. Empty if it has neither.
Names numbersIn(const Evidence& evidence, bool fromLog) {
    Names numbers;
    const auto add = [&](const std::string& name) {
        numbers.insert(name.substr(std::min(name.find_first_of("0123456789"), name.size())));
    };
    for (size_t i = 0; fromLog && evidence.log && i < evidence.log->nodes.size(); ++i) {
        const auto members = membersOf(evidence.log->nodes[i].name);
        std::for_each(members.begin(), members.end(), add);
    }
    for (size_t i = 0; !fromLog && evidence.ir() != nullptr && i < evidence.ir()->nodes.size(); ++i) {
        add(evidence.ir()->nodes[i].name);
    }
    return numbers;
}

/// Whether nearly every buffer of the wrapper has a node of its number.
bool wrapperFitsNodes(const Wrapper& wrapper, const Names& numbers) {
    int buffers = 0;
    int known = 0;
    for (const WrapperCall& call : wrapper.calls) {
        for (const WrapperArgument& argument : call.arguments) {
            if (const auto number = argument.variable.starts_with("buf")
                                        ? parseInteger(argument.variable.substr(3))
                                        : std::nullopt) {
                ++buffers;
                known += numbers.contains(std::to_string(*number)) ? 1 : 0;
            }
        }
    }
    return 10 * known >= 9 * buffers && count(numbers) >= count(wrapper.calls) / 2;
}

/// Nothing speaks against it. That is weaker than proof.
bool logFits(const Evidence& logged, const Evidence& other) {
    const FusionLog& log = logged.log.value();
    const Names numbers = numbersIn(logged, true);
    const bool listsAll = count(log.nodes) == log.nodesBefore;
    if (other.ir() != nullptr &&
        (listsAll ? numbers != numbersIn(other, false) : log.nodesBefore != count(other.ir()->nodes))) {
        return false;
    }
    if (other.ir() == nullptr && other.wrapper && listsAll && !wrapperFitsNodes(*other.wrapper, numbers)) {
        return false;
    }
    Names nodes;
    for (size_t i = 0; other.plannedGraph() != nullptr && i < other.plannedGraph()->nodes.size(); ++i) {
        nodes.insert(other.plannedGraph()->nodes[i].name);
    }
    for (size_t i = 0; other.wrapper && i < other.wrapper->kernels.size(); ++i) {
        for (const auto& node : other.wrapper->kernels[i].fragment) {
            nodes.insert(node.first);
        }
    }
    int origins = 0;
    int known = 0;
    for (const FusionLogNode& node : log.nodes) {
        origins += count(node.origins);
        known +=
            static_cast<int>(std::count_if(node.origins.begin(), node.origins.end(),
                                           [&](const std::string& name) { return nodes.contains(name); }));
    }
    return nodes.empty() || (other.transformed ? known == origins : known > 0 || origins == 0);
}

/// Whether the first was cut off, and the second goes on from there.
bool continues(const FusionLog& cut, const FusionLog& longer) {
    const auto begins = [](const auto& part, const auto& whole) {
        return part.size() <= whole.size() && std::equal(part.begin(), part.end(), whole.begin());
    };
    return !cut.complete && cut.nodesBefore == longer.nodesBefore && begins(cut.nodes, longer.nodes) &&
           begins(cut.entries, longer.entries);
}

bool shareAFolder(const Dump& a, const Dump& b) {
    return std::any_of(a.parts.begin(), a.parts.end(), [&](const auto& one) {
        return std::any_of(b.parts.begin(), b.parts.end(), [&](const auto& other) {
            return Path(one.second.file).parent_path() == Path(other.second.file).parent_path();
        });
    });
}

} // namespace

bool isSameGraph(const Graph& a, const Graph& b) {
    return a.nodes.size() == b.nodes.size() && essenceOf(a) == essenceOf(b) &&
           (!a.knowsLayouts() || !b.knowsLayouts() || !contradict(inputsOf(a), inputsOf(b)));
}

void DumpSet::addStored(Dump dump, std::int64_t id) {
    entries_.push_back({std::move(dump), id});
    caches_.emplace_back();
}

size_t DumpSet::resolve(size_t position) const {
    return entries_[position].mergedInto ? resolve(*entries_[position].mergedInto) : position;
}

const std::string& DumpSet::fingerprintOf(size_t position) {
    auto& fingerprint = caches_[position].fingerprint;
    if (const Dump& dump = entries_[position].dump; !fingerprint) {
        fingerprint = dump.has(Part::Wrapper) ? wrapperFingerprint(dump.text(Part::Wrapper)) : "";
    }
    return *fingerprint;
}

std::shared_ptr<const Evidence> DumpSet::evidenceOf(size_t position, const Job& job) {
    constexpr size_t mostHeld = 16;
    Cache& cache = caches_[position];
    if (!cache.evidence) {
        cache.warnings.clear();
        Job quiet;
        quiet.warn = [&](const std::string& text) { cache.warnings.push_back(text); };
        cache.evidence = std::make_shared<Evidence>(readEvidence(entries_[position].dump, quiet));
        std::erase(parsed_, position);
        parsed_.push_back(position);
        if (parsed_.size() > mostHeld) {
            caches_[parsed_.front()].evidence.reset();
            parsed_.pop_front();
        }
    }
    std::for_each(cache.warnings.begin(), cache.warnings.end(), job.warn);
    return cache.evidence;
}

DumpSet::Match DumpSet::compare(size_t a, size_t b) {
    const Dump& one = entries_[a].dump;
    const Dump& other = entries_[b].dump;
    if (contradict(one.rank, other.rank) ||
        (one.phase != other.phase && one.phase != Phase::Unknown && other.phase != Phase::Unknown)) {
        return Match::No;
    }
    if (one.has(Part::Wrapper) && other.has(Part::Wrapper)) {
        return fingerprintOf(a) == fingerprintOf(b) ? Match::Yes : Match::No;
    }
    if (contradict(one.compileId, other.compileId) ||
        (!one.name.empty() && !other.name.empty() && one.name != other.name)) {
        return Match::No;
    }
    return compareContents(a, b);
}

DumpSet::Match DumpSet::compareContents(size_t a, size_t b) {
    const Dump& one = entries_[a].dump;
    const Dump& other = entries_[b].dump;
    const auto both = [&](Part part) { return one.has(part) && other.has(part); };
    if (both(Part::FusionLog) && one.text(Part::FusionLog) != other.text(Part::FusionLog)) {
        const std::array logs{decodeLog(one.text(Part::FusionLog)), decodeLog(other.text(Part::FusionLog))};
        return continues(logs[0], logs[1]) || continues(logs[1], logs[0]) ? Match::Yes : Match::No;
    }
    for (const Part part : {Part::FusionLog, Part::IrBefore, Part::IrAfter}) {
        if (both(part)) {
            return one.text(part) == other.text(part) ? Match::Yes : Match::No;
        }
    }
    const std::array evidence{evidenceOf(a), evidenceOf(b)};
    if (both(Part::Readable) || both(Part::Transformed) || both(Part::Runnable)) {
        const auto graph =
            both(Part::Readable) || !both(Part::Transformed) ? &Evidence::readable : &Evidence::transformed;
        const bool same = (*evidence[0]).*graph && (*evidence[1]).*graph &&
                          isSameGraph(*((*evidence[0]).*graph), *((*evidence[1]).*graph));
        return same || (both(Part::Runnable) && one.text(Part::Runnable) == other.text(Part::Runnable))
                   ? Match::Yes
                   : Match::No;
    }
    bool agree = shareAFolder(one, other);
    for (const int side : {0, 1}) {
        const Evidence& mine = *evidence.at(side);
        const Evidence& theirs = *evidence.at(1 - side);
        for (const auto& verdict :
             {mine.log ? std::optional(logFits(mine, theirs)) : std::nullopt,
              mine.wrapper && theirs.readable
                  ? std::optional(wrapperFitsGraph(*mine.wrapper, *theirs.readable))
                  : std::nullopt,
              mine.wrapper && theirs.ir() != nullptr
                  ? std::optional(wrapperFitsNodes(*mine.wrapper, numbersIn(theirs, false)))
                  : std::nullopt,
              mine.readable && theirs.readable
                  ? std::optional(!contradict(inputsOf(*mine.readable), inputsOf(*theirs.readable)))
                  : std::nullopt}) {
            if (verdict == false) {
                return Match::No;
            }
            agree = agree || verdict.has_value();
        }
    }
    return !one.name.empty() && one.name == other.name ? Match::Yes : (agree ? Match::Maybe : Match::No);
}

void DumpSet::merge(size_t from, size_t into) {
    Entry& source = entries_[from];
    Entry& target = entries_[into];
    // A debug folder's files are the originals; those of a trace or the cache are as near as they come.
    const bool outranks = isGraphFolderName(source.dump.name) && source.dump.has(Part::Wrapper) &&
                          !isGraphFolderName(target.dump.name);
    for (auto& [part, text] : source.dump.parts) {
        const bool isLonger = part == Part::FusionLog && target.dump.has(part) &&
                              text.load().size() > target.dump.text(part).size();
        if (!target.dump.has(part) || outranks || isLonger) {
            target.dump.parts[part] = std::move(text);
            target.newParts.insert(part);
            target.changed = true;
            if (Cache& cache = caches_[into]; part == Part::FusionLog && cache.evidence) {
                cache.evidence->log = decodeLog(target.dump.text(part));
            } else {
                cache = {part == Part::Wrapper ? std::nullopt : cache.fingerprint};
            }
        }
    }
    Dump& dump = target.dump;
    const auto before = std::tuple(dump.name, dump.phase, dump.compileId, dump.rank);
    dump.name = dump.name.empty() || outranks ? source.dump.name : dump.name;
    dump.phase = dump.phase == Phase::Unknown ? source.dump.phase : dump.phase;
    dump.compileId = dump.compileId ? dump.compileId : source.dump.compileId;
    dump.rank = dump.rank ? dump.rank : source.dump.rank;
    target.changed = target.changed || before != std::tie(dump.name, dump.phase, dump.compileId, dump.rank);
    source.dump = {};
    source.mergedInto = into;
    caches_[from] = {};
}

size_t DumpSet::add(Dump dump) {
    size_t position = entries_.size();
    Entry& added = entries_.emplace_back(Entry{std::move(dump), 0, {}, true});
    caches_.emplace_back();
    for (const auto& part : added.dump.parts) {
        added.newParts.insert(part.first);
    }
    // What has been merged may now match a further entry, as when a folder joins a wrapper and a log.
    for (bool merged = true; merged;) {
        std::vector<size_t> sure;
        std::vector<size_t> possible;
        const auto isLog = [&](size_t each) {
            return entries_[each].dump.has(Part::FusionLog) && entries_[each].dump.parts.size() == 1;
        };
        std::vector<size_t> repeats;
        for (size_t other = 0; other < entries_.size() && sure.empty(); ++other) {
            const Match match =
                other == position || entries_[other].mergedInto ? Match::No : compare(position, other);
            // A second run with other sizes logs the same words, so a log that comes again may be another
            // graph's.
            if (match != Match::No) {
                (match == Match::Maybe ? possible
                                       : (isLog(position) && logsSeen_.contains(other) ? repeats : sure))
                    .push_back(other);
            }
        }
        sure = sure.empty() && possible.empty() ? repeats : sure;
        // Logs come in the order of their graphs, so the first that fits is the one.
        merged =
            !sure.empty() || possible.size() == 1 ||
            (!possible.empty() && (isLog(position) || std::all_of(possible.begin(), possible.end(), isLog)));
        if (merged) {
            const size_t other = sure.empty() ? possible[0] : sure[0];
            // Only a graph can have a native plan, with measurements that hang on its row.
            const bool keepOther =
                (entries_[other].dump.has(Part::Readable) && entries_[other].storedId != 0) ||
                (other < position && entries_[position].storedId == 0);
            if (isLog(position)) {
                logsSeen_.insert(other);
            }
            const bool wasNew = entries_[other].changed;
            keepOther ? merge(position, other) : merge(other, position);
            position = keepOther ? other : position;
            merged = wasNew || entries_[position].changed;
        }
    }
    if (resolve(entries_.size() - 1) != entries_.size() - 1) {
        entries_.pop_back();
        caches_.pop_back();
        std::erase(parsed_, entries_.size());
    }
    return position;
}

} // namespace fusebench
