#include "core/plan/memory.h"
#include "core/support/containers.h"
#include "core/support/text.h"
#include "ui/shell/panels.h"
#include "ui/state/workspace.h"
#include "ui/widgets/colours.h"

#include <QScrollBar>
#include <QTextBrowser>
#include <fmt/core.h>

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
            describeStep(plan_.steps.at(*focus.step));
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
    static std::string link(const std::string& node) {
        return fmt::format("<a href=\"#{0}\">{0}</a>", escaped(node));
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
                              {"Ops", std::to_string(document_.graph.opCount())},
                              {"Plan", !document_.report.hasPlan()
                                           ? "none"
                                           : counted(plan_.kernelLaunches(), "kernel launch") + ", " +
                                                 counted(plan_.libraryCalls(), "library call")},
                              {"Settings", plan_.inputs.toString()},
                              {"Peak", peak ? formatBytes(*peak) + ", computed" : ""},
                              {"Inputs", document_.graph.knowsLayouts() ? "" : "assumed to be contiguous"}});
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
                 {"Code", source ? source->code : ""}});
    }

    static std::string describe(const std::optional<Timing>& timing) {
        return timing ? fmt::format("{} ({} to {})", formatTime(timing->medianUs), formatTime(timing->lowUs),
                                    formatTime(timing->highUs))
                      : "";
    }

    void describeStep(const Step& step) {
        if (!step.kernel) {
            section("Library call", {{"Op", step.name}, {"Why", step.note}});
            return;
        }
        const Kernel& kernel = plan_.kernels[*step.kernel];
        const KernelReport& results = document_.report.kernels[*step.kernel];
        const Resources resources = results.resources();
        const auto& outcome = results.outcome;
        section(kernel.name,
                {{"Kind", replaceAll(kernel.kind, "_", " ")},
                 {"Loops", kernel.shape},
                 {"Moves", formatBytes(kernel.bytesMoved) + ", computed"},
                 {"Used by", counted(plan_.stepsOf(*step.kernel), "step")},
                 {"Start", describe(results.baseline())},
                 {"Best", describe(results.best())},
                 {"Verdict", outcome ? replaceAll(nameOf(outcome->result.verdict), "_", " ") : ""},
                 {"Config", outcome ? outcome->result.best.value_or(Config()).toString() : ""},
                 {"Measured on", outcome ? outcome->setup.describe() : ""},
                 {"Registers", resources.registers
                                   ? fmt::format("{}, and {} of spill stores", *resources.registers,
                                                 formatBytes(resources.spillStoreBytes.value_or(0)))
                                   : ""}});
    }

    void describeDecisions(const Focus& focus) {
        constexpr int mostShown = 30;
        const auto nodes =
            !focus.node.empty() || !focus.step ? std::vector{focus.node} : plan_.steps[*focus.step].nodes;
        std::vector<const Decision*> decisions;
        for (const Decision& decision : plan_.decisions) {
            if (focus == Focus() || contains(nodes, decision.first) || contains(nodes, decision.second)) {
                decisions.push_back(&decision);
            }
        }
        // Refusals first, the costliest at the top; then fusions; inlining is the least surprising.
        const auto interest = [](const Decision* d) {
            return std::tuple(!d->overturned, d->verdict == Decision::Verdict::Refused, d->round > 0,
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
                link(decision.first), link(decision.second), escaped(decision.reason), nameOf(decision.basis),
                escaped(decision.rule));
        }
        html_ += count(decisions) > mostShown
                     ? fmt::format("<p>The Fusion page has {} more.</p>", count(decisions) - mostShown)
                     : "";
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
    QObject::connect(browser, &QTextBrowser::anchorClicked, &workspace,
                     [&workspace](const QUrl& url) { workspace.selectNode(url.fragment().toStdString()); });
    return browser;
}

} // namespace fusebench
