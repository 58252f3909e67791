#include "app/cli/answers.h"

#include "core/analysis/diagnosis.h"
#include "core/support/cells.h"
#include "core/support/text.h"
#include "core/tables/tables.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

std::string fact(std::string_view name, const std::string& value) {
    return value.empty() ? "" : fmt::format("    {:<9}{}\n", name, singleLine(value));
}

std::string describeStalls(const char* name, const std::vector<StalledLine>& lines) {
    std::string text;
    for (const StalledLine& each : std::span(lines).first(std::min<size_t>(lines.size(), 3))) {
        text += fact(text.empty() ? name : "", fmt::format("{:3.0f}% {}: {:.90}", 100 * each.share,
                                                           describeStall(each.reason), each.text));
    }
    return text;
}

std::string describeReading(const CounterReading* reading) {
    if (reading == nullptr) {
        return fact("Counters", "None were read, so the cause is inferred. --device cuda:0 reads them.");
    }
    std::vector<std::string> shares;
    for (const CounterKind& kind : counterKinds()) {
        if (const auto value = (*reading)[kind.name]; value && std::string_view(kind.unit) == "%") {
            shares.push_back(fmt::format("{} {:.0f}%", kind.label, *value));
        }
    }
    return fact("Counters", join(shares, ", ")) +
           fact("", fmt::format("Run alone on {} with a {} cache. {}", reading->deviceModel,
                                nameOf(reading->cache), reading->config.toString())) +
           describeStalls("Stalls", reading->sourceStalls) + describeStalls("In SASS", reading->sassStalls);
}

std::string describeRule(const std::string& rule, const std::string& basis) {
    static const std::map<std::string, std::string> bases{{"illegal", "a matter of legality (illegal)"},
                                                          {"heuristic", "a heuristic"},
                                                          {"measured", "measured"},
                                                          {"forced", "forced by a setting"}};
    return rule == "unknown" ? "unknown" : rule + ", " + bases.at(basis);
}

std::string describeSetting(const std::string& setting, const std::string& origin) {
    return setting.empty() ? "none governs it"
                           : (origin == "inductor" ? "torch._inductor.config: " : "--set ") + setting;
}

} // namespace

Answer answerAbout(const std::vector<Explanation>& explanations, const std::string& a, const std::string& b) {
    Answer answer{"", tableWith("model_name graph origin first second fused verdict class rule logged reason "
                                "setting estimated_bytes_saved derived")};
    std::vector<std::string> sections;
    for (const auto& [report, isFused, first, second, decision] : explanations) {
        const std::string origin = nameOf(report->plan.origin);
        answer.table.rows.push_back(row(report->graph.model, report->graph.name, origin, first, second,
                                        isFused, decision.verdict, decision.basis, decision.rule,
                                        decision.logged, decision.reason, decision.setting,
                                        decision.bytesSaved, decision.derived));
        std::string text = singleLine(fmt::format("{} ({} plan): {} and {} are {}.", report->graph.title(),
                                                  origin, a, b, isFused ? "fused" : "not fused")) +
                           "\n";
        text += isFused ? fact("Kernel", first) : fact("First", first) + fact("Second", second);
        text +=
            fact("Verdict", nameOf(decision.verdict) + (decision.derived ? ", derived and not logged" : "")) +
            fact("Logged", decision.logged);
        text += fact("Why",
                     std::string(trim(decision.reason.substr(
                         decision.logged.empty() ? 0 : decision.reason.find(' ', decision.logged.size())))));
        if (!isFused) {
            text += fact("Rule", describeRule(decision.rule, nameOf(decision.basis))) +
                    fact("Setting", describeSetting(decision.setting, origin));
        }
        text += fact("Saving",
                     decision.bytesSaved ? formatBytes(*decision.bytesSaved) + " of traffic, estimated" : "");
        sections.push_back(text);
    }
    answer.text = join(sections, "\n");
    return answer;
}

