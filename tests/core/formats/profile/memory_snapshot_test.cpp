#include "core/formats/profile/memory_snapshot.h"

#include "core/formats/python/pickle.h"
#include "core/support/error.h"

#include <gmock/gmock.h>

namespace fusebench::testing {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// These write the opcodes that Python would.
std::string text(const std::string& value) {
    return "\x8c"s + static_cast<char>(value.size()) + value;
}

std::string number(int value) {
    return {'M', static_cast<char>(value & 255), static_cast<char>(value >> 8)};
}

std::string list(const std::string& items) {
    return "](" + items + "e";
}

std::string dict(std::initializer_list<std::pair<std::string, std::string>> entries) {
    std::string bytes = "}(";
    for (const auto& [key, value] : entries) {
        bytes += text(key) + value;
    }
    return bytes + "u";
}

std::string pickled(const std::string& value) {
    return "\x80\x04" + value + ".";
}

std::string frame(const std::string& file, int line, const std::string& function) {
    return dict({{"filename", text(file)}, {"line", number(line)}, {"name", text(function)}});
}

std::string event(const std::string& action, int address, int size, int time,
                  const std::string& frames = "") {
    return dict({{"action", text(action)},
                 {"addr", number(address)},
                 {"size", number(size)},
                 {"time_us", number(time)},
                 {"frames", list(frames)}});
}

std::string block(const std::string& state, int requested) {
    return dict({{"state", text(state)}, {"size", number(512)}, {"requested_size", number(requested)}});
}

/// One segment at address 0 of device 1, with blocks of 512 bytes.
std::string snapshot(const std::string& blocks, const std::string& events) {
    const std::string segment =
        dict({{"device", number(1)}, {"address", number(0)}, {"blocks", list(blocks)}});
    return pickled(dict({{"segments", list(segment)}, {"device_traces", list(list("") + list(events))}}));
}

TEST(Pickle, ReadsPlainData) {
    const std::string bytes = pickled("(J\xfe\xff\xff\xff\x8a\x05\0\0\0\0\x01G\x3f\xf8\0\0\0\0\0\0\x88N"s +
                                      dict({{"a", text("old")}, {"a", text("new")}}) + "t");
    const Pickle pickle(bytes, "p", {});
    const Pickle::Value root = pickle.root();
    EXPECT_EQ(root.item(0).integer(), -2);
    EXPECT_EQ(root.item(1).integer(), std::int64_t{1} << 32);
    EXPECT_EQ(root.item(2).real(), 1.5);
    EXPECT_EQ(root.item(3).kind(), Pickle::Kind::Boolean);
    EXPECT_EQ(root.item(5)["a"].text(), "new");
    EXPECT_EQ(root.item(9)["absent"].kind(), Pickle::Kind::None);
}

TEST(Pickle, CallsAreOpaque) {
    const std::string bytes = pickled(list("cmodule\nname\n)R(K\1K\2u}b" + number(7)));
    const Pickle pickle(bytes, "p", {});
    EXPECT_EQ(pickle.root().item(0).kind(), Pickle::Kind::Opaque);
    EXPECT_EQ(pickle.root().item(1).integer(), 7);
}

TEST(Pickle, CyclesAndDepthAreHarmless) {
    const std::string cycle = pickled("]\x94h\0a"s);
    const Pickle pickle(cycle, "p", {});
    EXPECT_TRUE(pickle.root().item(0) == pickle.root());
    const std::string deep = pickled("N" + std::string(500'000, '\x85'));
    EXPECT_EQ(Pickle(deep, "p", {}).root().item(0).size(), 1U);
}

TEST(Pickle, DamageIsAnInputError) {
    for (const std::string& body : {"\x8d\xff\xff\xff\xff\xff\xff\xff\xff"s, "Nr\xff\xff\xff\x7f"s, "h\5"s,
                                    "a"s, "Ne"s, "NNa"s, "}(Nu"s, "N(0"s, "\xf0"s, ""s}) {
        const std::string bytes = pickled(body);
        EXPECT_THROW(Pickle(bytes, "p", {}), InputError) << body;
    }
}

TEST(MemorySnapshot, CountsBlocksFromBeforeTheRecording) {
    const std::string wrapper = "/cache/aa/c" + std::string(51, 'a') + ".py";
    const std::string frames = frame("Allocator.cpp", 0, "malloc") + frame(wrapper, 70, "call") +
                               frame("/env/site-packages/torch/_ops.py", 8, "run") +
                               frame("train.py", 5, "step");
    // The block at 512 predates the recording and is freed in it. Its address is then used again.
    const std::string bytes = snapshot(
        block("active_allocated", 100) + block("active_allocated", 30) + block("active_pending_free", 400),
        event("alloc", 1024, 400, 10, frames) + event("free_requested", 512, 200, 12) +
            event("free_completed", 512, 200, 13) + event("free_requested", 1024, 400, 14) +
            event("alloc", 512, 30, 19));
    const Job job{.warn = [](const std::string& warning) { ADD_FAILURE() << warning; }};
    const auto devices = readMemorySnapshot(bytes, "m", job).value().devices;
    ASSERT_EQ(devices.size(), 1U);
    const DeviceMemory& memory = devices[0];
    EXPECT_EQ(memory.device, 1);
    EXPECT_EQ(memory.startBytes, 300);
    EXPECT_EQ(memory.peakBytes, 700);
    EXPECT_EQ(memory.peakEvent, 0);
    std::vector<std::int64_t> timeline;
    for (const MemorySample& sample : memory.timeline) {
        timeline.push_back(sample.allocatedBytes);
    }
    EXPECT_THAT(timeline, ElementsAre(700, 500, 100, 130));
    EXPECT_EQ(memory.timeline.back().timeUs, 9);
    ASSERT_EQ(memory.liveAtPeak.size(), 3U);
    EXPECT_EQ(memory.liveAtPeak[0].stack.size(), 3U);
    EXPECT_EQ(memory.liveAtPeak[0].wrapperFrame, (StackFrame{wrapper, 70, "call"}));
    EXPECT_THAT(memory.liveAtPeak[0].userFrames, ElementsAre(StackFrame{"train.py", 5, "step"}));
    EXPECT_TRUE(memory.liveAtPeak[1].predatesRecording());

    for (size_t length = 20; length < bytes.size(); ++length) {
        EXPECT_THROW(readMemorySnapshot(bytes.substr(0, length), "m", job), InputError) << length;
    }
}

TEST(MemorySnapshot, WarnsIfHistoryAndFinalStateDisagree) {
    std::string warning;
    const Job job{.warn = [&](const std::string& message) { warning = message; }};
    EXPECT_TRUE(readMemorySnapshot(snapshot(block("inactive", 0), event("alloc", 0, 8, 1)), "m", job));
    EXPECT_THAT(warning, HasSubstr("free of 1 block"));
}

TEST(MemorySnapshot, OtherPicklesAreNothing) {
    EXPECT_TRUE(looksLikePickle(pickled("N")));
    EXPECT_FALSE(looksLikePickle("import torch"));
    EXPECT_FALSE(readMemorySnapshot("\x80\x04" + text("torch._inductor") + "and cut", "m", {}));
    EXPECT_FALSE(readMemorySnapshot(pickled(dict({{"segments", list(number(1))}})), "m", {}));
}

} // namespace
} // namespace fusebench::testing
