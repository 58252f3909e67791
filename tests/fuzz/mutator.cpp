// Most inputs are code, which a change of random bytes only breaks. Half of the changes here keep its
// shape, and so reach what lies behind the parser.
#include <algorithm>
#include <array>
#include <random>
#include <string>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(char* bytes, size_t size, size_t mostBytes);

namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view wordCharacters = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
constexpr std::array extremes{"0",
                              "-1",
                              "2147483647",
                              "-2147483648",
                              "4294967296",
                              "1000000000000",
                              "3999999999999999",
                              "1152921504606846975",
                              "4611686018427387904",
                              "9223372036854775807",
                              "-9223372036854775808",
                              "1e308",
                              "0.5",
                              "None",
                              "[]",
                              ""};

struct Piece {
    size_t start = 0;
    size_t length = 0;
};

/// The next run of these characters from `at` on.
Piece runAt(std::string_view text, size_t at, std::string_view characters) {
    at = std::min(text.find_first_of(characters, at), text.size() - 1);
    const size_t start = std::min(text.find_last_not_of(characters, at) + 1, at);
    return {start, std::min(text.find_first_not_of(characters, at), text.size()) - start};
}

/// From one separator to the next.
Piece pieceAt(std::string_view text, size_t at, std::string_view separators) {
    const size_t start = text.find_last_of(separators, at) + 1;
    return {start, std::min(text.find_first_of(separators, start), text.size()) - start};
}

void change(std::string& text, std::minstd_rand& random) {
    const size_t here = random() % text.size();
    const size_t there = random() % text.size();
    const auto copy = [&](Piece from, Piece to) {
        text.replace(to.start, to.length, text.substr(from.start, from.length));
    };
    switch (random() % 6) {
    case 0: {
        const Piece number = runAt(text, here, digits);
        text.replace(number.start, number.length, extremes[random() % extremes.size()]);
        break;
    }
    case 1:
        copy(runAt(text, there, wordCharacters), runAt(text, here, wordCharacters));
        break;
    case 2:
        copy(pieceAt(text, there, ",()[]\n"), pieceAt(text, here, ",()[]\n"));
        break;
    case 3:
        copy({}, pieceAt(text, here, "()"));
        break;
    case 4:
        copy({}, pieceAt(text, here, "\n"));
        break;
    default: {
        const Piece line = pieceAt(text, there, "\n");
        copy({line.start, line.length + 1}, {pieceAt(text, here, "\n").start, 0});
    }
    }
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerCustomMutator(char* bytes, size_t size, size_t mostBytes, unsigned seed) {
    std::minstd_rand random(seed);
    if (size == 0 || random() % 2 == 0) {
        return LLVMFuzzerMutate(bytes, size, mostBytes);
    }
    std::string text(bytes, size);
    change(text, random);
    return text.copy(bytes, mostBytes);
}
