#include "core/store/query.h"

#include "core/store/rows.h"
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

/// Throws InputError unless the text is one statement that only reads.
void check(sqlite3* connection, const std::string& sql) {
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
}

Sheet sheetOf(SQLite::Database& connection, const std::string& sql, const Job& job) {
    SQLite::Statement statement(connection, sql);
    Table heading;
    for (int column = 0; column < statement.getColumnCount(); ++column) {
        std::string name = statement.getColumnName(column);
        while (contains(heading.columns, name)) {
            name += "_";
        }
        heading.columns.push_back(name);
    }
    return Sheet(heading, [&](const RowSink& sink) {
        const auto add = [&, rows = size_t{0}](Row cells) mutable {
            if (++rows > mostRows) {
                throw InputError("the query failed: it gives more than ten million rows");
            }
            for (Cell& each : cells) {
                if (auto* text = std::get_if<std::string>(&each)) {
                    *text = toValidUtf8(*text);
                }
            }
            sink(cells);
        };
        try {
            readRows(connection, statement, add, job);
        } catch (const SQLite::Exception& error) {
            throw InputError(fmt::format("the query failed: {}", error.what()));
        }
    });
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
        check(handle, sql);
        sqlite3_set_authorizer(handle, nullptr, nullptr);
        for (const OfferedTable& table :
             filtered(tables, [&](const OfferedTable& each) { return read.contains(each.name); })) {
            fillTable(connection, "main." + table.name, table.columns.size(), table.fill);
        }
        sqlite3_set_authorizer(handle, authorize, &read);
        sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, longestValue);
        return sheetOf(connection, sql, job);
    } catch (const SQLite::Exception& error) {
        throw WorkError(fmt::format("{}: {}", database.string(), error.what()));
    }
}

} // namespace fusebench