Answer answerAboutKernel(const std::vector<Summary>& summaries, const std::string& pattern, int top) {
    Answer answer{"", tableWith("model_name graph kernel_name shape module file line time_us floor_us floor "
                                "cause why alternative")};
    std::vector<std::string> sections;
    std::vector<std::string> names;
    for (const Summary& summary : summaries) {
        for (const Item& item : summary.account.items) {
            names.insert(names.end(), item.call ? 1 : 0, item.name);
        }
        for (const Diagnosis& each : diagnose(summary, pattern)) {
            const DescribedPlan& plan = summary.plans[each.where.plan];
            const GraphRecord& graph = plan.report->graph;
            const CallFacts& facts = plan.calls[each.where.call];
            const std::string& name = plan.plan().calls[each.where.call].name;
            const std::string& module = summary.account.folded(facts.module);
            const bool hasLine = !facts.place.file.empty();
            answer.table.rows.push_back(
                row(graph.model, graph.name, name, facts.arithmetic.shape, module, facts.place.file) +
                (hasLine ? row(facts.place.line) : Row(1)) +
                row(each.timeUs, each.floorUs, each.floorIs, each.cause, each.why, each.alternative));
            sections.push_back(
                singleLine(fmt::format("{}: {} {}", graph.title(), name, facts.arithmetic.shape)) + "\n" +
                fact("Module", module) +
                fact("Source", hasLine ? fmt::format("{}:{}", facts.place.file, facts.place.line) : "") +
                fact("Time", each.describeTime()) + fact("Cause", each.why) +
                fact("Better", each.alternative) + describeReading(each.reading));
        }
    }
    if (sections.empty()) {
        throwNoMatch("kernel", {pattern}, names);
    }
    sections.resize(std::min(count(sections), top));
    answer.text = join(sections, "\n");
    return answer;
}

Answer answerWithMissedFusions(const std::vector<PlanReport>& reports,
                               const std::vector<std::string>& kernels, int top) {
    Answer answer{"", makeTable("missed_fusions", reports, kernels)};
    Table& table = answer.table;
    const size_t saving = table.columnIndex("estimated_bytes_saved");
    std::stable_sort(table.rows.begin(), table.rows.end(),
                     [&](const Row& a, const Row& b) { return a[saving] > b[saving]; });
    const size_t total = table.rows.size();
    table.rows.resize(std::min<size_t>(total, top));
    for (size_t i = 0; i < table.rows.size(); ++i) {
        const auto text = [&](const char* column) { return toString(table.at(i, column)); };
        answer.text += singleLine(fmt::format("{}. {} then {}", i + 1, text("first"), text("second"))) + "\n";
        answer.text +=
            fact("Saving", fmt::format("{} of traffic in {}, estimated",
                                       readableText(Unit::Bytes, table.rows[i][saving]),
                                       counted(std::get<int64_t>(table.at(i, "repeats")), "place")));
        answer.text += fact("Where", fmt::format("{}/{} ({} plan), first at steps {} and {}",
                                                 text("model_name"), text("graph"), text("origin"),
                                                 text("first_step"), text("second_step")));
        answer.text += fact("Why", text("reason")) + fact("Rule", describeRule(text("rule"), text("class"))) +
                       fact("Setting", describeSetting(text("setting"), text("origin"))) + "\n";
    }
    answer.text += total == 0 ? "No missed fusion would save any traffic.\n"
                              : fmt::format("{} of {}, the costliest first.\n", table.rows.size(),
                                            counted(static_cast<int64_t>(total), "missed fusion"));
    for (const PlanReport& report : reports) {
        if (!report.plan.facts.isStraight) {
            answer.text += singleLine(report.graph.title()) + " is not ranked, since it branches or loops.\n";
        } else if (!report.plan.facts.callsKnown) {
            answer.text +=
                singleLine(report.graph.title()) +
                " is not ranked: without output_code.py or the scheduler's IR, its sizes are unknown.\n";
        }
    }
    return answer;
}

} // namespace fusebench
