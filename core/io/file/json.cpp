#include "core/io/file/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/base/text.h"

namespace dsp {
namespace {

/// Bounds memory, since a parsed value may take fifty times its size in the file. A sidecar with the
/// maximum numbers of channels and of faults fits.
constexpr std::size_t max_json_values = 21'000'000;
/// Bounds memory, since the parser holds several copies of a value while it reads it.
constexpr std::size_t longest_json_value = std::size_t{16} << 20;

const nlohmann::json& parsed(const void* value) {
  static const nlohmann::json null;
  return value ? *static_cast<const nlohmann::json*>(value) : null;
}

/// The file's text, with Python's NaN and Infinity replaced by null. Checks both limits before any value is
/// allocated.
std::string strict_json(const InputFile& file) {
  const std::string text = file.text();
  std::string strict;
  strict.reserve(text.size());
  std::size_t values = 0, value_start = 0;
  bool is_in_string = false;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char letter = text[index];
    if (letter == '"') is_in_string = !is_in_string;
    if (is_in_string) {
      strict += letter;
      if (letter == '\\') strict += text[++index];
    } else if (const auto rest = std::string_view(text).substr(index);
               rest.starts_with("NaN") || rest.starts_with("Infinity") || rest.starts_with("-Infinity")) {
      strict += "null";
      index += rest.find_first_of("Ny", 1);
    } else {
      strict += letter;
      if (letter == ',' || letter == '[' || letter == '{') {
        ++values;
        value_start = index;
      }
    }
    if (index - value_start > longest_json_value) {
      fail(ErrorCode::format, "{} has a value of more than {} MiB, which is too long for a header",
           file.label(), longest_json_value >> 20);
    }
    if (values > max_json_values) {
      fail(ErrorCode::format, "{} has more than {} values, which is too many for a header", file.label(),
           max_json_values);
    }
  }
  return strict;
}

using OrderedJson = nlohmann::ordered_json;

std::string valid_utf8(std::string_view text) {
  const bool is_ascii = std::ranges::all_of(text, [](unsigned char letter) { return letter < 0x80; });
  return is_ascii ? std::string(text) : utf8(code_points(text));
}

/// nlohmann-json puts a space after ':' only when it indents, so this joins the lines of indented text. That
/// is safe because a newline in a string is escaped.
std::string on_one_line(const OrderedJson& value) {
  std::string text = value.dump(0);
  for (std::size_t at = 0; (at = text.find(",\n", at)) != std::string::npos;) text[++at] = ' ';
  std::erase(text, '\n');
  return text;
}

/// Whether there is a list of objects anywhere in `value`.
bool holds_records(const OrderedJson& value) {
  return value.is_structured() && std::any_of(value.begin(), value.end(), [&](const OrderedJson& part) {
           return (value.is_array() && part.is_object()) || holds_records(part);
         });
}

/// A list or an object with each of its parts on a new line.
std::string on_lines(const OrderedJson& value, const std::string& indent) {
  std::string text = value.is_array() ? "[" : "{";
  for (auto part = value.begin(); part != value.end(); ++part) {
    text += (part == value.begin() ? "\n  " : ",\n  ") + indent;
    if (value.is_object()) text += OrderedJson(part.key()).dump() + ": ";
    text += holds_records(*part) ? on_lines(*part, indent + "  ") : on_one_line(*part);
  }
  return text + '\n' + indent + (value.is_array() ? ']' : '}');
}

}  // namespace

struct Json::Document {
  std::string label;
  nlohmann::json root;
};

Json::Json(const InputFile& file) try
    : document_(std::make_shared<Document>(file.label(), nlohmann::json::parse(strict_json(file)))),
      value_(&document_->root) {
} catch (const nlohmann::json::exception& error) {
  const std::string_view reason = error.what();
  fail(ErrorCode::format, "{} is not valid JSON: {}", file.label(), reason.substr(reason.find(' ') + 1, 200));
}

Json::Json(std::shared_ptr<const Document> document, const void* value, std::string path)
    : document_(std::move(document)), value_(value), path_(std::move(path)) {}

