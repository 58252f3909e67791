// A fixture that runs the fusebench program, on a database of its own.
#pragma once

#include "core/support/files.h"
#include "core/support/process.h"

#include <gmock/gmock.h>
#include <map>

namespace fusebench::testing {

using Record = std::map<std::string, std::string>;

/// A strict reader of RFC 4180, which shares nothing with our writer.
std::vector<Record> parseCsv(const std::string& text);

/// What SQLite's own check says: "ok", or the first fault.
std::string integrityOf(const Path& database);

class ProgramTest : public ::testing::Test {
protected:
    CommandResult fusebench(std::vector<std::string> arguments) const;
    /// Its standard output. The test fails if it does not succeed.
    std::string succeed(const std::vector<std::string>& arguments) const;
    std::vector<Record> table(const std::string& name, std::vector<std::string> flags = {}) const;
    /// Exit status 2, one line that has `cause` in it, and the database as it was.
    void expectRefused(const std::vector<std::string>& arguments, const std::string& cause) const;

    /// Writes a file under the test's folder, and returns its path.
    std::string write(const std::string& name, const std::string& bytes) const;
    std::string path(const std::string& name) const { return folder_.path() / name; }
    std::string database() const { return path("data/test.db"); }

private:
    TemporaryFolder folder_;
};

} // namespace fusebench::testing
