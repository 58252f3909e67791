// Stores a merged model's graphs, and the plans of Inductor's that follow from them.
#pragma once

#include "core/import/merging.h"

namespace fusebench {

/// Returns the records of the compilations that its source told of, or one for the model if there are none.
/// Counts the graphs and attachments that were new or changed.
std::vector<GraphRecord> storeModel(Database& database, const RunRecord& run, ModelMerge& merge, int& changed,
                                    const Job& job);

/// Stores a dump that is known to be one whole compilation, as the graph of its name. Parts that the graph
/// has already stay.
GraphRecord storeDump(Database& database, const RunRecord& run, const std::string& model, const Dump& dump,
                      const Job& job);

} // namespace fusebench
