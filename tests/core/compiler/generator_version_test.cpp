#include "core/compiler/generator_version.h"

#include "core/compiler/codegen/strategy.h"

#include <gmock/gmock.h>

namespace fusebench::testing {
namespace {

TEST(GeneratorVersion, ItsProbesHaveEveryKindOfKernel) {
    std::set<std::string> kinds;
    for (const Compilation& probe : compileProbes()) {
        for (const Kernel& kernel : probe.plan.kernels) {
            kinds.insert(kernel.kind);
        }
    }
    EXPECT_THAT(kinds, ::testing::IsSupersetOf(enumNames(KernelKind())));
}

TEST(GeneratorVersion, FollowsCodeAndNotComments) {
    EXPECT_EQ(withoutComments("a = 1; // One.\n// Alone.\nb = 2;\n"),
              withoutComments("a = 1;\nb = 2; // Two.\n"));
    EXPECT_NE(withoutComments("a = 1;"), withoutComments("a = 2;"));
    EXPECT_NE(generatorVersion({"sm_90"}), generatorVersion({}));
}

} // namespace
} // namespace fusebench::testing
