#include "core/tuning/descent.h"

#include <gmock/gmock.h>
#include <set>

namespace fusebench {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;
using Cost = std::function<std::optional<double>(const Config&)>;

class Recorder : public Evaluator {
public:
    explicit Recorder(Cost cost, size_t patience = 1000) : cost_(std::move(cost)), patience_(patience) {}

    std::optional<double> evaluate(const Config& config) override {
        EXPECT_TRUE(seen_.insert(config).second) << config.toString() << " was evaluated twice";
        order.push_back(config.toString());
        return cost_(config);
    }
    void prefetch(const std::vector<Config>& configs) override {
        prefetched.insert(configs.begin(), configs.end());
    }
    void speculate(const Config& config) override { foreseen[order.size()] = config.toString(); }
    bool shouldStop() const override { return order.size() >= patience_; }

    std::vector<std::string> order;
    std::set<Config> prefetched;
    std::map<size_t, std::string> foreseen; ///< By the position in `order` that would have to win.

private:
    Cost cost_;
    size_t patience_;
    std::set<Config> seen_;
};

Space blocks(std::initializer_list<const char*> names = {"XBLOCK"}) {
    Space space;
    for (const char* name : names) {
        space.fields.push_back({name, Field::Scale::PowerOfTwo, 1, 1024});
    }
    return space;
}

std::optional<double> distanceFrom15(const Config& config) {
    return static_cast<double>(std::abs(config["XBLOCK"] - 15));
}

TEST(Descent, GoesOnFromARivalThatBeatsWhereItEnded) {
    Recorder recorder([](const Config& config) {
        const std::map<int64_t, double> costs{{2, 5}, {128, 4}, {256, 3}};
        return costs.contains(config["XBLOCK"]) ? costs.at(config["XBLOCK"]) : 9;
    });
    const std::vector<Config> rivals{{{"XBLOCK", 2}}, {{"XBLOCK", 16}}, {{"XBLOCK", 128}}};
    EXPECT_EQ(descend(blocks(), {{{"XBLOCK", 1}}}, recorder, {}, rivals).cost, 3);
    EXPECT_THAT(recorder.order, ElementsAre("XBLOCK=1", "XBLOCK=2", "XBLOCK=4", "XBLOCK=16", "XBLOCK=128",
                                            "XBLOCK=256", "XBLOCK=64", "XBLOCK=512"));
}

TEST(Descent, EndsAt16WhenTheCostIsTheDistanceFrom15) {
    Recorder recorder(distanceFrom15);
    const DescentResult result = descend(blocks(), {{{"XBLOCK", 1}}}, recorder);
    EXPECT_EQ(result.best["XBLOCK"], 16);
    EXPECT_EQ(result.cost, 1);
    EXPECT_TRUE(result.complete);
    EXPECT_THAT(recorder.order,
                ElementsAre("XBLOCK=1", "XBLOCK=2", "XBLOCK=4", "XBLOCK=8", "XBLOCK=16", "XBLOCK=32"));
    for (const std::string& config : recorder.order) {
        EXPECT_TRUE(recorder.prefetched.contains(Config::parse(config))) << config;
    }
}

TEST(Descent, ForeseesWhatFollowsAWinAndEvaluatesNothingThatFollowsALoss) {
    Recorder recorder(distanceFrom15);
    descend(blocks(), {{{"XBLOCK", 4}}}, recorder);
    EXPECT_THAT(recorder.order, ElementsAre("XBLOCK=4", "XBLOCK=8", "XBLOCK=2", "XBLOCK=16", "XBLOCK=32"));
    EXPECT_THAT(recorder.foreseen, ElementsAre(Pair(1, "XBLOCK=16"), Pair(2, "XBLOCK=1"),
                                               Pair(3, "XBLOCK=32"), Pair(4, "XBLOCK=64")));
}

TEST(Descent, MovesOnlyForMoreThanATenthOfAPercent) {
    for (const auto& [cost, end] : {std::pair(99.95, 4), std::pair(99.85, 8)}) {
        Recorder recorder(
            [cost = cost](const Config& config) { return config["XBLOCK"] == 8 ? cost : 100.0; });
        EXPECT_EQ(descend(blocks(), {{{"XBLOCK", 4}}}, recorder).best["XBLOCK"], end);
    }
}

TEST(Descent, StepsStagesByOneAndTriesEveryCategory) {
    const Space space{
        {{"stages", Field::Scale::Stepped, 1, 8}, {"strategy", Field::Scale::Categorical, 0, 3}}, {}};
    Recorder recorder([](const Config& c) {
        return static_cast<double>(std::abs(c["stages"] - 5) + (c["strategy"] == 3 ? 1 : 2));
    });
    EXPECT_EQ(descend(space, {{{"stages", 2}, {"strategy", 0}}}, recorder).best.toString(),
              "stages=5 strategy=3");
}

TEST(Descent, FindsADiagonalOnlyInAllDirectionsAndWithinTheRadius) {
    const auto end = [](int64_t goal, const DescentOptions& options) {
        Recorder recorder([&](const Config& c) { return c["X"] == goal && c["R"] == goal ? 1.0 : 2.0; });
        return descend(blocks({"X", "R"}), {{{"X", 4}, {"R", 4}}}, recorder, options).best["X"];
    };
    EXPECT_EQ(end(8, {}), 4);
    EXPECT_EQ(end(8, {true, 1}), 8);
    EXPECT_EQ(end(16, {true, 1}), 4);
    EXPECT_EQ(end(16, {true, 2}), 16);
}

TEST(Descent, StaysWithinTheRuleAndLeavesAFailedStart) {
    Space space = blocks();
    space.rule = [](const Config& config) { return config["XBLOCK"] <= 8; };
    Recorder recorder(
        [](const Config& config) { return config["XBLOCK"] == 2 ? std::nullopt : distanceFrom15(config); });
    EXPECT_EQ(descend(space, {{{"XBLOCK", 2}}}, recorder).best["XBLOCK"], 8);
    EXPECT_THAT(recorder.order, ::testing::Not(::testing::Contains("XBLOCK=16")));
}

TEST(Descent, StartsFromTheCheapestOfSeveral) {
    Recorder recorder([](const Config& config) { return config["XBLOCK"] == 512 ? 1.0 : 2.0; });
    EXPECT_EQ(descend(blocks(), {{{"XBLOCK", 2}}, {{"XBLOCK", 512}}}, recorder).best["XBLOCK"], 512);
}

TEST(Descent, KeepsTheBestSoFarWhenStopped) {
    Recorder recorder(distanceFrom15, 3);
    const DescentResult result = descend(blocks(), {{{"XBLOCK", 1}}}, recorder);
    EXPECT_EQ(result.best["XBLOCK"], 4);
    EXPECT_FALSE(result.complete);
}

} // namespace
} // namespace fusebench
