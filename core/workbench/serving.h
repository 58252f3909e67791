// Answers the backend of torch.compile. resources/python/fusebench/backend/server.py is the other side.
#pragma once

#include "core/support/files.h"
#include "core/support/job.h"
#include <istream>

namespace fusebench {

/// A request and its reply are each a line of JSON. The first request says what all are about. It returns
/// when the requests end.
void serveBackend(std::istream& requests, const TextSink& reply, const Job& job);

} // namespace fusebench
