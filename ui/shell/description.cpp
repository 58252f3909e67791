#include "ui/shell/description.h"

#include "core/analysis/headroom.h"
#include "core/analysis/step/described_plan.h"
#include "core/formats/output/markup.h"
#include "core/plan/memory.h"
#include "core/support/containers.h"
#include "core/support/text.h"
#include "ui/widgets/colours.h"

#include <fmt/core.h>
#include <set>

namespace fusebench {
namespace {

/// The formulas of "buf4 is written at [...] and read at [...]." are for those who select the decision.
std::string withoutIndices(const std::string& reason) {
    const size_t start = reason.rfind(". ", reason.find(" at ["));
    const size_t end = reason.rfind("].");
    const bool hasThem =
        reason.find(" at [") != std::string::npos && start != std::string::npos && end != std::string::npos;
    return hasThem ? reason.substr(0, start) + reason.substr(end + 1) : reason;
}

class Description {
public:
    Description(const Document& document, const Focus& focus, const QPalette& palette, bool followsVerdict)
        : document_(document), plan_(document.plan()), palette_(palette),
          showsProfile_(!followsVerdict || focus.otherCall) {
        if (focus.decision) {
            html_ += "<h3>Decision</h3>";
            describe(plan_.decisions.at(*focus.decision), std::nullopt);
        } else if (focus.call && focus.otherCall) {
            html_ += "<h3>Not fused</h3>";
            const auto [first, second] = std::minmax(*focus.call, *focus.otherCall);
            describe(finalRefusal(plan_, Traffic(plan_), first, second), std::nullopt);
        }
        if (focus.buffer) {
            describeBuffer(*focus.buffer, focus.call.value_or(0));
        }
        if (const auto node = document.graph.find(focus.node)) {
            focus.isLine ? describeLine(*node) : describeNode(*node);
        }
        for (const auto& call : {focus.otherCall, focus.call}) {
            call ? describeCall(*call) : void();
        }
        focus == Focus() ? describeGraph() : describeDecisions(focus);
    }

    QString html() const { return toQt(html_); }

private:
    std::string grey() const { return colours::ink(palette_, 0.62F).name().toStdString(); }

    static std::string link(const std::string& target, const std::string& text) {
        return fmt::format("<a href=\"#{}\">{}</a>", target, escapeMarkup(shortened(text, 60)));
    }

    /// A party to a decision leads to its FX node or, if it is none, to its call.
    std::string linkTo(const std::string& party, std::optional<int> call) const {
        if (const auto node = document_.graph.find(party)) {
            return link(fmt::format("node/{}", *node), party);
        }
        return call ? link(fmt::format("step/{}", *call), party) : escapeMarkup(shortened(party, 60));
    }

    void section(const std::string& title, const std::vector<std::pair<std::string, std::string>>& facts) {
        html_ += "<h3>" + escapeMarkup(title) + "</h3><table cellspacing=0 cellpadding=1>";
        for (const auto& [name, value] : facts) {
            html_ += value.empty()
                         ? ""
                         : fmt::format("<tr><td style='color:{}; white-space:pre'>{}  </td><td>{}</td></tr>",
                                       grey(), name, escapeMarkup(value));
        }
        html_ += "</table>";
    }

    void listCalls(const std::string& title, const std::vector<int>& calls) {
        constexpr int mostShown = 12;
        html_ += calls.empty() ? "" : fmt::format("<p><span style='color:{}'>{}</span>", grey(), title);
        for (int i = 0; i < std::min(count(calls), mostShown); ++i) {
            html_ += "<br>" + link(fmt::format("step/{}", calls[i]),
                                   fmt::format("{}: {}", calls[i], plan_.calls[calls[i]].name));
        }
        html_ +=
            count(calls) > mostShown ? fmt::format("<br>and {} more</p>", count(calls) - mostShown) : "</p>";
    }

