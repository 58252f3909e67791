// A fixture with the program, and with real dumps of PyTorch's to give to it.
#pragma once

#include "tests/helpers/graphs.h"
#include "tests/helpers/program.h"

namespace fusebench::testing {

/// The workloads that FUSEBENCH_CORPUS names, or else those of tests/fixtures/dumps.tar.xz, unpacked there.
inline Path corpusIn(const Path& folder) {
    if (const char* corpus = std::getenv("FUSEBENCH_CORPUS")) {
        return corpus;
    }
    makeFolders(folder);
    EXPECT_EQ(runCommand({"tar", "-xf", fixture("dumps.tar.xz"), "-C", folder}).status, 0);
    return folder;
}

class DumpsTest : public ProgramTest {
protected:
    /// Unpacks a model of an archive in tests/fixtures, and returns its folder.
    std::string unpack(const std::string& model, const char* archive = "dumps.tar.xz") const {
        EXPECT_EQ(runCommand({"tar", "-xf", fixture(archive), "-C", path(""), model}).status, 0);
        return path(model);
    }

    /// A GPT-2 training step on an H100, with a profile, a snapshot, trials and measured what-ifs.
    void useGpt2Database() const {
        makeFolders(Path(database()).parent_path());
        writeFile(database(), runCommand({"xz", "-dc", fixture("databases/gpt2_train.db.xz")}).output);
    }

    /// The first file of that name under the folder, in alphabetical order.
    static std::string findFile(const Path& folder, const std::string& name) {
        std::vector<Path> found;
        for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
            if (entry.path().filename().string().starts_with(name)) {
                found.push_back(entry);
            }
        }
        return found.empty() ? "" : *std::min_element(found.begin(), found.end());
    }

    /// Some columns of a table, as a line for each row.
    std::vector<std::string> lines(const std::string& name, const std::vector<std::string>& columns,
                                   const std::vector<std::string>& flags = {}) const {
        std::vector<std::string> result;
        for (const Record& record : table(name, flags)) {
            std::string& line = result.emplace_back();
            for (const std::string& column : columns) {
                line += (&column == columns.data() ? "" : "|") + record.at(column);
            }
        }
        return result;
    }
};

} // namespace fusebench::testing
