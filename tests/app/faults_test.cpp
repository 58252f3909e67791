// After each fault, the database is sound, it has every trial that it had, and the same command goes on.
#include "core/store/database.h"
#include "tests/helpers/tuning_run.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <csignal>
#include <fcntl.h>
#include <sys/stat.h>
#include <thread>

namespace fusebench::testing {
namespace {

using ::testing::HasSubstr;

class Faults : public TuningRunTest {
protected:
    void pause(int mostMilliseconds) {
        std::this_thread::sleep_for(std::chrono::milliseconds(random_() % mostMilliseconds));
    }

    void expectNothingMeasuredTwice() const {
        EXPECT_EQ(succeed({"query", "SELECT max(n) AS n FROM (SELECT count(*) AS n FROM store.trials GROUP "
                                    "BY identity, config)"}),
                  "n\r\n1\r\n");
    }

    /// In a mount namespace, with the database's folder as $1 and the program as $0.
    CommandResult withOwnMounts(const std::string& script) const {
        return runCommand(
            {"unshare", "-Urm", "sh", "-ec", script, programFolder() / "fusebench", path("data")});
    }

private:
    std::mt19937 random_{7};
};

TEST_F(Faults, KilledWorkersAreReplacedAndNoConfigIsBlamed) {
    Background tuning = start({"tune", model(), "--device", "cpu"});
    std::set<std::string> earlier;
    for (int round = 0; round < 4; ++round) {
        earlier = waitForTrials(2 * round);
        pause(200);
        EXPECT_TRUE(eventually(
            [&] { return tuning.hasEnded() || !markedProcesses(path(""), "fusebench-worker").empty(); }));
        for (const pid_t id : markedProcesses(path(""), "fusebench-worker")) {
            ::kill(id, SIGKILL);
        }
    }
    EXPECT_FALSE(tuning.hasEnded()) << "the kills came too late to show anything";
    expectComplete(tuning.wait(), earlier);
    expectNothingMeasuredTwice();
}

TEST_F(Faults, AKilledCommandLeavesNoWorkerAndGoesOnWhenRepeated) {
    for (const std::vector<std::string>& route :
         {std::vector<std::string>(), {"--launcher", "env", "--fresh"}}) {
        std::vector<std::string> command{"tune", model(), "--device", "cpu"};
        command.insert(command.end(), route.begin(), route.end());
        std::set<std::string> earlier = storedTrials();
        for (int round = 0; round < 3; ++round) {
            Background tuning = start(command);
            earlier = waitForTrials(earlier.size() + round);
            pause(250);
            ::kill(tuning.id(), SIGKILL);
            EXPECT_EQ(tuning.wait().status, 128 + SIGKILL);
            if (std::filesystem::exists(database())) {
                expectSound(earlier);
            }
        }
        if (route.empty()) {
            EXPECT_GE(expectComplete(start(command).wait(), earlier).at("known_trials"), earlier.size());
            expectNothingMeasuredTwice();
        }
    }
}

TEST_F(Faults, ABannerAndLabelsArePassedOverAndGarbageCostsOneConnection) {
    const std::string launcher =
        write("launcher", R"(printf 'Last login: never\r\n\377\376FBWK\0 no end of line'
        if mkdir "$0.once" 2>/dev/null; then damage='60s/A/quota exceeded/'; fi
        "$@" | sed -u "$damage;s/^/0: /;s/$/\r/")");
    const Json result =
        expectComplete(start({"tune", model(3), "--device", "cpu", "--launcher", "sh " + launcher}).wait());
    EXPECT_EQ(result.at("workers").at(0).at("losses"), 1);
    EXPECT_THAT(result.at("workers").at(0).at("detail").get<std::string>(), HasSubstr("arrive damaged"));
    expectNothingMeasuredTwice();
}

TEST_F(Faults, AFullDiskEndsTheTuningAndKeepsWhatWasStored) {
    if (!canMount()) {
        GTEST_SKIP() << "there are no user namespaces";
    }
    succeed({"tune", model(10), "--device", "cpu", "--top", "1"});
    const auto earlier = storedTrials();
    const CommandResult full = withOwnMounts(R"sh(mkdir "$1/small"; mount -t tmpfs -o size=1m none "$1/small"
        cp "$1/test.db" "$1/small"; trap 'cp "$1"/small/test.db* "$1"' EXIT
        stored() { "$0" export trials --db "$1/small/test.db" | wc -l; }
        before=$(stored "$1")
        "$0" tune --db "$1/small/test.db" --device cpu --quiet & tuning=$!
        while [ $(stored "$1") = $before ]; do sleep 0.05; done
        for try in 1 2 3 4 5; do cat /dev/zero >>"$1/small/filler" 2>/dev/null || sleep 0.02; done
        wait $tuning)sh");
    EXPECT_GT(storedTrials().size(), earlier.size());
    EXPECT_EQ(full.status, 1);
    EXPECT_THAT(full.errors, HasSubstr("test.db: database or disk is full"));
    expectSound(earlier);
    expectComplete(start({"tune", "--device", "cpu"}).wait(), earlier);
}

TEST_F(Faults, AReadOnlyFolderCanBeReadAndIsNamedWhenItCannotBeWritten) {
    if (!canMount()) {
        GTEST_SKIP() << "there are no user namespaces";
    }
    succeed({"tune", model(2), "--device", "cpu", "--top", "1"});
    const std::string before = readFile(database());
    const std::string readOnly =
        R"(mount --bind "$1" "$1"; mount -o remount,bind,ro "$1"; "$0" --db "$1/test.db" )";
    EXPECT_THAT(withOwnMounts(readOnly + "export trials").output, HasSubstr(",ok,"));
    const CommandResult refused = withOwnMounts(readOnly + "tune --device cpu");
    EXPECT_NE(refused.status, 0);
    EXPECT_THAT(refused.errors, HasSubstr("test.db: it is read-only"));
    EXPECT_TRUE(readFile(database()) == before);
    expectComplete(start({"tune", "--device", "cpu"}).wait(), storedTrials());
}

TEST_F(Faults, TwoProgramsWriteOneNewDatabaseWhileAThirdReads) {
    Background first = start({"tune", model(3, "one"), "--device", "cpu", "--run", "shared"});
    Background second = start({"tune", model(3, "other"), "--device", "cpu", "--run", "shared"});
    size_t seen = 0;
    while (!first.hasEnded() || !second.hasEnded()) {
        const size_t now = table("trials").size();
        EXPECT_GE(now, std::exchange(seen, now));
    }
    const std::array results{first.wait(), second.wait()};
    size_t measured = 0;
    for (const CommandResult& result : results) {
        measured += expectComplete(result).at("new_trials").get<size_t>();
    }
    EXPECT_EQ(storedTrials().size(), measured);
    EXPECT_EQ(table("kernels").size(), 6U);
}

TEST_F(Faults, ATuningWaitsForAReaderThatHoldsTheDatabase) {
    Background tuning = start({"tune", model(), "--device", "cpu"});
    const auto earlier = waitForTrials(1);
    {
        SQLite::Database reader(database(), SQLite::OPEN_READONLY, 60'000);
        reader.exec("BEGIN; SELECT count(*) FROM trials");
        EXPECT_TRUE(eventually([&] { return tuning.errors().find("waiting for it") != std::string::npos; }));
    }
    expectComplete(tuning.wait(), earlier);
}

TEST_F(Faults, SuspendingTheWholeJobBlamesNoConfig) {
    Background tuning = start({"tune", model(3), "--device", "cpu", "--timeout", "2s"});
    const auto signalAll = [&](int signal, const std::string& name) {
        std::ranges::for_each(markedProcesses(path(""), name), [&](pid_t id) { ::kill(id, signal); });
    };
    const auto earlier = waitForTrials(1);
    signalAll(SIGSTOP, "fusebench-worker"); // First, so that a request is waiting.
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    signalAll(SIGSTOP, "");
    std::this_thread::sleep_for(std::chrono::milliseconds(2500));
    signalAll(SIGCONT, "fusebench");
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    signalAll(SIGCONT, "");
    expectComplete(tuning.wait(), earlier);
}

TEST_F(Faults, ACompilerThatIsCutShortBlamesNoConfigAndMakesNoWinner) {
    const std::string compiler = write("c++", R"(#!/bin/sh
        for word; do case $word in *.cpp) grep -qf "$0.fatal" "$word" && kill -9 $$ ;; esac; done
        exec c++ "$@")");
    std::filesystem::permissions(compiler, std::filesystem::perms::owner_all);
    const auto tune = [&](const std::string& fatal) {
        write("c++.fatal", fatal);
        return start({"tune", model(1), "--device", "cpu", "--launcher", "env FUSEBENCH_CXX=" + compiler})
            .wait();
    };
    const CommandResult first = tune("XBLOCK = ");
    EXPECT_EQ(first.status, 1);
    EXPECT_THAT(first.errors, HasSubstr("could not be timed for now: the compiler was cut short"));
    EXPECT_EQ(tune("XBLOCK = 512").status, 0);
    ASSERT_THAT(lines("trials", {"config", "status"}), ::testing::Contains("XBLOCK=512|out_of_memory"));
    EXPECT_NE(table("kernels").at(0).at("baseline_us"), "");
    EXPECT_EQ(tune("nothing of the kind").status, 0);
    EXPECT_THAT(lines("trials", {"config", "status"}), ::testing::Contains("XBLOCK=512|ok"));
}

TEST_F(Faults, OneSigtermEndsACommandThatIsBlocked) {
    ASSERT_EQ(::mkfifo(path("pipe").c_str(), 0600), 0);
    Background importing = start({"import", path("pipe")});
    const Descriptor silent(::open(path("pipe").c_str(), O_WRONLY)); // It waits for the reader.
    pause(200);
    ::kill(importing.id(), SIGTERM);
    ASSERT_TRUE(eventually([&] { return importing.hasEnded(); }));
    EXPECT_NE(importing.wait().status, 0);
}

class Formats : public Faults, public ::testing::WithParamInterface<int> {
protected:
    void SetUp() override {
        const std::string name = "databases/format_" + std::to_string(GetParam()) + ".db.xz";
        original = runCommand({"xz", "-dc", fixture(name)}).output;
        ASSERT_FALSE(original.empty()) << "each format needs its fixture: " << name;
        write("data/test.db", original);
    }

