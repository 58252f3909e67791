// Small helpers for short lists.
#pragma once

#include <algorithm>
#include <vector>

namespace fusebench {

template <class Container, class Item> bool contains(const Container& items, const Item& item) {
    return std::find(std::begin(items), std::end(items), item) != std::end(items);
}

/// Appends the item unless it is there already. Returns its position.
template <class Item> int addOnce(std::vector<Item>& items, const Item& item) {
    const auto position = std::find(items.begin(), items.end(), item) - items.begin();
    if (position == std::ssize(items)) {
        items.push_back(item);
    }
    return static_cast<int>(position);
}

template <class Item> void append(std::vector<Item>& items, const std::vector<Item>& more) {
    items.insert(items.end(), more.begin(), more.end());
}

template <class Item> void sortUnique(std::vector<Item>& items) {
    std::sort(items.begin(), items.end());
    items.erase(std::unique(items.begin(), items.end()), items.end());
}

template <class Item, class Predicate>
std::vector<Item> filtered(std::vector<Item> items, const Predicate& keeps) {
    std::erase_if(items, [&](const Item& item) { return !keeps(item); });
    return items;
}

} // namespace fusebench
