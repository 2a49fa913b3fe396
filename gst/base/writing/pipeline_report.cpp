#include "gst/base/writing/pipeline_report.h"

#include <algorithm>
#include <set>

#include "gst/base/element.h"
#include "gst/base/peers.h"
#include "gst/base/writing/secrets.h"

namespace dsp::gst {
namespace {

void note_message(GstBus* /*bus*/, GstMessage* message, gpointer journal) {
  const bool is_error = GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR;
  if (!is_error && GST_MESSAGE_TYPE(message) != GST_MESSAGE_WARNING) return;
  Journal& noted = **static_cast<std::shared_ptr<Journal>*>(journal);
  if (is_error) noted.set_cut_short(true);
  if (!GST_MESSAGE_SRC(message) || Element::of(GST_MESSAGE_SRC(message))) return;
  GError* error = nullptr;
  (is_error ? gst_message_parse_error : gst_message_parse_warning)(message, &error, nullptr);
  noted.add({name_of(GST_MESSAGE_SRC(message)),
             fmt::format("{}{}", is_error ? "error: " : "", own(error)->message)});
}

bool is_high_pass(GstElement* element) {
  const GParamSpec* corner = g_object_class_find_property(G_OBJECT_GET_CLASS(element), "highpass");
  double corner_hz = 0;
  if (corner && corner->value_type == G_TYPE_DOUBLE) g_object_get(element, "highpass", &corner_hz, nullptr);
  return corner_hz > 0;
}

}  // namespace

BusWatch::BusWatch(GstElement* member) : bus_(own(gst_element_get_bus(pipeline_of(member).get()))) {
  if (!bus_) return;
  gst_bus_enable_sync_message_emission(bus_.get());
  handler_ = g_signal_connect_data(
      bus_.get(), "sync-message", G_CALLBACK(note_message), new std::shared_ptr(journal_),
      [](gpointer journal, GClosure*) { delete static_cast<std::shared_ptr<Journal>*>(journal); }, {});
}

BusWatch::~BusWatch() {
  if (!bus_) return;
  g_signal_handler_disconnect(bus_.get(), handler_);
  gst_bus_disable_sync_message_emission(bus_.get());
}

PipelineReport::PipelineReport(GstElement* sink, const BusWatch& watch) {
  for (const auto& element : elements_up_from(sink)) {
    if (const Element* ours = Element::of(element.get())) journals_.emplace_back(ours->journal());
  }
  std::ranges::reverse(journals_);
  journals_.emplace_back(watch.journal());
}

std::size_t PipelineReport::warning_count() const {
  std::size_t count = 0;
  for (const auto& journal : journals_) count += journal->warning_count();
  return count;
}

std::vector<std::string> PipelineReport::warnings() const {
  std::vector<std::string> all;
  std::set<std::string> seen;
  for (const auto& journal : journals_) {
    for (const auto& [element, words] : journal->warnings()) {
      if (seen.insert(words).second)
        all.push_back(fmt::format("{}: {}", element, with_public_addresses(words)));
    }
  }
  return all;
}

bool PipelineReport::is_complete() const {
  return has_reached_end_ && std::ranges::none_of(journals_, &Journal::is_cut_short);
}

Metadata metadata_at(GstElement* sink) {
  std::vector<Metadata> sources;
  bool is_filtered = false;
  for (const auto& element : elements_up_from(sink)) {
    const Element* ours = Element::of(element.get());
    is_filtered = is_filtered || (ours && is_high_pass(element.get()));
    if (!pads_of(element.get(), GST_PAD_SINK).empty()) continue;
    const auto metadata = ours ? ours->journal()->metadata() : nullptr;
    sources.push_back(metadata ? *metadata : Metadata{});
  }
  Metadata joined = sources.size() == 1 ? sources[0] : Metadata{};
  joined.is_filtered = joined.is_filtered || is_filtered;
  joined.warnings.clear();
  for (const Metadata& metadata : sources)
    std::ranges::copy(metadata.warnings, std::back_inserter(joined.warnings));
  return joined;
}

}  // namespace dsp::gst
