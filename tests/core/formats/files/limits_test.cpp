#include "core/formats/files/limits.h"

#include "core/formats/files/archive_budget.h"
#include "core/formats/files/file_tree.h"
#include "core/formats/files/safetensors.h"
#include "core/formats/inductor/best_config.h"
#include "core/formats/inductor/provenance.h"
#include "core/formats/inductor/wrapper.h"
#include "core/formats/profile/kineto.h"
#include "core/formats/profile/memory_snapshot.h"
#include "core/formats/python/fx_readable.h"
#include "core/formats/python/pickle.h"
#include "core/formats/python/python_expression.h"
#include "core/formats/trace/torch_trace.h"
#include "core/graph/bind.h"
#include "tests/helpers/archives.h"

#include <cstring>
#include <gmock/gmock.h>
#include <utility>

namespace fusebench {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string repeated(std::string_view text, int64_t times) {
    std::string all;
    for (int64_t i = 0; i < times; ++i) {
        all += text;
    }
    return all;
}

std::string refusalOf(const std::function<void()>& read) {
    try {
        read();
    } catch (const InputError& error) {
        return error.what();
    }
    return "nothing was refused";
}

auto names(const Limit& limit) {
    return HasSubstr(limit.refusal());
}

std::string wrapperWith(const std::string& body, const std::string& before = "") {
    return before + "def call(args):\n    a, = args\n" + body + "    return (a, )\n";
}

TEST(Limits, RefusalGivesTheFileAndTheValue) {
    EXPECT_NO_THROW(limits::graphNodes.check(1'000'000));
    EXPECT_EQ(refusalOf([] { limits::graphNodes.check(1'000'001, "g.py", 7); }),
              "g.py:7: the graph is over the limit of 1000000 nodes");
}

TEST(Limits, HugeFileIsRefusedUnread) {
    InputFile file("f", limits::wholeFile.most + 1, [](char* target, size_t) { return *target = 1; });
    EXPECT_THAT(refusalOf([&] { file.readAll(); }), names(limits::wholeFile));
    EXPECT_EQ(file.bytesRead(), 0);
}

TEST(Limits, NodesAreCountedBeforeTheyAreParsed) {
    const std::string text = "def forward(self):\n" + repeated(" a = ?\n", limits::graphNodes.most + 1);
    EXPECT_THAT(refusalOf([&] { readFxGraph(text, "g"); }), names(limits::graphNodes));
}

TEST(Limits, ExpressionsNestOnlySoFar) {
    EXPECT_NO_THROW(parsePythonExpression(repeated("[", 150) + repeated("]", 150)));
    EXPECT_NO_THROW(parsePythonExpression("[" + repeated("a.b + f(c)[0] * 2, ", 1000) + "]"));
    // In the last, no bracket and no sum is too long by itself.
    for (const std::string& code :
         {repeated("[", 100'000), repeated("-", 100'000), repeated("a+", 100'000),
          "a" + repeated("[0]", 100'000), repeated("(", 90) + "a" + repeated(repeated("+a", 90) + ")", 90)}) {
        EXPECT_THAT(refusalOf([&] { parsePythonExpression(code); }), names(limits::codeNesting));
    }
}

TEST(Limits, JsonNestsOnlySoFar) {
    const std::string list = repeated("[", 100'000) + repeated("]", 100'000);
    const std::string object = "{\"a\": " + list + "}";
    EXPECT_THAT(refusalOf([&] { readProvenance(object, "p"); }), names(limits::jsonNesting));
    EXPECT_THAT(refusalOf([&] { writeBestConfig(object, {}, ""); }), names(limits::jsonNesting));
    EXPECT_THAT(refusalOf([&] { readBestConfig(object, "b"); }), names(limits::bestConfig));
    InputFile trace("t", R"(V1 a.py:1] {"artifact": {"name": "recompile_reasons"}, "has_payload": "0"})"
                         "\n\t" +
                             list + "\n" +
                             R"(V1 a.py:1] {"artifact": {"name": "recompile_reasons"}, "has_payload": "0"})"
                             "\n");
    EXPECT_THAT(refusalOf([&] { readTorchTrace(trace, [](TraceCompilation&&) {}, {}); }),
                HasSubstr("t:1: " + limits::jsonNesting.refusal()));
    EXPECT_NO_THROW(checkJsonNesting("[\"\\\"" + list + "\"]"));
}

TEST(Limits, EndlessValueEndsAProfile) {
    const auto read = [start = R"([{"name": ")"s](char* target, size_t capacity) mutable {
        std::memset(target, 'x', capacity);
        std::exchange(start, "").copy(target, capacity);
        return capacity;
    };
    InputFile file("p", std::nullopt, read);
    EXPECT_THAT(refusalOf([&] { readProfile(file, {}); }), names(limits::jsonValue));
}

TEST(Limits, PicklesNestOnlySoFar) {
    const std::string bytes = "\x80\x02" + repeated("(", 2000);
    EXPECT_THAT(refusalOf([&] { Pickle(bytes, "p", {}); }), names(limits::pickleNesting));
}

TEST(Limits, SharedPartsCannotBlowUpASnapshot) {
    const auto text = [](const std::string& value) {
        return "\x8c"s + static_cast<char>(value.size()) + value;
    };
    const std::string longName = "X\0\0\1\0"s + repeated("n", 1 << 16);
    const std::string frame = "}(" + text("filename") + text("a.py") + text("name") + longName + "u";
    // "2" repeats the last object.
    const std::string block = "}(" + text("state") + text("active_allocated") + text("size") + "K\1" +
                              text("frames") + "(" + frame + repeated("2", 10'000) + "lu";
    const std::string bytes = "\x80\x02}(" + text("segments") + "(}(" + text("address") + "K\1" +
                              text("blocks") + "(" + block + "lulu.";
    EXPECT_THAT(refusalOf([&] { readMemorySnapshot(bytes, "m", {}); }), names(limits::snapshotExpansion));
}

TEST(Limits, TensorsCannotShareTheirBytes) {
    const std::string entry = R"({"dtype": "U8", "shape": [4], "data_offsets": [0, 4]})";
    const std::string header = "{\"a\": " + entry + ", \"b\": " + entry + "}";
    const std::string bytes = static_cast<char>(header.size()) + std::string(7, '\0') + header + "1234";
    EXPECT_THAT(refusalOf([&] { readSafetensors(bytes, "s"); }), HasSubstr("overlap"));
}

TEST(Limits, WrapperCannotMultiplyItsWork) {
    const auto refusal = [](const std::string& text) {
        return refusalOf([&] { readWrapper(text, "w", {}, {}); });
    };
    EXPECT_THAT(refusal(wrapperWith(repeated("    a = [a, a]\n", 60))), names(limits::wrapperSteps));
    EXPECT_THAT(refusal(wrapperWith(repeated("    a = [a]\n", 300))), names(limits::codeNesting));
    const auto functions = [](int depth, int calls) {
        std::string text = "def f0(a):\n    return a\n";
        for (int i = 1; i <= depth; ++i) {
            text += "def f" + std::to_string(i) + "(a):\n" +
                    repeated("    f" + std::to_string(i - 1) + "(a)\n", calls);
        }
        return text;
    };
    EXPECT_THAT(refusal(wrapperWith("    f60(a)\n", functions(60, 2))), names(limits::wrapperSteps));
    EXPECT_THAT(refusal(wrapperWith("    f300(a)\n", functions(300, 1))), names(limits::codeNesting));
}

TEST(Limits, SizesCannotOverflow) {
    for (const auto& [sizes, words] :
         {std::pair("4294967296, 4294967296", "overflows"), {"4294967296, 65536", "64 TiB"}}) {
        const std::string graph = "def forward(self, a: \"f32["s + sizes + "]\"):\n    return (a,)\n";
        EXPECT_THAT(refusalOf([&] { bindSizes(readFxGraph(graph, "g"), {}); }), HasSubstr(words));
    }
    const std::string text =
        wrapperWith("    a = empty_strided((4294967296, 65536), (65536, 1), torch.float32)\n");
    EXPECT_THAT(refusalOf([&] { readWrapper(text, "w", {}, {}); }), HasSubstr("64 TiB"));
}

const std::string zeros(limits::mebibyte, '\0');

class ArchiveLimits : public testing::Test {
protected:
    /// The paths of the files, of which it reads only the heads unless `whole`.
    std::vector<std::string> walk(const Path& path, bool whole = true) {
        std::vector<std::string> paths;
        std::string block(limits::mebibyte, '\0');
        const auto visit = [&](InputFile& file) {
            paths.push_back(file.path().substr(root.path().string().size() + 1));
            while (whole && file.read(block.data(), block.size()) > 0) {
            }
            bytesRead += file.bytesRead();
        };
        forEachFile(path, visit, {.warn = [&](const std::string& text) { warnings.push_back(text); }});
        return paths;
    }

    Path put(const std::string& bytes) const {
        writeFile(root.path() / "a", bytes);
        return root.path() / "a";
    }

    TemporaryFolder root;
    std::vector<std::string> warnings;
    int64_t bytesRead = 0;
};

TEST_F(ArchiveLimits, BombIsRefusedAtAnyDepth) {
    const std::string bomb = repeated(gzip(zeros), 1024);
    const std::string nested =
        pack(ARCHIVE_FORMAT_TAR_GNUTAR, ARCHIVE_FILTER_ZSTD, {{"one", bomb}, {"two", bomb}});
    for (const std::string& bytes : {bomb, gzip(bomb), nested}) {
        EXPECT_THAT(refusalOf([&] { walk(put(bytes)); }), names(limits::archiveExpansion));
    }
    EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(ArchiveLimits, BombIsRefusedThoughNobodyReadsIt) {
    for (const auto& [format, filter] : {std::pair(ARCHIVE_FORMAT_TAR_GNUTAR, ARCHIVE_FILTER_ZSTD),
                                         {ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE}}) {
        const Path path = put(pack(format, filter, {{"zeros", zeros, 110}}));
        EXPECT_THAT(refusalOf([&] { walk(path, false); }), names(limits::archiveExpansion)) << format;
    }
}

TEST_F(ArchiveLimits, BombInAFolderCostsOnlyItself) {
    put(gzip(repeated(gzip(zeros), 1024)));
    writeFile(root.path() / "b", "text");
    EXPECT_THAT(walk(root.path()), testing::Contains("b"));
    EXPECT_THAT(warnings, ElementsAre(names(limits::archiveExpansion)));
}

TEST_F(ArchiveLimits, RepetitiveLogIsNoBomb) {
    const std::string log =
        repeated("V1225 09:15:38.786000 [__fusion] cannot fuse op1 with op2: no shared data\n", 15'000);
    const std::string packed = gzip(log);
    ASSERT_GT(log.size() / packed.size(), 250U);
    walk(put(repeated(packed, 200)));
    EXPECT_EQ(bytesRead, std::ssize(log) * 200);
}

TEST_F(ArchiveLimits, HonestBytesCannotPayForABomb) {
    ArchiveBudget budget("a");
    budget.addPacked(1024 * limits::mebibyte);
    EXPECT_THAT(refusalOf([&] { budget.addUnpacked(0, limits::expansionGraceBytes + 1); }),
                names(limits::archiveExpansion));
}

TEST_F(ArchiveLimits, MembersOfNestedArchivesAddUp) {
    const std::string zip = pack(ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE,
                                 std::vector<Member>(1000, {.name = "x", .symlinkTo = "x"}));
    const Path path =
        put(pack(ARCHIVE_FORMAT_TAR_GNUTAR, ARCHIVE_FILTER_ZSTD, std::vector<Member>(201, {"zip", zip})));
    EXPECT_THAT(refusalOf([&] { walk(path); }), names(limits::archiveMembers));
}

TEST_F(ArchiveLimits, MembersStayBelowTheArchive) {
    const std::vector<Member> members{
        {"../up", "1"}, {"/etc/root", "2"}, {"b/../../../c", "3"}, {"..\\d", "4"}, {"..", "5"}};
    for (const int format : {ARCHIVE_FORMAT_TAR_GNUTAR, ARCHIVE_FORMAT_ZIP}) {
        EXPECT_THAT(walk(put(pack(format, ARCHIVE_FILTER_NONE, members))),
                    ElementsAre("a/up", "a/etc/root", "a/b/c", "a/d", "a/unnamed"));
    }
    const Path path =
        put(pack(ARCHIVE_FORMAT_TAR_GNUTAR, ARCHIVE_FILTER_NONE, {{repeated("b/", 3000) + "c", "1"}}));
    EXPECT_THAT(refusalOf([&] { walk(path); }), names(limits::memberName));
}

TEST_F(ArchiveLimits, LinksInAnArchiveAreNotFollowed) {
    const Path path = put(pack(ARCHIVE_FORMAT_TAR_GNUTAR, ARCHIVE_FILTER_NONE,
                               {{.name = "loop", .symlinkTo = "loop"},
                                {.name = "out", .symlinkTo = ".."},
                                {.name = "hard", .hardlinkTo = "../a"},
                                {"out/x", "1"}}));
    EXPECT_THAT(walk(path), ElementsAre("a/out/x"));
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(root.path()), {}), 1);
}

TEST_F(ArchiveLimits, LinksOnDiskCannotLoop) {
    put("text");
    std::filesystem::create_symlink("self", root.path() / "self");
    std::filesystem::create_symlink(".", root.path() / "here");
    EXPECT_THAT(walk(root.path()), ElementsAre("a"));
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("self: cannot be read")));
}

} // namespace
} // namespace fusebench
