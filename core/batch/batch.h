// The graphs that one request works on. Reading and compiling come first and storing last, so that
// bad input leaves the database as it was.
#pragma once

#include "core/catalog/catalog.h"
#include "core/compiler/compile.h"
#include "core/import/sources.h"
#include "core/support/job.h"

namespace fusebench {

class CallTimer;

struct Subject {
    GraphRecord record;
    Graph graph;
    std::optional<PlanInputs> earlierInputs; ///< Of its current native plan.
    Compilation compilation;                 ///< Empty until the batch is compiled.
    /// For a what-if: the plan without the request's overrides or, if it has none, without its settings.
    std::optional<Compilation> before;
    RowId planId = 0;
    std::optional<size_t> source; ///< Its position among the graphs that the paths told of.

    std::string title() const { return record.title(); }
};

/// Does the work for one graph among several. If that fails, it adds a line with the graph's name, and
/// returns false.
bool attempt(const Subject& subject, std::vector<std::string>& failures, const std::function<void()>& work);

class Batch {
public:
    /// Reads the request's paths or, with none, its run. Throws InputError if that gives no graph.
    Batch(Request request, const Job& job);

    enum class Inputs : std::uint8_t {
        AsGiven,   ///< Settings that the request lacks have their defaults.
        OrEarlier, ///< With no settings or no overrides in the request, those of the current plan.
    };

    /// Makes each graph's native plan. Among several graphs, one that cannot be compiled is left
    /// out, and named in failures(). Throws WorkError if a forced fusion is illegal.
    void compile(Inputs inputs);

    /// The positions of the subject's kernels that the request names.
    std::vector<int> wantedKernels(const Subject& subject) const;

    /// Stores the graphs and any plans in one transaction. The database is open for writing from then on.
    void store(Database::Access access = Database::Access::WriteOrCopy);

    /// Measures what the stored plans' choices depend on, and stores the plans that follow from that.
    void settle(CallTimer& timer);

    const std::vector<Subject>& subjects() const { return subjects_; }
    Database& database() const { return *database_; }
    bool isNarrowedToKernels() const { return !request_.kernels.empty(); }
    /// A line for each graph that compile() left out, or that settle() could not measure.
    const std::vector<std::string>& failures() const { return failures_; }
    std::vector<PlanReport> reports() const;

private:
    void readPaths();
    void readRun();
    void checkKernelNames() const;
    PlanInputs inputsFor(const Subject& subject, Inputs inputs) const;
    void applyOverrides();
    void savePlans(Subject& subject);

    Request request_;
    const Job& job_;
    std::unique_ptr<Database> database_;
    std::vector<SourceModel> sources_;
    std::vector<size_t> touchedCounts_; ///< How many graphs each of those told of.
    std::vector<Subject> subjects_;
    std::vector<std::string>
        warnings_; ///< They wait for store(), so that bad input gets one line and no more.
    std::vector<std::string> failures_;
};

} // namespace fusebench
