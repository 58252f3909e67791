#include "core/formats/files/file_tree.h"

#include "core/support/error.h"
#include "tests/helpers/archives.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

namespace fusebench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using Files = std::vector<std::pair<std::string, std::string>>;

std::string numberedLines() {
    std::string text;
    for (int i = 0; i < 30000; ++i) {
        text += std::to_string(i) + "\n";
    }
    return text;
}

class FileTree : public testing::Test {
protected:
    FileTree() {
        job.warn = [this](const std::string& warning) { warnings.push_back(warning); };
    }

    void put(const std::string& name, const std::string& bytes) const {
        makeFolders((root.path() / name).parent_path());
        writeFile(root.path() / name, bytes);
    }

    Files walk(const std::string& name = "") {
        Files files;
        const auto visit = [&](InputFile& file) {
            if (file.head() == "bad") {
                throw InputError(file.path(), 1, "is bad");
            }
            std::string bytes = file.readAll();
            files.emplace_back(file.path().substr(root.path().string().size() + 1), std::move(bytes));
        };
        forEachFile(root.path() / name, visit, job);
        return files;
    }

    TemporaryFolder root;
    Job job;
    std::vector<std::string> warnings;
};

TEST_F(FileTree, WalksFoldersInOrderPastLoopsPipesAndLitter) {
    put("run/z", "1");
    put("run/deep/é x", "2");
    put("empty", "");
    put("run/._z", "litter");
    put("__MACOSX/run/z", "litter");
    std::filesystem::create_directory_symlink(root.path(), root.path() / "run/loop");
    std::filesystem::create_directory_symlink(root.path() / "run", root.path() / "latest");
    ASSERT_EQ(mkfifo((root.path() / "pipe").c_str(), 0600), 0);
    EXPECT_THAT(walk(), ElementsAre(Pair("empty", ""), Pair("run/deep/é x", "2"), Pair("run/z", "1")));
    EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(FileTree, KnowsArchivesByContent) {
    const std::vector<Member> members{
        {"./run/é.py", "1"}, {"__MACOSX/run/._a", "litter"}, {"run/long", numberedLines()}};
    const Files expected{{"packed/run/é.py", "1"}, {"packed/run/long", numberedLines()}};
    for (const int filter : {ARCHIVE_FILTER_NONE, ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_XZ,
                             ARCHIVE_FILTER_BZIP2, ARCHIVE_FILTER_ZSTD}) {
        put("packed", pack(ARCHIVE_FORMAT_TAR_GNUTAR, filter, members));
        EXPECT_TRUE(walk("packed") == expected) << filter;
    }
    put("packed", pack(ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE, members));
    EXPECT_TRUE(walk("packed") == expected);
    EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(FileTree, OpensNestedArchivesAndAppendedStreams) {
    const std::string tar =
        pack(ARCHIVE_FORMAT_TAR_GNUTAR, ARCHIVE_FILTER_GZIP, {{"log.gz", gzip("one ") + gzip("two")}});
    put("a.zip", pack(ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE, {{"b.tgz", tar}}));
    EXPECT_THAT(walk(), ElementsAre(Pair("a.zip/b.tgz/log.gz", "one two")));
}

TEST_F(FileTree, RefusesEndlessNesting) {
    std::string bytes = "core";
    for (int i = 0; i < 12; ++i) {
        bytes = gzip(bytes);
    }
    put("onion.gz", bytes);
    EXPECT_THROW(walk("onion.gz"), InputError);
}

TEST_F(FileTree, OneBadFileDoesNotStopTheRest) {
    put("a", "bad");
    put("b.gz", gzip("text").substr(0, 10));
    put("c.zip", pack(ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE, {{"x", "bad"}, {"y", "good"}}));
    EXPECT_THAT(walk(), ElementsAre(Pair("c.zip/y", "good")));
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("a:1: is bad"), HasSubstr("b.gz: cannot be unpacked"),
                                      HasSubstr("c.zip/x:1: is bad")));
}

TEST_F(FileTree, ThrowsForTheFileThatWasNamed) {
    put("a", "bad");
    put("a.gz", gzip("bad"));
    EXPECT_THROW(walk("a"), InputError);
    EXPECT_THROW(walk("a.gz"), InputError);
    EXPECT_THROW(walk("missing"), InputError);
}

TEST_F(FileTree, KeepsTheStartOfAnInterruptedDownload) {
    const std::string packed = gzip(numberedLines());
    put("log.gz", packed.substr(0, packed.size() / 2));
    const Files files = walk("log.gz");
    ASSERT_EQ(files.size(), 1U);
    EXPECT_GT(files[0].second.size(), numberedLines().size() / 3);
    EXPECT_TRUE(numberedLines().starts_with(files[0].second));
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("cut off")));
}

TEST_F(FileTree, StopsWhenAsked) {
    put("a", "1");
    *job.stop = true;
    EXPECT_THROW(walk(), Stopped);
}

} // namespace
} // namespace fusebench
