// One connection to a Fusebench database. It is for one thread at a time.
#pragma once

#include "core/support/files.h"
#include "core/support/job.h"

#include <cstdint>
#include <functional>
#include <memory>

namespace SQLite { // NOLINT(readability-identifier-naming)
class Database;
}

namespace fusebench {

/// A row's id. 0 means that the thing is not stored.
using RowId = std::int64_t;

/// The format that this program writes. Raising it needs resources/sql/schema_N.sql, which migrates.
constexpr int schemaVersion = 3;

class Database {
public:
    enum class Access : std::uint8_t {
        Read,  ///< Creates nothing, and changes only its format. A missing file reads as an empty database.
        Write, ///< Creates the file, for its owner alone, and its folder, if need be.
        /// The same, but of a file that cannot be written it takes a private copy. For work that is of use
        /// unstored.
        WriteOrCopy,
    };

    /// Throws InputError, and leaves the file alone, if it is not one of ours or is from a later version.
    /// One of an earlier format is migrated, after a copy to PATH.format-N.bak. To read one that cannot be
    /// written, a private copy is migrated instead.
    Database(Path path, Access access);
    /// Throws as opening it for writing would, but creates nothing.
    static void checkWritable(const Path& path);
    /// How long this program's later connections wait for another's lock, in place of a minute.
    static void setPatience(int seconds);
    ~Database();
    Database(const Database&) = delete;
    Database& operator=(const Database&) = delete;

    /// All of `work` is stored, or none of it. Within another transaction it is part of that one.
    void transaction(const std::function<void()>& work);

    /// From now on, another program's lock is waited for until the job stops, and not just for a minute.
    void waitForOthers(const Job& job);

    /// Rewrites the file, so that nothing which was deleted is left in it.
    void compact();
    /// The copies that migrations have left beside it.
    std::vector<Path> backups() const;

    const Path& path() const { return path_; }
    /// Whether it is a private copy, whose changes end with it.
    bool isCopy() const { return isCopy_; }
    /// For the store's own files; see sql.h.
    SQLite::Database& connection() const { return *connection_; }

private:
    int storedVersion() const;
    void upgrade();
    void takeCopy();

    Path path_;
    Job waiter_;
    std::unique_ptr<SQLite::Database> connection_;
    bool inTransaction_ = false;
    bool isCopy_ = false;
};

/// $FUSEBENCH_DB, or else fusebench/fusebench.db under the XDG data folder.
Path defaultDatabasePath();

} // namespace fusebench
