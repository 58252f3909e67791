// How many elements a generated Triton kernel loads and stores through each pointer. A kernel often
// takes a slice of a buffer, so the buffer's size would overstate its traffic.
#pragma once

#include "core/formats/inductor/kernel_module.h"

#include <set>

namespace fusebench {

class TritonAccesses {
public:
    /// Finds nothing in templates and other kernels whose indexing is not that of Inductor's loops.
    explicit TritonAccesses(const KernelModule& kernel);

    struct Use {
        /// At most so many: masks, and indices that repeat, are not looked into. Nothing if unknown.
        std::optional<int64_t> elements;
        std::string index; ///< That of the first access.
    };

    bool knows(const std::string& pointer) const;
    /// `numbers` are the launch's scalar arguments. Nothing if there is no such access.
    std::optional<Use> use(const std::string& pointer, bool isStore, const Bindings& numbers) const;

private:
    /// A loop variable: (index of `tree`) // divisor % length.
    struct Digit {
        std::string tree;
        std::optional<Term> divisor;
        std::optional<Term> length;
    };

    struct Access {
        std::string pointer;
        bool isStore = false;
        std::string index;
        std::set<std::string> digits;
    };

    void addDigit(const std::string& name, std::string_view definition);
    std::optional<int64_t> elementsOf(const Access& access, const Bindings& numbers) const;

    std::map<std::string, Digit> digits_;
    std::vector<Access> accesses_;
};

} // namespace fusebench
