// Merges what was read with what a run holds, and stores the graphs and Inductor's plans that follow.
#pragma once

#include "core/import/sources.h"
#include "core/inductor/dump_set.h"

namespace fusebench {

/// One model's stored dumps with the new ones merged in. Nothing is written before store().
class ModelMerge {
public:
    /// `run` is nothing if it does not exist yet. The database must outlive this.
    ModelMerge(const Database& database, const std::optional<RunRecord>& run, const SourceModel& source);

    /// The compilations that the source told of.
    std::vector<size_t> touched() const;
    DumpSet& dumps() { return dumps_; }
    /// As it is, or would be, stored.
    GraphRecord recordOf(size_t position);

    /// Returns the records of touched(), or one for the model if there are none. Counts the graphs
    /// and attachments that were new or changed.
    std::vector<GraphRecord> store(Database& database, const RunRecord& run, int& changed, const Job& job);

private:
    void storeGraph(Database& database, size_t position, GraphRecord& record,
                    const std::vector<Attachment>& bestConfigs, const Job& job);
    void storeLoneKernels(Database& database, GraphRecord model, const std::vector<Attachment>& bestConfigs);

    const SourceModel& source_;
    DumpSet dumps_;
    std::vector<GraphRecord> stored_; ///< For the first entries.
    std::optional<GraphRecord> loneKernels_;
    std::vector<size_t> touched_;
};

/// Gives a model that is just a trace or a cache the name of the one model, new or in the run, whose
/// debug folder has the same compilations.
void adoptStrays(std::vector<SourceModel>& models, const Database& database,
                 const std::optional<RunRecord>& run);

} // namespace fusebench
