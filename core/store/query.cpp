#include "core/store/query.h"

#include "core/support/error.h"
#include "core/support/text.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <fmt/core.h>
#include <set>
#include <sqlite3.h>

namespace fusebench {
namespace {

constexpr size_t mostRows = 10'000'000;
constexpr int longestValue = 32 << 20;

using Prepared = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

/// Notes the tables that are read.
int authorize(void* read, int action, const char* table, const char* /*column*/, const char* database,
              const char* /*view*/) {
    if (action == SQLITE_READ && (database == nullptr || std::string_view(database) != "store")) {
        std::string name = table; // As the user spelt it, where no column is read.
        std::ranges::transform(name, name.begin(), [](unsigned char each) { return std::tolower(each); });
        static_cast<std::set<std::string>*>(read)->insert(name);
    }
    return contains(std::array{SQLITE_SELECT, SQLITE_READ, SQLITE_FUNCTION, SQLITE_RECURSIVE}, action)
               ? SQLITE_OK
               : SQLITE_DENY;
}

Prepared prepare(sqlite3* connection, const std::string& sql) {
    std::vector<Prepared> statements;
    for (const char* rest = sql.c_str(); *rest != '\0';) {
        sqlite3_stmt* statement = nullptr;
        const int status = sqlite3_prepare_v2(connection, rest, -1, &statement, &rest);
        if (statement != nullptr) {
            statements.emplace_back(statement, sqlite3_finalize);
        }
        if (status == SQLITE_AUTH || (statement != nullptr && (sqlite3_stmt_readonly(statement) == 0 ||
                                                               sqlite3_column_count(statement) == 0))) {
            throw InputError("a query can only read: give a SELECT");
        }
        if (status != SQLITE_OK) {
            throw InputError(fmt::format("the query is faulty: {}", sqlite3_errmsg(connection)));
        }
    }
    if (statements.size() != 1) {
        throw InputError("a query is one SELECT statement");
    }
    return std::move(statements[0]);
}

void fill(SQLite::Database& connection, const OfferedTable& table) {
    SQLite::Transaction transaction(connection);
    SQLite::Statement insert(connection,
                             fmt::format("INSERT INTO main.{} VALUES ({})", table.name,
                                         join(std::vector<std::string>(table.columns.size(), "?"), ",")));
    table.fill([&](const Row& cells) {
        for (int column = 0; const Cell& each : cells) {
            std::visit(
                [&]<class Value>(const Value& value) {
                    if constexpr (std::is_same_v<Value, std::monostate>) {
                        insert.bind(++column);
                    } else {
                        insert.bind(++column, value);
                    }
                },
                each);
        }
        insert.exec();
        insert.reset();
    });
    transaction.commit();
}

Cell cellAt(sqlite3_stmt* statement, int column) {
    switch (sqlite3_column_type(statement, column)) {
    case SQLITE_NULL:
        return {};
    case SQLITE_INTEGER:
        return static_cast<std::int64_t>(sqlite3_column_int64(statement, column));
    case SQLITE_FLOAT:
        return sqlite3_column_double(statement, column);
    default:
        const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
        return toValidUtf8({bytes, static_cast<size_t>(sqlite3_column_bytes(statement, column))});
    }
}

Sheet readRows(sqlite3* connection, sqlite3_stmt* statement) {
    Table heading;
    for (int column = 0; column < sqlite3_column_count(statement); ++column) {
        std::string name = sqlite3_column_name(statement, column);
        while (contains(heading.columns, name)) {
            name += "_";
        }
        heading.columns.push_back(name);
    }
    Sheet sheet(heading);
    Row cells(heading.columns.size());
    for (int status = 0; (status = sqlite3_step(statement)) != SQLITE_DONE; sheet.add(cells)) {
        if (status == SQLITE_INTERRUPT) {
            throw Stopped();
        }
        if (status != SQLITE_ROW || sheet.size() == mostRows) {
            throw InputError(fmt::format("the query failed: {}", status == SQLITE_ROW
                                                                     ? "it gives more than ten million rows"
                                                                     : sqlite3_errmsg(connection)));
        }
        std::ranges::generate(cells, [&, column = 0]() mutable { return cellAt(statement, column++); });
    }
    return sheet;
}

} // namespace

Sheet runQuery(const Path& database, const std::string& sql, const std::vector<OfferedTable>& tables,
               const Job& job) {
    std::set<std::string> read;
    try {
        // With no name, SQLite keeps it in a temporary file.
        SQLite::Database connection("", SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE | SQLite::OPEN_URI,
                                    60'000);
        sqlite3* handle = connection.getHandle();
        if (std::error_code ignored; std::filesystem::exists(database, ignored)) {
            std::string uri = "file:";
            for (const unsigned char each : std::filesystem::absolute(database).string()) {
                uri += fmt::format("%{:02X}", each);
            }
            connection.exec(fmt::format("ATTACH '{}?mode=ro' AS store", uri));
        }
        for (const OfferedTable& table : tables) {
            connection.exec(
                fmt::format("CREATE TABLE main.{} (\"{}\")", table.name, join(table.columns, "\", \"")));
        }
        sqlite3_set_authorizer(handle, authorize, &read);
        prepare(handle, sql);
        sqlite3_set_authorizer(handle, nullptr, nullptr);
        for (const OfferedTable& table :
             filtered(tables, [&](const OfferedTable& each) { return read.contains(each.name); })) {
            fill(connection, table);
        }
        sqlite3_set_authorizer(handle, authorize, &read);
        sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, longestValue);
        sqlite3_progress_handler(
            handle, 10'000, [](void* stop) { return static_cast<std::atomic<bool>*>(stop)->load() ? 1 : 0; },
            job.stop.get());
        return readRows(handle, prepare(handle, sql).get());
    } catch (const SQLite::Exception& error) {
        throw WorkError(fmt::format("{}: {}", database.string(), error.what()));
    }
}

} // namespace fusebench
