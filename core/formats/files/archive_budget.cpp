#include "core/formats/files/archive_budget.h"

#include "core/support/error.h"

#include <algorithm>

namespace fusebench {

ArchiveBudget::ArchiveBudget(std::string file) : file_(std::move(file)) {
    bytesLeft_.fill(limits::expansionGraceBytes);
}

void ArchiveBudget::addPacked(size_t bytes) {
    const std::int64_t earned = static_cast<std::int64_t>(bytes) * limits::archiveExpansion.most;
    for (std::int64_t& left : bytesLeft_) {
        left = std::min(left + earned, limits::expansionGraceBytes);
    }
}

void ArchiveBudget::addUnpacked(int layer, size_t bytes) {
    if ((bytesLeft_.at(layer) -= static_cast<std::int64_t>(bytes)) < 0) {
        isSpent_ = true;
        throw InputError(file_, 0, limits::archiveExpansion.refusal() + "; if you trust it, unpack it first");
    }
}

void ArchiveBudget::addMember() {
    if (++members_ > limits::archiveMembers.most) {
        isSpent_ = true;
        throw InputError(file_, 0, limits::archiveMembers.refusal() + "; unpack it first");
    }
}

} // namespace fusebench
