#include "core/formats/files/file_tree.h"

#include "core/formats/files/archives.h"
#include "core/support/descriptor.h"
#include "core/support/error.h"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <set>
#include <sys/stat.h>
#include <unistd.h>
#include <vector>

namespace fusebench {
namespace {

namespace fs = std::filesystem;

bool isMacLitter(const Path& relative) {
    return std::any_of(relative.begin(), relative.end(), [](const Path& part) {
        return part == "__MACOSX" || part.native().starts_with("._");
    });
}

class Walk {
public:
    Walk(const std::function<void(InputFile&)>& visit, const Job& job) : visit_(visit), job_(job) {}

    void folder(const Path& path) {
        struct stat status{};
        if (stat(path.c_str(), &status) == 0 && !folders_.emplace(status.st_dev, status.st_ino).second) {
            return;
        }
        std::error_code error;
        std::vector<fs::directory_entry> entries;
        for (fs::directory_iterator each(path, error); !error && each != fs::directory_iterator();
             each.increment(error)) {
            if (!isMacLitter(each->path().filename())) {
                entries.push_back(*each);
            }
        }
        if (error) {
            throw InputError(path.string(), 0, "cannot be listed: " + error.message());
        }
        std::sort(entries.begin(), entries.end());
        for (const fs::directory_entry& entry : entries) {
            warnOnError([&] { folderEntry(entry); });
        }
    }

    /// Links come last, so that a folder which is also reached as "latest" goes by its own name.
    void linkedFolders() {
        for (size_t next = 0; next < links_.size(); ++next) { // NOLINT(modernize-loop-convert): it grows
            warnOnError([&] { folder(Path(links_[next])); });
        }
    }

    void diskFile(const Path& path) {
        const Descriptor descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
        const auto unreadable = [&] {
            return InputError(path.string(), 0, "cannot be read: " + lastSystemError());
        };
        struct stat status{};
        if (!descriptor.isOpen() || fstat(descriptor.get(), &status) != 0) {
            throw unreadable();
        }
        const auto size =
            S_ISREG(status.st_mode) ? std::optional<std::int64_t>(status.st_size) : std::nullopt;
        ArchiveBudget budget(path.string());
        InputFile input(path.string(), size, [&](char* target, size_t capacity) {
            ssize_t length = 0;
            do {
                throwIfStopped();
                length = ::read(descriptor.get(), target, capacity);
            } while (length < 0 && errno == EINTR);
            if (length < 0) {
                throw unreadable();
            }
            budget.addPacked(static_cast<size_t>(length));
            return static_cast<size_t>(length);
        });
        reportedDamage_ = false;
        file(input, budget, 0);
    }

private:
    void folderEntry(const fs::directory_entry& entry) {
        std::error_code error;
        if (entry.is_regular_file(error)) {
            diskFile(entry.path());
        } else if (error) {
            throw InputError(entry.path().string(), 0, "cannot be read: " + error.message());
        } else if (entry.is_directory(error) && entry.is_symlink(error)) {
            links_.push_back(entry.path());
        } else if (entry.is_directory(error)) {
            folder(entry.path());
        }
    }

    void file(InputFile& input, ArchiveBudget& budget, int layers) {
        throwIfStopped();
        const Packing packing = packingOf(input.head());
        if (packing == Packing::None) {
            visit_(input);
            return;
        }
        limits::archiveLayers.check(layers + 1, input.path());
        const auto member = [&](InputFile& inner) {
            if (inner.path() == input.path()) {
                file(inner, budget, layers + 1);
            } else if (!isMacLitter(inner.path().substr(input.path().size() + 1))) {
                warnOnError([&] { file(inner, budget, layers + 1); }, &budget);
            }
        };
        unpack(input, packing, budget, layers, member, [&](const std::string& why) {
            // One cut shows in every layer.
            if (!std::exchange(reportedDamage_, true)) {
                job_.warn(input.path() + ": only a part could be unpacked: " + why);
            }
        });
    }

    /// A spent budget ends the whole archive, not just the member.
    template <class Work> void warnOnError(const Work& work, const ArchiveBudget* budget = nullptr) {
        try {
            work();
        } catch (const InputError& error) {
            if (budget != nullptr && budget->isSpent()) {
                throw;
            }
            job_.warn(error.what() + std::string(skippedMark));
        }
    }

    void throwIfStopped() const {
        if (job_.stopped()) {
            throw Stopped();
        }
    }

    const std::function<void(InputFile&)>& visit_;
    const Job& job_;
    std::set<std::pair<dev_t, ino_t>> folders_;
    std::vector<Path> links_;
    bool reportedDamage_ = false;
};

} // namespace

void forEachFile(const Path& fileOrFolder, const std::function<void(InputFile&)>& visit, const Job& job) {
    Walk walk(visit, job);
    std::error_code error;
    if (fs::is_directory(fileOrFolder, error)) {
        walk.folder(fileOrFolder);
        walk.linkedFolders();
    } else {
        walk.diskFile(fileOrFolder);
    }
}

} // namespace fusebench
