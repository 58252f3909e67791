// Typed statements over SQLiteCpp. Only the store's .cpp files include it.
#pragma once

#include "core/plan/config.h"
#include "core/store/database.h"
#include "core/support/enum_names.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <concepts>

namespace fusebench {

template <class Value> constexpr bool isOptional = false;
template <class Value> constexpr bool isOptional<std::optional<Value>> = true;

/// A prepared statement. Failures are WorkErrors that name the database.
class Statement {
public:
    Statement(const Database& database, const std::string& sql)
        : database_(database),
          statement_(
              guarded([&] { return std::make_unique<SQLite::Statement>(database.connection(), sql); })) {}

    /// Starts it afresh with these parameters.
    template <class... Values> Statement& with(const Values&... values) {
        statement_->tryReset();
        [[maybe_unused]] int position = 0;
        (bind(++position, values), ...);
        return *this;
    }

    /// Moves to the next row, and reads its columns in order. False if there is none.
    template <class... Values> bool next(Values&... values) {
        if (!guarded([&] { return statement_->executeStep(); })) {
            return false;
        }
        column_ = 0;
        read(values...);
        return true;
    }

    /// Reads further columns of the same row.
    template <class... Values> void read(Values&... values) {
        (get(statement_->getColumn(column_++), values), ...);
    }

private:
    template <class Work> std::invoke_result_t<Work> guarded(const Work& work) const {
        try {
            return work();
        } catch (const SQLite::Exception& error) {
            throw WorkError(database_.path().string() + ": " + error.what());
        }
    }

    template <class Value> void bind(int position, const Value& value) {
        if constexpr (isOptional<Value>) {
            value ? bind(position, *value) : statement_->bind(position);
        } else if constexpr (NamedEnum<Value>) {
            statement_->bind(position, nameOf(value));
        } else if constexpr (std::same_as<Value, Config>) {
            statement_->bind(position, value.toString());
        } else if constexpr (std::integral<Value>) {
            statement_->bind(position, static_cast<std::int64_t>(value));
        } else {
            statement_->bind(position, value);
        }
    }

    template <class Value> static void get(const SQLite::Column& column, Value& value) {
        if constexpr (isOptional<Value>) {
            column.isNull() ? value.reset() : get(column, value.emplace());
        } else if constexpr (NamedEnum<Value>) {
            value = fromName<Value>(column.getString());
        } else if constexpr (std::same_as<Value, Config>) {
            value = Config::parse(column.getString());
        } else if constexpr (std::integral<Value>) {
            value = static_cast<Value>(column.getInt64());
        } else if constexpr (std::floating_point<Value>) {
            value = column.getDouble();
        } else {
            value = column.getString();
        }
    }

    const Database& database_;
    std::unique_ptr<SQLite::Statement> statement_;
    int column_ = 0;
};

template <class... Values> void execute(Database& database, const std::string& sql, const Values&... values) {
    Statement(database, sql).with(values...).next();
}

/// Returns the new row's id.
template <class... Values> RowId insert(Database& database, const std::string& sql, const Values&... values) {
    execute(database, sql, values...);
    return database.connection().getLastInsertRowid();
}

/// The first column of the first row.
template <class Result, class... Values>
std::optional<Result> lookUp(const Database& database, const std::string& sql, const Values&... values) {
    Result result{};
    return Statement(database, sql).with(values...).next(result) ? std::optional(result) : std::nullopt;
}

} // namespace fusebench
