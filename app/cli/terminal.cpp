#include "app/cli/terminal.h"

#include "core/support/descriptor.h"
#include "core/support/error.h"
#include "core/support/text.h"

#include <csignal>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

namespace fusebench {
namespace {

std::atomic<std::atomic<bool>*> stopFlag = nullptr;

void dieOf(int signal) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

void requestStop(int signal) {
    constexpr unsigned graceSeconds = 10;
    if (std::atomic<bool>* flag = stopFlag; flag == nullptr || flag->exchange(true)) {
        dieOf(signal);
    } else if (signal == SIGTERM) { // Its sender may not ask twice, and work that is blocked does not stop.
        std::signal(SIGALRM, [](int) { dieOf(SIGTERM); });
        ::alarm(graceSeconds);
    }
}

size_t displayWidth(std::string_view text) {
    return std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xc0) != 0x80; });
}

} // namespace

Terminal::Terminal(bool quiet) : isInteractive_(::isatty(STDERR_FILENO) != 0) {
    if (!quiet) {
        job_.progress = [this](const std::string& text) { showProgress(text); };
    }
    job_.warn = [this](const std::string& text) {
        warnings_.push_back(text);
        complain("warning: " + text);
    };
    stopFlag = job_.stop.get();
    std::signal(SIGINT, requestStop);
    std::signal(SIGTERM, requestStop);
}

Terminal::~Terminal() {
    stopFlag = nullptr;
    clearProgress();
}

void Terminal::showProgress(const std::string& text) {
    if (isInteractive_) {
        winsize size{};
        const int columns =
            ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col : 80;
        writeAll(STDERR_FILENO, fmt::format("\r{:.{}}\x1b[K", singleLine(text), columns - 1));
        progressShown_ = true;
    } else if (const auto now = std::chrono::steady_clock::now();
               now - lastProgress_ > std::chrono::seconds(1)) {
        lastProgress_ = now; // A log gets a line a second at most, and none from quick work.
        writeAll(STDERR_FILENO, singleLine(text) + "\n");
    }
}

void Terminal::clearProgress() {
    if (std::exchange(progressShown_, false)) {
        writeAll(STDERR_FILENO, "\r\x1b[K");
    }
}

void Terminal::print(std::string_view text) {
    clearProgress();
    if (!writeAll(STDOUT_FILENO, text) && errno != EPIPE) {
        throw WorkError("cannot write to standard output: " + lastSystemError());
    }
}

void Terminal::remark(std::string_view text) {
    clearProgress();
    writeAll(STDERR_FILENO, text);
}

void Terminal::complain(std::string_view message) {
    remark("fusebench: " + singleLine(message) + "\n");
}

std::string layOut(const Table& table, const std::vector<std::string>& columns) {
    std::vector<std::string> lines(table.rows.size() + 1);
    for (const std::string& column : columns) {
        std::vector<std::string> texts{columnTitle(column)};
        bool isKnown = false;
        bool isText = false;
        for (size_t row = 0; row < table.rows.size(); ++row) {
            const Cell& cell = table.at(row, column);
            isKnown = isKnown || !std::holds_alternative<std::monostate>(cell);
            isText = isText || std::holds_alternative<std::string>(cell);
            texts.push_back(std::holds_alternative<std::monostate>(cell)
                                ? "-"
                                : singleLine(readableText(table.noteOn(column).unit, cell)));
        }
        size_t width = 0;
        for (const std::string& text : texts) {
            width = std::max(width, displayWidth(text));
        }
        for (size_t row = 0; isKnown && row < texts.size(); ++row) {
            const std::string padding(width - displayWidth(texts[row]), ' ');
            lines[row] += (isText ? texts[row] + padding : padding + texts[row]) + "  ";
        }
    }
    std::string text;
    for (const std::string& line : table.rows.empty() ? std::vector<std::string>() : lines) {
        text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    return text;
}

} // namespace fusebench
