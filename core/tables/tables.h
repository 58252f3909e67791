// The tables that `export` writes and the window shows. Their columns are a contract: add to
// them, and rename none.
#pragma once

#include "core/catalog/catalog.h"
#include "core/protocol/messages.h"
#include "core/support/table.h"

namespace fusebench {

struct Summary;

/// The medians before and after, their difference with its interval, the number of pairs, and the verdict.
std::vector<Cell> changeCells(const std::optional<Change>& change);

std::vector<std::string> tableNames();

/// `kernels` narrows the tables that have a row for a kernel or a trial (see Request). Throws
/// InputError for an unknown name.
Table makeTable(std::string_view name, std::span<const PlanReport> reports,
                const std::vector<std::string>& kernels = {});

/// One of step_tables.h, with the rows of several models.
Table tableOfSummaries(std::string_view name, std::span<const Summary> summaries);

/// One row of the table `trials`.
std::vector<Cell> trialRow(const PlanReport& report, const std::string& kernel, const Measured<Trial>& trial);

/// The graph's rows of the table `what_ifs`, without the columns that every table has.
Table whatIfsOf(const PlanReport& report);

/// A sentence on what would fill a table that has no rows. Empty if nothing but the plan does.
std::string howToGet(std::string_view name);

/// The text of docs/columns.md.
std::string columnsPage();

Table runsTable(const Database& database);
Table devicesTable(const std::vector<DeviceInfo>& devices);

} // namespace fusebench