    void describeBuffer(BufferId id, int call) {
        const Buffer& buffer = plan_.buffers.at(id);
        const auto holdings = holdingsAt(plan_, call);
        const auto held = std::ranges::find(holdings, id, &Holding::buffer);
        section(held != holdings.end() ? held->name : buffer.name,
                {{"Buffer", nameOf(buffer.role)},
                 {"Size", buffer.bytes ? formatBytes(*buffer.bytes) : ""},
                 {"Live", fmt::format("from call {} to {}", buffer.firstCall, buffer.lastCall)}});
        if (held != holdings.end()) {
            listCalls("Made by", held->maker ? std::vector{*held->maker} : std::vector<int>());
            listCalls("Still needed by", held->users);
        }
    }

    void describeLine(NodeId id) {
        const SourceLine line = document_.graph.nodes[id].source.value_or(SourceLine());
        std::set<std::string_view> nodes;
        for (const Node& node : document_.graph.nodes) {
            if (node.source && node.source->line == line.line && node.source->file == line.file) {
                nodes.insert(node.name);
            }
        }
        std::vector<int> calls;
        std::set<std::string_view> names;
        for (int call = 0; call < count(plan_.calls); ++call) {
            if (std::ranges::any_of(plan_.calls[call].nodes,
                                    [&](const std::string& node) { return nodes.contains(node); }) &&
                names.insert(plan_.calls[call].name).second) {
                calls.push_back(call);
            }
        }
        section(fmt::format("{}:{}", Path(line.file).filename().string(), line.line),
                {{"Code", line.code}, {"In", line.function}, {"Makes", counted(count(nodes), "node")}});
        listCalls("Run by", calls);
    }

    void describeGraph() {
        const GraphRecord& graph = document_.report.graph;
        const auto peak = document_.report.hasPlan() ? peakBytes(plan_) : std::nullopt;
        section(graph.model, {{"Graph", graph.name},
                              {"Phase", nameOf(graph.phase)},
                              {"PyTorch", graph.torchVersion.value_or("")},
                              {"Ops", graph.ops ? std::to_string(*graph.ops) : ""},
                              {"Plan", !document_.report.hasPlan() || !plan_.facts.callsKnown
                                           ? ""
                                           : counted(plan_.kernelLaunches(), "kernel launch") + ", " +
                                                 counted(plan_.libraryCalls(), "library call")},
                              {"Settings", plan_.inputs.toString()},
                              {"Peak", peak ? formatBytes(*peak) + " in this graph, computed" : ""},
                              {"Inputs", document_.graph.knowsLayouts() ? "" : "assumed to be contiguous"}});
        html_ += plan_.facts.gaps.empty() ? "" : "<h3>What the files lack</h3>";
        for (const std::string& gap : plan_.facts.gaps) {
            html_ += "<p>" + escapeMarkup(gap) + "</p>";
        }
        if (const auto& runs = document_.report.executions;
            !runs.empty() && !runs.back().result.comparisons.empty()) {
            const auto& [setup, execution] = runs.back();
            const Comparison total = combine(execution.comparisons);
            section("Last run of the whole plan",
                    {{"Time", describe(execution.timing)},
                     {"Timed on", setup.describe()},
                     {"Allocated", formatBytes(execution.peakBytes)},
                     {"Against fp64",
                      fmt::format("{} wrong of {} checked", total.wrong, total.elements - total.unbounded)}});
        }
        constexpr size_t mostShown = 5;
        html_ += document_.findings.empty() ? "" : "<h3>Missed fusions, by traffic</h3>";
        for (const RankedFusion& finding :
             std::span(document_.findings).first(std::min(document_.findings.size(), mostShown))) {
            html_ +=
                fmt::format("<p>{}<br>{} → {}</p>",
                            link(fmt::format("pair/{}/{}", finding.example.second, finding.example.first),
                                 formatBytes(finding.totalBytesSaved()) + " of traffic"),
                            escapeMarkup(titleOf(plan_.calls[finding.example.first], graph.phase)),
                            escapeMarkup(titleOf(plan_.calls[finding.example.second], graph.phase)));
        }
    }

