// Merges what was read with what a run holds.
#pragma once

#include "core/import/sources.h"
#include "core/inductor/dump_set.h"

namespace fusebench {

/// One model's stored dumps with the new ones merged in. It writes nothing.
class ModelMerge {
public:
    /// `run` is nothing if it does not exist yet. The database must outlive this.
    ModelMerge(const Database& database, const std::optional<RunRecord>& run, const SourceModel& source);

    /// The compilations that the source told of.
    std::vector<size_t> touched() const;
    DumpSet& dumps() { return dumps_; }
    /// As it is, or would be, stored.
    GraphRecord recordOf(size_t position);

    const SourceModel& source() const { return source_; }
    /// The stored graph that holds kernels which no wrapper is known to launch.
    const std::optional<GraphRecord>& loneKernels() const { return loneKernels_; }

private:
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

std::vector<GraphRecord> graphsOf(const Database& database, const std::optional<RunRecord>& run,
                                  const std::string& model);

} // namespace fusebench
