#include "tests/helpers/program.h"

#include "core/support/text.h"

#include <SQLiteCpp/SQLiteCpp.h>

namespace fusebench::testing {

std::vector<Record> parseCsv(const std::string& text) {
    std::vector<std::vector<std::string>> rows{{""}};
    bool quoted = false;
    for (size_t i = 0; i < text.size(); ++i) {
        if (text[i] == '"' && (!quoted || text[i + 1] != '"')) {
            quoted = !quoted;
        } else if (!quoted && text[i] == ',') {
            rows.back().emplace_back();
        } else if (!quoted && text.compare(i, 2, "\r\n") == 0) {
            rows.push_back({""});
            ++i;
        } else {
            EXPECT_TRUE(quoted || text[i] != '\n');
            rows.back().back() += text[text[i] == '"' ? i++ : i];
        }
    }
    std::vector<Record> records;
    for (size_t row = 1; row + 1 < rows.size(); ++row) {
        EXPECT_EQ(rows[row].size(), rows[0].size());
        Record& record = records.emplace_back();
        for (size_t column = 0; column < rows[row].size(); ++column) {
            record[rows[0].at(column)] = rows[row][column];
        }
    }
    return records;
}

std::string integrityOf(const Path& database) {
    SQLite::Database connection(database.string(), SQLite::OPEN_READWRITE, 60'000);
    return SQLite::Statement(connection, "PRAGMA foreign_key_check").executeStep()
               ? "a row refers to one that is missing"
               : connection.execAndGet("PRAGMA integrity_check").getString();
}

CommandResult ProgramTest::fusebench(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin() + (arguments.empty() ? 0 : 1), {"--db", database(), "--quiet"});
    arguments.insert(arguments.begin(), programFolder() / "fusebench");
    return runCommand(arguments);
}

std::string ProgramTest::succeed(const std::vector<std::string>& arguments) const {
    const CommandResult result = fusebench(arguments);
    EXPECT_EQ(result.status, 0) << join(arguments, " ") << ": " << result.errors;
    return result.output;
}

std::vector<Record> ProgramTest::table(const std::string& name, std::vector<std::string> flags) const {
    flags.insert(flags.begin(), {"export", name});
    return parseCsv(succeed(flags));
}

void ProgramTest::expectRefused(const std::vector<std::string>& arguments, const std::string& cause) const {
    SCOPED_TRACE(join(arguments, " "));
    const auto contents = [&] { return std::filesystem::exists(database()) ? readFile(database()) : "none"; };
    const std::string before = contents();
    const CommandResult result = fusebench(arguments);
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.errors, ::testing::HasSubstr(cause));
    EXPECT_EQ(std::count(result.errors.begin(), result.errors.end(), '\n'), 1) << result.errors;
    EXPECT_TRUE(contents() == before) << "the database changed";
}

std::string ProgramTest::write(const std::string& name, const std::string& bytes) const {
    makeFolders(Path(path(name)).parent_path());
    writeFile(path(name), bytes);
    return path(name);
}

} // namespace fusebench::testing
