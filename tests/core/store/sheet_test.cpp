#include "core/store/sheet.h"
#include "core/support/error.h"
#include "tests/helpers/graphs.h"

#include <gmock/gmock.h>

namespace fusebench::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

Sheet trials() {
    return Sheet({{"config", "time_us", "status"},
                  {{"XBLOCK=64", 9.5, "ok"},
                   {"XBLOCK=128", int64_t{100}, "ok"},
                   {"XBLOCK=256", Cell(), "fault"},
                   {"XBLOCK=512", 20.0, "OK"}}});
}

TEST(Sheet, SortsByValueWithUnknownFiguresLast) {
    EXPECT_THAT(trials().arrange({"", 1, false}, {}), ElementsAre(0, 3, 1, 2));
    EXPECT_THAT(trials().arrange({"", 1, true}, {}), ElementsAre(1, 3, 0, 2));
}

TEST(Sheet, FiltersByWordsAndComparisons) {
    const auto passing = [](const char* filter) { return trials().arrange({filter}, {}); };
    EXPECT_THAT(passing("time_us<=20"), ElementsAre(0, 3)) << "an unknown time is not a small one";
    EXPECT_THAT(passing("status=ok  time_us>9.5"), ElementsAre(1, 3));
    EXPECT_THAT(passing("status!=ok"), ElementsAre(2));
    EXPECT_THAT(passing("xblock=128"), ElementsAre(1));
    EXPECT_THAT(passing("nothing"), IsEmpty());
    EXPECT_THAT(messageOf<InputError>([&] { passing("time>5"); }), HasSubstr("no column 'time'"));
    EXPECT_THAT(messageOf<InputError>([&] { passing("time_us>5ms"); }), HasSubstr("plain number"));
}

TEST(Sheet, RowsComeBackWholeFromItsFile) {
    const auto rowAt = [](int64_t i) {
        return Row{i * 1'000'000'007'001, std::string(i % 997, static_cast<char>(i)),
                   i % 3 == 0 ? Cell() : Cell(-0.25 * static_cast<double>(i))};
    };
    constexpr int64_t size = 30'000; // Several times what it keeps in memory.
    const Sheet sheet({{"whole", "text", "real"}}, [&](const RowSink& add) {
        for (int64_t i = 0; i < size; ++i) {
            add(rowAt(i));
        }
    });
    int64_t scanned = 0;
    sheet.scan([&](size_t, const Row& cells) { scanned += cells == rowAt(scanned) ? 1 : 0; }, {});
    EXPECT_EQ(scanned, size);
    for (int64_t i = 0; i < size; i += 7) {
        ASSERT_EQ(sheet.row(i), rowAt(i));
    }
    const Job stopped;
    *stopped.stop = true;
    EXPECT_THROW(sheet.arrange({"", 0}, stopped), Stopped);
}

} // namespace
} // namespace fusebench::testing
