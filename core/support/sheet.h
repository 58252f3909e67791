// A table that may be too long for memory. Rows are packed, and all but the latest wait in a temporary file.
// Once it is filled, any number of threads may read it.
#pragma once

#include "core/support/cells.h"
#include "core/support/descriptor.h"
#include "core/support/job.h"

#include <optional>

namespace fusebench {

class Sheet {
public:
    explicit Sheet(const Table& table = {});

    void add(const Row& cells);

    const std::vector<std::string>& columns() const { return columns_; }
    std::optional<size_t> findColumn(std::string_view name) const;
    size_t size() const { return ends_.size(); }
    /// Nothing if the column has no number.
    std::optional<double> largest(size_t column) const { return largest_.at(column); }
    bool hasValues(size_t column) const { return hasValues_.at(column); }

    Row row(size_t position) const;
    /// In order. Throws Stopped if the job is.
    void scan(const std::function<void(size_t position, const Row&)>& visit, const Job& job) const;

private:
    std::string bytesBetween(size_t begin, size_t end) const;

    std::vector<std::string> columns_;
    std::vector<std::optional<double>> largest_;
    std::vector<bool> hasValues_;
    std::vector<size_t> ends_; ///< Of each row's bytes.
    Descriptor file_;
    size_t bytesInFile_ = 0;
    std::string rest_;
};

/// Which of a sheet's rows to show, in what order.
struct Arrangement {
    /// Terms between spaces, which must all hold: `word` is in some text; `column>5` compares, as do <, <=,
    /// >=, = and !=. Case is ignored.
    std::string filter;
    std::optional<size_t> sortColumn; ///< Unknown figures come last in either direction.
    bool descending = false;
};

/// The positions of the rows. Throws InputError for a bad filter, and Stopped if the job is.
std::vector<std::uint32_t> arrange(const Sheet& sheet, const Arrangement& arrangement, const Job& job);

} // namespace fusebench
