// The metric_table_*.csv files that TORCHINDUCTOR_ENABLED_METRIC_TABLES makes Inductor write.
#pragma once

#include "core/support/job.h"
#include "core/support/table.h"

#include <optional>

namespace fusebench {

/// Inductor's six tables, such as "graph_stats".
std::vector<std::string> metricTableNames();

/// The table's columns, model_name first. Throws InternalError for any other name.
std::vector<std::string> metricColumns(std::string_view table);

/// Which table a text that starts so holds, going by its header.
std::optional<std::string> metricTableName(std::string_view decodedHead);

/// The result always has metricColumns() of its table, in that order. Columns that the file lacks and
/// empty cells are unknown; counts are integers, and latencies and ratios are reals. A spreadsheet's
/// separators and decimal commas make no difference. A cut last row, a row that does not fit the header,
/// an unknown column and a figure that cannot be read are each left out with a warning. Throws
/// InputError if the text is none of the tables.
Table readMetricTable(std::string_view decodedText, const std::string& file, const Job& job);

} // namespace fusebench
