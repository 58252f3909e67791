#include "core/handoff/inductor_cache.h"

#include "core/formats/inductor/best_config.h"

#include <pwd.h>
#include <set>
#include <unistd.h>

namespace fusebench {
namespace {

namespace fs = std::filesystem;

constexpr const char* backupName = "fusebench_backup";
/// In the backup: an empty file for each module that was touched, and for each file that did not exist.
constexpr const char* moduleMark = ".module";
constexpr const char* absentMark = ".absent";

std::vector<Path> filesUnder(const Path& folder) {
    std::vector<Path> files;
    std::error_code error;
    for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
        if (std::error_code ignored; entry->is_regular_file(ignored)) {
            files.push_back(*entry);
        }
    }
    return files;
}

std::vector<std::pair<Path, KernelModule>> modulesIn(const Path& cache) {
    std::vector<std::pair<Path, KernelModule>> modules;
    std::error_code ignored;
    for (const Path& folder : fs::directory_iterator(cache, ignored)) {
        for (const Path& file :
             folder.filename().string().size() == 2 ? filesUnder(folder) : std::vector<Path>()) {
            try {
                if (file.extension() == ".py" && file.parent_path() == folder &&
                    isTritonModule(readFile(file))) {
                    modules.emplace_back(file, readTritonModule(readFile(file)));
                }
            } catch (const InputError&) {
                continue; // Another process may be writing or cleaning the cache.
            }
        }
    }
    return modules;
}

/// A statically launched kernel is pickled into its graph, with its config and its module's path.
int dropGraphsThatUse(const Path& cache, const std::set<std::string>& modules) {
    int dropped = 0;
    for (const char* name : {"fxgraph", "aotautograd"}) {
        for (const Path& file : modules.empty() ? std::vector<Path>() : filesUnder(cache / name)) {
            const std::string bytes = readFile(file);
            const auto has = [&](const std::string& text) { return bytes.find(text) != std::string::npos; };
            if (has("StaticallyLaunchedAutotuner") && std::ranges::any_of(modules, has)) {
                if (std::error_code error; !fs::remove(file, error) && error) {
                    throw WorkError("cannot remove " + file.string() + ": " + error.message());
                }
                dropped += std::string_view(name) == "fxgraph" ? 1 : 0;
            }
        }
    }
    return dropped;
}

Path backupOf(const Path& cache, const Path& file) {
    return cache / backupName / file.parent_path().filename() / file.filename();
}

void writeWithBackup(const Path& cache, const BestConfigPlace& place, const Config& config) {
    const Path file = place.path;
    const Path copy = backupOf(cache, file);
    std::error_code ignored;
    const bool exists = fs::exists(file, ignored);
    const std::string old = exists ? readFile(file) : "";
    makeFolders(copy.parent_path());
    if (!fs::exists(copy, ignored) && !fs::exists(copy.string() + absentMark, ignored)) {
        writeFile(copy.string() + (exists ? "" : absentMark), old);
    }
    writeFile(cache / backupName / (place.module + moduleMark), "");
    makeFolders(file.parent_path());
    writeFile(file, writeBestConfig(old, config, place.configsHash));
}

struct Places {
    std::map<std::string, std::pair<BestConfigPlace, size_t>> byPath; ///< With the index of the winner.
    bool needsSettings = false;
};

Places findPlaces(const Path& cache, const std::vector<Winner>& winners, Python& python, const Job& job) {
    Places places;
    Descriptor connection;
    for (const auto& [file, module] : modulesIn(cache)) {
        for (size_t i = 0; i < winners.size(); ++i) {
            if (winners[i].module.lookupKey != module.lookupKey || winners[i].module.types != module.types) {
                continue;
            }
            try {
                const std::string request =
                    locateRequest(module.source, fs::absolute(file), winners[i].config);
                const auto found = readPlaces(python.ask(connection, request, [&] { return job.stopped(); }));
                for (const BestConfigPlace& place : found) {
                    places.byPath[place.path] = {place, i};
                }
                places.needsSettings = places.needsSettings || module.descends ||
                                       std::ranges::all_of(found, &BestConfigPlace::needsSettings);
            } catch (const WorkError& error) {
                job.warn(file.string() + ": " + error.what());
            }
        }
    }
    return places;
}

} // namespace

Path defaultInductorCache() {
    if (const char* wish = std::getenv("TORCHINDUCTOR_CACHE_DIR")) {
        return wish;
    }
    const passwd* account = ::getpwuid(::getuid());
    std::string user = account != nullptr ? account->pw_name : "uid_" + std::to_string(::getuid());
    for (const char* variable :
         {"USERNAME", "LNAME", "USER", "LOGNAME"}) { // As Python's getpass, the last first.
        const char* value = std::getenv(variable);
        user = value != nullptr && *value != '\0' ? value : user;
    }
    std::ranges::replace_if(
        user, [](char c) { return std::string_view("\\/:*?\"<>|").find(c) != std::string_view::npos; }, '_');
    return fs::temp_directory_path() / ("torchinductor_" + user);
}

CacheUpdate updateInductorCache(const Path& cache, const std::vector<Winner>& winners, Python& python,
                                const Job& job) {
    CacheUpdate update{.files = std::vector<int>(winners.size())};
    const auto [places, needsSettings] = findPlaces(cache, winners, python, job);
    update.needsSettings = needsSettings;
    std::set<std::string> modules;
    for (const auto& entry : places) {
        const auto& [place, winner] = entry.second;
        writeWithBackup(cache, place, winners[winner].config);
        modules.insert(place.module);
        ++update.files[winner];
    }
    update.graphsDropped = dropGraphsThatUse(cache, modules);
    return update;
}

void withdrawFromInductorCache(const Path& cache, const std::vector<Winner>& winners, Python& python,
                               const Job& job) {
    if (winners.empty() || filesUnder(cache / backupName).empty()) {
        return;
    }
    std::set<std::string> modules;
    for (const auto& [file, found] : findPlaces(cache, winners, python, job).byPath) {
        const Path copy = backupOf(cache, file);
        if (fs::remove(copy.string() + absentMark)) {
            fs::remove(file);
            modules.insert(found.first.module);
        } else if (fs::exists(copy)) {
            fs::rename(copy, file);
            modules.insert(found.first.module);
        }
    }
    dropGraphsThatUse(cache, modules);
}

int restoreInductorCache(const Path& cache) {
    const auto files = filesUnder(cache / backupName);
    if (files.empty()) {
        throw InputError(cache.string(), 0,
                         "there is no backup of Fusebench's in this cache, so nothing to undo");
    }
    std::set<std::string> modules;
    int restored = 0;
    std::error_code ignored;
    for (const Path& copy : files) {
        Path file = cache / copy.parent_path().filename() / copy.filename();
        if (copy.extension() == moduleMark) {
            modules.insert(copy.stem());
        } else if (copy.extension() == absentMark) {
            restored += fs::remove(file.replace_extension(), ignored) ? 1 : 0;
        } else {
            makeFolders(file.parent_path());
            writeFile(file, readFile(copy));
            ++restored;
        }
    }
    dropGraphsThatUse(cache, modules);
    fs::remove_all(cache / backupName, ignored);
    return restored;
}

} // namespace fusebench
