#include "ui/shell/description.h"

#include "core/analysis/headroom.h"
#include "core/formats/output/markup.h"
#include "core/plan/memory.h"
#include "core/support/containers.h"
#include "core/support/text.h"
#include "ui/widgets/colours.h"

#include <fmt/core.h>
#include <set>

namespace fusebench {
namespace {

class Description {
public:
    Description(const Document& document, const Focus& focus, const QPalette& palette)
        : document_(document), plan_(document.plan()), palette_(palette) {
        if (focus.decision) {
            html_ += "<h3>Decision</h3>";
            describe(plan_.decisions.at(*focus.decision), std::nullopt);
        } else if (focus.step && focus.otherStep) {
            html_ += "<h3>Not fused</h3>";
            const auto [first, second] = std::minmax(*focus.step, *focus.otherStep);
            describe(finalRefusal(plan_, Traffic(plan_), first, second), std::nullopt);
        }
        if (focus.buffer) {
            describeBuffer(*focus.buffer, focus.step.value_or(0));
        }
        if (const auto node = document.graph.find(focus.node)) {
            focus.isLine ? describeLine(*node) : describeNode(*node);
        }
        for (const auto& step : {focus.otherStep, focus.step}) {
            step ? describeStep(*step) : void();
        }
        focus == Focus() ? describeGraph() : describeDecisions(focus);
    }

    QString html() const { return toQt(html_); }

private:
    std::string grey() const { return colours::ink(palette_, 0.62F).name().toStdString(); }

    static std::string link(const std::string& target, const std::string& text) {
        return fmt::format("<a href=\"#{}\">{}</a>", target, escapeMarkup(shortened(text, 60)));
    }

