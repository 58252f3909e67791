#include "core/formats/inductor/metric_csv.h"

#include "core/formats/files/csv_rows.h"
#include "core/support/containers.h"
#include "core/support/error.h"
#include "core/support/text.h"

#include <cctype>
#include <cmath>
#include <fmt/format.h>

namespace fusebench {
namespace {

struct Schema {
    std::string name;
    std::vector<std::string> telltales; ///< Columns that every version has, and no other table has all of.
    std::vector<std::string> columns;
};

const std::vector<Schema>& schemas() {
    static const std::vector<Schema> all{
        {"slow_fusion",
         {"fused_kernel_latency", "slow_down_ratio"},
         {"model_name", "kernel1_path", "kernel1_latency", "kernel2_path", "kernel2_latency",
          "fused_kernel_path", "fused_kernel_latency", "slow_down_ratio"}},
        {"graph_stats",
         {"num_nodes_before_fusion", "num_nodes_after_fusion"},
         {"model_name", "graph_id", "num_nodes_before_fusion", "num_nodes_after_fusion"}},
        {"persistent_red_perf",
         {"kernel1_latency", "reduction_hint"},
         {"model_name", "kernel0_path", "kernel1_path", "kernel2_path", "kernel3_path", "kernel0_latency",
          "kernel1_latency", "kernel2_latency", "kernel3_latency", "size_hints", "reduction_hint"}},
        {"fusion_failure_due_to_indexing_mismatch",
         {"node1_name", "node2_name", "failure_reason"},
         {"model_name", "pre_grad_graph_id", "post_grad_graph_id", "node1_name", "node2_name",
          "node1_debug_str", "node2_debug_str", "common_buffer_names", "failure_reason"}},
        {"kernel_metadata",
         {"kernel_name", "kernel_category", "num_load"},
         {"model_name", "kernel_name", "kernel_path", "kernel_category", "size_hints", "reduction_hint",
          "line_of_code", "num_load", "num_store", "num_for_loop", "num_atomic_add", "num_args", "xnumel",
          "ynumel", "rnumel", "kernel_args_num_gb"}},
        {"kernel_autotune",
         {"triton_config", "latency_ms"},
         {"model_name", "kernel_path", "kernel_name", "triton_config", "latency_ms"}},
    };
    return all;
}

bool holdsReals(std::string_view column) {
    return column.ends_with("_latency") || column == "latency_ms" || column == "slow_down_ratio" ||
           column == "kernel_args_num_gb";
}

bool holdsIntegers(std::string_view column) {
    return column.starts_with("num_") || column.ends_with("graph_id") || column.ends_with("numel") ||
           column == "line_of_code";
}

struct Header {
    const Schema* schema = nullptr;
    std::vector<std::string> columns;
};

std::optional<Header> asHeader(const CsvRow& row) {
    Header header;
    for (const std::string& cell : row.cells) {
        std::string column = replaceAll(std::string(trim(cell)), " ", "_");
        std::ranges::transform(column, column.begin(), [](unsigned char each) { return std::tolower(each); });
        // The older persistent_red_perf calls its paths names.
        const bool isPath = column == "kernel1_name" || column == "kernel2_name";
        header.columns.push_back(isPath ? replaceAll(column, "name", "path") : column);
    }
    while (!header.columns.empty() && header.columns.back().empty()) {
        header.columns.pop_back();
    }
    for (const Schema& schema : schemas()) {
        if (std::ranges::all_of(schema.telltales,
                                [&](auto& each) { return contains(header.columns, each); })) {
            header.schema = &schema;
            return header;
        }
    }
    return std::nullopt;
}

/// The header, and a reader that stands just after it. The header itself shows the separator, so a
/// spreadsheet's "sep=;" is passed over as a title is.
std::optional<std::pair<Header, CsvRows>> findHeader(std::string_view text) {
    constexpr int mostRowsAbove = 5;
    constexpr size_t headBytes = 4096;
    for (const char separator : {',', ';', '\t', '|'}) {
        CsvRows head(text.substr(0, headBytes), separator);
        CsvRows rows(text, separator);
        for (int above = 0; above <= mostRowsAbove; ++above) {
            const auto row = head.next();
            if (row && asHeader(*row)) {
                for (int skipped = 0; skipped < above; ++skipped) {
                    rows.next();
                }
                const auto header = asHeader(rows.next().value_or(CsvRow{}));
                return header ? std::optional(std::pair(*header, rows)) : std::nullopt;
            }
        }
    }
    return std::nullopt;
}

/// Inductor groups no digits, so a lone comma is a decimal one.
std::optional<Cell> realCell(std::string_view text) {
    if (text == "inf") {
        return HUGE_VAL;
    }
    const auto value = parseReal(replaceAll(std::string(text), ",", "."));
    return value && !std::isnan(*value) ? std::optional<Cell>(*value) : std::nullopt;
}

/// "8.0" and "8,00" are 8, but "8.000" may be eight thousand.
std::optional<Cell> integerCell(std::string_view text) {
    const size_t mark = std::min(text.find_first_of(".,"), text.size());
    const bool isWhole = text.find_first_not_of('0', mark + 1) == text.npos && text.size() - mark != 4;
    const auto value = isWhole ? parseInteger(text.substr(0, mark)) : std::nullopt;
    return value ? std::optional<Cell>(*value) : std::nullopt;
}

/// Inductor ends every row with a line end. Without one, the last cell must show that it is whole.
bool mayBeCut(const CsvRow& row, const Header& header) {
    if (row.ending == CsvRow::Ending::LineEnd) {
        return false;
    }
    if (row.ending == CsvRow::Ending::OpenQuote || row.cells.size() < header.columns.size()) {
        return true;
    }
    constexpr size_t decimals = 6;
    const std::string& last = row.cells.back();
    const size_t mark = last.find_first_of(".,");
    const bool isWholeReal = last == "inf" || (mark != last.npos && last.size() - mark - 1 == decimals);
    return row.ending == CsvRow::Ending::BareCell && !(holdsReals(header.columns.back()) && isWholeReal);
}

class TableReader {
public:
    TableReader(const Header& header, const std::string& file, const Job& job)
        : schema_(*header.schema), file_(file), job_(job), table_{schema_.columns} {
        adopt(header, 0);
    }

