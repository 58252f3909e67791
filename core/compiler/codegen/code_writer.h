// Collects indented C++.
#pragma once

#include <fmt/core.h>
#include <string>

namespace fusebench {

class CodeWriter {
public:
    template <class... Args> void line(fmt::format_string<Args...> format, Args&&... args) {
        text_.append(4 * depth_, ' ');
        text_ += fmt::format(format, std::forward<Args>(args)...) + "\n";
    }

    /// Writes "header {" and indents until close().
    template <class... Args> void open(fmt::format_string<Args...> format, Args&&... args) {
        line("{} {{", fmt::format(format, std::forward<Args>(args)...));
        ++depth_;
    }

    void openBlock() {
        line("{{");
        ++depth_;
    }

    void close(std::string_view ending = "") {
        --depth_;
        line("}}{}", ending);
    }

    /// A loop over [0, limit) that the compiler must unroll, so that arrays stay in registers.
    void openUnrolled(std::string_view variable, std::string_view limit) {
        line("#pragma unroll");
        open("for (int {0} = 0; {0} < {1}; ++{0})", variable, limit);
    }

    void blank() { text_ += text_.ends_with("\n\n") || text_.ends_with("{\n") ? "" : "\n"; }
    const std::string& text() const { return text_; }

private:
    std::string text_;
    size_t depth_ = 0;
};

} // namespace fusebench
