#include "gst/base/provenance.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <set>

#include "core/io/file/json.h"
#include "gst/base/element.h"
#include "gst/base/peers.h"

namespace dsp::gst {
namespace {

template <class Object>
std::vector<Owned<Object>> all_from(GstIterator* items) {
  const auto iterator = own(items);
  std::vector<Owned<Object>> all;
  const GstIteratorForeachFunction add = [](const GValue* item, gpointer to) {
    static_cast<decltype(all)*>(to)->push_back(retain(static_cast<Object*>(g_value_get_object(item))));
  };
  while (gst_iterator_foreach(items, add, &all) == GST_ITERATOR_RESYNC) {
    all.clear();
    gst_iterator_resync(items);
  }
  return all;
}

std::string name_of(gpointer object) { return own(gst_object_get_name(GST_OBJECT(object))).get(); }

struct Spelling {
  JsonValue json;
  std::string launch;
};

Spelling text_spelling(std::string_view text) {
  const auto is_plain = [](char letter) { return g_ascii_isalnum(letter) || std::strchr("_-+./", letter); };
  std::string launch;
  for (const char letter : text)
    launch += letter == '"' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
  return {text, !text.empty() && std::ranges::all_of(text, is_plain) ? launch : '"' + launch + '"'};
}

/// Outputs are shared, and an address may hold a password: "rtsp://name:word@host".
std::string without_login(std::string text) {
  const std::size_t scheme = text.find("://");
  if (scheme == std::string::npos) return text;
  const std::size_t host = scheme + 3, at = text.rfind('@', text.find('/', host));
  return at == std::string::npos || at < host ? text : text.erase(host, at + 1 - host);
}

/// Nothing for a value that is no setting, such as an object or a buffer.
std::optional<Spelling> spelling_of(const GValue& value) {
  const GType type = G_TYPE_FUNDAMENTAL(G_VALUE_TYPE(&value));
  if (type == G_TYPE_STRING) {
    const char* text = g_value_get_string(&value);
    return text ? text_spelling(without_login(text)) : Spelling{};
  }
  if (type == G_TYPE_DOUBLE || type == G_TYPE_FLOAT) {
    const double number = type == G_TYPE_DOUBLE ? g_value_get_double(&value) : g_value_get_float(&value);
    return Spelling{number, fmt::format("{}", number)};
  }
  if (G_VALUE_TYPE(&value) == GST_TYPE_CAPS) {
    const GstCaps* caps = gst_value_get_caps(&value);
    return caps ? text_spelling(own(gst_caps_to_string(caps)).get()) : Spelling{};
  }
  if (type == G_TYPE_OBJECT || type == G_TYPE_INTERFACE || type == G_TYPE_POINTER || type == G_TYPE_BOXED)
    return std::nullopt;
  const auto text = own(gst_value_serialize(&value));
  if (!text) return std::nullopt;
  return type >= G_TYPE_CHAR && type <= G_TYPE_UINT64 ? Spelling{JsonValue::parse(text.get()), text.get()}
                                                      : text_spelling(text.get());
}

bool is_secret(std::string_view property) {
  return std::ranges::any_of(std::array{"passw", "passphrase", "-pw", "secret", "token"},
                             [&](const char* word) { return property.find(word) != std::string_view::npos; });
}

struct Stage {
  std::string factory;
  JsonObject properties;
  /// The properties that were set, each as " name=value".
  std::string settings;
  struct Link {
    std::string pad, element, peer_pad;
  };
  std::vector<Link> outputs;
  std::size_t inputs = 0;
};

Stage stage_of(GstElement* element) {
  GstElementFactory* factory = gst_element_get_factory(element);
  Stage stage{factory ? name_of(factory) : G_OBJECT_TYPE_NAME(element)};
  guint count = 0;
  const std::unique_ptr<GParamSpec*, void (*)(gpointer)> specs(
      g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &count), g_free);
  for (GParamSpec* spec : std::span(specs.get(), count)) {
    if ((spec->flags & (G_PARAM_READWRITE | G_PARAM_DEPRECATED)) != G_PARAM_READWRITE ||
        spec->owner_type == GST_TYPE_OBJECT || is_secret(spec->name)) {
      continue;
    }
    GValue read = G_VALUE_INIT;
    g_object_get_property(G_OBJECT(element), spec->name, &read);
    const Value value(read);
    g_value_unset(&read);
    const auto spelling = spelling_of(*value.get());
    if (!spelling) continue;
    stage.properties.emplace_back(spec->name, spelling->json);
    // Some of our properties mean one thing when they are set to their default, and another when they are not
    // set.
    const Element* ours = spec->owner_type == G_OBJECT_TYPE(element) ? Element::of(element) : nullptr;
    const bool is_set = ours ? ours->is_set(spec->param_id - 1) : !g_param_value_defaults(spec, value.get());
    if (is_set && !spelling->launch.empty())
      stage.settings += fmt::format(" {}={}", spec->name, spelling->launch);
  }
  for (const auto& pad : all_from<GstPad>(gst_element_iterate_src_pads(element))) {
    const auto peer = real_peer(pad.get());
    if (const auto next = own(peer ? gst_pad_get_parent_element(peer.get()) : nullptr)) {
      stage.outputs.push_back({name_of(pad.get()), name_of(next.get()), name_of(peer.get())});
    }
  }
  return stage;
}

using Stages = std::map<std::string, Stage>;

/// Plain chains, and then the links at which they fork or meet. Also lists the stages in that order.
std::string launch_line(Stages& stages, std::vector<std::string>& order) {
  for (auto& [name, stage] : stages) {
    std::erase_if(stage.outputs, [&](const Stage::Link& link) { return !stages.contains(link.element); });
    for (const Stage::Link& link : stage.outputs) ++stages[link.element].inputs;
  }
  std::map<std::string, std::string> next;
  std::set<std::string> followers, named;
  std::string links;
  for (const auto& [name, stage] : stages) {
    for (const Stage::Link& link : stage.outputs) {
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

}  // namespace

std::string describe_provenance(GstElement* element) {
  auto top = retain(GST_OBJECT(element));
  while (auto parent = own(gst_object_get_parent(top.get()))) top = std::move(parent);
  Stages stages{{name_of(element), stage_of(element)}};
  if (GST_IS_BIN(top.get())) {
    for (const auto& each : all_from<GstElement>(gst_bin_iterate_recurse(GST_BIN(top.get())))) {
      if (!GST_IS_BIN(each.get())) stages[name_of(each.get())] = stage_of(each.get());
    }
  }
  std::vector<std::string> order;
  const std::string line = launch_line(stages, order);
  JsonList elements;
  for (const std::string& name : order) {
    elements.emplace_back(JsonObject{
        {"name", name}, {"factory", stages[name].factory}, {"properties", stages[name].properties}});
  }
  const JsonObject provenance{{"gst-dsp", DSP_VERSION},
                              {"gstreamer", own(gst_version_string()).get()},
                              {"pipeline", line},
                              {"elements", elements}};
  return JsonValue(provenance).line();
}

}  // namespace dsp::gst
