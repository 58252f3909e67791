#include "core/tables/model_tables.h"

#include "core/formats/inductor/kernel_module.h"
#include "core/formats/inductor/metric_csv.h"
#include "core/inductor/measurement_tables.h"
#include "core/support/cells.h"
#include "core/support/text.h"

namespace fusebench {
namespace {

using Rows = std::vector<Row>;

int occurrences(std::string_view text, std::string_view part) {
    int found = 0;
    for (size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + part.size())) {
        ++found;
    }
    return found;
}

std::optional<int64_t> numberAfter(std::string_view text, std::string_view key) {
    const size_t at = text.find(key);
    return at == std::string_view::npos
               ? std::nullopt
               : parseInteger(trim(split(text.substr(at + key.size(), 30), '\n')[0]));
}

/// Counted as Inductor's own writer counts them, except that r0_numel, which it misses, gives rnumel.
Row metadataOf(const std::string& name, const TritonCode& kernel) {
    const KernelModule module = readTritonModule(kernel.source);
    const std::string& code = module.function;
    const size_t gigabytes = kernel.source.find("'kernel_num_gb': ");
    const auto reduced = numberAfter(code, " r0_numel = ");
    return row(name, kernel.path, module.kind == "mix_order_reduction" ? "persistent_reduction" : module.kind,
               module.sizeHints, module.reductionHint, occurrences(code, "\n") + 1,
               occurrences(code, "tl.load"), occurrences(code, "tl.store"), occurrences(code, "for "),
               occurrences(code, "tl.atomic_add"), module.parameters.size() + module.blockFields.size(),
               numberAfter(code, " xnumel = "), numberAfter(code, " ynumel = "),
               reduced ? reduced : numberAfter(code, " rnumel = "),
               gigabytes == std::string::npos
                   ? std::nullopt
                   : parseReal(kernel.source.substr(
                         gigabytes + 17, kernel.source.find_first_of(",}", gigabytes) - gigabytes - 17)));
}

/// PyTorch's own writers of these two tables abort the compilation, so we make them from the plans.
Rows deriveRows(const std::string& name, const std::vector<const PlanReport*>& reports) {
    Rows rows;
    for (int graph = 0; const PlanReport* report : reports) {
        const Plan& plan = report->plan;
        if (!report->hasPlan() || plan.origin != Origin::Inductor) {
            continue;
        }
        if (name == "graph_stats" && (plan.facts.nodesBeforeFusion || plan.facts.nodesAfterFusion)) {
            rows.push_back(row(report->graph.model, plan.facts.graphId.value_or(graph),
                               plan.facts.nodesBeforeFusion, plan.facts.nodesAfterFusion));
        }
        for (size_t i = 0; name == "kernel_metadata" && i < plan.kernels.size(); ++i) {
            if (const TritonCode* code = plan.kernels[i].triton()) {
                rows.push_back(row(report->graph.model) + metadataOf(plan.kernels[i].name, *code));
            }
        }
        ++graph;
    }
    return rows;
}

/// The fusions that our own benchmark refused, in Inductor's columns: milliseconds, and nodes in place of
/// paths.
Rows slowFusionsOf(const PlanReport& report) {
    Rows rows;
    for (const Decision& decision : report.plan.decisions) {
        if (const auto& contest = decision.contest; contest && decision.basis == Decision::Class::Measured &&
                                                    decision.verdict == Decision::Verdict::Refused) {
            Row cells = row(report.graph.model);
            const auto& [first, second, fused] = contest->costs;
            for (size_t i = 0; const Cost& cost : contest->costs) {
                append(cells, row(contest->names.at(i++),
                                  cost.failure.empty() ? std::optional(cost.timeUs / 1000) : std::nullopt));
            }
            rows.push_back(cells + (fused.failure.empty() ? row(fused.timeUs / (first.timeUs + second.timeUs))
                                                          : Row(1)));
        }
    }
    return rows;
}

struct Source {
    const GraphRecord& graph;
    const ImportedTable& imported;
};

const Columns<Source> leading{{"model_name", Unit::None, "The script or folder", GET(it.graph.model)}};

const Columns<Source> trailing{
    {"source", Unit::None, "The file that it was imported from", GET(it.imported.file)},
    {"run", Unit::None, "Its label", GET(it.graph.run.label)},
    {"torch_version", Unit::None, "That wrote the model's graphs", GET(it.graph.torchVersion)},
    {"gpu", Unit::None, "On which it did", GET(it.graph.captureGpu)},
};

} // namespace

std::vector<TableNote> modelTables() {
    std::vector<TableNote> notes = measurementTables();
    for (TableNote& note : notes) {
        note.heading = sideBySide({leading.heading(), note.heading, trailing.heading()});
    }
    for (const std::string& name : metricTableNames()) {
        const bool isDerived = name == "graph_stats" || name == "kernel_metadata";
        notes.push_back({name,
                         "",
                         isDerived ? "It is derived from the files of TORCH_COMPILE_DEBUG=1."
                                   : "TORCHINDUCTOR_ENABLED_METRIC_TABLES=" + name + " gives it.",
                         {metricColumns(name)}});
    }
    return notes;
}

Table makeModelTable(const TableNote& note, std::span<const PlanReport> reports) {
    const std::string& name = note.name;
    const bool isInductors = contains(metricTableNames(), name);
    Table table = note.heading;
    std::map<RowId, std::vector<const PlanReport*>> models;
    for (const PlanReport& report : reports) {
        models[report.graph.modelId].push_back(&report);
    }
    for (const auto& entry : models) {
        const PlanReport& first = *entry.second.front();
        const Rows derived = deriveRows(name, entry.second);
        append(table.rows, derived);
        for (const PlanReport* report : entry.second) {
            append(table.rows, name == "slow_fusion" ? slowFusionsOf(*report) : Rows());
        }
        for (const ImportedTable& imported : *first.imported) {
            for (Row cells : imported.name == name && derived.empty() ? imported.table.rows : Rows()) {
                if (isInductors) {
                    cells[0] = toString(cells[0]).empty() ? Cell(first.graph.model) : cells[0];
                } else {
                    cells = leading.rowOf({first.graph, imported}) + cells +
                            trailing.rowOf({first.graph, imported});
                }
                table.rows.push_back(std::move(cells));
            }
        }
    }
    return table;
}

} // namespace fusebench
