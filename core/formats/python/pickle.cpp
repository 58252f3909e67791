#include "core/formats/python/pickle.h"

#include "core/formats/files/limits.h"
#include "core/support/error.h"

#include <bit>
#include <fmt/format.h>
#include <limits>

namespace fusebench {
namespace {

using Id = std::uint32_t;
constexpr Id noId = std::numeric_limits<Id>::max();

/// Named as in Python's pickletools.
enum class Opcode : std::uint8_t {
    Mark = '(',
    Stop = '.',
    Pop = '0',
    PopMark = '1',
    Dup = '2',
    BinFloat = 'G',
    BinInt = 'J',
    BinInt1 = 'K',
    BinInt2 = 'M',
    None = 'N',
    BinPersId = 'Q',
    Reduce = 'R',
    BinString = 'T',
    ShortBinString = 'U',
    BinUnicode = 'X',
    BinBytes = 'B',
    ShortBinBytes = 'C',
    Append = 'a',
    Build = 'b',
    Global = 'c',
    Dict = 'd',
    EmptyDict = '}',
    Appends = 'e',
    BinGet = 'h',
    LongBinGet = 'j',
    List = 'l',
    EmptyList = ']',
    Obj = 'o',
    BinPut = 'q',
    LongBinPut = 'r',
    SetItem = 's',
    Tuple = 't',
    EmptyTuple = ')',
    SetItems = 'u',
    Proto = 0x80,
    NewObj,
    Ext1,
    Ext2,
    Ext4,
    Tuple1,
    Tuple2,
    Tuple3,
    NewTrue,
    NewFalse,
    Long1,
    Long4,
    ShortBinUnicode,
    BinUnicode8,
    BinBytes8,
    EmptySet,
    AddItems,
    FrozenSet,
    NewObjEx,
    StackGlobal,
    Memoize,
    Frame,
    ByteArray8,
    NextBuffer,
    ReadonlyBuffer,
};

} // namespace

class Pickle::Machine {
public:
    Machine(Pickle& pickle, const std::string& file) : pickle_(pickle), bytes_(pickle.bytes_), file_(file) {}

    Id run(const Job& job) {
        // Each opcode makes at most one value, so ids and lengths then fit in 32 bits.
        static_assert(limits::wholeFile.most < noId);
        limits::wholeFile.check(std::ssize(bytes_), file_);
        for (Opcode opcode = next(); opcode != Opcode::Stop; opcode = next()) {
            if (job.stopped()) {
                throw Stopped();
            }
            if (!pushScalar(opcode) && !buildContainer(opcode) && !skipObject(opcode) && !keepBooks(opcode)) {
                fail(fmt::format("unknown opcode {:#04x}", static_cast<int>(opcode)));
            }
        }
        return stack_[last(1)];
    }

private:
    bool pushScalar(Opcode opcode) {
        switch (opcode) {
        case Opcode::None:
            stack_.push_back(0);
            break;
        case Opcode::NewTrue:
            push({Kind::Boolean, 0, 1});
            break;
        case Opcode::NewFalse:
            push({Kind::Boolean, 0, 0});
            break;
        case Opcode::BinInt1:
            push({Kind::Integer, 0, number(1)});
            break;
        case Opcode::BinInt2:
            push({Kind::Integer, 0, number(2)});
            break;
        case Opcode::BinInt:
            pushSigned(4);
            break;
        case Opcode::Long1:
            pushSigned(number(1));
            break;
        case Opcode::Long4:
            pushSigned(number(4));
            break;
        case Opcode::BinFloat:
            push({Kind::Real, 0, __builtin_bswap64(number(8))});
            break;
        case Opcode::ShortBinString:
        case Opcode::ShortBinUnicode:
            pushText(Kind::Text, number(1));
            break;
        case Opcode::BinString:
        case Opcode::BinUnicode:
            pushText(Kind::Text, number(4));
            break;
        case Opcode::BinUnicode8:
            pushText(Kind::Text, number(8));
            break;
        case Opcode::ShortBinBytes:
            pushText(Kind::Bytes, number(1));
            break;
        case Opcode::BinBytes:
            pushText(Kind::Bytes, number(4));
            break;
        case Opcode::BinBytes8:
        case Opcode::ByteArray8:
            pushText(Kind::Bytes, number(8));
            break;
        default:
            return false;
        }
        return true;
    }

