// What the colour of a call means in a drawing. It has one meaning at a time, and a figure or a name backs
// it.
#pragma once

#include "core/catalog/catalog.h"

#include <QColor>

namespace fusebench {

class CallColours {
public:
    enum class Meaning : std::uint8_t { Kind, Kernel, Time, Spills, Memory };

    CallColours() = default;
    CallColours(const PlanReport& report, Meaning meaning);

    bool isScale() const { return meaning_ > Meaning::Kernel; }
    /// Nothing where the meaning gives the calls none.
    std::optional<QColor> colourOf(std::span<const int> calls) const;
    /// Empty if it is unknown. Times add up over the calls, and of the others the highest counts.
    QString figureOf(std::span<const int> calls) const;
    /// Says what the scale shows, and on what evidence.
    const QString& title() const { return title_; }
    QString format(double value) const;
    double highest() const { return highest_; }

private:
    std::optional<double> valueOf(std::span<const int> calls) const;

    Meaning meaning_ = Meaning::Kind;
    std::vector<std::optional<double>> values_;
    double highest_ = 0;
    bool isTime_ = false;
    QString title_;
};

} // namespace fusebench
