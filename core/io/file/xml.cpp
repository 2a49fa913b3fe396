#include "core/io/file/xml.h"

#include <algorithm>

#include "core/base/error.h"

namespace dsp {
namespace {

/// Bounds the tree's memory before it is built: each tag has a '<' and each attribute a '='.
bool has_too_many_nodes(std::string_view text) {
  constexpr std::ptrdiff_t max_marks = 2'000'000;
  return std::ranges::count_if(text, [](char letter) { return letter == '<' || letter == '='; }) > max_marks;
}

bool is_too_deep(pugi::xml_document& document) {
  constexpr int max_depth = 64;
  struct : pugi::xml_tree_walker {
    bool for_each(pugi::xml_node& node) override {
      return depth() < max_depth || node.type() != pugi::node_element;
    }
  } walker;
  return !document.traverse(walker);
}

}  // namespace

pugi::xml_document read_xml(const InputFile& file) { return parse_xml(file.text(), file.label()); }

pugi::xml_document parse_xml(std::string_view text, const std::string& label) {
  if (has_too_many_nodes(text)) fail(ErrorCode::format, "{} is too large for a header", label);
  pugi::xml_document document;
  const pugi::xml_parse_result result =
      document.load_buffer(text.data(), text.size(), pugi::parse_default | pugi::parse_trim_pcdata);
  if (result.status == pugi::status_out_of_memory) throw std::bad_alloc();
  // After an error the document holds what came before it.
  if (is_too_deep(document)) fail(ErrorCode::format, "{} is too deeply nested for a header", label);
  if (!result) {
    fail(ErrorCode::format, "{} is not valid XML: {} in line {}", label, result.description(),
         1 + std::ranges::count(text.substr(0, result.offset), '\n'));
  }
  return document;
}

std::map<std::string_view, std::string_view> attributes_of(pugi::xml_node element) {
  std::map<std::string_view, std::string_view> attributes;
  for (const pugi::xml_attribute attribute : element.attributes())
    attributes[attribute.name()] = attribute.value();
  return attributes;
}

}  // namespace dsp