    bool buildContainer(Opcode opcode) {
        switch (opcode) {
        case Opcode::EmptyList:
            collect(Kind::List, last(0));
            break;
        case Opcode::EmptyDict:
            collect(Kind::Dict, last(0));
            break;
        case Opcode::EmptySet:
            collect(Kind::Set, last(0));
            break;
        case Opcode::EmptyTuple:
            collect(Kind::Tuple, last(0));
            break;
        case Opcode::Tuple1:
            collect(Kind::Tuple, last(1));
            break;
        case Opcode::Tuple2:
            collect(Kind::Tuple, last(2));
            break;
        case Opcode::Tuple3:
            collect(Kind::Tuple, last(3));
            break;
        case Opcode::Tuple:
            collect(Kind::Tuple, popMark());
            break;
        case Opcode::List:
            collect(Kind::List, popMark());
            break;
        case Opcode::Dict:
            collect(Kind::Dict, popMark());
            break;
        case Opcode::FrozenSet:
            collect(Kind::Set, popMark());
            break;
        case Opcode::Append:
            extend(Kind::List, last(1));
            break;
        case Opcode::Appends:
            extend(Kind::List, popMark());
            break;
        case Opcode::SetItem:
            extend(Kind::Dict, last(2));
            break;
        case Opcode::SetItems:
            extend(Kind::Dict, popMark());
            break;
        case Opcode::AddItems:
            extend(Kind::Set, popMark());
            break;
        default:
            return false;
        }
        return true;
    }

    /// The opcodes with which Python would import or call something.
    bool skipObject(Opcode opcode) {
        switch (opcode) {
        case Opcode::Global:
            skipLine();
            skipLine();
            break;
        case Opcode::Ext1:
            take(1);
            break;
        case Opcode::Ext2:
            take(2);
            break;
        case Opcode::Ext4:
            take(4);
            break;
        case Opcode::NextBuffer:
            break;
        case Opcode::BinPersId:
            stack_.resize(last(1));
            break;
        case Opcode::StackGlobal:
        case Opcode::Reduce:
        case Opcode::NewObj:
            stack_.resize(last(2));
            break;
        case Opcode::NewObjEx:
            stack_.resize(last(3));
            break;
        case Opcode::Obj:
            stack_.resize(popMark());
            break;
        default:
            return false;
        }
        push({Kind::Opaque});
        return true;
    }

    bool keepBooks(Opcode opcode) {
        switch (opcode) {
        case Opcode::Proto:
            if (const auto protocol = number(1); protocol > 5) {
                fail(fmt::format("unknown protocol {}", protocol));
            }
            break;
        case Opcode::Frame:
            take(8);
            break;
        case Opcode::ReadonlyBuffer:
            break;
        case Opcode::Mark:
            marks_.push_back(stack_.size());
            limits::pickleNesting.check(std::ssize(marks_), file_);
            break;
        case Opcode::PopMark:
            stack_.resize(popMark());
            break;
        case Opcode::Build:
        case Opcode::Pop:
            stack_.resize(last(1));
            break;
        case Opcode::Dup:
            stack_.push_back(stack_[last(1)]);
            break;
        case Opcode::Memoize:
            remember(memo_.size());
            break;
        case Opcode::BinPut:
            remember(number(1));
            break;
        case Opcode::LongBinPut:
            remember(number(4));
            break;
        case Opcode::BinGet:
            recall(number(1));
            break;
        case Opcode::LongBinGet:
            recall(number(4));
            break;
        default:
            return false;
        }
        return true;
    }

    [[noreturn]] void fail(std::string_view reason) const {
        throw InputError(file_, 0, fmt::format("the pickle is damaged at byte {}: {}", position_, reason));
    }

    std::string_view take(std::uint64_t length) {
        if (length > bytes_.size() - position_) {
            throw InputError(file_, 0, "the pickle is cut off");
        }
        position_ += length;
        return bytes_.substr(position_ - length, length);
    }

    Opcode next() { return static_cast<Opcode>(number(1)); }

    void skipLine() {
        while (take(1) != "\n") {
        }
    }

    /// Unsigned and little-endian.
    std::uint64_t number(size_t length) {
        std::uint64_t value = 0;
        const std::string_view digits = take(length);
        for (size_t i = 0; i < length; ++i) {
            value |= std::uint64_t{static_cast<unsigned char>(digits[i])} << (8 * i);
        }
        return value;
    }

    void push(const Node& node) {
        limits::pickleValues.check(std::ssize(pickle_.nodes_), file_);
        stack_.push_back(static_cast<Id>(pickle_.nodes_.size()));
        pickle_.nodes_.push_back(node);
    }

    void pushSigned(std::uint64_t length) {
        if (length > 8) {
            take(length);
            push({Kind::Opaque});
            return;
        }
        const std::uint64_t sign = length == 0 ? 0 : std::uint64_t{1} << (8 * length - 1);
        push({Kind::Integer, 0, (number(length) ^ sign) - sign});
    }

