#include "core/host/capture_process.h"

#include "core/support/error.h"
#include "core/support/text.h"

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <gtest/gtest.h>

namespace fusebench {
namespace {

class ScopedVariable {
public:
    ScopedVariable(const char* name, const std::string& value) : name_(name) {
        if (const char* earlier = std::getenv(name)) {
            earlier_ = earlier;
        }
        ::setenv(name, value.c_str(), 1);
    }
    ~ScopedVariable() { earlier_ ? ::setenv(name_, earlier_->c_str(), 1) : ::unsetenv(name_); }

private:
    const char* name_;
    std::optional<std::string> earlier_;
};

bool isRunning(std::string_view id) {
    std::string line;
    return std::getline(std::ifstream(Path("/proc") / id / "stat"), line) && line.find(") Z") == line.npos;
}

class CaptureProcess : public testing::Test {
protected:
    int run(const std::string& script) {
        options.command = {"sh", "-c", script};
        return runCaptured(options, dump, job);
    }

    void stopAtFirstOutput() {
        options.onOutput = [this](std::string_view text) {
            output += text;
            *job.stop = true;
        };
    }

    std::string refusal() {
        try {
            runCaptured(options, dump, job);
        } catch (const InputError& error) {
            return error.what();
        }
        return "";
    }

    TemporaryFolder folder;
    Path dump = folder.path() / "dump é";
    std::string output;
    CaptureOptions options{.onOutput = [this](std::string_view text) { output += text; }};
    Job job;
};

TEST_F(CaptureProcess, ReturnsTheStatusOrTheSignal) {
    EXPECT_EQ(run("true"), 0);
    EXPECT_EQ(run("exit 7"), 7);
    EXPECT_EQ(run("kill -KILL $$"), 128 + SIGKILL);
}

TEST_F(CaptureProcess, PassesOnBothStreamsInOrderAndGivesNoInput) {
    run("echo one; echo two >&2; cat; head -c 300000 /dev/zero");
    EXPECT_EQ(output, "one\ntwo\n" + std::string(300000, '\0'));
}

TEST_F(CaptureProcess, NoShellReadsTheArguments) {
    options.command = {"printf", "%s|", "$HOME", "a b", "*"};
    runCaptured(options, dump, job);
    EXPECT_EQ(output, "$HOME|a b|*|");
}

TEST_F(CaptureProcess, SharesOurStreamsWhenNobodyListens) {
    options.onOutput = nullptr;
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
    const int status = run("echo out; echo error >&2; exit 3");
    EXPECT_EQ(testing::internal::GetCapturedStdout(), "out\n");
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "error\n");
    EXPECT_EQ(status, 3);
}

TEST_F(CaptureProcess, SurvivesAnInterruptInASharedTerminal) {
    options.onOutput = nullptr;
    const auto earlier = std::signal(SIGINT, SIG_DFL);
    EXPECT_EQ(run("kill -INT $PPID $$"), 128 + SIGINT);
    EXPECT_EQ(std::signal(SIGINT, earlier), SIG_DFL);
}

TEST_F(CaptureProcess, LetsAnInterruptedCommandFinishOnItsOwn) {
    options.onOutput = nullptr;
    static std::atomic<bool>* stop = nullptr;
    stop = job.stop.get();
    const auto earlier = std::signal(SIGINT, [](int) { *stop = true; });
    EXPECT_EQ(run("kill -INT $PPID; sleep 0.1; exit 4"), 4);
    EXPECT_TRUE(job.stopped());
    std::signal(SIGINT, earlier);
}

TEST_F(CaptureProcess, StopsPolitelyFirst) {
    stopAtFirstOutput();
    EXPECT_EQ(run("trap 'echo saved; exit 5' INT; echo ready; while :; do sleep 0.05; done"), 5);
    EXPECT_EQ(output, "ready\nsaved\n");
}

TEST_F(CaptureProcess, StopEndsAStubbornDescendantInAnotherSession) {
    stopAtFirstOutput();
    EXPECT_EQ(run(R"(setsid sh -c 'trap "" INT TERM; echo $$; exec sleep 60' & wait)"), 128 + SIGINT);
    ASSERT_TRUE(parseInteger(trim(output)));
    EXPECT_FALSE(isRunning(trim(output)));
}

TEST_F(CaptureProcess, DoesNotWaitForWhatTheCommandLeftInTheBackground) {
    EXPECT_EQ(run("sleep 60 & echo $!"), 0);
    ASSERT_TRUE(isRunning(trim(output)));
    ::kill(std::stoi(output), SIGKILL);
}

TEST_F(CaptureProcess, SaysWhatCannotBeStarted) {
    EXPECT_EQ(refusal(), "there is no command to run");
    options.command = {"no-such-python", "train.py"};
    EXPECT_EQ(refusal(), "cannot start no-such-python: No such file or directory");
    options.workingFolder = folder.path() / "missing";
    EXPECT_EQ(refusal(), options.workingFolder->string() + ": no such folder");
    options.profiledSteps = 0;
    EXPECT_EQ(refusal(), "the number of profiled steps must be at least 1");
}

TEST_F(CaptureProcess, PutsTheHookBeforeTheUsersPathAndKeepsTheirSettings) {
    const ScopedVariable path("PYTHONPATH", "/their/modules");
    const ScopedVariable logs("TORCH_LOGS", "recompiles");
    options.profile = false;
    options.memorySnapshot = true;
    options.profiledSteps = 3;
    EXPECT_EQ(run(R"(test -s "${PYTHONPATH%%:*}/sitecustomize.py" && echo "${PYTHONPATH#*:}" $TORCH_LOGS \
        $FUSEBENCH_CAPTURE_PROFILE $FUSEBENCH_CAPTURE_MEMORY $FUSEBENCH_CAPTURE_STEPS "$TORCH_TRACE")"),
              0);
    EXPECT_EQ(output, "/their/modules recompiles 0 1 3 " + (dump / "trace").string() + "\n");
}

TEST_F(CaptureProcess, CopiesTheTraceToWhereTheUserWantedIt) {
    const ScopedVariable trace("TORCH_TRACE", "theirs");
    options.workingFolder = folder.path();
    run(R"(mkdir "$TORCH_TRACE"; echo record > "$TORCH_TRACE/a.log")");
    EXPECT_EQ(readFile(dump / "trace/a.log"), "record\n");
    EXPECT_EQ(readFile(folder.path() / "theirs/a.log"), "record\n");
}

TEST_F(CaptureProcess, KeepsTunedConfigsAfterACrash) {
    options.workingFolder = folder.path();
    run(R"(kept="$FUSEBENCH_CAPTURE_FOLDER/inductor_cache/ab"; mkdir -p "$kept"
        ln -s "$PWD/tuned" "$PWD/untuned" "$kept"; echo {} > tuned; kill -KILL $$)");
    std::filesystem::remove(folder.path() / "tuned");
    EXPECT_EQ(readFile(dump / "inductor_cache/ab/tuned"), "{}\n");
    EXPECT_FALSE(is_symlink(dump / "inductor_cache/ab/untuned"));
}

TEST_F(CaptureProcess, MergesTheNotesOfAllProcesses) {
    run(R"(cd "$FUSEBENCH_CAPTURE_FOLDER"; mkdir -p torch_compile_debug/run
        printf 'a\nb\n' > capture_notes-1.txt; printf 'a\nc\n' > capture_notes-2.txt)");
    EXPECT_EQ(readFile(dump / captureNotesFile), "a\nb\nc\n");
    EXPECT_FALSE(exists(dump / "capture_notes-1.txt"));
}

TEST_F(CaptureProcess, SaysSoIfNothingCompiled) {
    run("true");
    EXPECT_TRUE(readFile(dump / captureNotesFile).starts_with("Inductor was not seen to compile anything"));
}

} // namespace
} // namespace fusebench