    std::string backup() const { return database() + ".format-" + std::to_string(GetParam()) + ".bak"; }

    /// The rows of the original that the file lacks, by the original's columns.
    int rowsMissingFrom(const std::string& file) const {
        SQLite::Database old(write("original.db", original));
        old.exec("ATTACH '" + file + "' AS other");
        SQLite::Statement tables(
            old, "SELECT t.name, group_concat('\"' || c.name || '\"') FROM main.sqlite_schema t, "
                 "pragma_table_info(t.name, 'main') c WHERE t.type = 'table' GROUP BY t.name");
        int missing = 0;
        while (tables.executeStep()) {
            const auto from = [&](const char* place) {
                return "SELECT " + tables.getColumn(1).getString() + " FROM " + place +
                       tables.getColumn(0).getString();
            };
            missing +=
                old.execAndGet("SELECT count(*) FROM (" + from("main.") + " EXCEPT " + from("other.") + ")")
                    .getInt();
        }
        return missing;
    }

    std::string original;
};

TEST_P(Formats, OpensWholeAfterABackup) {
    EXPECT_GT(table("trials", {"--all-plans"}).size(), 2U);
    EXPECT_EQ(table("what_ifs").size(), 1U);
    succeed({"report", "-o", path("report.html")});
    EXPECT_EQ(rowsMissingFrom(database()), 0);
    EXPECT_EQ(SQLite::Database(database()).execAndGet("PRAGMA user_version").getInt(), schemaVersion);
    ASSERT_EQ(std::filesystem::exists(backup()), GetParam() < schemaVersion);
    if (GetParam() < schemaVersion) {
        EXPECT_EQ(rowsMissingFrom(backup()), 0);
        EXPECT_EQ(SQLite::Database(backup()).execAndGet("PRAGMA user_version").getInt(), GetParam());
    }
    succeed({"tune", "--model", "softmax_odd", "--device", "cpu", "--baseline-only"});
    expectSound({});
}

TEST_P(Formats, IsReadWhereItCannotBeWrittenAndLeftAloneIfItsMigrationFails) {
    if (canMount()) {
        EXPECT_THAT(withOwnMounts(R"(mount --bind "$1" "$1"; mount -o remount,bind,ro "$1"
            "$0" --db "$1/test.db" export trials --all-plans)")
                        .output,
                    HasSubstr(",ok,"));
    }
    makeFolders(backup() + "/in the way");
    const CommandResult result = fusebench({"runs"});
    EXPECT_EQ(result.status, GetParam() < schemaVersion ? 1 : 0) << result.errors;
    EXPECT_TRUE(readFile(database()) == original);
}

INSTANTIATE_TEST_SUITE_P(Each, Formats, ::testing::Range(1, schemaVersion + 1));

} // namespace
} // namespace fusebench::testing
