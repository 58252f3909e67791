#include "core/store/database.h"

#include "core/store/dumps.h"
#include "core/store/sql.h"
#include "core/support/resources.h"

#include <SQLiteCpp/Backup.h>
#include <fmt/core.h>
#include <sqlite3.h>
#include <unistd.h>

namespace fusebench {
namespace {

namespace fs = std::filesystem;

constexpr int applicationId = 0x46427731; // "FBw1"
std::atomic<int> busyMilliseconds = 60'000;
constexpr const char* notOurs = "this is not a Fusebench database";
constexpr fs::perms ownerOnly = fs::perms::owner_read | fs::perms::owner_write;

Path backupOf(const Path& file, int version) {
    return fmt::format("{}.format-{}.bak", file.string(), version);
}

// The journal stays in its default mode: a write-ahead log does not work on the network file
// systems that hold many users' homes.
std::unique_ptr<SQLite::Database> connect(const std::string& file, int flags) {
    auto connection = std::make_unique<SQLite::Database>(file, flags, busyMilliseconds);
    // Whoever left a write-ahead log, it is not for us to fold it into a file that we may yet refuse.
    if (std::error_code ignored; Path(file).is_absolute() && fs::exists(file + "-wal", ignored)) {
        sqlite3_db_config(connection->getHandle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    }
    connection->exec("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON");
    return connection;
}

/// Through SQLite, since closing the file in any other way would drop this process's locks on it.
void backUp(const Path& file, const Path& backup) {
    const Path partial = backup.string() + ".partial";
    std::error_code error;
    fs::remove(partial, error);
    try {
        SQLite::Database source(file.string(), SQLite::OPEN_READONLY, busyMilliseconds);
        SQLite::Database copy(partial.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
        fs::permissions(partial, ownerOnly, error);
        SQLite::Backup(copy, source).executeStep();
        fs::rename(partial, backup);
    } catch (const std::runtime_error& failure) {
        fs::remove(partial, error);
        throw WorkError(fmt::format("{} is of an earlier format, and its backup {} cannot be written: {}",
                                    file.string(), backup.string(), failure.what()));
    }
}

} // namespace

Database::Database(Path path, Access access) : path_(std::move(path)) {
    std::error_code ignored;
    if (path_.empty() || fs::is_directory(path_, ignored)) {
        throw InputError(fmt::format("the database must be a file, and '{}' is not", path_.string()));
    }
    if (fs::file_size(path_, ignored) == 1) { // SQLite takes that for an empty database.
        throw InputError(path_.string(), 0, notOurs);
    }
    // An absolute path cannot be taken for ":memory:" or a URI.
    const Path file = fs::absolute(path_);
    const bool exists = fs::exists(file, ignored);
    // SQLite keeps its journal beside the file.
    const Path folder = fs::weakly_canonical(file, ignored).parent_path();
    const bool isReadOnly =
        exists && (::access(file.c_str(), W_OK) != 0 || ::access(folder.c_str(), W_OK) != 0);
    try {
        if (exists) {
            // Not read-only: only a writable connection can roll back what a killed writer left.
            connection_ = connect(file, SQLite::OPEN_READWRITE);
        } else if (access != Access::Read) {
            fs::create_directories(file.parent_path(), ignored);
            connection_ = connect(file, SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
        }
        if (access == Access::Read && (!connection_ || storedVersion() == 0)) {
            connection_ = connect(":memory:", SQLite::OPEN_READWRITE);
        }
        const int version = storedVersion();
        if (isReadOnly && access == Access::Write) {
            throw InputError(path_.string(), 0,
                             "it is read-only, and this command stores its results; give a copy with --db");
        }
        if (isReadOnly && (version < schemaVersion || access == Access::WriteOrCopy)) {
            takeCopy();
        } else if (version == 0 && access != Access::Read) {
            fs::permissions(file, ownerOnly, ignored); // While it is still empty.
        }
        if (version < schemaVersion) {
            transaction([this] { upgrade(); });
        }
        if (version > 0 && version < schemaVersion && !isCopy_) {
            connection_->tryExec("VACUUM"); // Its free pages may hold what the migration masks.
        }
    } catch (const SQLite::Exception& error) {
        const bool isForeign = error.getErrorCode() == SQLITE_NOTADB;
        throw InputError(path_.string(), 0,
                         isForeign ? notOurs : fmt::format("cannot be opened: {}", error.what()));
    }
}

void Database::checkWritable(const Path& path) {
    std::error_code ignored;
    const Database opened(path, fs::exists(path, ignored) ? Access::Write : Access::Read);
}

void Database::setPatience(int seconds) {
    busyMilliseconds = 1000 * seconds;
}

Database::~Database() = default;

int Database::storedVersion() const {
    SQLite::Statement header(*connection_,
                             "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) "
                             "FROM pragma_application_id, pragma_user_version");
    header.executeStep();
    const int owner = header.getColumn(0).getInt();
    const int version = header.getColumn(1).getInt();
    const bool isBlank = owner == 0 && version == 0 && header.getColumn(2).getInt() == 0;
    if (owner != applicationId && !isBlank) {
        throw InputError(path_.string(), 0, "this is another program's SQLite database, not Fusebench's");
    }
    if (version <= 0 && !isBlank) {
        throw InputError(path_.string(), 0,
                         fmt::format("this database is damaged: there is no format {}", version));
    }
    if (version > schemaVersion) {
        throw InputError(
            path_.string(), 0,
            fmt::format("a later Fusebench wrote this database (format {}); this one reads up to format {}",
                        version, schemaVersion));
    }
    return version;
}

void Database::upgrade() {
    // Asked again within the transaction, since another program may have been first.
    const int stored = storedVersion();
    if (const Path file = sqlite3_db_filename(connection_->getHandle(), "main");
        stored > 0 && stored < schemaVersion && !file.empty()) {
        backUp(file, backupOf(file, stored));
    }
    for (int version = stored + 1; version <= schemaVersion; ++version) {
        connection_->exec(std::string(resource(fmt::format("sql/schema_{}.sql", version))));
    }
    if (stored > 0 && stored < 3) {
        maskStoredSecrets(*this);
    }
    connection_->exec(
        fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", applicationId, schemaVersion));
}

void Database::takeCopy() {
    auto copy = connect("", SQLite::OPEN_READWRITE); // With no name, it is a temporary file.
    SQLite::Backup(*copy, *connection_).executeStep();
    connection_ = std::move(copy);
    isCopy_ = true;
}

std::vector<Path> Database::backups() const {
    std::vector<Path> found;
    for (int version = 1; version < schemaVersion; ++version) {
        const Path backup = backupOf(sqlite3_db_filename(connection_->getHandle(), "main"), version);
        if (std::error_code ignored; fs::exists(backup, ignored)) {
            found.push_back(backup);
        }
    }
    return found;
}

void Database::compact() {
    execute(*this, "VACUUM");
}

void Database::transaction(const std::function<void()>& work) {
    if (inTransaction_) {
        work();
        return;
    }
    // IMMEDIATE takes the lock first, so two writers wait for each other and never deadlock.
    execute(*this, "BEGIN IMMEDIATE");
    inTransaction_ = true;
    try {
        work();
        execute(*this, "COMMIT");
        inTransaction_ = false;
    } catch (...) {
        inTransaction_ = false;
        connection_->tryExec("ROLLBACK");
        throw;
    }
}

void Database::waitForOthers(const Job& job) {
    waiter_ = job;
    const auto wait = [](void* self, int tries) {
        constexpr int triesInSecond = 100;
        constexpr int quietTries = 2 * triesInSecond;
        const Database& database = *static_cast<Database*>(self);
        if (tries == quietTries) {
            database.waiter_.warn(database.path_.string() + " is locked by another program; waiting for it");
        }
        sqlite3_sleep(1000 / triesInSecond);
        return tries < quietTries || !database.waiter_.stopped() ? 1 : 0;
    };
    sqlite3_busy_handler(connection_->getHandle(), wait, this);
}

Path defaultDatabasePath() {
    if (const char* wish = std::getenv("FUSEBENCH_DB"); wish != nullptr && *wish != '\0') {
        return wish;
    }
    const char* data = std::getenv("XDG_DATA_HOME");
    const char* home = std::getenv("HOME");
    if (data != nullptr && Path(data).is_absolute()) {
        return Path(data) / "fusebench/fusebench.db";
    }
    if (home == nullptr || *home == '\0') {
        throw InputError("HOME is not set, so there is no default database; give one with --db");
    }
    return Path(home) / ".local/share/fusebench/fusebench.db";
}

} // namespace fusebench
