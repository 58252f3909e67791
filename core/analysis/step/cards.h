// A plan at a glance: a card for each kernel of each module, with repeated layers folded into one.
#pragma once

#include "core/analysis/step/account.h"

namespace fusebench {

struct Card {
    std::string title;
    std::string module; ///< Within its group.
    bool isLibrary = false;
    std::vector<int> calls;     ///< One for each repeat.
    std::optional<double> cost; ///< Of them all, in a step.
    std::set<int> inputs;       ///< The cards whose results it reads.
    std::set<int> outputs;
    /// Earlier cards that it was not fused with, each with such a pair of calls.
    std::map<int, std::pair<int, int>> refusals;
};

struct CardGroup {
    std::string title; ///< "layers ×12"
    std::vector<int> cards;
    double cost = 0;
};

struct Cards {
    std::vector<Card> cards;
    std::vector<CardGroup> groups; ///< In the order in which they first run.
    std::vector<int> ofCalls;
};

Cards cardsOf(const DescribedPlan& plan, int position, const Account& account);

} // namespace fusebench
