#include "core/store/rows.h"

#include "core/support/text.h"

#include <sqlite3.h>

namespace fusebench {
namespace {

Cell cellOf(const SQLite::Column& column) {
    if (column.isNull()) {
        return {};
    }
    if (column.isInteger()) {
        return column.getInt64();
    }
    return column.isFloat() ? Cell(column.getDouble()) : column.getString();
}

} // namespace

void bindRow(SQLite::Statement& statement, const Row& cells) {
    statement.tryReset();
    for (int position = 1; const Cell& each : cells) {
        if (const auto* text = std::get_if<std::string>(&each)) {
            statement.bindNoCopy(position, *text);
        } else if (const auto* integer = std::get_if<std::int64_t>(&each)) {
            statement.bind(position, *integer);
        } else {
            statement.bind(position, numberIn(each).value_or(NAN)); // Which SQLite stores as NULL.
        }
        ++position;
    }
}

void fillTable(SQLite::Database& connection, const std::string& name, size_t columns,
               const std::function<void(const RowSink&)>& fill) {
    SQLite::Transaction transaction(connection);
    SQLite::Statement insert(connection, "INSERT INTO " + name + " VALUES (" +
                                             join(std::vector<std::string>(columns, "?"), ",") + ")");
    fill([&](const Row& cells) {
        bindRow(insert, cells);
        insert.exec();
    });
    transaction.commit();
}

void readRows(SQLite::Database& connection, SQLite::Statement& statement, const RowSink& sink,
              const Job& job) {
    const auto isStopped = [](void* stop) { return static_cast<std::atomic<bool>*>(stop)->load() ? 1 : 0; };
    sqlite3_progress_handler(connection.getHandle(), 10'000, isStopped, job.stop.get());
    const std::shared_ptr<sqlite3> handled(connection.getHandle(), [](sqlite3* handle) {
        sqlite3_progress_handler(handle, 0, nullptr, nullptr);
    });
    Row cells(statement.getColumnCount());
    try {
        while (!job.stopped() && statement.executeStep()) {
            std::ranges::generate(
                cells, [&, column = 0]() mutable { return cellOf(statement.getColumn(column++)); });
            sink(cells);
        }
    } catch (const SQLite::Exception&) {
        if (!job.stopped()) {
            throw;
        }
    }
    if (job.stopped()) {
        throw Stopped();
    }
}

} // namespace fusebench
