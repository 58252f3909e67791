#include "core/handoff/package_folder.h"

#include "core/compiler/package/package.h"

#include <fmt/core.h>
#include <unistd.h>

namespace fusebench {

namespace fs = std::filesystem;

void checkPackageFolder(const Path& folder, const Job& job) {
    std::error_code ignored;
    const bool isOurs =
        fs::exists(folder / packagePlanFile, ignored) && fs::exists(folder / "_graph.py", ignored);
    for (const char* name : {"__init__.py", packagePlanFile, packageKernelFolder}) {
        if (!isOurs && fs::exists(folder / name, ignored)) {
            throw InputError(folder.string(), 0,
                             fmt::format("its {} is not of an emitted package; choose another folder", name));
        }
    }
    const std::string name = folder.filename();
    if (std::isdigit(static_cast<unsigned char>(name[0])) != 0 ||
        name.find_first_of("-. ") != std::string::npos) {
        job.warn(fmt::format("`import` cannot name '{}'; rename the folder, or use importlib", name));
    }
}

void replacePackage(const Path& folder, const std::map<std::string, std::string>& files) {
    const Path staging = folder / fmt::format(".partial-{}", ::getpid());
    std::error_code ignored;
    try {
        makeFolders(staging / packageKernelFolder);
        for (const auto& [file, text] : files) {
            writeFile(staging / file, text);
        }
    } catch (const std::runtime_error&) {
        fs::remove_all(staging, ignored);
        throw;
    }
    fs::rename(folder / packageKernelFolder, staging / "earlier", ignored);
    fs::rename(staging / packageKernelFolder, folder / packageKernelFolder);
    for (const auto& entry : files) {
        if (!Path(entry.first).has_parent_path()) {
            fs::rename(staging / entry.first, folder / entry.first);
        }
    }
    fs::remove_all(staging, ignored);
}

} // namespace fusebench
