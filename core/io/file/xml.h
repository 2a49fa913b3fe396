// Parses an XML file with pugixml, within limits on size and depth.
#pragma once

#include <map>
#include <pugixml.hpp>
#include <string_view>

#include "core/io/file/input_file.h"

namespace dsp {

/// Throws if the file is not XML, has millions of nodes, or nests more than 64 elements. The result is
/// therefore safe to walk by recursion.
pugi::xml_document read_xml(const InputFile& file);
/// The same for text from within a file, which `label` names.
pugi::xml_document parse_xml(std::string_view text, const std::string& label);

/// An element's attributes by name. Use it for many look-ups, since each of pugixml's is a linear search.
std::map<std::string_view, std::string_view> attributes_of(pugi::xml_node element);

}  // namespace dsp
