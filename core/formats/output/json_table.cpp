#include "core/formats/output/json_table.h"

#include "core/support/json.h"

namespace fusebench {
namespace {

using Ordered = nlohmann::ordered_json;

Ordered toJson(const Cell& cell) {
    return std::visit(
        []<class Value>(const Value& value) {
            if constexpr (std::is_same_v<Value, std::monostate>) {
                return Ordered();
            } else {
                return Ordered(value);
            }
        },
        cell);
}

Ordered toJson(const Table& table) {
    Ordered rows = Ordered::array();
    for (const auto& cells : table.rows) {
        Ordered& row = rows.emplace_back(Ordered::object());
        for (size_t column = 0; column < cells.size(); ++column) {
            row[table.columns[column]] = toJson(cells[column]);
        }
    }
    return rows;
}

std::string dump(const Ordered& json) {
    return json.dump(2, ' ', false, Ordered::error_handler_t::replace) + "\n";
}

} // namespace

std::string writeJson(const Table& table) {
    return dump(toJson(table));
}

std::string writeJsonRow(const std::vector<std::string>& columns, const std::vector<Cell>& cells) {
    const std::string list = writeJson(Table{columns, {cells}});
    return list.substr(2, list.size() - 5); // Without "[\n" and "\n]\n".
}

std::string writeJson(const JsonDocument& document) {
    Ordered json = Ordered::object();
    for (const auto& [name, table] : document.tables) {
        json[name] = toJson(table);
    }
    for (const auto& [name, value] : document.values) {
        json[name] = toJson(value);
    }
    for (const auto& [name, list] : document.lists) {
        json[name] = list;
    }
    return dump(json);
}

} // namespace fusebench
