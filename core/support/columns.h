// A table's columns, each declared once. Its rows, the manual's page and the window's tool tips come from
// that.
#pragma once

#include "core/support/cells.h"

namespace fusebench {

/// `Subject` is what a row is about.
template <class Subject> struct Column {
    Column(std::string title, Unit unit, std::string description, Cell (*getter)(const Subject&))
        : name(std::move(title)), note{unit, std::move(description)}, get(getter) {}

    std::string name;
    ColumnNote note;
    std::function<Cell(const Subject&)> get;
};

/// A getter, to which the subject is `it`.
#define GET(...) []([[maybe_unused]] const auto& it) { return cell(__VA_ARGS__); }
/// The cell is unknown unless the condition holds.
#define GET_IF(condition, ...) [](const auto& it) { return (condition) ? cell(__VA_ARGS__) : Cell(); }

template <class Subject> struct Columns : std::vector<Column<Subject>> {
    using std::vector<Column<Subject>>::vector;

    /// With no rows.
    Table heading() const {
        Table table;
        for (const auto& column : *this) {
            table.columns.push_back(column.name);
            table.notes[column.name] = column.note;
        }
        return table;
    }

    Row rowOf(const Subject& subject) const {
        Row cells(this->size());
        std::ranges::transform(*this, cells.begin(), [&](const auto& column) { return column.get(subject); });
        return cells;
    }

    /// Adds the columns of a part of the subject. `reach` gives a pointer to it, or an optional.
    template <class Part, class Reach> Columns with(const Columns<Part>& columns, Reach reach) && {
        for (const auto& column : columns) {
            this->emplace_back(column.name, column.note.unit, column.note.description, nullptr).get =
                [get = column.get, reach](const Subject& subject) {
                    const auto part = reach(subject);
                    return part ? get(*part) : Cell();
                };
        }
        return std::move(*this);
    }

    Columns then(const Columns& columns) && {
        append(*this, columns);
        return std::move(*this);
    }
};

/// For Columns::with().
#define PART(...) [](const auto& it) { return __VA_ARGS__; }

/// What the manual says of a table.
struct TableNote {
    std::string name;
    std::string subject; ///< There is a row for each of these.
    std::string howToGet;
    Table heading;
};

} // namespace fusebench
