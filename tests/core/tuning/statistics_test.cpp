#include "core/tuning/statistics.h"

#include <gmock/gmock.h>
#include <numeric>
#include <random>

namespace fusebench {
namespace {

const Config start{{"X", 1}};
const Config rival{{"X", 2}};

Outcome judged(const Timing& ofStart, const Timing& ofRival) {
    Outcome outcome{.start = start};
    judgeFinalists({{.config = start, .timing = ofStart}, {.config = rival, .timing = ofRival}}, outcome);
    return outcome;
}

TEST(Statistics, TheIntervalIsThatOfTheBinomialTables) {
    std::vector<double> samples(100);
    std::iota(samples.rbegin(), samples.rend(), 1);
    EXPECT_EQ(summarize(samples), (Timing{50.5, 40, 61}));
    EXPECT_EQ(summarize({3, 900, 1}), (Timing{3, 1, 900}));
}

TEST(Statistics, AClockThatStepsNeitherHidesAWinnerNorMakesOne) {
    std::mt19937 random(1);
    std::normal_distribution noise(1.0, 0.01);
    const auto winsWith = [&](double ratio) {
        std::vector<Trial> trials{{.config = start}, {.config = rival}};
        for (int turn = 0; turn < 41; ++turn) {
            const double slowing = turn % 16 < 8 ? 1 : 1.1;
            trials[0].samplesUs.push_back(300 * slowing * noise(random));
            trials[1].samplesUs.push_back(300 * slowing * noise(random) * ratio);
        }
        for (Trial& trial : trials) {
            trial.timing = summarize(trial.samplesUs);
        }
        return !clearWinners(start, trials).empty();
    };
    for (int repeat = 0; repeat < 100; ++repeat) {
        EXPECT_TRUE(winsWith(0.95));
        EXPECT_FALSE(winsWith(1));
    }
}

TEST(Statistics, AWinnerMustWinBeyondTheNoise) {
    EXPECT_EQ(judged({10, 9.9, 10.1}, {9, 8.9, 9.1}).best, rival);
    EXPECT_EQ(judged({10, 9.5, 10.5}, {9.6, 9.2, 9.9}).best, start);
    EXPECT_EQ(judged({10, 9.5, 10.5}, {9.6, 9.2, 9.9}).verdict, Outcome::Verdict::TooClose);
    EXPECT_EQ(judged({10, 9.9, 10.1}, {11, 10.9, 11.1}).verdict, Outcome::Verdict::StartKept);
}

// PyTorch issue 189121: near-ties flipped between processes.
TEST(Statistics, AConfigTiesWithItself) {
    std::mt19937 random(1);
    const auto noisy = [&] {
        std::vector<double> samples(101);
        std::generate(samples.begin(), samples.end(),
                      [&] { return 10 + static_cast<double>(random() % 1000) / 1000; });
        return summarize(samples);
    };
    int flips = 0;
    for (int attempt = 0; attempt < 500; ++attempt) {
        flips += judged(noisy(), noisy()).best == rival ? 1 : 0;
    }
    EXPECT_LE(flips, 2);
}

// PyTorch issue 194736: tuning ended slower than the default.
TEST(Statistics, TheStartIsAlwaysAFinalist) {
    std::vector<Trial> trials{{.config = start, .timing = Timing{50, 50, 50}}};
    for (int i = 2; i < 10; ++i) {
        trials.push_back({.config = {{"X", i}}, .timing = Timing{10 + i * 0.01, 10, 11}});
    }
    EXPECT_THAT(chooseFinalists(start, trials),
                ::testing::ElementsAre(start, rival, Config{{"X", 3}}, Config{{"X", 4}}));
}

TEST(Statistics, PairsSeeThroughDriftButNeedEnoughOfThem) {
    std::vector<double> before{100, 200, 300, 400, 500, 600};
    std::vector<double> after{98, 197, 299, 398, 497, 598};
    EXPECT_EQ(compareInPairs(before, after).verdict, Change::Verdict::Faster);
    EXPECT_EQ(compareInPairs(before, after).difference, (Timing{-2, -3, -1}));
    std::swap(before, after);
    EXPECT_EQ(compareInPairs(before, after).verdict, Change::Verdict::Slower);
    EXPECT_EQ(compareInPairs(before, before).verdict, Change::Verdict::TooClose);
    before.pop_back();
    after.pop_back();
    EXPECT_EQ(compareInPairs(before, after).verdict, Change::Verdict::TooClose);
}

} // namespace
} // namespace fusebench
