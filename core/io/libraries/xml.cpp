#include "core/io/libraries/xml.h"

#include <algorithm>
#include <memory>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/libraries/optional_library.h"

#ifdef DSP_EXPAT_PATH
#include <expat.h>
#endif

namespace dsp {

std::string_view XmlElement::operator[](std::string_view name) const {
  const auto attribute = attributes.find(name);
  return attribute == attributes.end() ? std::string_view() : attribute->second;
}

const XmlElement* XmlElement::child(std::string_view child_tag) const {
  const auto found = std::ranges::find(children, child_tag, &XmlElement::tag);
  return found == children.end() ? nullptr : &*found;
}

#ifdef DSP_EXPAT_PATH

namespace {

/// No exception may pass through the parser, so the builder stops building instead.
struct XmlBuilder {
  static constexpr std::size_t deepest = 64, max_nodes = 1'000'000;

  XmlElement document;
  std::vector<XmlElement*> open{&document};
  std::size_t nodes = 0;
  bool is_too_large = false;

  void start(const char* tag, const char** attributes) noexcept try {
    is_too_large |= ++nodes > max_nodes || open.size() > deepest;
    if (is_too_large) return;
    XmlElement& element = open.back()->children.emplace_back(XmlElement{tag});
    for (; *attributes && ++nodes <= max_nodes; attributes += 2)
      element.attributes[attributes[0]] = attributes[1];
    open.push_back(&element);
  } catch (const std::bad_alloc&) {
    is_too_large = true;
  }

  /// No more than a string holds without allocating, which is enough for a version.
  void add_text(std::string_view text) noexcept {
    std::string& kept = open.back()->text;
    kept += trimmed(text).substr(0, kept.capacity() - kept.size());
  }

  void end() noexcept {
    if (!is_too_large) open.pop_back();
  }
};

}  // namespace

XmlElement read_xml(const InputFile& file) {
  static const OptionalLibrary expat("expat", DSP_EXPAT_PATH);
  const std::string whole = file.text();
  const std::string_view text = trimmed(whole);
  const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(
      DSP_FROM(expat, XML_ParserCreate)(nullptr), DSP_FROM(expat, XML_ParserFree));
  if (!parser) throw std::bad_alloc();
  XmlBuilder builder;
  DSP_FROM(expat, XML_SetUserData)(parser.get(), &builder);
  DSP_FROM(expat, XML_SetElementHandler)(
      parser.get(),
      [](void* self, const char* tag, const char** attributes) {
        static_cast<XmlBuilder*>(self)->start(tag, attributes);
      },
      [](void* self, const char*) { static_cast<XmlBuilder*>(self)->end(); });
  DSP_FROM(expat, XML_SetCharacterDataHandler)(parser.get(), [](void* self, const char* piece, int size) {
    static_cast<XmlBuilder*>(self)->add_text({piece, static_cast<std::size_t>(size)});
  });
  // In pieces, so that it ends soon after the builder has.
  constexpr std::size_t piece_bytes = std::size_t{1} << 20;
  for (std::size_t start = 0; start <= text.size(); start += piece_bytes) {
    const std::string_view piece = text.substr(start, piece_bytes);
    const XML_Status status = DSP_FROM(expat, XML_Parse)(
        parser.get(), piece.data(), static_cast<int>(piece.size()), piece.size() < piece_bytes);
    if (builder.is_too_large || builder.nodes > XmlBuilder::max_nodes) {
      fail(ErrorCode::format, "{} is too large or too deeply nested for a header", file.label());
    }
    if (status != XML_STATUS_OK) {
      fail(ErrorCode::format, "{} is not valid XML: {} in line {}", file.label(),
           DSP_FROM(expat, XML_ErrorString)(DSP_FROM(expat, XML_GetErrorCode)(parser.get())),
           DSP_FROM(expat, XML_GetCurrentLineNumber)(parser.get()));
    }
  }
  return std::move(builder.document.children.at(0));
}

#else

XmlElement read_xml(const InputFile& file) { fail_built_without("expat", file.label()); }

#endif

}  // namespace dsp
