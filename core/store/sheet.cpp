#include "core/store/sheet.h"

#include "core/store/rows.h"
#include "core/support/files.h"
#include "core/support/text.h"

#include <fmt/format.h>
#include <mutex>
#include <strings.h>

namespace fusebench {

class Sheet::Reader {
public:
    explicit Reader(const Path& file) : connection_(file.string(), SQLite::OPEN_READONLY) {}

    void select(const std::string& sql, const Row& parameters, const RowSink& sink, const Job& job) {
        const std::scoped_lock lock(mutex_);
        SQLite::Statement statement(connection_, sql);
        bindRow(statement, parameters);
        readRows(connection_, statement, sink, job);
    }

private:
    std::mutex mutex_;
    SQLite::Database connection_;
};

Sheet::Sheet(Table table, const std::function<void(const RowSink&)>& fill)
    : heading_(std::move(table)), largest_(columns().size()), hasTexts_(columns().size()) {
    const std::vector<Row> rows = std::exchange(heading_.rows, {});
    if (rows.empty() && !fill) {
        return;
    }
    const TemporaryFolder folder; // The readers keep the file open once it is gone.
    const Path file = folder.path() / "sheet";
    SQLite::Database writer(file.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
    forRows_ = std::make_shared<Reader>(file);
    forScans_ = std::make_shared<Reader>(file);
    std::vector<std::string> names(columns().size());
    std::ranges::generate(names, [number = 0]() mutable { return fmt::format("c{}", number++); });
    writer.exec("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; CREATE TABLE sheet (" +
                join(names, ",") + ")");
    fillTable(writer, "sheet", names.size(), [&](const RowSink& insert) {
        const auto add = [&](const Row& cells) {
            for (size_t column = 0; column < cells.size(); ++column) {
                largest_.at(column) = std::max(largest_.at(column), numberIn(cells[column]));
                hasTexts_[column] = hasTexts_[column] || std::holds_alternative<std::string>(cells[column]);
            }
            insert(cells);
            ++size_;
        };
        std::ranges::for_each(rows, add);
        if (fill) {
            fill(add);
        }
    });
}

std::optional<size_t> Sheet::findColumn(std::string_view name) const {
    const auto found = std::ranges::find(columns(), name);
    return found == columns().end() ? std::nullopt : std::optional<size_t>(found - columns().begin());
}

Row Sheet::row(size_t position) const {
    require(position < size_, "a sheet has no such row");
    Row found;
    forRows_->select("SELECT * FROM sheet WHERE rowid = ?", {cell(position + 1)},
                     [&](const Row& cells) { found = cells; }, {});
    return found;
}

void Sheet::scan(const std::function<void(size_t, const Row&)>& visit, const Job& job) const {
    if (size_t position = 0; size_ > 0) {
        forScans_->select(
            "SELECT * FROM sheet", {}, [&](const Row& cells) { visit(position++, cells); }, job);
    }
}

std::string Sheet::conditionOf(const std::string& term, Row& parameters) const {
    const size_t begin = std::min(term.find_first_of("<>=!"), term.size());
    const size_t end = std::min(term.find_first_not_of("<>=!", begin), term.size());
    const std::string name = term.substr(0, begin);
    const std::string relation = term.substr(begin, end - begin);
    const std::string operand = term.substr(end);
    const bool orders = contains(std::array{"<", ">", "<=", ">="}, relation);
    const auto named = std::ranges::find_if(
        columns(), [&](const std::string& each) { return ::strcasecmp(each.c_str(), name.c_str()) == 0; });
    if (named == columns().end() && orders && !name.empty()) {
        throw InputError(fmt::format("there is no column '{}'", name));
    }
    if (named == columns().end() || !(orders || relation == "=" || relation == "!=")) {
        parameters.emplace_back(term); // Such as XBLOCK=64, in a config.
        std::string anywhere = "0";
        for (size_t column = 0; column < hasTexts_.size(); ++column) {
            anywhere += hasTexts_[column]
                            ? fmt::format(" OR instr(lower(c{}), lower(?{}))", column, parameters.size())
                            : "";
        }
        return fmt::format("?{} NOTNULL AND ({})", parameters.size(), anywhere);
    }
    const size_t column = named - columns().begin();
    const auto number = largest(column) ? parseReal(operand) : std::nullopt;
    if (orders && !number && largest(column)) {
        throw InputError(fmt::format("{} is compared with a plain number, not with '{}'", *named, operand));
    }
    parameters.push_back(number ? Cell(*number) : operand);
    return fmt::format(
        fmt::runtime(orders ? "c{} {} ?{} COLLATE NOCASE" : "ifnull(c{}, '') {} ?{} COLLATE NOCASE"), column,
        relation, parameters.size());
}

std::vector<std::uint32_t> Sheet::arrange(const Arrangement& arrangement, const Job& job) const {
    std::string sql = "SELECT rowid - 1 FROM sheet WHERE 1";
    Row parameters;
    for (const std::string_view term : split(arrangement.filter, ' ')) {
        sql += term.empty() ? "" : " AND " + conditionOf(std::string(term), parameters);
    }
    if (const auto column = arrangement.sortColumn) {
        sql += fmt::format(" ORDER BY c{0} ISNULL, typeof(c{0}) = 'text', c{0} {1}, rowid", *column,
                           arrangement.descending ? "DESC" : "ASC");
    }
    std::vector<std::uint32_t> positions;
    if (size_ > 0) {
        forScans_->select(
            sql, parameters, [&](const Row& cells) { positions.push_back(std::get<std::int64_t>(cells[0])); },
            job);
    }
    return positions;
}

} // namespace fusebench
