#include "core/io/file/python_source.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/error.h"
#include "core/base/text.h"

namespace dsp {
namespace {

using Kind = PythonValue::Kind;

/// Bounds the time and the memory. A probe with the maximum number of channels fits.
constexpr std::size_t max_steps = 2'000'000;
constexpr std::size_t max_nesting = 32;

struct Token {
  /// A string keeps its quotes. Empty at the end of the file.
  std::string_view text;
  /// For an opening bracket, the index of the `for` that makes it a comprehension, or 0.
  std::size_t loop = 0;
};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_in_word(char letter) {
  return is_digit(letter) || letter == '_' || letter == '.' || (letter >= 'a' && letter <= 'z') ||
         (letter >= 'A' && letter <= 'Z');
}

/// A number or a name with dots is one token.
std::size_t token_size(std::string_view text) {
  if (text[0] == '"' || text[0] == '\'') {
    const std::string_view quote = text.substr(0, text.starts_with(std::string(3, text[0])) ? 3 : 1);
    const std::size_t end = text.find(quote, quote.size());
    return end == std::string_view::npos ? 1 : end + quote.size();
  }
  if (!is_in_word(text[0])) return text.starts_with("//") ? 2 : 1;
  const auto is_exponent_sign = [&](std::size_t at) {
    return (text[at] == '-' || text[at] == '+') && is_digit(text[0]) &&
           (text[at - 1] == 'e' || text[at - 1] == 'E');
  };
  std::size_t size = 1;
  while (size < text.size() && (is_in_word(text[size]) || is_exponent_sign(size))) ++size;
  return size;
}

/// Leaves out comments and imports.
std::vector<Token> tokens_of(std::string_view text) {
  std::vector<Token> tokens;
  std::vector<std::size_t> open;
  while (!(text = trimmed(text, " \t\r\n\\;")).empty() && tokens.size() < max_steps) {
    const std::string_view token = text.substr(0, token_size(text));
    if (token == "#" || token == "import" || token == "from") {
      take_until(text, "\r\n");
      continue;
    }
    if (token == "(" || token == "[" || token == "{") open.push_back(tokens.size());
    if (!open.empty() && token == "for") tokens[open.back()].loop = tokens.size();
    if (!open.empty() && (token == ")" || token == "]" || token == "}")) open.pop_back();
    tokens.push_back({token});
    text.remove_prefix(token.size());
  }
  tokens.push_back({text.substr(0, 0)});
  return tokens;
}

PythonValue number_value(double number) { return {Kind::number, number, fmt::format("{}", number + 0.0)}; }

class Interpreter {
 public:
  explicit Interpreter(const InputFile& file)
      : label_(file.label()), source_(file.text()), tokens_(tokens_of(source_)) {
    if (tokens_.size() > max_steps) spend(tokens_.size());
    while (!peek().empty()) {
      const std::string_view name = next();
      // A string alone is a comment.
      if (name.size() > 1 && (name[0] == '"' || name[0] == '\'')) continue;
      expect("=");
      PythonValue value = sum();
      variables[name] = std::move(value);
    }
  }

  std::map<std::string_view, PythonValue> variables;

 private:
  [[nodiscard]] std::string_view peek() const { return tokens_[at_].text; }
  std::string_view next() {
    if (peek().empty()) refuse();
    return tokens_[at_++].text;
  }
  bool accept(std::string_view token) {
    if (peek() != token) return false;
    ++at_;
    return true;
  }
  void expect(std::string_view token) {
    if (!accept(token)) refuse();
  }

  [[noreturn]] void refuse() const {
    if (peek().empty()) fail(ErrorCode::format, "{} ends in the middle of a statement", label_);
    fail(ErrorCode::format,
         "{} has more than plain Python values near \"{:.30}\" in line {}; write the values out", label_,
         peek(), 1 + std::count(&source_.front(), &peek().front(), '\n'));
  }
  void spend(std::size_t steps) {
    steps_ += steps;
    if (steps_ > max_steps) fail(ErrorCode::format, "{} has more than {} values", label_, max_steps);
  }
  /// A variable is copied when it is used.
  void spend_on(const PythonValue& value, std::size_t depth) {
    if (depth > max_nesting) refuse();
    spend(1 + value.text.size() / 64);
    for (const auto* parts : {&value.keys, &value.items}) {
      for (const PythonValue& part : *parts) spend_on(part, depth + 1);
    }
  }
  [[nodiscard]] double number_in(const PythonValue& value) const {
    if (value.kind != Kind::number) refuse();
    return value.number;
  }

  PythonValue sum() {
    PythonValue left = product();
    while (peek() == "+" || peek() == "-") {
      const bool adds = next() == "+";
      PythonValue right = product();
      if (adds && left.kind == Kind::list && right.kind == Kind::list) {
        std::ranges::move(right.items, std::back_inserter(left.items));
      } else {
        left = number_value(number_in(left) + (adds ? 1 : -1) * number_in(right));
      }
    }
    return left;
  }

