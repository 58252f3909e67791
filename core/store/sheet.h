// A table that may be too long for memory, in a private SQLite file. Any number of threads may read it.
#pragma once

#include "core/support/cells.h"
#include "core/support/job.h"

#include <memory>

namespace fusebench {

/// Which of a sheet's rows to show, in what order.
struct Arrangement {
    /// Terms between spaces, which must all hold: `word` is in some text; `column>5` compares, as do <, <=,
    /// >=, = and !=. Case is ignored.
    std::string filter;
    std::optional<size_t> sortColumn; ///< Unknown figures come last in either direction.
    bool descending = false;
};

class Sheet {
public:
    /// It has the table's rows, and then those that `fill` gives to its sink.
    explicit Sheet(Table table = {}, const std::function<void(const RowSink&)>& fill = {});

    /// It has no rows.
    const Table& heading() const { return heading_; }
    const std::vector<std::string>& columns() const { return heading_.columns; }
    std::optional<size_t> findColumn(std::string_view name) const;
    size_t size() const { return size_; }
    /// Nothing if the column has no number.
    std::optional<double> largest(size_t column) const { return largest_.at(column); }
    bool hasValues(size_t column) const { return largest_.at(column) || hasTexts_.at(column); }

    /// It does not wait for a scan or an arrangement.
    Row row(size_t position) const;
    /// In order. Throws Stopped if the job is.
    void scan(const std::function<void(size_t position, const Row&)>& visit, const Job& job) const;
    /// The positions of the rows. Throws InputError for a bad filter, and Stopped if the job is.
    std::vector<std::uint32_t> arrange(const Arrangement& arrangement, const Job& job) const;

private:
    class Reader;

    /// As SQL, whose parameters it appends.
    std::string conditionOf(const std::string& term, Row& parameters) const;

    Table heading_;
    size_t size_ = 0;
    std::vector<std::optional<double>> largest_;
    std::vector<bool> hasTexts_;
    std::shared_ptr<Reader> forRows_;
    std::shared_ptr<Reader> forScans_;
};

} // namespace fusebench
