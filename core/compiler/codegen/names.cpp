#include "core/compiler/codegen/names.h"

#include "core/support/text.h"

namespace fusebench {
namespace {

bool isReserved(const std::string& name) {
    constexpr std::string_view words =
        " alignas alignof and and_eq asm assert auto bitand bitor bool break "
        "case catch char char16_t char32_t char8_t"
        " class co_await co_return co_yield compl concept const const_cast "
        "consteval constexpr constinit continue"
        " decltype default delete do double dynamic_cast else enum errno "
        "explicit export extern false float for"
        " friend goto if inline int linux long mutable namespace new noexcept "
        "not not_eq nullptr offsetof operator"
        " or or_eq private protected public register reinterpret_cast "
        "requires restrict return short signed sizeof"
        " static static_assert static_cast stderr stdin stdout struct switch "
        "template this thread_local throw true"
        " try typedef typeid typename typeof union unix unsigned using "
        "virtual void volatile wchar_t while xor xor_eq"
        " a b c block bf16 f16 fb u8 u16 u32 chunk edge fault first head inside middle item lane prologue r "
        "r_start r_thread rest row rows_here"
        " split state step tile tiles x x_thread ";
    const bool isAxis = name[0] == 'i' && parseInteger(name.substr(1)).has_value();
    return isAxis || words.find(" " + name + " ") != std::string_view::npos;
}

} // namespace

std::string toIdentifier(std::string_view text) {
    constexpr size_t longest = 60;
    std::string name;
    for (const char c : text.substr(0, longest)) {
        if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z')) {
            name += static_cast<char>(c | 0x20);
        } else if (!name.empty() && name.back() != '_') {
            name += '_';
        }
    }
    if (name.ends_with('_')) {
        name.pop_back();
    }
    return name.empty() || name[0] <= '9' ? "v" + name : name;
}

std::string Names::fresh(std::string_view wish) {
    const std::string base = toIdentifier(wish);
    std::string name = base;
    // A letter, since FX itself numbers its nodes.
    for (int attempt = 0; isReserved(name) || !taken_.insert(name).second; ++attempt) {
        name = base + "_" + static_cast<char>('a' + attempt % 26) +
               (attempt < 26 ? "" : std::to_string(attempt / 26));
    }
    return name;
}

} // namespace fusebench