  PythonValue product() {
    PythonValue left = operand();
    while (peek() == "*" || peek() == "/" || peek() == "//" || peek() == "%") {
      const std::string_view sign = next();
      const double one = number_in(left), other = number_in(operand()), floor = std::floor(one / other);
      left = number_value(sign == "*"    ? one * other
                          : sign == "/"  ? one / other
                          : sign == "//" ? floor
                                         : one - floor * other);
    }
    return left;
  }

  PythonValue operand() {
    spend(1 + peek().size() / 64);
    if (++depth_ > max_nesting) refuse();
    PythonValue value = atom();
    --depth_;
    return value;
  }

  PythonValue atom() {
    const std::string_view token = next();
    if (token == "-" || token == "+") return number_value((token == "-" ? -1 : 1) * number_in(operand()));
    if (token == "[") return collection(Kind::list, "]");
    if (token == "{") return collection(Kind::dictionary, "}");
    if (token == "(") {
      const bool is_loop = tokens_[at_ - 1].loop != 0;
      PythonValue tuple = collection(Kind::list, ")");
      if (is_loop || tuple.items.size() != 1 || tokens_[at_ - 2].text == ",") return tuple;
      return std::move(tuple.items[0]);
    }
    if (token.size() > 1 && (token[0] == '"' || token[0] == '\''))
      return {Kind::text, 0, std::string(trimmed(token, token.substr(0, 1)))};
    // Python 2 wrote "384L".
    if (const auto number = parse_number<double>(trimmed(token, "L"))) return number_value(*number);
    if (token == "True" || token == "False") return number_value(token == "True" ? 1 : 0);
    if (token == "None") return {};
    if (accept("(")) return call(token.substr(token.rfind('.') + 1));
    const auto variable = variables.find(token);
    if (variable == variables.end()) {
      --at_;
      refuse();
    }
    spend_on(variable->second, 0);
    return variable->second;
  }

  /// Called after the opening bracket.
  PythonValue collection(Kind kind, std::string_view closing) {
    PythonValue all{kind};
    const auto add_item = [&] {
      if (kind == Kind::dictionary) {
        all.keys.push_back(sum());
        expect(":");
      }
      all.items.push_back(sum());
    };
    const std::size_t body = at_, loop = tokens_[at_ - 1].loop;
    if (loop == 0) {
      while (peek() != closing) {
        add_item();
        if (!accept(",")) break;
      }
    } else {
      at_ = loop + 1;
      const std::string_view name = next();
      expect("in");
      PythonValue source = sum();
      if (source.kind != Kind::list) refuse();
      const std::size_t end = at_;
      PythonValue outer = std::move(variables[name]);
      for (PythonValue& item : source.items) {
        variables[name] = std::move(item);
        at_ = body;
        add_item();
        if (at_ != loop) refuse();
      }
      variables[name] = std::move(outer);
      at_ = end;
    }
    expect(closing);
    return all;
  }

  PythonValue call(std::string_view function) {
    const std::size_t name = at_ - 2;
    const bool is_loop = tokens_[at_ - 1].loop != 0;
    PythonValue arguments = collection(Kind::list, ")");
    const bool makes_list = function == "list" || function == "tuple" || function == "array";
    if (makes_list && is_loop) return arguments;
    std::vector<PythonValue>& given = arguments.items;
    if (given.size() == 1 && makes_list && given[0].kind == Kind::list) return std::move(given[0]);
    if (given.size() == 1 && function.starts_with("float")) return number_value(number_in(given[0]));
    if (given.size() == 1 && (function.starts_with("int") || function.starts_with("uint")))
      return number_value(std::trunc(number_in(given[0])));
    if (given.empty() || given.size() > 3 || !function.ends_with("range")) {
      at_ = name;
      refuse();
    }
    const double first = given.size() > 1 ? number_in(given[0]) : 0,
                 end = number_in(given[given.size() > 1 ? 1 : 0]),
                 step = given.size() > 2 ? number_in(given[2]) : 1;
    PythonValue range{Kind::list};
    for (double value = first; (end - value) * step > 0;
         value = first + step * static_cast<double>(range.items.size())) {
      spend(1);
      range.items.push_back(number_value(value));
    }
    return range;
  }

  std::string label_, source_;
  std::vector<Token> tokens_;
  std::size_t at_ = 0, depth_ = 0, steps_ = 0;
};

}  // namespace

const PythonValue* PythonValue::find(std::string_view key) const {
  const auto found = std::ranges::find(keys, key, &PythonValue::text);
  return found == keys.end() ? nullptr : &items[found - keys.begin()];
}

PythonValue read_python_variables(const InputFile& file) {
  PythonValue all{Kind::dictionary};
  Interpreter interpreter(file);
  for (auto& [name, value] : interpreter.variables) {
    all.keys.push_back({Kind::text, 0, std::string(name)});
    all.items.push_back(std::move(value));
  }
  return all;
}

}  // namespace dsp
