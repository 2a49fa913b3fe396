#include "gst/base/writing/provenance.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "core/engine/launch_line.h"
#include "core/io/file/json.h"
#include "core/io/history/secrets.h"
#include "core/io/metadata.h"
#include "core/run/provenance.h"
#include "gst/base/element.h"
#include "gst/base/peers.h"

namespace dsp::gst {
namespace {

struct Spelling {
  JsonValue json;
  std::string launch;
};

Spelling text_spelling(std::string_view text) { return {text, quoted_for_launch(text)}; }

bool has_scheme(const char* text) {
  return g_regex_match_simple("^[a-zA-Z][a-zA-Z0-9+.-]*://", text, {}, {});
}

/// Nothing for a value that is no setting, such as an object or a buffer. `is_address` says that a text is
/// one even without a scheme.
std::optional<Spelling> spelling_of(const GValue& value, bool is_address) {
  const GType type = G_TYPE_FUNDAMENTAL(G_VALUE_TYPE(&value));
  if (type == G_TYPE_STRING) {
    const char* text = g_value_get_string(&value);
    if (!text) return Spelling{};
    return text_spelling(is_address || has_scheme(text) ? public_address(text) : with_public_addresses(text));
  }
  if (type == G_TYPE_DOUBLE || type == G_TYPE_FLOAT) {
    const double number = type == G_TYPE_DOUBLE ? g_value_get_double(&value) : g_value_get_float(&value);
    return Spelling{number, fmt::format("{}", number)};
  }
  if (G_VALUE_TYPE(&value) == GST_TYPE_CAPS) {
    const GstCaps* caps = gst_value_get_caps(&value);
    const std::string text = caps ? own(gst_caps_to_string(caps)).get() : "";
    // The caps of an encrypted stream hold its key.
    return caps && text.find("key=") == std::string::npos ? text_spelling(text) : Spelling{};
  }
  if (type == G_TYPE_OBJECT || type == G_TYPE_INTERFACE || type == G_TYPE_POINTER || type == G_TYPE_BOXED)
    return std::nullopt;
  const auto text = own(gst_value_serialize(&value));
  if (!text) return std::nullopt;
  return type >= G_TYPE_CHAR && type <= G_TYPE_UINT64 ? Spelling{JsonValue::parse(text.get()), text.get()}
                                                      : text_spelling(text.get());
}

struct ElementRecord {
  std::string factory;
  /// For a stage of another project: its plugin's name and version.
  std::string plugin;
  JsonObject properties;
  /// The properties that were set, each as " name=value".
  std::string settings;
  struct Link {
    std::string pad, element, peer_pad;
  };
  std::vector<Link> outputs;
  std::size_t inputs = 0;
};

std::vector<GParamSpec*> properties_of(GstElement* element) {
  guint count = 0;
  const std::unique_ptr<GParamSpec*, void (*)(gpointer)> specs(
      g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &count), g_free);
  return {specs.get(), specs.get() + count};
}

ElementRecord stage_of(GstElement* element) {
  GstElementFactory* factory = gst_element_get_factory(element);
  ElementRecord stage{factory ? name_of(factory) : G_OBJECT_TYPE_NAME(element)};
  const char* classification = gst_element_get_metadata(element, GST_ELEMENT_METADATA_KLASS);
  if (const auto plugin = own(factory ? gst_plugin_feature_get_plugin(GST_PLUGIN_FEATURE(factory)) : nullptr);
      plugin && Element::of(element) && gst_plugin_get_name(plugin.get()) != std::string_view("dsp"))
    stage.plugin =
        fmt::format("{} {}", gst_plugin_get_name(plugin.get()), gst_plugin_get_version(plugin.get()));
  const bool is_foreign = Element::of(element) == nullptr || !stage.plugin.empty(),
             uses_network = is_foreign && classification && std::strstr(classification, "Network");
  for (GParamSpec* spec : properties_of(element)) {
    if ((spec->flags & (G_PARAM_READWRITE | G_PARAM_DEPRECATED)) != G_PARAM_READWRITE ||
        spec->owner_type == GST_TYPE_OBJECT) {
      continue;
    }
    const GType type = G_TYPE_FUNDAMENTAL(spec->value_type);
    const bool is_plain = type >= G_TYPE_CHAR && type <= G_TYPE_DOUBLE;
    if (is_foreign && !is_plain && is_secret(spec->name)) continue;
    GValue read = G_VALUE_INIT;
    g_object_get_property(G_OBJECT(element), spec->name, &read);
    const Value value(read);
    g_value_unset(&read);
    const auto spelling = spelling_of(
        *value.get(), uses_network && g_regex_match_simple("location|ur[il]|proxy|host|address|server",
                                                           spec->name, {}, {}));
    if (!spelling) continue;
    stage.properties.emplace_back(spec->name, spelling->json);
    // Some of our properties mean one thing when they are set to their default, and another when they are not
    // set.
    const Element* ours = spec->owner_type == G_OBJECT_TYPE(element) ? Element::of(element) : nullptr;
    const bool is_set = ours ? ours->is_set(spec->param_id - 1) : !g_param_value_defaults(spec, value.get());
    if (is_set && !spelling->launch.empty())
      stage.settings += fmt::format(" {}={}", spec->name, spelling->launch);
  }
  for (const auto& pad : pads_of(element, GST_PAD_SRC)) {
    const auto peer = real_peer(pad.get());
    if (const auto next = own(peer ? gst_pad_get_parent_element(peer.get()) : nullptr)) {
      stage.outputs.push_back({name_of(pad.get()), name_of(next.get()), name_of(peer.get())});
    }
  }
  return stage;
}

using ElementRecords = std::map<std::string, ElementRecord>;

/// Plain chains, and then the links at which they fork or meet. Also lists the stages in that order.
std::string launch_line(ElementRecords& stages, std::vector<std::string>& order) {
  for (auto& [name, stage] : stages) {
    std::erase_if(stage.outputs,
                  [&](const ElementRecord::Link& link) { return !stages.contains(link.element); });
    for (const ElementRecord::Link& link : stage.outputs) ++stages[link.element].inputs;
  }
  std::map<std::string, std::string> next;
  std::set<std::string> followers, named;
  std::string links;
  for (const auto& [name, stage] : stages) {
    for (const ElementRecord::Link& link : stage.outputs) {
      if (stage.outputs.size() == 1 && stages[link.element].inputs == 1) {
        followers.insert(next[name] = link.element);
      } else {
        named.insert({name, link.element});
        links += fmt::format(" {}.{} ! {}.{}", name, link.pad, link.element, link.peer_pad);
      }
    }
  }
  std::string line;
  for (const auto& [head, stage] : stages) {
    if (followers.contains(head)) continue;
    for (std::string name = head; !name.empty(); name = next[name]) {
      line += fmt::format("{}{}{}{}",
                          name != head   ? " ! "
                          : line.empty() ? ""
                                         : " ",
                          stages[name].factory, named.contains(name) ? " name=" + name : "",
                          stages[name].settings);
      order.push_back(name);
    }
  }
  return line + links;
}

/// Empty unless `element` is a source of local files, such as filesrc.
std::filesystem::path file_of_stock_source(GstElement* element) {
  if (!GST_IS_URI_HANDLER(element)) return {};
  GstURIHandler* handler = GST_URI_HANDLER(element);
  const char* const* protocols = gst_uri_handler_get_protocols(handler);
  if (gst_uri_handler_get_uri_type(handler) != GST_URI_SRC || !protocols ||
      !g_strv_contains(protocols, "file"))
    return {};
  const auto address = own(gst_uri_handler_get_uri(handler));
  const auto path = own(address ? g_filename_from_uri(address.get(), nullptr, nullptr) : nullptr);
  return path ? path.get() : "";
}

}  // namespace

