#include "core/formats/inductor/triton_accesses.h"

#include "core/formats/python/python_expression.h"
#include "core/formats/python/python_lines.h"
#include "core/graph/bind.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <cmath>

namespace fusebench {
namespace {

/// x0, y1, r2 or r0_3.
bool isDigitName(std::string_view name) {
    return name.size() > 1 && std::string_view("xyzr").find(name[0]) != std::string_view::npos &&
           name.find_first_not_of("0123456789_", 1) == std::string_view::npos;
}

} // namespace

TritonAccesses::TritonAccesses(const KernelModule& kernel) {
    if (!contains(std::array{"pointwise", "reduction", "persistent_reduction", "mix_order_reduction"},
                  kernel.kind)) {
        return;
    }
    std::map<std::string_view, std::set<std::string>> dependsOn;
    const auto digitsIn = [&](std::string_view code) {
        std::set<std::string> found;
        for (const std::string_view name : namesIn(code)) {
            if (isDigitName(name) || name.ends_with("index") || name.ends_with("offset")) {
                found.emplace(name);
            } else if (const auto known = dependsOn.find(name); known != dependsOn.end()) {
                found.insert(known->second.begin(), known->second.end());
            }
        }
        return found;
    };
    for (const std::string_view line : split(kernel.function, '\n')) {
        const size_t equals = line.find(" = ");
        const std::string_view target = equals == std::string_view::npos ? "" : trim(line.substr(0, equals));
        std::string_view code = equals == std::string_view::npos ? line : line.substr(equals + 3);
        if (isDigitName(target)) {
            addDigit(std::string(target), code);
        }
        for (const std::string_view call : {"tl.load(", "tl.store(", "tl.atomic_add("}) {
            if (const size_t at = code.find(call); at != std::string_view::npos) {
                code = splitOutsideBrackets(bracketed(code, at + call.size() - 1), ',').at(0);
                const size_t plus = code.find(" + ");
                Access access{std::string(code.substr(0, plus)), call != "tl.load(",
                              std::string(code.substr(std::min(plus + 3, code.size()))), digitsIn(code)};
                const auto isSame = [&](const Access& other) {
                    return other.pointer == access.pointer && other.isStore == access.isStore &&
                           other.index == access.index;
                };
                if (plus != std::string_view::npos &&
                    std::none_of(accesses_.begin(), accesses_.end(), isSame)) {
                    accesses_.push_back(std::move(access));
                }
            }
        }
        if (target.starts_with("tmp")) {
            dependsOn[target] = digitsIn(code);
        }
    }
}

void TritonAccesses::addDigit(const std::string& name, std::string_view definition) {
    try {
        Term term = parsePythonExpression(definition);
        Digit digit;
        for (const auto& [op, part] : {std::pair("%", &digit.length), std::pair("//", &digit.divisor)}) {
            if (term.is(Term::Kind::Operator) && term.text == op) {
                *part = term.items.at(1);
                term = Term(term.items[0]);
            }
        }
        if (term.is(Term::Kind::Name) && term.text.ends_with("index")) {
            digit.tree = term.text.substr(0, term.text.size() - 5);
            digits_[name] = std::move(digit);
        }
    } catch (const InputError&) {
        digits_.erase(name); // Accesses that use it have no known size.
    }
}

std::optional<int64_t> TritonAccesses::elementsOf(const Access& access, const Bindings& numbers) const {
    // Each digit covers a range of its tree's place values, and digits may overlap.
    std::map<std::string, std::vector<std::pair<double, double>>> ranges;
    for (const std::string& name : access.digits) {
        const auto digit = digits_.find(name);
        if (digit == digits_.end() || !numbers.contains(digit->second.tree + "numel")) {
            return std::nullopt;
        }
        const auto total = static_cast<double>(numbers.at(digit->second.tree + "numel"));
        const auto divisor = evaluate(digit->second.divisor.value_or(Term::ofInteger(1)), numbers);
        const auto length =
            digit->second.length ? evaluate(*digit->second.length, numbers) : Scalar::ofReal(total);
        if (!divisor || !length || !(divisor->asReal() > 0) ||
            std::isnan(divisor->asReal() * length->asReal())) {
            return std::nullopt;
        }
        ranges[digit->second.tree].emplace_back(divisor->asReal(),
                                                std::min(divisor->asReal() * length->asReal(), total));
    }
    double elements = 1;
    for (auto& entry : ranges) {
        std::sort(entry.second.begin(), entry.second.end());
        for (double covered = 1; const auto& [low, high] : entry.second) {
            elements *= std::max(high / std::max(low, covered), 1.0);
            covered = std::max(covered, high);
        }
    }
    return elements < 0x1p60 ? std::optional(static_cast<int64_t>(elements + 0.5)) : std::nullopt;
}

bool TritonAccesses::knows(const std::string& pointer) const {
    // A workspace is indexed by block, not by loop variables.
    return pointer != "ws_ptr" && std::any_of(accesses_.begin(), accesses_.end(),
                                              [&](const Access& each) { return each.pointer == pointer; });
}

std::optional<TritonAccesses::Use> TritonAccesses::use(const std::string& pointer, bool isStore,
                                                       const Bindings& numbers) const {
    std::optional<Use> use;
    for (const Access& access : accesses_) {
        if (access.pointer == pointer && access.isStore == isStore) {
            use = use.value_or(Use{0, access.index.starts_with('(') ? std::string(bracketed(access.index, 0))
                                                                    : access.index});
            const auto elements = elementsOf(access, numbers);
            use->elements = elements && use->elements ? std::optional(checkedAdd(*use->elements, *elements))
                                                      : std::nullopt;
        }
    }
    return use;
}

} // namespace fusebench