    Table run(CsvRows& rows) {
        while (const auto row = rows.next()) {
            if (job_.stopped()) {
                throw Stopped();
            }
            if (const auto header = asHeader(*row)) {
                adopt(*header, row->line);
            } else if (header_.schema == &schema_) {
                add(*row);
            }
        }
        if (warnings_ > mostWarnings) {
            job_.warn(fmt::format("{}: and {}", file_, counted(warnings_ - mostWarnings, "more problem")));
        }
        return std::move(table_);
    }

private:
    static constexpr int mostWarnings = 5;

    void warn(int line, const std::string& message) {
        if (++warnings_ <= mostWarnings) {
            job_.warn(line > 0 ? fmt::format("{}:{}: {}", file_, line, message) : file_ + ": " + message);
        }
    }

    /// Files that were joined repeat their header, maybe in another version's form.
    void adopt(const Header& header, int line) {
        if (header.schema != &schema_) {
            warn(line,
                 fmt::format("skipped the rows of {}, which needs a file of its own", header.schema->name));
        } else if (header.columns != header_.columns) {
            for (const std::string& column : header.columns) {
                if (!column.empty() && !contains(schema_.columns, column)) {
                    warn(line, fmt::format("skipped the unknown column '{}'", singleLine(column)));
                }
            }
        }
        header_ = header;
    }

    void add(const CsvRow& row) {
        if (mayBeCut(row, header_)) {
            warn(row.line,
                 "skipped the last row, which may be cut off; if it is whole, add a line end after it");
            return;
        }
        if (trim(row.cells.front()) == "Total") {
            warn(row.line, "skipped a spreadsheet's row of totals");
            return;
        }
        const auto width = std::ssize(header_.columns);
        const auto isEmpty = [](const std::string& cell) { return trim(cell).empty(); };
        if (std::ssize(row.cells) < width ||
            !std::all_of(row.cells.begin() + width, row.cells.end(), isEmpty)) {
            warn(row.line, fmt::format("skipped a row of {}, where the header has {}",
                                       counted(std::ssize(row.cells), "cell"), width));
            return;
        }
        std::vector<Cell>& cells = table_.rows.emplace_back(table_.columns.size());
        for (size_t i = 0; i < header_.columns.size(); ++i) {
            const std::string& column = header_.columns[i];
            if (contains(table_.columns, column) && !isEmpty(row.cells[i])) {
                cells[table_.columnIndex(column)] = cellOf(column, trim(row.cells[i]), row.line);
            }
        }
    }

    Cell cellOf(const std::string& column, std::string_view text, int line) {
        if (!holdsReals(column) && !holdsIntegers(column)) {
            return std::string(text);
        }
        const auto cell = holdsReals(column) ? realCell(text) : integerCell(text);
        if (!cell) {
            warn(line, fmt::format("{} is left unknown: '{}' is not a plain number", column,
                                   singleLine(toValidUtf8(text.substr(0, 40)))));
        }
        return cell.value_or(Cell{});
    }

    const Schema& schema_;
    const std::string& file_;
    const Job& job_;
    Table table_;
    Header header_;
    int warnings_ = 0;
};

} // namespace

std::vector<std::string> metricTableNames() {
    std::vector<std::string> names;
    for (const Schema& schema : schemas()) {
        names.push_back(schema.name);
    }
    return names;
}

std::vector<std::string> metricColumns(std::string_view table) {
    const auto schema = std::ranges::find(schemas(), table, &Schema::name);
    require(schema != schemas().end(), "there is no such metric table");
    return schema->columns;
}

std::optional<std::string> metricTableName(std::string_view decodedHead) {
    const auto found = findHeader(decodedHead);
    return found ? std::optional(found->first.schema->name) : std::nullopt;
}

Table readMetricTable(std::string_view decodedText, const std::string& file, const Job& job) {
    auto found = findHeader(decodedText);
    if (!found) {
        throw InputError(file, 1, "the header is not that of one of Inductor's metric tables");
    }
    return TableReader(found->first, file, job).run(found->second);
}

} // namespace fusebench
