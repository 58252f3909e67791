// Tells what one file is by its content, and reads it. Names only settle what content cannot: whether
// an FX graph or a scheduler's IR is from before Inductor's passes or after them.
#pragma once

#include "core/formats/files/input_file.h"
#include "core/store/dumps.h"
#include "core/support/job.h"
#include "core/support/spool.h"

namespace fusebench {

struct FileContents {
    std::vector<Dump> dumps;
    std::vector<Attachment> attachments;
};

class FileReader {
public:
    explicit FileReader(const Job& job) : job_(job) {}

    /// Nothing if it is no file of PyTorch's. One that the user named by itself is taken for an FX
    /// graph more readily. Throws InputError if it is such a file, but broken.
    std::optional<FileContents> read(InputFile& file, bool wasNamed);

private:
    FileContents readTrace(InputFile& file);
    std::optional<FileContents> readLog(InputFile& file);
    std::optional<FileContents> readCode(const std::string& path, std::string text, bool wasNamed);
    FileContents asPart(Part part, const std::string& path, std::string text);

    const Job& job_;
    Spool spool_;
    std::set<std::pair<Part, size_t>> checked_; ///< By hash. The cache has a copy of each file.
};

} // namespace fusebench