    void describeNode(NodeId id) {
        const Node& node = document_.graph.nodes[id];
        const auto& source = node.source;
        section(node.name,
                {{"Op", node.kind == NodeKind::Call ? node.target : nameOf(node.kind)},
                 {"Type", node.describeType()},
                 {"Strides", node.tensor && node.tensor->strides
                                 ? Term::of(Term::Kind::List, "", *node.tensor->strides).toString()
                                 : ""},
                 {"Arguments",
                  node.arguments.empty() ? "" : Term::of(Term::Kind::Call, "", node.arguments).toString()},
                 {"Module", node.modulePath},
                 {"Donated", node.isDonated ? "its memory may be overwritten" : ""}});
        html_ += source ? fmt::format("<p>{}<br><code>{}</code></p>",
                                      link(fmt::format("line/{}", id),
                                           fmt::format("{}:{}", Path(source->file).filename().string(),
                                                       source->line)),
                                      escapeMarkup(source->code))
                        : "";
    }

    static std::string describe(const std::optional<Timing>& timing) {
        return timing ? fmt::format("{} ({} to {})", formatTime(timing->medianUs), formatTime(timing->lowUs),
                                    formatTime(timing->highUs))
                      : "";
    }

    void describeCall(int position) {
        const Call& call = plan_.calls.at(position);
        const auto time =
            document_.report.callTimesUs.empty() ? std::nullopt : document_.report.callTimesUs[position];
        const std::string profiled =
            time && showsProfile_
                ? formatTime(*time) + ", the median of all steps, imported, on " + document_.report.profiledOn
                : "";
        const auto bytes = call.kernel && plan_.origin == Origin::Native
                               ? plan_.kernels[*call.kernel].bytesMoved
                               : call.bytesMoved();
        const std::string moves = bytes ? formatBytes(*bytes) + ", computed" : "";
        if (!call.kernel) {
            section("Library call",
                    {{"Op", call.name}, {"Why", call.note}, {"Moves", moves}, {"Profile", profiled}});
            return;
        }
        const Kernel& kernel = plan_.kernels[*call.kernel];
        const KernelReport& results = document_.report.kernels[*call.kernel];
        const Resources resources = results.resources();
        const auto& outcome = results.outcome;
        section(kernel.name,
                {{"Kind", replaceAll(kernel.kind, "_", " ")},
                 {"Loops", kernel.shape},
                 {"Moves", moves},
                 {"Profile", profiled},
                 {"Used by", counted(plan_.callsOf(*call.kernel), "call")},
                 {"Start", describe(results.baseline())},
                 {"Best", describe(results.best())},
                 {"Bandwidth", fusebench::describe(headroomOf(document_.report, *call.kernel))},
                 {"Verdict", outcome ? replaceAll(nameOf(outcome->result.verdict), "_", " ") : ""},
                 {"Note", outcome ? outcome->result.note : ""},
                 {"Config", outcome ? outcome->result.best.value_or(Config()).toString()
                                    : kernel.chosenConfig().value_or(Config()).toString()},
                 {"Timed on", outcome ? outcome->setup.describe() : ""},
                 {"Registers", resources.registers ? std::to_string(*resources.registers) : ""},
                 {"Spills", resources.spillStoreBytes ? formatBytes(*resources.spillStoreBytes) : ""}});
    }