    /// A party to a decision leads to its FX node or, if it is none, to its step.
    std::string linkTo(const std::string& party, std::optional<int> step) const {
        if (const auto node = document_.graph.find(party)) {
            return link(fmt::format("node/{}", *node), party);
        }
        return step ? link(fmt::format("step/{}", *step), party) : escapeMarkup(shortened(party, 60));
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

    void listSteps(const std::string& title, const std::vector<int>& steps) {
        constexpr int mostShown = 12;
        html_ += steps.empty() ? "" : fmt::format("<p><span style='color:{}'>{}</span>", grey(), title);
        for (int i = 0; i < std::min(count(steps), mostShown); ++i) {
            html_ += "<br>" + link(fmt::format("step/{}", steps[i]),
                                   fmt::format("{}: {}", steps[i], plan_.steps[steps[i]].name));
        }
        html_ +=
            count(steps) > mostShown ? fmt::format("<br>and {} more</p>", count(steps) - mostShown) : "</p>";
    }

    void describeBuffer(BufferId id, int step) {
        const Buffer& buffer = plan_.buffers.at(id);
        const auto holdings = holdingsAt(plan_, step);
        const auto held = std::ranges::find(holdings, id, &Holding::buffer);
        section(held != holdings.end() ? held->name : buffer.name,
                {{"Buffer", nameOf(buffer.role)},
                 {"Size", buffer.bytes ? formatBytes(*buffer.bytes) : ""},
                 {"Live", fmt::format("from step {} to {}", buffer.firstStep, buffer.lastStep)}});
        if (held != holdings.end()) {
            listSteps("Made by", held->maker ? std::vector{*held->maker} : std::vector<int>());
            listSteps("Still needed by", held->users);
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
        std::vector<int> steps;
        std::set<std::string_view> names;
        for (int step = 0; step < count(plan_.steps); ++step) {
            if (std::ranges::any_of(plan_.steps[step].nodes,
                                    [&](const std::string& node) { return nodes.contains(node); }) &&
                names.insert(plan_.steps[step].name).second) {
                steps.push_back(step);
            }
        }
        section(fmt::format("{}:{}", Path(line.file).filename().string(), line.line),
                {{"Code", line.code}, {"In", line.function}, {"Makes", counted(count(nodes), "node")}});
        listSteps("Run by", steps);
    }

    void describeGraph() {
        const GraphRecord& graph = document_.report.graph;
        const auto peak = document_.report.hasPlan() ? peakBytes(plan_) : std::nullopt;
        section(graph.model, {{"Graph", graph.name},
                              {"Phase", nameOf(graph.phase)},
                              {"PyTorch", graph.torchVersion.value_or("")},
                              {"Ops", graph.ops ? std::to_string(*graph.ops) : ""},
                              {"Plan", !document_.report.hasPlan() || !plan_.facts.stepsKnown
                                           ? ""
                                           : counted(plan_.kernelLaunches(), "kernel launch") + ", " +
                                                 counted(plan_.libraryCalls(), "library call")},
                              {"Settings", plan_.inputs.toString()},
                              {"Peak", peak ? formatBytes(*peak) + ", computed" : ""},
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
        html_ += document_.findings.empty() ? "" : "<h3>Costliest missed fusions</h3>";
        for (const Finding& finding :
             std::span(document_.findings).first(std::min(document_.findings.size(), mostShown))) {
            html_ +=
                fmt::format("<p>{}<br>{} + {}</p>",
                            link(fmt::format("pair/{}/{}", finding.example.second, finding.example.first),
                                 formatBytes(finding.totalBytesSaved()) + " of traffic"),
                            escapeMarkup(plan_.steps[finding.example.first].name),
                            escapeMarkup(plan_.steps[finding.example.second].name));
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

    void describeStep(int position) {
        const Step& step = plan_.steps.at(position);
        const auto time =
            document_.report.stepTimesUs.empty() ? std::nullopt : document_.report.stepTimesUs[position];
        const std::string profiled =
            time ? formatTime(*time) + ", imported, on " + document_.report.profiledOn : "";
        const auto bytes = step.kernel && plan_.origin == Origin::Native
                               ? plan_.kernels[*step.kernel].bytesMoved
                               : step.bytesMoved();
        const std::string moves = bytes ? formatBytes(*bytes) + ", computed" : "";
        if (!step.kernel) {
            section("Library call",
                    {{"Op", step.name}, {"Why", step.note}, {"Moves", moves}, {"Profile", profiled}});
            return;
        }
        const Kernel& kernel = plan_.kernels[*step.kernel];
        const KernelReport& results = document_.report.kernels[*step.kernel];
        const Resources resources = results.resources();
        const auto& outcome = results.outcome;
        section(kernel.name,
                {{"Kind", replaceAll(kernel.kind, "_", " ")},
                 {"Loops", kernel.shape},
                 {"Moves", moves},
                 {"Profile", profiled},
                 {"Used by", counted(plan_.stepsOf(*step.kernel), "step")},
                 {"Start", describe(results.baseline())},
                 {"Best", describe(results.best())},
                 {"Bandwidth", fusebench::describe(headroomOf(document_.report, *step.kernel))},
                 {"Verdict", outcome ? replaceAll(nameOf(outcome->result.verdict), "_", " ") : ""},
                 {"Note", outcome ? outcome->result.note : ""},
                 {"Config", outcome ? outcome->result.best.value_or(Config()).toString()
                                    : kernel.chosenConfig.value_or(Config()).toString()},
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
        html_ +=
            fmt::format("<p><a {} style='color:{}; font-weight:bold; text-decoration:none'>{}</a> {} + "
                        "{}<br>{} <span style='color:{}'>({}, {}: {}{}{})</span></p>",
                        position ? fmt::format("href='#decision/{}'", *position) : "", colour,
                        accepted ? "✓ Accepted" : (decision.overturned ? "Refused at first" : "✗ Refused"),
                        linkTo(decision.first, decision.firstStep),
                        linkTo(decision.second, decision.secondStep), escapeMarkup(decision.reason), grey(),
                        nameOf(decision.kind), nameOf(decision.basis), escapeMarkup(decision.rule),
                        decision.bytesSaved > 0
                            ? "; an estimated " + formatBytes(decision.bytesSaved.value()) + " at stake"
                            : "",
                        decision.setting.empty() ? "" : "; see " + escapeMarkup(decision.setting));
    }

    void describeDecisions(const Focus& focus) {
        constexpr int mostShown = 30;
        const bool byNode = !focus.node.empty() && (plan_.origin == Origin::Native || !focus.step);
        std::vector<const Decision*> decisions;
        std::set<std::tuple<std::string, std::string, std::string>>
            seen; // Rounds repeat a verdict, and layers a reason.
        for (const Decision& d : plan_.decisions) {
            const bool concerns =
                byNode ? d.first == focus.node || d.second == focus.node
                       : focus.step && (d.firstStep == focus.step || d.secondStep == focus.step);
            if (concerns && seen.emplace(d.first, d.second, d.rule).second) {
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
    std::string html_;
};

} // namespace

QString describeFocus(const Document& document, const Focus& focus, const QPalette& palette) {
    return Description(document, focus, palette).html();
}

Focus focusOfLink(const Document& document, const QString& link) {
    const int number = link.section('/', 1, 1).toInt();
    if (link.startsWith("node") || link.startsWith("line")) {
        const std::string& name = document.graph.nodes.at(number).name;
        return {
            .step = document.drawnPlan().stepOfNode(name), .node = name, .isLine = link.startsWith("line")};
    }
    return link.startsWith("decision")
               ? focusOn(document, number)
               : Focus{.step = number,
                       .otherStep = link.startsWith("pair") ? std::optional(link.section('/', 2).toInt())
                                                            : std::nullopt};
}

} // namespace fusebench
