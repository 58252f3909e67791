// The commands that the manual shows, as a new user would type them beside a train.py.
#include "tests/helpers/triton.h"

#include "core/tables/tables.h"

#include <regex>
#include <set>

namespace fusebench::testing {
namespace {

class Manual : public TritonTest {
protected:
    /// Each once, the README's first.
    static std::vector<std::string> commands() {
        std::set<Path> pages;
        std::ranges::copy(std::filesystem::directory_iterator(sourceFolder() / "docs"),
                          std::inserter(pages, pages.end()));
        pages.insert(sourceFolder() / "README.md");
        pages.erase(sourceFolder() / "docs/tutorial.md");
        std::vector<std::string> found;
        for (const Path& page : pages) {
            const std::string text = page.extension() == ".md" ? readFile(page) : "";
            for (const std::string_view line : split(text, '\n')) {
                const std::string command(trim(line.substr(0, line.find(" #"))));
                if (line.starts_with("fusebench ") && std::ranges::count(found, command) == 0) {
                    found.push_back(command);
                }
            }
        }
        // These make runs of their own, which would then be the latest.
        std::ranges::stable_partition(found, [](const std::string& each) {
            const std::array words{"--run ", " compare ", " optimize "};
            return std::ranges::none_of(
                words, [&](const char* word) { return each.find(word) != std::string::npos; });
        });
        return found;
    }

    /// By command: its status, and words of its message.
    static std::map<std::string, std::pair<int, std::string>> expectedFailures() {
        const std::pair noGpu(2, "there is no GPU for cuda:0");
        const std::pair noHost(1, "there is no such host here");
        return {
            {"fusebench tune --origin inductor", {2, "are tuned on a GPU, and not on cpu"}},
            {"fusebench apply -o tuned", {2, "no kernel of Inductor's has been tuned"}},
            {"fusebench verify --module tuned -- python train.py", {2, "tuned: No such file or directory"}},
            {"fusebench compile --graph forward --split amax,sub --device cuda:0", noGpu},
            {"fusebench explain '*softmax*' --device cuda:0", noGpu},
            {"fusebench tune --device cuda:0,ssh://node1/cuda:0,ssh://node1/cuda:1", noGpu},
            {"fusebench devices --device ssh://node1", noHost},
            {"fusebench tune --launcher \"srun --gres=gpu:1 -c 16\" --workers 4", noHost},
            {"fusebench capture --device ssh://node1/cuda:0 --chdir project -- python train.py", noHost},
        };
    }

    /// In the test's folder, with its bin/ and our programs first in the path.
    CommandResult type(const std::string& command) const {
        return runCommand({"env", "-C", path(""), "CUDA_VISIBLE_DEVICES=", "XDG_DATA_HOME=" + path("data"),
                           "TORCHINDUCTOR_CACHE_DIR=" + path("cache"),
                           "PATH=" + path("bin") + ":" + programFolder().string() + ":" + std::getenv("PATH"),
                           "sh", "-ec", command});
    }

    void writeProgram(const std::string& name, const std::string& script) const {
        std::filesystem::permissions(write(name, "#!/bin/sh\n" + script + "\n"),
                                     std::filesystem::perms::owner_all);
    }
};

TEST_F(Manual, ItsCommandsRun) {
    write("train.py", readFile(fixture("capture/train.py")));
    for (const char* name : {"bin/python", "nightly/bin/python"}) {
        writeProgram(name, "exec '" + torchPython().string() + "' \"$@\"");
    }
    for (const char* name : {"bin/ssh", "bin/srun"}) {
        writeProgram(name, "echo 'there is no such host here' >&2; exit 255");
    }
    // Each must get as far as what this machine lacks: a GPU, other hosts, or results from either.
    const auto expected = expectedFailures();
    ASSERT_GT(commands().size(), 20U);
    for (const std::string& command : commands()) {
        const CommandResult result = type(command);
        // Which of two equal runs is the slower is up to the machine, so the gate may rightly close.
        if (command.find("--fail-above") != std::string::npos &&
            result.errors.find("% slower: its") != std::string::npos) {
            EXPECT_EQ(result.status, 1);
            continue;
        }
        const auto [status, words] = expected.contains(command) ? expected.at(command) : std::pair(0, "");
        EXPECT_EQ(result.status, status) << command << ": " << result.errors;
        EXPECT_THAT(result.errors, ::testing::HasSubstr(words)) << command;
    }
    for (const auto& entry : expected) {
        EXPECT_THAT(commands(), ::testing::Contains(entry.first));
    }
}

TEST_F(Manual, ItsTutorialFindsTheLoaderAndSeesItGo) {
    writeProgram("bin/python", "exec '" + torchPython().string() + "' \"$@\"");
    const std::string page = readFile(sourceFolder() / "docs/tutorial.md");
    const std::regex block("```(python|sh)\n([^`]*)```");
    std::string output;
    for (std::sregex_iterator each(page.begin(), page.end(), block); each != std::sregex_iterator(); ++each) {
        if (each->str(1) == "python") {
            write("slow.py", each->str(2));
            continue;
        }
        const CommandResult result = type(each->str(2));
        EXPECT_EQ(result.status, 0) << result.errors;
        output += result.output;
    }
    EXPECT_THAT(output, ::testing::ContainsRegex("data loading: [^\n]*\n[^\n]*slow.py:31"));
    EXPECT_THAT(output, ::testing::HasSubstr("idle time for data_loading (−"));
}

TEST_F(Manual, ItsPageOfColumnsIsAsDeclared) {
    EXPECT_EQ(readFile(sourceFolder() / "docs/columns.md"), columnsPage())
        << "fusebench --print-columns writes it";
}

TEST_F(Manual, ItsLinksLeadSomewhere) {
    const std::regex link(R"(\]\(([^)#]*)#?([^)]*)\))");
    std::vector<Path> pages{sourceFolder() / "README.md"};
    std::ranges::copy(std::filesystem::directory_iterator(sourceFolder() / "docs"),
                      std::back_inserter(pages));
    for (const Path& page : pages) {
        const std::string text = page.extension() == ".md" ? readFile(page) : "";
        for (std::sregex_iterator each(text.begin(), text.end(), link); each != std::sregex_iterator();
             ++each) {
            const Path target = each->length(1) > 0 ? page.parent_path() / each->str(1) : page;
            ASSERT_TRUE(std::filesystem::exists(target)) << page << each->str();
            EXPECT_TRUE(target.extension() == ".md" || target.extension() == ".png")
                << "an installed manual lacks " << target;
            const std::regex heading("\n#+ " + replaceAll(each->str(2), "-", "[^a-z0-9\n]+") + "\\W*\n",
                                     std::regex::icase);
            EXPECT_TRUE(each->length(2) == 0 || std::regex_search(readFile(target), heading))
                << page << each->str();
        }
    }
}

} // namespace
} // namespace fusebench::testing
