#include "core/host/host_agent.h"
#include "core/protocol/frames.h"
#include "core/protocol/messages.h"
#include "core/support/process.h"
#include "core/support/shell.h"
#include "tests/helpers/graphs.h"

#include <gmock/gmock.h>

namespace fusebench::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string randomBytes(std::mt19937& random, size_t size) {
    std::string bytes(size, '\0');
    std::ranges::generate(bytes, std::ref(random));
    return bytes;
}

TEST(Packets, ComeThroughInAnyPiecesAndAnyChangeIsNoticed) {
    std::mt19937 random(1);
    const std::string bytes = randomBytes(random, 5000);
    PacketWriter writer;
    std::string lines = writer.encode(Packet::Kind::Data, 70'000, bytes);
    lines += writer.encode(Packet::Kind::Beat, 0, "");
    const auto dataIn = [&](std::string_view text) {
        PacketReader reader;
        std::string data;
        for (size_t size = 0; !text.empty(); text.remove_prefix(size)) {
            size = std::min<size_t>(random() % 2000, text.size());
            for (const Packet& packet : reader.feed(text.substr(0, size))) {
                data += packet.channel == 70'000 ? packet.bytes : "";
            }
        }
        return data;
    };
    EXPECT_TRUE(dataIn("a banner\nand half a line" + lines) == bytes);
    for (int i = 0; i < 200; ++i) {
        std::string changed = lines;
        changed.insert(4 + random() % 4000, 1, 'x');
        try {
            ASSERT_TRUE(dataIn(changed) == bytes) << "it was neither harmless nor noticed";
        } catch (const WorkError& error) {
            EXPECT_THAT(error.what(), HasSubstr("damaged"));
        }
    }
}

TEST(Relay, CarriesChannelsSideBySideAndTellsHowEachEnded) {
    const auto [near, far] = makeSockets();
    const auto echo = [](int socket) {
        while (const auto frame = readFrame(socket)) {
            writeFrame(socket, *frame);
        }
    };
    const Relay host(far.get(), far.get(),
                     {"hello", [&](const std::string& role) {
                          return role == "echo" ? serveOnThread(echo)
                                                : Relay::Service{Descriptor(), [] { return "unknown"; }};
                      }});
    Relay front(near.get(), near.get(), {});
    ASSERT_TRUE(front.confirm() && front.confirm());
    EXPECT_EQ(front.hello(), "hello");
    std::vector<std::future<bool>> talks(4);
    std::ranges::generate(talks, [&, seed = 0]() mutable {
        return std::async(std::launch::async, [&, random = std::mt19937(++seed)]() mutable {
            const Relay::Channel channel = front.open("echo");
            const std::string bytes = randomBytes(random, 2'000'000);
            return writeFrame(channel.socket.get(), bytes) && readFrame(channel.socket.get()) == bytes;
        });
    });
    EXPECT_TRUE(std::ranges::all_of(talks, &std::future<bool>::get));
    const Relay::Channel other = front.open("other");
    EXPECT_EQ(readFrame(other.socket.get()), std::nullopt);
    EXPECT_EQ(other.ending.get(), "unknown");
}

TEST(Relay, TakesSilenceForTheEnd) {
    const auto [near, far] = makeSockets();
    writeAll(far.get(), PacketWriter().encode(Packet::Kind::Hello, 0, "hello"));
    Relay front(near.get(), near.get(), {.silenceSeconds = 0.3});
    const Relay::Channel channel = front.open("worker");
    EXPECT_FALSE(writeFrame(channel.socket.get(), std::string(10'000'000, 'x'))) << "nobody reads it";
    EXPECT_FALSE(front.confirm());
    EXPECT_THAT(front.waitForEnd(0).value(), HasSubstr("silent"));
}

TEST(Messages, OneThatIsNestedTooDeeplyOrClaimsTooMuchIsRefused) {
    for (const std::string& bytes :
         {std::string(1'000'000, '\x81'), std::string(1'000'000, '\x9f'), std::string(1'000'000, '\x7f'),
          "\x9b" + std::string(8, '\x7f'), std::string()}) {
        EXPECT_THAT(messageOf<WorkError>([&] { decodeReply(bytes); }), HasSubstr("malformed"));
    }
}

TEST(Shell, ReadsOurQuotingAsWeMeanItAndWeReadItAlike) {
    EXPECT_THAT(splitWords(R"( srun -J "a \"b\" \c" '' x\ y$z)"),
                ElementsAre("srun", "-J", R"(a "b" \c)", "", "x y$z"));
    std::mt19937 random(2);
    std::vector<std::string> words(200);
    std::string expected;
    for (std::string& word : words) {
        word.resize(random() % 8);
        std::ranges::generate(word, [&] {
            return R"( '"\$`!*;a#~(
)"[random() % 14];
        });
        expected += word + "|";
    }
    EXPECT_EQ(splitWords(quoteWords(words)), words);
    EXPECT_EQ(runCommand({"sh", "-c", "printf '%s|' " + quoteWords(words)}).output, expected);
}

} // namespace
} // namespace fusebench::testing