    /// With its position in the plan, its verdict is a link.
    void describe(const Decision& decision, std::optional<int> position) {
        const bool accepted = decision.verdict == Decision::Verdict::Accepted;
        const std::string colour =
            decision.overturned
                ? grey()
                : colours::legible(palette_, accepted ? colours::good.darker(115) : colours::bad)
                      .name()
                      .toStdString();
        html_ += fmt::format(
            "<p><a {} style='color:{}; font-weight:bold; text-decoration:none'>{}</a> {} + "
            "{}<br>{} <span style='color:{}'>({}, {}: {}{}{})</span></p>",
            position ? fmt::format("href='#decision/{}'", *position) : "", colour,
            accepted ? "✓ Accepted" : (decision.overturned ? "Refused at first" : "✗ Refused"),
            linkTo(decision.first, decision.firstCall), linkTo(decision.second, decision.secondCall),
            escapeMarkup(position ? withoutIndices(decision.reason) : decision.reason), grey(),
            nameOf(decision.kind), nameOf(decision.basis), escapeMarkup(decision.rule),
            decision.bytesSaved > 0
                ? "; an estimated " + formatBytes(decision.bytesSaved.value()) + " at stake"
                : "",
            decision.setting.empty() ? "" : "; see " + escapeMarkup(decision.setting));
    }

    void describeDecisions(const Focus& focus) {
        constexpr int mostShown = 30;
        const bool byNode = !focus.node.empty() && (plan_.origin == Origin::Native || !focus.call);
        std::vector<const Decision*> decisions;
        std::set<std::tuple<std::string, std::string, std::string>>
            seen; // Rounds repeat a verdict, and layers a reason.
        for (const Decision& d : plan_.decisions) {
            const bool concerns =
                byNode ? d.first == focus.node || d.second == focus.node
                       : focus.call && (d.firstCall == focus.call || d.secondCall == focus.call);
            // Each node of a kernel may be refused with each of the other's, all for one reason.
            const bool isOfCalls =
                !byNode && d.verdict == Decision::Verdict::Refused && d.firstCall && d.secondCall;
            const auto partyOf = [&](const std::string& name, std::optional<int> call) {
                return isOfCalls ? std::to_string(call.value()) : name;
            };
            const auto [one, other] =
                std::minmax({partyOf(d.first, d.firstCall), partyOf(d.second, d.secondCall)});
            const bool isAbove = focus.otherCall &&
                                 (d.firstCall == focus.otherCall || d.secondCall == focus.otherCall) &&
                                 d.verdict == Decision::Verdict::Refused;
            if (concerns && !isAbove && seen.emplace(one, other, d.rule).second) {
                decisions.push_back(&d);
            }
        }
        // Refusals first, the costliest at the top; then fusions. Those that could never be come last.
        const auto interest = [](const Decision* d) {
            return std::tuple(!d->overturned, d->rule != "step_between", d->kind == Decision::Kind::Fuse,
                              d->verdict == Decision::Verdict::Refused, d->round > 0 || d->derived,
                              d->bytesSaved);
        };
        std::stable_sort(decisions.begin(), decisions.end(),
                         [&](const Decision* a, const Decision* b) { return interest(a) > interest(b); });
        html_ += decisions.empty() ? "" : "<h3>Its decisions</h3>";
        for (int i = 0; i < std::min(count(decisions), mostShown); ++i) {
            describe(*decisions[i], decisions[i] - plan_.decisions.data());
        }
        html_ += count(decisions) > mostShown ? "<p>The Fusion page has more.</p>" : "";
    }

    const Document& document_;
    const Plan& plan_;
    const QPalette& palette_;
    bool showsProfile_;
    std::string html_;
};

} // namespace

QString describeFocus(const Document& document, const Focus& focus, const QPalette& palette,
                      bool followsVerdict) {
    return Description(document, focus, palette, followsVerdict).html();
}

Focus focusOfLink(const Document& document, const QString& link) {
    const int number = link.section('/', 1, 1).toInt();
    if (link.startsWith("node") || link.startsWith("line")) {
        const std::string& name = document.graph.nodes.at(number).name;
        return {
            .call = document.drawnPlan().callOfNode(name), .node = name, .isLine = link.startsWith("line")};
    }
    return link.startsWith("decision")
               ? focusOn(document, number)
               : Focus{.call = number,
                       .otherCall = link.startsWith("pair") ? std::optional(link.section('/', 2).toInt())
                                                            : std::nullopt};
}

} // namespace fusebench
