// A pickle is a program for a stack machine. An array of objects puts its items into one list, so it is
// enough to keep the stack in step and to note what is appended.

#include "core/io/file/pickle.h"

#include <algorithm>
#include <cstring>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/io/file/npy_header.h"

namespace dsp {
namespace {

/// Bytes of the pickle, and NumPy's name for their type, such as "U2" or "i8". Text has no type.
struct Pickled {
  std::string_view bytes, type;
};

class Unpickler {
 public:
  Unpickler(std::string_view pickle, const std::string& label) : rest_(pickle), label_(label) {
    // NumPy's own scalars take about a dozen steps each.
    for (std::size_t steps = 0; !rest_.starts_with('.'); ++steps) {
      if (steps > 100 * limits::channels) refuse();
      step(static_cast<unsigned char>(take(1)[0]));
    }
  }

  std::vector<std::string> items;

 private:
  void step(unsigned char code) {
    // clang-format off
    switch (code) {
      case 0x80: take(1); return;                                       // PROTO
      case 0x95: take(8); return;                                       // FRAME
      case 0x8C: case 'C': return stack_.push_back({take(size(1))});    // SHORT_BINUNICODE, SHORT_BINBYTES
      case 'X': case 'B': return stack_.push_back({take(size(4))});     // BINUNICODE, BINBYTES
      case 'K': return stack_.push_back({take(1), "u1"});               // BININT1
      case 'M': return stack_.push_back({take(2), "u2"});               // BININT2
      case 'J': return stack_.push_back({take(4), "i4"});               // BININT
      case 'G': return stack_.push_back({take(8), ">f8"});              // BINFLOAT
      case 'N': case ']': case 0x88: case 0x89: return stack_.push_back({});  // NONE, EMPTY_LIST, the truths
      case 'c': skip_line(); skip_line(); return stack_.push_back({});  // GLOBAL
      case 0x93: case 'b': pop(); return;                               // STACK_GLOBAL, BUILD
      case 0x94: return remember(memo_.size());                         // MEMOIZE
      case 'q': return remember(size(1));                               // BINPUT
      case 'r': return remember(size(4));                               // LONG_BINPUT
      case 'h': return recall(size(1));                                 // BINGET
      case 'j': return recall(size(4));                                 // LONG_BINGET
      case '(': return marks_.push_back(stack_.size());                 // MARK
      case 't': return make_tuple(since_mark());                        // TUPLE
      case 0x85: case 0x86: case 0x87: return make_tuple(code - 0x84);  // TUPLE1 to TUPLE3
      case 'R': return reduce();                                        // REDUCE
      case 'a': return append(1);                                       // APPEND
      case 'e': return append(since_mark());                            // APPENDS
      default: refuse();
    }
    // clang-format on
  }

  [[noreturn]] void refuse() const {
    fail(ErrorCode::format, "{} is damaged, or holds Python objects other than strings and numbers", label_);
  }

  std::string_view take(std::size_t count) {
    if (count > rest_.size()) refuse();
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }
  void skip_line() { take_until(rest_, "\n"); }
  std::size_t size(std::size_t bytes) {
    std::size_t number = 0;
    std::memcpy(&number, take(bytes).data(), bytes);
    return number;
  }
  std::span<Pickled> top(std::size_t count) {
    if (count > stack_.size()) refuse();
    return std::span(stack_).last(count);
  }
  Pickled pop() {
    const Pickled last = top(1)[0];
    stack_.pop_back();
    return last;
  }
  std::size_t since_mark() {
    if (marks_.empty()) refuse();
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }
  void remember(std::size_t index) {
    if (index != memo_.size()) refuse();
    memo_.push_back(top(1)[0]);
  }
  void recall(std::size_t index) {
    if (index >= memo_.size()) refuse();
    stack_.push_back(memo_[index]);
  }

  /// Only two tuples matter: the arguments of dtype("U2", ...), and those of scalar(dtype, bytes).
  void make_tuple(std::size_t count) {
    const std::span<Pickled> parts = top(count);
    if (parts.empty()) refuse();
    const Pickled tuple{parts.back().bytes, parts[0].type.empty() ? parts[0].bytes : parts[0].type};
    stack_.resize(stack_.size() - count);
    stack_.push_back(tuple);
  }
  /// The arguments of a call stand for its result.
  void reduce() {
    const Pickled arguments = pop();
    top(1)[0] = arguments;
  }
  void append(std::size_t count) {
    for (const Pickled& item : top(count)) items.push_back(text_of(item));
    stack_.resize(stack_.size() - count);
    if (items.size() > 3 * limits::channels) refuse();
  }

  [[nodiscard]] std::string text_of(const Pickled& item) const {
    constexpr std::size_t longest = 1024;
    if (item.bytes.size() > longest) refuse();
    std::string bytes(item.bytes);
    if (item.type.empty()) return bytes;
    if (item.type.starts_with('U')) {
      std::u32string points(bytes.size() / 4, U'\0');
      std::memcpy(points.data(), bytes.data(), 4 * points.size());
      return utf8(points);
    }
    const bool is_reversed = item.type.starts_with('>');
    if (is_reversed) std::ranges::reverse(bytes);
    const auto type = NpyType::named(fmt::format("<{}", item.type.substr(is_reversed ? 1 : 0)));
    if (!type || type->bytes != bytes.size()) refuse();
    return fmt::format("{}", type->number_at(std::as_bytes(std::span(bytes)).data(), 0));
  }

  std::string_view rest_;
  const std::string& label_;
  std::vector<Pickled> stack_, memo_;
  std::vector<std::size_t> marks_;
};

}  // namespace

std::vector<std::string> unpickle_items(std::string_view pickle, const std::string& label) {
  return Unpickler(pickle, label).items;
}

}  // namespace dsp