std::string Json::label() const { return path_.empty() ? document_->label : document_->label + ": " + path_; }

Json::operator bool() const { return !parsed(value_).is_null(); }
bool Json::is_number() const { return parsed(value_).is_number(); }
bool Json::is_text() const { return parsed(value_).is_string(); }
bool Json::is_list() const { return parsed(value_).is_array(); }

Json Json::operator[](std::string_view key) const {
  const auto member = parsed(value_).find(key);
  return {document_, member == parsed(value_).end() ? nullptr : &*member,
          fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", key)};
}

Json Json::at(std::size_t index) const {
  return {document_, is_list() && index < size() ? &parsed(value_)[index] : nullptr,
          fmt::format("{}[{}]", path_, index)};
}

std::size_t Json::size() const {
  if (!is_list()) refuse("a list");
  return parsed(value_).size();
}

double Json::number() const {
  if (parsed(value_).is_boolean()) return parsed(value_).get<bool>();
  if (!is_number()) refuse("a number");
  return parsed(value_).get<double>();
}

double Json::positive() const {
  if (number() <= 0) refuse("above 0");
  return number();
}

std::int64_t Json::whole(std::int64_t minimum, std::int64_t maximum) const {
  const double value = number();
  if (value != std::floor(value) || value < static_cast<double>(minimum) ||
      value > static_cast<double>(maximum)) {
    refuse(fmt::format("a whole number from {} to {}", minimum, maximum));
  }
  return static_cast<std::int64_t>(value);
}

std::vector<double> Json::numbers() const {
  std::vector<double> values(size());
  for (std::size_t index = 0; index < values.size(); ++index) values[index] = at(index).number();
  return values;
}

std::string Json::text() const {
  if (is_number()) return fmt::format("{}", number());
  if (!is_text()) refuse("text");
  return parsed(value_).get<std::string>();
}

void Json::refuse(std::string_view wanted) const {
  const std::string found = is_text() || is_number() ? json_string(text().substr(0, 60))
                            : is_list()              ? fmt::format("a list of {}", size())
                            : *this                  ? parsed(value_).type_name()
                            : value_                 ? "null or not finite"
                                                     : "missing";
  fail(ErrorCode::format, "{} is {}, but must be {}", label(), is_number() ? text() : found, wanted);
}

struct JsonValue::Tree {
  OrderedJson root;
};

JsonValue::JsonValue(Tree tree) : tree_(std::make_shared<Tree>(std::move(tree))) {}
JsonValue::JsonValue(std::nullptr_t) : JsonValue(Tree{}) {}
JsonValue::JsonValue(bool truth) : JsonValue(Tree{truth}) {}
JsonValue::JsonValue(std::int64_t number) : JsonValue(Tree{number}) {}
JsonValue::JsonValue(std::string_view text) : JsonValue(Tree{valid_utf8(text)}) {}

JsonValue::JsonValue(double number)
    : JsonValue(number == std::trunc(number) && std::abs(number) < 1e16
                    ? Tree{static_cast<std::int64_t>(number)}
                    : Tree{number}) {}

JsonValue::JsonValue(const JsonList& items) {
  OrderedJson::array_t list;
  list.reserve(items.size());
  for (const JsonValue& item : items) list.push_back(item.tree_->root);
  tree_ = std::make_shared<Tree>(Tree{std::move(list)});
}

JsonValue::JsonValue(const JsonObject& members) {
  OrderedJson::object_t object;
  object.reserve(members.size());
  for (const auto& [key, value] : members) object[valid_utf8(key)] = value.tree_->root;
  tree_ = std::make_shared<Tree>(Tree{std::move(object)});
}

JsonValue JsonValue::real(double number) { return JsonValue(Tree{number}); }
JsonValue JsonValue::parse(std::string_view text) { return JsonValue(Tree{OrderedJson::parse(text)}); }

std::string JsonValue::line() const { return on_one_line(tree_->root); }

std::string JsonValue::document() const {
  return (tree_->root.is_structured() ? on_lines(tree_->root, "") : line()) + '\n';
}

std::string json_string(std::string_view text) { return JsonValue(text).line(); }

}  // namespace dsp
