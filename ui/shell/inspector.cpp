#include "core/plan/memory.h"
#include "core/support/containers.h"
#include "core/support/text.h"
#include "core/workbench/headroom.h"
#include "ui/shell/panels.h"
#include "ui/state/workspace.h"
#include "ui/widgets/colours.h"

#include <QScrollBar>
#include <QTextBrowser>
#include <fmt/core.h>
#include <set>

namespace fusebench {
namespace {

/// The inspector's text. All that comes from users' files goes through escaped().
class Description {
public:
    Description(const Document& document, const Focus& focus) : document_(document), plan_(document.plan()) {
        if (const auto node = document.graph.find(focus.node)) {
            describeNode(document.graph.nodes[*node]);
        }
        if (focus.step) {
            describeStep(*focus.step);
        }
        if (focus == Focus()) {
            describeGraph();
        }
        describeDecisions(focus);
    }

    QString html() const { return QString::fromStdString(html_); }

private:
    static std::string escaped(const std::string& text) {
        return QString::fromStdString(text).toHtmlEscaped().toStdString();
    }

    /// A party to a decision leads to its FX node or, if it is none, to its step.
    std::string link(const std::string& party, std::optional<int> step) const {
        constexpr size_t longest = 40;
        const std::string shown =
            escaped(party.size() <= longest ? party : party.substr(0, longest - 3) + "...");
        if (document_.graph.find(party)) {
            return fmt::format("<a href=\"#{}\">{}</a>", escaped(party), shown);
        }
        return step ? fmt::format("<a href=\"#{}\">{}</a>", *step, shown) : shown;
    }

    void section(const std::string& title, const std::vector<std::pair<std::string, std::string>>& facts) {
        html_ += "<h3>" + escaped(title) + "</h3><table cellspacing=0 cellpadding=1>";
        for (const auto& [name, value] : facts) {
            html_ +=
                value.empty()
                    ? ""
                    : fmt::format("<tr><td style='color:gray; white-space:pre'>{}  </td><td>{}</td></tr>",
                                  name, escaped(value));
        }
        html_ += "</table>";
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
            html_ += "<p>" + escaped(gap) + "</p>";
        }
        if (const auto& runs = document_.report.executions;
            !runs.empty() && !runs.back().result.comparisons.empty()) {
            const auto& [setup, execution] = runs.back();
            const Comparison total = combine(execution.comparisons);
            section("Last run of the whole plan",
                    {{"Time", describe(execution.timing)},
                     {"Measured on", setup.describe()},
                     {"Allocated", formatBytes(execution.peakBytes)},
                     {"Against fp64",
                      fmt::format("{} wrong of {} checked", total.wrong, total.elements - total.unbounded)}});
        }
    }

    void describeNode(const Node& node) {
        const auto& source = node.source;
        section(node.name,
                {{"Op", node.kind == NodeKind::Call ? node.target : nameOf(node.kind)},
                 {"Type", node.describeType()},
                 {"Strides", node.tensor && node.tensor->strides
                                 ? Term::of(Term::Kind::List, "", *node.tensor->strides).toString()
                                 : ""},
                 {"Arguments",
                  node.arguments.empty() ? "" : Term::of(Term::Kind::Call, "", node.arguments).toString()},
                 {"Source",
                  source ? fmt::format("{}:{}", Path(source->file).filename().string(), source->line) : ""},
                 {"Code", source ? source->code : ""},
                 {"Module", node.modulePath},
                 {"Donated", node.isDonated ? "its memory may be overwritten" : ""}});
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
                 {"Measured on", outcome ? outcome->setup.describe() : ""},
                 {"Registers", resources.registers ? std::to_string(*resources.registers) : ""},
                 {"Spill stores", resources.spillStoreBytes ? formatBytes(*resources.spillStoreBytes) : ""}});
    }

    void describeDecisions(const Focus& focus) {
        constexpr int mostShown = 30;
        const bool byNode = !focus.node.empty() && (plan_.origin == Origin::Native || !focus.step);
        std::vector<const Decision*> decisions;
        std::set<std::tuple<std::string, std::string, std::string>>
            seen; // Rounds repeat a verdict, and layers a reason.
        for (const Decision& d : plan_.decisions) {
            const bool concerns =
                focus == Focus() || (byNode ? d.first == focus.node || d.second == focus.node
                                            : d.firstStep == focus.step || d.secondStep == focus.step);
            if (concerns &&
                (focus == Focus() ? seen.emplace(d.reason, "", "") : seen.emplace(d.first, d.second, d.rule))
                    .second) {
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
        html_ += decisions.empty() ? "" : "<h3>Decisions</h3>";
        for (int i = 0; i < std::min(count(decisions), mostShown); ++i) {
            const Decision& decision = *decisions[i];
            const bool accepted = decision.verdict == Decision::Verdict::Accepted;
            html_ += fmt::format(
                "<p><b style='color:{}'>{}</b> {} + {}<br>{} <span style='color:gray'>({}: {})</span></p>",
                (accepted ? colours::good : (decision.overturned ? QColor(Qt::gray) : colours::bad))
                    .name()
                    .toStdString(),
                accepted ? "✓ Accepted" : (decision.overturned ? "Refused at first" : "✗ Refused"),
                link(decision.first, decision.firstStep), link(decision.second, decision.secondStep),
                escaped(decision.reason), nameOf(decision.basis), escaped(decision.rule));
        }
        html_ += count(decisions) > mostShown ? "<p>The Fusion page has more.</p>" : "";
    }

    const Document& document_;
    const Plan& plan_;
    std::string html_;
};

} // namespace

QWidget* makeInspector(Workspace& workspace) {
    auto* browser = new QTextBrowser;
    browser->setObjectName("inspector");
    browser->setOpenLinks(false);
    browser->setPlaceholderText(
        QObject::tr("Select a node or a kernel to see why it was, or was not, fused."));
    const auto refresh = [browser, &workspace] {
        if (const Document* document = workspace.document()) {
            browser->setHtml(Description(*document, workspace.selection().focus()).html());
        }
    };
    QObject::connect(&workspace, &Workspace::documentChanged, browser, refresh);
    QObject::connect(&workspace.selection(), &Selection::changed, browser, refresh);
    QObject::connect(&workspace, &Workspace::resultsChanged, browser, [browser, refresh] {
        const int scrolled = browser->verticalScrollBar()->value();
        refresh();
        browser->verticalScrollBar()->setValue(scrolled);
    });
    QObject::connect(browser, &QTextBrowser::anchorClicked, &workspace, [&workspace](const QUrl& url) {
        const std::string target = url.fragment().toStdString();
        const auto step = parseInteger(target);
        step ? workspace.selection().select({static_cast<int>(*step), {}}) : workspace.selectNode(target);
    });
    return browser;
}

} // namespace fusebench
