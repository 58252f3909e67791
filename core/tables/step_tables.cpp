#include "core/tables/step_tables.h"

#include "core/analysis/step/tally.h"
#include "core/support/text.h"

#include <cmath>
#include <fmt/core.h>

namespace fusebench {
namespace {

using enum Unit;

/// What a row is about, with the summary that it is from.
template <class Subject> struct In {
    const Subject& row;
    const Summary& summary;
    int position = 0;

    const Costs& costs() const { return summary.account.costs; }
    std::optional<double> timeOf(std::optional<double> cost) const {
        return cost && costs().isTime() ? std::optional(std::round(*cost * 1e3) / 1e3) : std::nullopt;
    }
    std::optional<int64_t> bytesOf(std::optional<double> cost) const {
        return cost && !costs().isTime() ? std::optional<int64_t>(std::llround(*cost)) : std::nullopt;
    }
    std::optional<double> shareOf(std::optional<double> cost) const {
        return cost && costs().total > 0 ? std::optional(*cost / costs().total) : std::nullopt;
    }
};

template <class Subject> Columns<In<Subject>> placeColumns() {
    return {{"file", None, "Of your source", GET(it.row.place.file)},
            {"line", None, "In that file", GET_IF(it.row.place.line > 0, it.row.place.line)}};
}

using TallyColumns = Columns<In<Tally>>;

TallyColumns costColumns() {
    return {{"time_us", Us, "In a step. Each moment counts once, where kernels overlap",
             GET(it.timeOf(it.row.cost))},
            {"bytes_moved", Bytes, "Computed, in place of the time where there is none",
             GET(it.bytesOf(it.row.cost))},
            {"share", Share, "Of the step's wall time or, with no profile, of the total",
             GET(it.shareOf(it.row.cost))}};
}

const Column<In<Tally>> phaseColumn{
    "phase", None, "`forward`, `backward`, `optimizer`, `inference` or `other`", GET(it.row.first.phase)};
const Column<In<Tally>> moduleColumn{
    "module", None, "The innermost that has all of it, with `*` for repeated layers", GET(it.row.module)};
const Column<In<Tally>> callsColumn{"calls", None, "In a step",
                                    GET_IF(it.row.calls > 0, static_cast<int64_t>(std::ceil(it.row.calls)))};
const Column<In<Tally>> launchesColumn{
    "launches", None, "Kernels, copies and fills in a step; with no profile, calls", GET(it.row.launches)};

TallyColumns callColumns(const char* name) {
    const TallyColumns rates{
        {"tflop_s", None, "Its arithmetic, computed from its shape, over its time",
         GET_IF(it.row.flops > 0 && it.timeOf(it.row.cost) > 0, it.row.flops / it.row.cost.value() / 1e6)},
        {"bandwidth_gb_s", Rate, "Each element that it reads or writes, once, over its time",
         GET_IF(it.row.bytes > 0 && it.timeOf(it.row.cost) > 0, it.row.bytes / it.row.cost.value() / 1e3)},
        {"of_limit", Percent, "Of the card's data sheet, by the one that bounds it",
         GET_IF(it.row.floorUs > 0 && it.timeOf(it.row.cost) > 0, it.row.floorUs / it.row.cost.value())},
        {"bound", None, "`memory` or `arithmetic`",
         GET_IF(it.row.first.floor,
                std::string(it.row.first.floor.value().isOfMemory ? "memory" : "arithmetic"))}};
    return TallyColumns{{name, None, "As the wrapper or the profile names it", GET(it.row.first.name)},
                        {"what", None, "The same in words", GET(it.row.first.title)},
                        {"shape", None, "M×N×K of a matmul; else the sizes of its operands",
                         GET(it.row.first.arithmetic.shape)},
                        {"kind", None, "Such as `matmuls`", GET(it.row.first.kind)},
                        {"graph", None, "That calls it",
                         GET_IF(it.row.first.plan, it.summary.graphAt(it.row.first.plan.value()).name)},
                        phaseColumn,
                        moduleColumn,
                        callsColumn}
        .then(costColumns())
        .then(rates)
        .then(placeColumns<Tally>());
}

const auto moduleColumns =
    TallyColumns{{"module", None, "Each launch's innermost, with `*` for repeated layers. Empty for the rest",
                  GET(it.row.module)},
                 phaseColumn}
        .then(costColumns())
        .then(
            {launchesColumn,
             {"saved_bytes", Bytes, "Computed: what it keeps for the backward pass", GET(it.row.savedBytes)}})
        .then(placeColumns<Tally>());

const auto idleColumns =
    Columns<In<IdleShare>>{{"cause", None, "One of [these](summary.md#idle-time)", GET(it.row.cause)},
                           {"time_us", Us,
                            "In the median step, fitted to its time without the profiler if that is known",
                            GET(it.timeOf(it.row.timeUs))},
                           {"share", Share, "Of the step's wall time", GET(it.shareOf(it.row.timeUs))},
                           {"subject", None, "What the host was in", GET(it.row.subject)},
                           {"profiled_us", Us, "As the profile has it", GET(it.timeOf(it.row.profiledUs))}}
        .then(placeColumns<IdleShare>());

const auto findingColumns =
    Columns<In<Finding>>{
        {"position", None, "From 1, by share", GET(it.position + 1)},
        {"kind", None, "One of [these](findings.md)", GET(it.row.kind)},
        {"gain_us", Us, "In a step. Gains overlap, so do not add them up", GET(it.timeOf(it.row.gain))},
        {"gain_bytes", Bytes, "Traffic saved, in place of the time where there is none",
         GET(it.bytesOf(it.row.gain))},
        {"share", Share, "Of the step's wall time or, with no profile, of the total",
         GET(it.shareOf(it.row.gain))},
        {"how", None, "Whether the gain is measured or estimated, and from what", GET(it.row.how)}}
        .then(placeColumns<Finding>())
        .then({{"module", None, "With `*` for repeated layers", GET(it.row.module)},
               {"subject", None, "What is wrong", GET(it.row.subject)},
               {"evidence", None, "What shows it", GET(it.row.evidence)},
               {"action", None, "`source`, `setting`, `backend` or `apply`", GET(it.row.action)},
               {"advice", None, "What to do", GET(it.row.advice)},
               {"graph", None, "That has it",
                GET_IF(it.row.where, it.summary.graphAt(it.row.where.value().plan).name)},
               {"kernel_name", None, "Of its first call",
                GET_IF(it.row.where, it.summary.plans[it.row.where.value().plan]
                                         .plan()
                                         .calls[it.row.where.value().call]
                                         .name)}});

const auto ownerColumns = Columns<In<Possession>>{
    {"owner", None, "`parameters`, with buffers; `optimizer state`; or `saved activations`",
     GET(it.row.owner)},
    {"module", None, "With `*` for repeated layers", GET(it.row.module)},
    {"shape", None, "Of each tensor", GET(it.row.shape)},
    {"tensors", None, "How many there are", GET_IF(it.row.tensors > 0, it.row.tensors)},
    {"total_bytes", Bytes, "Computed from the graphs; an optimizer's is counted in the process",
     GET(it.row.bytes)}}.then(placeColumns<Possession>());

const Columns<In<PeakHolder>> peakColumns{
    {"graph", None, "That has the peak", GET(it.summary.graphAt(it.row.where.plan).name)},
    {"made_by", None, "The call that wrote them", GET(it.row.maker)},
    {"each_bytes", Bytes, "Of one buffer", GET(it.row.eachBytes)},
    {"buffers", None, "How many there are", GET(it.row.names.size())},
    {"total_bytes", Bytes, "Of all", GET(it.row.totalBytes())},
    {"share", Share, "Of the peak",
     GET(static_cast<double>(it.row.totalBytes()) / static_cast<double>(it.summary.peak.bytes))},
    {"kept_for", None, "The last call that reads them", GET(it.row.keptFor)},
    {"names", None, "Of the buffers", GET(join(it.row.names, " "))}};

std::optional<Whereabouts> whereIs(const Tally& tally) {
    return tally.first.plan ? std::optional(Whereabouts{*tally.first.plan, tally.first.call.value()})
                            : std::nullopt;
}

template <class Subject> std::optional<Whereabouts> whereIs(const Subject& subject) {
    if constexpr (requires { subject.where; }) {
        return subject.where;
    }
    return std::nullopt;
}

struct Definition {
    TableNote note; ///< With no subject if it is not exported.
    std::function<StepTable(const Summary&)> make;
};

template <class Subject, class List>
Definition define(TableNote note, const Columns<In<Subject>>& columns, List list) {
    note.heading = columns.heading();
    return {note, [columns, list](const Summary& summary) {
                StepTable made{columns.heading()};
                for (int position = 0; const Subject& subject : list(summary)) {
                    made.table.rows.push_back(columns.rowOf({subject, summary, position++}));
                    made.places.push_back(whereIs(subject));
                }
                return made;
            }};
}

const std::vector<Definition>& definitions() {
    const char* profile = "Capture gives a profile, and so does torch.profiler's export_chrome_trace().";
    static const std::vector<Definition> all{
        define({"findings", "thing to change, the largest gain first"}, findingColumns, PART(it.findings)),
        define({"modules", "module and phase"}, moduleColumns, PART(byModule(it.account, it.memory))),
        define({"source_lines", "line of your source and phase"},
               placeColumns<Tally>()
                   .then({phaseColumn, moduleColumn})
                   .then(costColumns())
                   .then({launchesColumn}),
               PART(byLine(it.account))),
        define({"library_calls", "op, shape and phase"}, callColumns("op"),
               PART(filtered(byCall(it.account), std::mem_fn(&Tally::isOfLibrary)))),
        define({"idle", "cause and line of the median step's idle time", profile}, idleColumns,
               PART(it.account.idle)),
        define({"memory_owners", "owner, module, shape and line",
                "TORCH_TRACE=DIR tells which inputs are parameters."},
               ownerColumns, PART(it.memory.possessions)),
        define({"phases"}, TallyColumns{phaseColumn}.then(costColumns()).then({launchesColumn}),
               PART(byPhase(it.account))),
        define({"kinds"},
               TallyColumns{{"kind", None, "", GET(it.row.first.kind)}, callsColumn}.then(costColumns()),
               PART(byKind(it.account))),
        define({"kernels"}, callColumns("kernel_name"), PART(byCall(it.account))),
        define({"peak"}, peakColumns, PART(it.peak.holders))};
    return all;
}

} // namespace

std::vector<TableNote> stepTables() {
    std::vector<TableNote> notes;
    for (const Definition& definition : definitions()) {
        if (!definition.note.subject.empty()) {
            notes.push_back(definition.note);
        }
    }
    return notes;
}

StepTable stepTable(std::string_view name, const Summary& summary) {
    const auto found = std::ranges::find(
        definitions(), name, [](const Definition& each) -> std::string_view { return each.note.name; });
    require(found != definitions().end(), "a summary has no such table");
    return found->make(summary);
}

Table withShortPlaces(Table table) {
    if (!contains(table.columns, "file")) {
        return table;
    }
    for (size_t position = 0; position < table.rows.size(); ++position) {
        const auto line = static_cast<int>(valueIn<int64_t>(table.at(position, "line")).value_or(0));
        table.rows[position].push_back(cell(shortPlace({toString(table.at(position, "file")), line})));
    }
    table.columns.emplace_back("source");
    return table;
}

std::string describeGain(const Finding& finding, const Costs& costs) {
    if (!finding.gain || costs.total <= 0) {
        return "";
    }
    const char* whole = costs.basis == Costs::Basis::Profile ? "the step" : "the total";
    return fmt::format("Saves {}, {} of {} ({}).", costs.format(*finding.gain),
                       readableText(Share, *finding.gain / costs.total), whole, finding.how);
}

} // namespace fusebench
