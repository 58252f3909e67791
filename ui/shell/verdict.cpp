#include "ui/shell/verdict.h"

#include "core/analysis/diagnosis.h"
#include "core/analysis/stalls.h"
#include "core/analysis/step/tally.h"
#include "core/formats/output/markup.h"
#include "core/support/text.h"
#include "core/tables/step_tables.h"
#include "ui/widgets/colours.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

class Verdict {
public:
    Verdict(const Step& step, const QPalette& palette)
        : step_(step), summary_(step.summary), palette_(palette) {}

    QString html() const { return toQt(html_); }

    void addFinding(const Finding& finding) {
        heading(finding.subject);
        remark(step_.shortModule(finding.module));
        paragraph("", describeGain(finding, summary_.account.costs));
        // A refusal follows below, with its decision.
        paragraph("", finding.kind == Finding::Kind::MissedFusion ? "" : finding.evidence);
        paragraph("Change", finding.advice);
        source(finding.place);
        html_ += "<p><a href=\"#evidence\">Show the evidence</a></p>";
    }

    void addModule(const std::string& module) {
        heading(step_.shortModule(module));
        const Costs& costs = summary_.account.costs;
        std::map<StepPhase, double> byPhase;
        int64_t savedBytes = 0;
        for (const Tally& each : byModule(summary_.account, summary_.memory)) {
            if (commonModule(each.module, module) == module) {
                byPhase[each.first.phase] += each.cost.value_or(0);
                savedBytes += each.savedBytes.value_or(0);
            }
        }
        for (const auto& [phase, cost] : byPhase) {
            paragraph("", fmt::format("{}: {}, {}", nameOf(phase), costs.format(cost),
                                      readableText(Unit::Share, cost / costs.total)));
        }
        paragraph("",
                  savedBytes > 0 ? "It saves " + formatBytes(savedBytes) + " for the backward pass." : "");
        remark("With the modules in it. Its costliest call:");
    }

    void addCall(int plan, int call, bool hasFindingAbove) {
        const CallFacts& facts = summary_.plans[plan].calls[call];
        const Diagnosis diagnosis = diagnose(summary_, plan, call);
        heading(facts.title + " " + facts.arithmetic.shape);
        remark(step_.shortModule(facts.module));
        if (diagnosis.timeUs && diagnosis.floorUs) {
            html_ += bar(*diagnosis.floorUs / *diagnosis.timeUs);
        }
        paragraph("Time", diagnosis.describeTime());
        if (!hasFindingAbove) {
            paragraph("Cause", diagnosis.why);
            paragraph("Better", diagnosis.alternative);
            source(facts.place);
        }
        if (diagnosis.reading != nullptr) {
            counters(*diagnosis.reading);
        }
    }

private:
    std::string grey() const { return colours::ink(palette_, 0.62F).name().toStdString(); }

    void heading(const std::string& text) { html_ += "<h3>" + escapeMarkup(text) + "</h3>"; }

    void remark(const std::string& text) {
        html_ += text.empty() ? "" : fmt::format("<p style='color:{}'>{}</p>", grey(), escapeMarkup(text));
    }

    void paragraph(const std::string& lead, const std::string& text) {
        html_ += text.empty() ? ""
                              : fmt::format("<p><b>{}{}</b>{}</p>", lead, lead.empty() ? "" : ": ",
                                            escapeMarkup(text));
    }

    std::string bar(double share) const {
        const int percent = std::clamp(static_cast<int>(100 * share), 1, 99);
        return fmt::format("<table width=100% cellspacing=0 cellpadding=0 style='font-size:5px'><tr><td "
                           "width={}% bgcolor={}>&nbsp;</td><td bgcolor={}>&nbsp;</td></tr></table>",
                           percent, colours::legible(palette_, colours::kernel).name().toStdString(),
                           colours::ink(palette_, 0.18F).name().toStdString());
    }

    void counters(const CounterReading& reading) {
        heading("Counters");
        html_ += "<table width=100% cellspacing=2>";
        for (const CounterKind& kind : counterKinds()) {
            if (const auto percent = reading[kind.name]; percent && std::string_view(kind.unit) == "%") {
                html_ += fmt::format(
                    "<tr><td>{}</td><td width=35% valign=middle>{}</td><td align=right>{:.0f}%</td></tr>",
                    kind.label, bar(*percent / 100), *percent);
            }
        }
        html_ += "</table>";
        if (const auto stall = mainStall(reading)) {
            paragraph("Stalls", fmt::format("{:.0f}% {}.", stall->second, describeStall(stall->first)));
        }
        remark(fmt::format("Run alone on {} with a {} cache.", reading.deviceModel, nameOf(reading.cache)));
    }

    void source(const CodePlace& place) {
        paragraph("Line", shortPlace(place));
        for (const DescribedPlan& plan : summary_.plans) {
            const auto node = std::ranges::find_if(plan.graph.nodes, [&](const Node& each) {
                return each.source && each.source->line == place.line && each.source->file == place.file;
            });
            if (node != plan.graph.nodes.end()) {
                html_ += "<p><code>" + escapeMarkup(node->source.value().code) + "</code></p>";
                return;
            }
        }
    }

    const Step& step_;
    const Summary& summary_;
    const QPalette& palette_;
    std::string html_;
};

} // namespace

std::optional<int> findingInFocus(const Step& step, const Document& document, const Focus& focus) {
    if (focus.finding) {
        return *focus.finding < count(step.summary.findings) ? focus.finding : std::nullopt;
    }
    const auto plan = step.planOf(document);
    return plan && focus.call ? diagnose(step.summary, *plan, *focus.call).finding : std::nullopt;
}

QString describeVerdict(const Step& step, const Document& document, const Focus& focus,
                        const QPalette& palette) {
    Verdict verdict(step, palette);
    const auto finding = focus.finding ? findingInFocus(step, document, focus) : std::nullopt;
    if (finding) {
        verdict.addFinding(step.summary.findings[*finding]);
    }
    if (!focus.module.empty()) {
        verdict.addModule(focus.module);
    }
    const bool isAboutTime = focus.node.empty() && !focus.buffer && !focus.decision && !focus.otherCall;
    if (const auto plan = step.planOf(document); plan && focus.call && isAboutTime) {
        verdict.addCall(*plan, *focus.call, finding.has_value());
    }
    return verdict.html();
}

} // namespace fusebench
