#include "gst/base/writing/pipeline_report.h"

#include <algorithm>
#include <chrono>
#include <set>
#include <thread>

#include "core/io/history/secrets.h"
#include "gst/base/element.h"
#include "gst/base/peers.h"
#include "gst/base/upstream.h"

namespace dsp::gst {
namespace {

/// The journals of a `BusWatch`, which the bus's handler may still use when the watch has gone.
struct WatchedJournals {
  std::shared_ptr<Journal> messages, interruption;
};

void note_message(GstBus* /*bus*/, GstMessage* message, gpointer journals) {
  const auto& [messages, interruption] = *static_cast<WatchedJournals*>(journals);
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_APPLICATION &&
      gst_message_has_name(message, "GstLaunchInterrupt"))
    interruption->set_cut_short(true);
  const bool is_error = GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR;
  if (!is_error && GST_MESSAGE_TYPE(message) != GST_MESSAGE_WARNING) return;
  Journal& noted = *messages;
  if (is_error) noted.set_cut_short(true);
  if (!GST_MESSAGE_SRC(message) || Element::of(GST_MESSAGE_SRC(message))) return;
  GError* error = nullptr;
  (is_error ? gst_message_parse_error : gst_message_parse_warning)(message, &error, nullptr);
  noted.add({name_of(GST_MESSAGE_SRC(message)),
             fmt::format("{}{}", is_error ? "error: " : "", own(error)->message)});
}

/// The elements in which a stream begins. That of dspdepay begins there, and not in its transport.
Elements sources_among(Elements upstream) {
  Elements sources, transports;
  for (auto& element : upstream) {
    if (std::ranges::count(transports, element) > 0) continue;
    const Element* ours = Element::of(element.get());
    const bool describes_itself = ours && ours->journal()->metadata();
    if (describes_itself) std::ranges::move(elements_up_from(element.get()), std::back_inserter(transports));
    if (describes_itself || pads_of(element.get(), GST_PAD_SINK).empty())
      sources.push_back(std::move(element));
  }
  return sources;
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
      bus_.get(), "sync-message", G_CALLBACK(note_message), new WatchedJournals{journal_, interruption_},
      [](gpointer journals, GClosure*) { delete static_cast<WatchedJournals*>(journals); }, {});
}

BusWatch::~BusWatch() {
  if (!bus_) return;
  g_signal_handler_disconnect(bus_.get(), handler_);
  gst_bus_disable_sync_message_emission(bus_.get());
}

// A program may stop the pipeline as soon as its own handler has seen an error, which is before the watch
// does. The element that posts the error holds its pad's stream lock until both have.
void await_errors(GstElement* sink) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
  for (const auto& element : elements_up_from(sink)) {
    if (Element::of(element.get())) continue;
    for (const auto& pad : pads_of(element.get(), GST_PAD_SINK)) {
      // A thread that waits for another sink keeps the lock, hence the deadline.
      while (!GST_PAD_STREAM_TRYLOCK(pad.get())) {
        if (std::chrono::steady_clock::now() > deadline) return;
        std::this_thread::sleep_for(std::chrono::microseconds(200));
      }
      GST_PAD_STREAM_UNLOCK(pad.get());
    }
  }
}

PipelineReport::PipelineReport(GstElement* sink, const BusWatch& watch) {
  for (const auto& element : elements_up_from(sink)) {
    if (const Element* ours = Element::of(element.get())) journals_.emplace_back(ours->journal());
  }
  std::ranges::reverse(journals_);
  journals_.emplace_back(watch.journal());
  // Our sources know whether they came to their end, but no other tells. A live one has no other end.
  const bool has_stock_source = std::ranges::any_of(
      sources_among(elements_up_from(sink)), [](const auto& source) { return !Element::of(source.get()); });
  if (has_stock_source && !is_upstream_live(pads_of(sink, GST_PAD_SINK).at(0).get()))
    journals_.emplace_back(watch.interruption());
}

std::size_t PipelineReport::warning_count() const {
  std::size_t count = 0;
  for (const auto& journal : journals_) count += journal->warning_count();
  return count;
}

std::vector<Journal::Warning> PipelineReport::entries() const {
  std::vector<Journal::Warning> all;
  std::set<std::string> seen;
  for (const auto& journal : journals_) {
    for (const auto& [element, words] : journal->warnings()) {
      const auto [place, is_new] = seen.insert(with_public_addresses(words));
      if (is_new) all.push_back({element, *place});
    }
  }
  return all;
}

std::vector<std::string> PipelineReport::warnings() const {
  std::vector<std::string> all;
  for (const auto& [element, words] : entries()) all.push_back(fmt::format("{}: {}", element, words));
  return all;
}

bool PipelineReport::is_complete() const {
  return has_reached_end_ && std::ranges::none_of(journals_, &Journal::is_cut_short);
}

Metadata metadata_at(GstElement* sink) {
  const auto metadata_of = [](const Owned<GstElement>& source) {
    const Element* ours = Element::of(source.get());
    const auto metadata = ours ? ours->journal()->metadata() : nullptr;
    return metadata ? *metadata : Metadata{};
  };
  const Elements sources = sources_among(main_line_up_from(sink));
  Metadata joined = sources.size() == 1 ? metadata_of(sources[0]) : Metadata{};
  joined.is_filtered |= std::ranges::any_of(main_line_up_from(sink), [](const auto& element) {
    return Element::of(element.get()) && is_high_pass(element.get());
  });
  joined.warnings.clear();
  for (const auto& source : sources_among(elements_up_from(sink)))
    std::ranges::copy(metadata_of(source).warnings, std::back_inserter(joined.warnings));
  return joined;
}

std::function<std::shared_ptr<const SortedUnits>()> sorted_units_at(GstElement* sink) {
  for (const auto& element : main_line_up_from(sink)) {
    const Element* ours = Element::of(element.get());
    if (ours && ours->journal()->sorted_units())
      return [journal = ours->journal()] { return journal->sorted_units(); };
  }
  return [] { return nullptr; };
}

}  // namespace dsp::gst