Provenance describe_provenance(GstElement* element) {
  ElementRecords stages;
  for (const auto& each : elements_in_pipeline(element)) stages[name_of(each.get())] = stage_of(each.get());
  std::vector<std::string> order;
  const std::string line = launch_line(stages, order);
  JsonList elements;
  for (const std::string& name : order) {
    const ElementRecord& stage = stages[name];
    JsonObject described{{"name", name}, {"factory", stage.factory}, {"properties", stage.properties}};
    if (!stage.plugin.empty()) described.emplace_back("plugin", stage.plugin);
    elements.emplace_back(std::move(described));
  }
  const JsonObject provenance{{"gst-dsp", DSP_VERSION},
                              {"gstreamer", own(gst_version_string()).get()},
                              {"pipeline", line},
                              {"elements", elements}};
  return {line, JsonValue(provenance).line()};
}

std::vector<std::filesystem::path> inputs_at(GstElement* sink) {
  Elements upstream = main_line_up_from(sink);
  std::ranges::reverse(upstream);
  for (auto& element : elements_up_from(sink)) {
    if (std::ranges::count(upstream, element) == 0) upstream.push_back(std::move(element));
  }
  std::vector<std::filesystem::path> inputs;
  for (const auto& element : upstream) {
    const Element* ours = Element::of(element.get());
    if (!ours) {
      inputs.push_back(file_of_stock_source(element.get()));
      continue;
    }
    if (const auto metadata = ours->journal()->metadata())
      inputs.insert(inputs.end(), metadata->files.begin(), metadata->files.end());
    TextProperties texts;
    for (const GParamSpec* spec : properties_of(element.get())) {
      char* text = nullptr;
      if (spec->value_type == G_TYPE_STRING && bears_on_inputs(spec->name))
        g_object_get(element.get(), spec->name, &text, nullptr);
      if (text) texts[spec->name] = own(text).get();
    }
    std::ranges::copy(inputs_named_by(texts), std::back_inserter(inputs));
  }
  return inputs;
}

}  // namespace dsp::gst
