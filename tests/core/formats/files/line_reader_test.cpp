#include "core/formats/files/line_reader.h"

#include <gmock/gmock.h>

namespace fusebench {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

std::vector<std::string> linesOf(InputFile& file) {
    LineReader reader(file);
    std::vector<std::string> lines;
    while (const auto line = reader.next()) {
        lines.emplace_back(*line);
    }
    return lines;
}

std::vector<std::string> linesOf(const std::string& bytes) {
    InputFile file("a.log", bytes);
    return linesOf(file);
}

TEST(LineReader, KnowsEveryLineEnd) {
    EXPECT_THAT(linesOf("a\nb\r\nc\rd\n\n\te\r"), ElementsAre("a", "b", "c", "d", "", "\te"));
    EXPECT_THAT(linesOf(""), ElementsAre());
}

TEST(LineReader, TellsALineThatIsCutOff) {
    InputFile file("a.log", "whole\nhal");
    LineReader reader(file);
    EXPECT_EQ(reader.next(), "whole");
    EXPECT_TRUE(reader.lastLineWasComplete());
    EXPECT_EQ(reader.next(), "hal");
    EXPECT_EQ(reader.next(), std::nullopt);
    EXPECT_FALSE(reader.lastLineWasComplete());
    EXPECT_EQ(reader.lineNumber(), 2);
}

TEST(LineReader, DecodesAsPeopleSave) {
    EXPECT_THAT(linesOf("\xef\xbb\xbfé\n"), ElementsAre("é"));
    EXPECT_THAT(linesOf("caf\xe9\n"), ElementsAre("café"));
    EXPECT_THAT(linesOf("\x1b[1;32mfast\x1b[39mer\x1b[3"), ElementsAre("faster"));
    EXPECT_THAT(linesOf("\xff\xfex\0\r\0\n\0\xe9\0"s), ElementsAre("x", "é"));
    EXPECT_THAT(linesOf("\xfe\xff\0x\0\n\0\xe9"s), ElementsAre("x", "é"));
}

TEST(LineReader, JoinsWhatReadsSplit) {
    constexpr size_t count = 10000;
    std::string bytes = "\xff\xfe";
    for (size_t i = 0; i < count; ++i) {
        bytes += "x\0\x3d\xd8\x00\xde\r\0\n\0"s;
    }
    size_t at = 0;
    InputFile file("a.log", std::nullopt, [&](char* target, size_t capacity) {
        const size_t length = bytes.copy(target, std::min<size_t>(capacity, 3), at);
        at += length;
        return length;
    });
    EXPECT_EQ(linesOf(file), std::vector<std::string>(count, "x😀"));
}

TEST(LineReader, ReadsLinesLongerThanItsBuffer) {
    const std::string line(1'000'000, 'x');
    EXPECT_TRUE(linesOf("a\n" + line + "\nb") == (std::vector<std::string>{"a", line, "b"}));
}

TEST(DecodedHead, ConsumesNothingAndIsEmptyForBinaryData) {
    InputFile text("a.log", "a\r\nb");
    EXPECT_EQ(decodeText(text.head()).value_or(""), "a\nb");
    EXPECT_EQ(text.readAll(), "a\r\nb");
    InputFile binary("a.pickle", "\x80\x04\x95\0\0"s);
    EXPECT_EQ(decodeText(binary.head()).value_or(""), "");
}

} // namespace
} // namespace fusebench
