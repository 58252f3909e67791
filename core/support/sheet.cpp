#include "core/support/sheet.h"

#include "core/support/error.h"
#include "core/support/files.h"
#include "core/support/text.h"

#include <cmath>
#include <cstring>
#include <fmt/core.h>
#include <memory_resource>
#include <numeric>
#include <unordered_set>

namespace fusebench {
namespace {

constexpr size_t chunkBytes = size_t{4} << 20;

template <class Value> void pack(std::string& bytes, Value value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <class Value> Value unpack(const char*& bytes) {
    Value value{};
    std::memcpy(&value, std::exchange(bytes, bytes + sizeof value), sizeof value);
    return value;
}

/// Keeps the memory of the cells' texts.
void unpackRow(const char*& bytes, Row& cells) {
    for (Cell& each : cells) {
        const char kind = *bytes++;
        if (kind == 3) {
            const auto size = unpack<std::uint32_t>(bytes);
            (each.index() == 3 ? std::get<std::string>(each) : each.emplace<std::string>())
                .assign(std::exchange(bytes, bytes + size), size);
        } else {
            each = kind == 0 ? Cell()
                             : (kind == 1 ? Cell(unpack<std::int64_t>(bytes)) : Cell(unpack<double>(bytes)));
        }
    }
}

std::string lowered(std::string text) {
    std::ranges::transform(text, text.begin(), [](char each) {
        return each >= 'A' && each <= 'Z' ? static_cast<char>(each + ('a' - 'A')) : each;
    });
    return text;
}

using Condition = std::function<bool(const Row&)>;

Condition conditionOf(const Sheet& sheet, const std::string& term) {
    const size_t begin = term.find_first_of("<>=!");
    const size_t end = term.find_first_not_of("<>=!", begin);
    const std::string relation = begin == std::string::npos ? "" : term.substr(begin, end - begin);
    const auto column = std::ranges::find(sheet.columns(), term.substr(0, begin), lowered);
    if (column == sheet.columns().end() && begin > 0 &&
        contains(std::array{"<", ">", "<=", ">="}, relation)) {
        throw InputError(fmt::format("there is no column '{}'", term.substr(0, begin)));
    }
    if (column == sheet.columns().end() || !contains(std::array{"<", ">", "<=", ">=", "=", "!="}, relation)) {
        return [term](const Row& cells) { // Such as XBLOCK=64, in a config.
            return std::ranges::any_of(cells, [&](const Cell& each) {
                const auto* text = std::get_if<std::string>(&each);
                return text != nullptr && strcasestr(text->c_str(), term.c_str()) != nullptr;
            });
        };
    }
    const std::string operand = end == std::string::npos ? "" : term.substr(end);
    const auto number = parseReal(operand);
    const bool orders = relation.starts_with('<') || relation.starts_with('>');
    const size_t position = column - sheet.columns().begin();
    if (orders && !number && sheet.largest(position)) {
        throw InputError(fmt::format("{} is compared with a plain number, not with '{}'", *column, operand));
    }
    return [=](const Row& cells) {
        const auto own = numberIn(cells[position]);
        const auto order = own && number
                               ? *own <=> *number
                               : std::partial_ordering(lowered(toString(cells[position])) <=> operand);
        if (orders && cells[position] == Cell()) {
            return false;
        }
        return order == 0 ? relation != "!=" && relation.ends_with('=')
                          : relation == "!=" || relation.starts_with(order < 0 ? '<' : '>');
    };
}

} // namespace

Sheet::Sheet(const Table& table)
    : columns_(table.columns), largest_(columns_.size()), hasValues_(columns_.size()) {
    std::ranges::for_each(table.rows, [this](const Row& cells) { add(cells); });
}

void Sheet::add(const Row& cells) {
    require(cells.size() == columns_.size(), "a row does not fit its sheet");
    for (size_t column = 0; const Cell& each : cells) {
        rest_ += static_cast<char>(each.index());
        if (const auto* text = std::get_if<std::string>(&each)) {
            pack(rest_, static_cast<std::uint32_t>(text->size()));
            rest_ += *text;
        } else if (const auto number = numberIn(each)) {
            each.index() == 1 ? pack(rest_, std::get<std::int64_t>(each)) : pack(rest_, *number);
            largest_[column] = std::max(largest_[column], number);
        }
        hasValues_[column] = hasValues_[column] || each.index() != 0;
        ++column;
    }
    ends_.push_back(bytesInFile_ + rest_.size());
    if (rest_.size() > chunkBytes) {
        file_ = file_.isOpen() ? std::move(file_) : namelessFile();
        if (!writeAll(file_.get(), rest_)) {
            throw WorkError("cannot write a temporary file: " + lastSystemError());
        }
        bytesInFile_ += rest_.size();
        rest_.clear();
    }
}

std::optional<size_t> Sheet::findColumn(std::string_view name) const {
    const auto found = std::ranges::find(columns_, name);
    return found == columns_.end() ? std::nullopt : std::optional<size_t>(found - columns_.begin());
}

std::string Sheet::bytesBetween(size_t begin, size_t end) const {
    const size_t border = std::clamp(bytesInFile_, begin, end);
    return (border > begin ? readAt(file_.get(), begin, border - begin) : "") +
           (end > border ? rest_.substr(border - bytesInFile_, end - border) : "");
}

Row Sheet::row(size_t position) const {
    const std::string bytes = bytesBetween(position == 0 ? 0 : ends_.at(position - 1), ends_.at(position));
    const char* next = bytes.data();
    Row cells(columns_.size());
    unpackRow(next, cells);
    return cells;
}

void Sheet::scan(const std::function<void(size_t, const Row&)>& visit, const Job& job) const {
    constexpr size_t rowsAtOnce = 2048;
    Row cells(columns_.size());
    for (size_t position = 0; position < size();) {
        if (job.stopped()) {
            throw Stopped();
        }
        const size_t end = std::min(size(), position + rowsAtOnce);
        const std::string bytes = bytesBetween(position == 0 ? 0 : ends_[position - 1], ends_[end - 1]);
        for (const char* next = bytes.data(); position < end; ++position) {
            unpackRow(next, cells);
            visit(position, cells);
        }
    }
}

std::vector<std::uint32_t> arrange(const Sheet& sheet, const Arrangement& arrangement, const Job& job) {
    std::vector<Condition> conditions;
    for (const std::string_view term : split(arrangement.filter, ' ')) {
        if (!term.empty()) {
            conditions.push_back(conditionOf(sheet, lowered(std::string(term))));
        }
    }
    std::vector<std::uint32_t> positions;
    if (conditions.empty() && !arrangement.sortColumn) {
        positions.resize(sheet.size());
        std::iota(positions.begin(), positions.end(), 0);
        return positions;
    }
    struct Key {
        double number;
        std::uint32_t position;
        std::int8_t kind; ///< Numbers, texts, then unknowns.
        const std::string_view* text;
    };
    std::vector<Key> keys;
    // A million small blocks, once freed, would stall whichever thread next frees a large one.
    std::pmr::monotonic_buffer_resource arena;
    std::pmr::unordered_set<std::string_view> texts(&arena);
    const auto kept = [&](const std::string& text) {
        auto found = texts.find(text);
        if (found == texts.end()) {
            auto* copy = static_cast<char*>(arena.allocate(text.size() + 1, 1));
            found = texts.emplace(copy, text.copy(copy, text.size())).first;
        }
        return &*found;
    };
    sheet.scan(
        [&](size_t position, const Row& cells) {
            if (std::ranges::all_of(conditions, [&](const Condition& holds) { return holds(cells); })) {
                const Cell* key = arrangement.sortColumn ? &cells.at(*arrangement.sortColumn) : nullptr;
                const auto* text = std::get_if<std::string>(key);
                const double number = key != nullptr ? numberIn(*key).value_or(NAN) : NAN;
                keys.push_back({number, static_cast<std::uint32_t>(position),
                                static_cast<std::int8_t>(text != nullptr ? 1 : (std::isnan(number) ? 2 : 0)),
                                text != nullptr ? kept(*text) : nullptr});
            }
        },
        job);
    std::ranges::sort(keys, [&](const Key& a, const Key& b) {
        const bool ties = a.kind == 2 || (a.kind == 1 ? a.text == b.text : a.number == b.number);
        if (a.kind != b.kind || ties) {
            return std::pair(a.kind, a.position) < std::pair(b.kind, b.position);
        }
        return (a.kind == 1 ? *a.text < *b.text : a.number < b.number) != arrangement.descending;
    });
    std::ranges::transform(keys, std::back_inserter(positions), &Key::position);
    return positions;
}

} // namespace fusebench