    void pushText(Kind kind, std::uint64_t length) {
        take(length);
        push({kind, static_cast<std::uint32_t>(length), position_ - length});
    }

    /// Where the stack's last so many values begin.
    size_t last(size_t values) const {
        if (stack_.size() < (marks_.empty() ? 0 : marks_.back()) + values) {
            fail("a value is missing");
        }
        return stack_.size() - values;
    }

    size_t popMark() {
        if (marks_.empty()) {
            fail("a mark is missing");
        }
        const size_t mark = marks_.back();
        marks_.pop_back();
        return mark;
    }

    void moveItems(Kind kind, size_t first, std::vector<Id>& items) {
        if (kind == Kind::Dict && (stack_.size() - first) % 2 != 0) {
            fail("a key has no value");
        }
        items.insert(items.end(), stack_.data() + first, stack_.data() + stack_.size());
        stack_.resize(first);
    }

    void collect(Kind kind, size_t first) {
        moveItems(kind, first, pickle_.items_.emplace_back());
        push({kind, 0, pickle_.items_.size() - 1});
    }

    void extend(Kind kind, size_t first) {
        const Node& target = pickle_.nodes_[stack_[last(stack_.size() - first + 1)]];
        if (target.kind == Kind::Opaque) {
            stack_.resize(first);
        } else if (target.kind == kind) {
            moveItems(kind, first, pickle_.items_[target.payload]);
        } else {
            fail("items are added to something that cannot hold them");
        }
    }

    void remember(std::uint64_t slot) {
        if (slot > bytes_.size()) {
            fail("an object's number is too large");
        }
        memo_.resize(std::max<size_t>(memo_.size(), slot + 1), noId);
        memo_[slot] = stack_[last(1)];
    }

    void recall(std::uint64_t slot) {
        if (slot >= memo_.size() || memo_[slot] == noId) {
            fail("an object is used before it is defined");
        }
        stack_.push_back(memo_[slot]);
    }

    Pickle& pickle_;
    std::string_view bytes_;
    const std::string& file_;
    size_t position_ = 0;
    std::vector<Id> stack_;
    std::vector<size_t> marks_;
    std::vector<Id> memo_;
};

Pickle::Pickle(std::string_view bytes, const std::string& file, const Job& job)
    : bytes_(bytes), root_(Machine(*this, file).run(job)) {}

Pickle::Kind Pickle::Value::kind() const {
    return pickle_->nodes_[id_].kind;
}

std::optional<std::int64_t> Pickle::Value::integer() const {
    const Node& node = pickle_->nodes_[id_];
    const bool isInteger = node.kind == Kind::Integer || node.kind == Kind::Boolean;
    return isInteger ? std::optional(static_cast<std::int64_t>(node.payload)) : std::nullopt;
}

std::optional<double> Pickle::Value::real() const {
    const Node& node = pickle_->nodes_[id_];
    return node.kind == Kind::Real ? std::optional(std::bit_cast<double>(node.payload)) : std::nullopt;
}

std::string_view Pickle::Value::text() const {
    const Node& node = pickle_->nodes_[id_];
    const bool isText = node.kind == Kind::Text || node.kind == Kind::Bytes;
    return isText ? pickle_->bytes_.substr(node.payload, node.length) : std::string_view();
}

size_t Pickle::Value::size() const {
    const Node& node = pickle_->nodes_[id_];
    const bool hasItems = node.kind == Kind::List || node.kind == Kind::Tuple || node.kind == Kind::Set;
    return hasItems ? pickle_->items_[node.payload].size() : 0;
}

size_t Pickle::Value::keyCount() const {
    return kind() == Kind::Dict ? pickle_->items_[pickle_->nodes_[id_].payload].size() / 2 : 0;
}

Pickle::Value Pickle::Value::item(size_t index) const {
    return {*pickle_, index < size() ? pickle_->items_[pickle_->nodes_[id_].payload][index] : 0};
}

Pickle::Value Pickle::Value::operator[](std::string_view key) const {
    if (kind() == Kind::Dict) {
        // From the end, since a later value replaces an earlier one.
        const std::vector<Id>& items = pickle_->items_[pickle_->nodes_[id_].payload];
        for (size_t end = items.size(); end > 0; end -= 2) {
            if (const Value each(*pickle_, items[end - 2]); each.kind() == Kind::Text && each.text() == key) {
                return {*pickle_, items[end - 1]};
            }
        }
    }
    return {*pickle_, 0};
}

} // namespace fusebench
