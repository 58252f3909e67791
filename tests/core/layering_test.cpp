// Includes point down the layers only; docs/architecture.md draws them.
#include "core/support/containers.h"
#include "core/support/text.h"
#include "tests/helpers/graphs.h"

#include <gtest/gtest.h>
#include <regex>

namespace fusebench::testing {
namespace {

const std::vector<std::string> layers{"app/",           "ui/shell/",      "ui/pages/",      "ui/dialogs/",
                                      "ui/widgets/",    "ui/models/",     "ui/state/",      "core/workbench/",
                                      "core/handoff/",  "core/tables/",   "core/batch/",    "core/analysis/",
                                      "core/import/",   "core/cluster/",  "core/catalog/",  "core/store/",
                                      "core/tuning/",   "core/device/",   "core/launcher/", "core/host/",
                                      "core/protocol/", "core/compiler/", "core/inductor/", "core/formats/",
                                      "core/layout/",   "core/plan/",     "core/graph/",    "core/support/"};

size_t layerOf(std::string_view file) {
    return std::find_if(layers.begin(), layers.end(),
                        [&](const std::string& layer) { return file.starts_with(layer); }) -
           layers.begin();
}

bool mayInclude(const std::string& file, std::string_view header) {
    if (header.starts_with("Q") || header.starts_with("qcustomplot")) {
        return file.starts_with("ui/") || file.starts_with("app/gui/");
    }
    if (header.starts_with("cuda") || header.starts_with("cupti") || header.starts_with("nvrtc")) {
        return file.starts_with("core/device/cuda/");
    }
    if (layerOf(header) == layers.size()) {
        return !header.starts_with("tests/");
    }
    const bool isWorkers = file.starts_with("core/device/") || file.starts_with("app/worker/");
    if (isWorkers || header.starts_with("core/device/")) {
        return isWorkers && contains(std::array{"core/device/", "core/host/", "core/protocol/", "core/plan/",
                                                "core/graph/", "core/support/"},
                                     layers[layerOf(header)]);
    }
    return layerOf(header) >= layerOf(file);
}

TEST(Layering, IncludesPointDownwards) {
    int includes = 0;
    for (const char* top : {"app", "core", "ui"}) {
        for (const auto& entry : std::filesystem::recursive_directory_iterator(sourceFolder() / top)) {
            if (entry.path().extension() != ".h" && entry.path().extension() != ".cpp") {
                continue;
            }
            const std::string file = entry.path().lexically_relative(sourceFolder());
            ASSERT_LT(layerOf(file), layers.size()) << file << " is in no layer";
            const std::string text = readFile(entry);
            for (const std::string_view line : split(text, '\n')) {
                if (line.starts_with("#include ")) {
                    EXPECT_TRUE(mayInclude(file, line.substr(10))) << file << ": " << line;
                    ++includes;
                }
            }
        }
    }
    EXPECT_GT(includes, 300);
}

// The linker takes one of two types with the same name for both, in silence.
TEST(Layering, NoTwoHeadersDefineTheSameType) {
    const std::regex definition(R"(^(?:struct|class|enum class) (\w+)[^;]*\{)");
    std::map<std::string, Path> homes;
    for (const char* top : {"app", "core", "ui"}) {
        for (const Path& file : std::filesystem::recursive_directory_iterator(sourceFolder() / top)) {
            const std::string text = file.extension() == ".h" ? readFile(file) : "";
            const bool isNested = text.find("namespace fusebench::") != std::string::npos;
            for (const std::string_view line : split(text, '\n')) {
                if (std::cmatch match;
                    !isNested && std::regex_search(line.begin(), line.end(), match, definition)) {
                    EXPECT_EQ(homes.emplace(match[1], file).first->second, file) << match[1];
                }
            }
        }
    }
    EXPECT_GT(homes.size(), 200U);
}

} // namespace
} // namespace fusebench::testing
