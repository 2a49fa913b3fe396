// Reads the elements and attributes of an XML file with Expat.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/file/input_file.h"

namespace dsp {

struct XmlElement {
  std::string tag;
  std::map<std::string, std::string, std::less<>> attributes;
  std::vector<XmlElement> children;
  /// The start of the text in it.
  std::string text;

  /// An attribute; empty if it is absent.
  [[nodiscard]] std::string_view operator[](std::string_view name) const;
  /// Null if there is none.
  [[nodiscard]] const XmlElement* child(std::string_view child_tag) const;
};

/// The root. Throws if the file is not XML.
XmlElement read_xml(const InputFile& file);

}  // namespace dsp
