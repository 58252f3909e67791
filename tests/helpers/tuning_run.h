// A fixture for what may happen to a tuning while it runs.
#pragma once

#include "core/support/json.h"
#include "tests/helpers/processes.h"
#include "tests/helpers/triton.h"

#include <set>

namespace fusebench::testing {

class TuningRunTest : public DumpsTest {
protected:
    /// Its kernels are quick to build, and all differ.
    std::string model(int kernels = 6, const std::string& name = "net") const {
        std::vector<std::string> parameters;
        std::vector<std::string> statements;
        std::string results;
        for (int i = 0; i < kernels; ++i) {
            const std::string number = std::to_string(i);
            parameters.push_back("x" + number + ": \"f32[" + std::to_string(20'000 + 1000 * i + name.size()) +
                                 "]\"");
            statements.push_back("y" + number + " = aten.neg.default(x" + number + ")");
            results += "y" + number + ",";
        }
        statements.push_back("return (" + results + ")");
        return write(name + "/fx_graph_readable.py", graphText(join(parameters, ", "), statements));
    }

    Background start(std::vector<std::string> arguments) const {
        arguments.insert(arguments.begin() + 1, {"--db", database(), "--quiet", "--json"});
        arguments.insert(arguments.begin(), programFolder() / "fusebench");
        return {path(""), arguments};
    }

    /// The database's trials, by id, config and time.
    std::set<std::string> storedTrials() const {
        const std::string rows =
            fusebench({"query", "SELECT id || config || ifnull(time_us, '') FROM store.trials"}).output;
        const auto each = split(trim(rows), '\n');
        std::set<std::string> trials;
        std::for_each(each.begin() + 1, each.end(),
                      [&](std::string_view line) { trials.emplace(trim(line)); });
        return trials;
    }

    std::set<std::string> waitForTrials(size_t fewest) const {
        EXPECT_TRUE(eventually([&] { return storedTrials().size() >= fewest; }));
        return storedTrials();
    }

    void expectSound(const std::set<std::string>& earlier) const {
        EXPECT_EQ(integrityOf(database()), "ok");
        EXPECT_THAT(storedTrials(), ::testing::IsSupersetOf(earlier));
        EXPECT_TRUE(eventually([&] { return markedProcesses(path("")).empty(); })) << "a process lives on";
    }

    /// Every kernel has a result, and no config is blamed for what happened.
    Json expectComplete(const CommandResult& result, const std::set<std::string>& earlier = {}) const {
        EXPECT_EQ(result.status, 0) << result.errors;
        expectSound(earlier);
        EXPECT_THAT(lines("kernels", {"search_complete"}), ::testing::Each("1"));
        EXPECT_THAT(lines("trials", {"status"}), ::testing::Each(::testing::AnyOf("ok", "same_binary")));
        return Json::parse(result.output);
    }
};

} // namespace fusebench::testing
