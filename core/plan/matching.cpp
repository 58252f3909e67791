#include "core/plan/matching.h"

#include "core/support/containers.h"
#include "core/support/text.h"

#include <numeric>
#include <unordered_map>

namespace fusebench {
namespace {

using Traits = std::set<std::string>;

/// Kernels are numbered through both sides.
class Matcher {
public:
    explicit Matcher(const std::array<std::vector<KernelTraits>, 2>& sides) : before_(count(sides[0])) {
        const auto hasNodes = [](const std::vector<KernelTraits>& side) {
            return std::ranges::any_of(side, [](const KernelTraits& each) { return !each.ofNodes.empty(); });
        };
        const bool usesNodes = std::ranges::all_of(sides, hasNodes);
        for (const auto& side : sides) {
            for (const KernelTraits& kernel : side) {
                identities_.push_back(kernel.identity);
                Traits& traits = traits_.emplace_back(kernel.ofKernel);
                traits.merge(usesNodes ? Traits(kernel.ofNodes) : Traits());
                std::ranges::for_each(traits, [&](const std::string& trait) { ++frequency_[trait]; });
            }
        }
        leaders_.resize(traits_.size());
        std::iota(leaders_.begin(), leaders_.end(), 0);
        isSettled_.resize(traits_.size());
    }

    std::vector<KernelMatch> run() {
        pairUp([&](int a, int b) { return !identities_[a].empty() && identities_[a] == identities_[b]; });
        pairUp([&](int a, int b) { return !traits_[a].empty() && traits_[a] == traits_[b]; });
        for (int kernel = 0; kernel < count(traits_); ++kernel) {
            if (const auto home = isSettled_[kernel] ? std::nullopt : likeliestHome(kernel)) {
                unite(kernel, *home);
            }
        }
        std::map<int, KernelMatch> groups;
        for (int kernel = 0; kernel < count(traits_); ++kernel) {
            groups[leaderOf(kernel)]
                .kernels.at(isBefore(kernel) ? 0 : 1)
                .push_back(isBefore(kernel) ? kernel : kernel - before_);
        }
        std::vector<KernelMatch> matches;
        for (auto& [leader, match] : groups) {
            match.relation = relationOf(match);
            matches.push_back(std::move(match));
        }
        return matches;
    }

private:
    bool isBefore(int kernel) const { return kernel < before_; }
    int leaderOf(int kernel) const {
        return leaders_[kernel] == kernel ? kernel : leaderOf(leaders_[kernel]);
    }

    void unite(int a, int b) {
        const auto [first, last] = std::minmax({leaderOf(a), leaderOf(b)});
        leaders_[last] = first;
    }

    void pairUp(const std::function<bool(int, int)>& areAlike) {
        for (int a = 0; a < before_; ++a) {
            for (int b = before_; b < count(traits_) && !isSettled_[a]; ++b) {
                if (!isSettled_[b] && areAlike(a, b)) {
                    unite(a, b);
                    isSettled_[a] = isSettled_[b] = true;
                }
            }
        }
    }

    /// How much of the kernel is found in the other. A trait that many kernels have says little.
    double shareIn(int kernel, int other) const {
        double found = 0;
        double all = 0;
        for (const std::string& trait : traits_[kernel]) {
            const double weight = 1.0 / std::max(frequency_.at(trait), 2);
            all += weight;
            found += traits_[other].contains(trait) ? weight : 0;
        }
        return all > 0 ? found / all : 0;
    }

    /// The kernel of the other side that holds most of this one, if that is at least half.
    std::optional<int> likeliestHome(int kernel) const {
        std::optional<int> home;
        std::pair<double, double> best{0.5, -1};
        for (int other = 0; other < count(traits_); ++other) {
            if (isBefore(other) != isBefore(kernel) && !isSettled_[other]) {
                if (const std::pair fit{shareIn(kernel, other), shareIn(other, kernel)}; fit > best) {
                    best = fit;
                    home = other;
                }
            }
        }
        return home;
    }

    KernelMatch::Relation relationOf(const KernelMatch& match) const {
        using enum KernelMatch::Relation;
        const auto& [old, now] = match.kernels;
        if (old.empty() || now.empty()) {
            return old.empty() ? Added : Removed;
        }
        if (old.size() == 1 && now.size() == 1) {
            return !identities_[old[0]].empty() && identities_[old[0]] == identities_[before_ + now[0]]
                       ? Same
                       : Changed;
        }
        return old.size() == 1 ? Split : (now.size() == 1 ? Merged : Regrouped);
    }

    int before_;
    std::vector<std::string> identities_;
    std::vector<Traits> traits_;
    std::unordered_map<std::string, int> frequency_;
    std::vector<int> leaders_;
    std::vector<bool> isSettled_;
};

void addNode(const Node& node, Traits& traits) {
    if (node.isView() || node.target == "getitem") {
        return;
    }
    traits.insert(node.opName() + " gives " + node.describeType());
    if (const auto& source = node.source) {
        // Paths differ between machines, and an edit moves the lines below it.
        const std::string line =
            source->code.empty() ? source->function + ":" + std::to_string(source->line) : source->code;
        traits.insert({"at " + line, node.opName() + " at " + line});
    }
}

} // namespace

std::vector<KernelTraits> traitsOf(const Plan& plan, const std::optional<Graph>& graph) {
    std::unordered_map<std::string_view, const Node*> nodes;
    for (size_t i = 0; graph && i < graph->nodes.size(); ++i) {
        nodes[graph->nodes[i].name] = &graph->nodes[i];
    }
    std::vector<KernelTraits> kernels;
    for (const Kernel& kernel : plan.kernels) {
        Traits& traits = kernels.emplace_back(kernel.identity).ofKernel;
        const size_t ops = kernel.name.find("fused");
        for (const std::string_view word :
             split(std::string_view(kernel.name).substr(ops == std::string::npos ? 0 : ops + 5), '_')) {
            if (!word.empty() && !parseInteger(word)) {
                traits.emplace(word);
            }
        }
    }
    for (const Call& call : plan.calls) {
        if (!call.kernel) {
            continue;
        }
        KernelTraits& kernel = kernels[*call.kernel];
        for (const Transfer& transfer : call.transfers) {
            if (transfer.isWrite && transfer.bytes) {
                kernel.ofKernel.insert("writes " + std::to_string(*transfer.bytes));
            }
        }
        for (const std::string& name : call.nodes) {
            if (const auto node = nodes.find(name); node != nodes.end()) {
                addNode(*node->second, kernel.ofNodes);
            }
        }
    }
    return kernels;
}

std::vector<KernelMatch> matchKernels(const std::array<std::vector<KernelTraits>, 2>& sides) {
    return Matcher(sides).run();
}

} // namespace fusebench
