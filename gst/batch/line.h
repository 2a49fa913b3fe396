// A pipeline in gst-launch's syntax, taken apart just far enough to change its elements' properties.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dsp::batch {

struct Property {
  std::string name;
  /// Without quotes.
  std::string value;
};

/// An element with its properties. Or else a link, caps or a reference such as "t.", which have none.
struct Item {
  std::string word;
  std::vector<Property> properties;

  [[nodiscard]] bool is_element() const;
  /// GStreamer's sinks are all named so.
  [[nodiscard]] bool is_sink() const { return is_element() && word.ends_with("sink"); }
  [[nodiscard]] std::optional<std::string> get(std::string_view name) const;
  /// An empty value removes the property.
  void set(const std::string& name, const std::string& value);
  /// Whether that property of this element names a file or folder that it writes.
  [[nodiscard]] bool writes(const Property& property) const;
};

using Line = std::vector<Item>;

/// Values are quoted as in `split_launch_line`.
Line parse_line(std::string_view text);

/// For files that are kept with the results: without the logins and tokens that a sidecar leaves out.
Line without_secrets(Line line);

std::string text_of(const Line& line);
/// A command for the shell that runs it in gst-launch-1.0.
std::string command_for(const Line& line);

}  // namespace dsp::batch
