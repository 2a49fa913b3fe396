#include "tests/gst/harness/recorder.h"

#include <algorithm>
#include <cmath>

#include "core/io/events/event_layout.h"

namespace dsp::gst::test {
namespace {

constexpr double tolerance = 1e-5;

template <class Number>
testing::AssertionResult are_close(const std::vector<Number>& found, const std::vector<Number>& expected) {
  if (expected.empty()) return testing::AssertionFailure() << "there is nothing to compare";
  if (found.size() != expected.size()) {
    return testing::AssertionFailure() << found.size() << " values instead of " << expected.size();
  }
  const Number peak = std::abs(std::ranges::max(expected, {}, [](Number value) { return std::abs(value); }));
  for (std::size_t index = 0; index < found.size(); ++index) {
    if (!(std::abs(found[index] - expected[index]) <= tolerance * peak)) {
      return testing::AssertionFailure()
             << "value " << index << " is " << found[index] << ", not " << expected[index];
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace

std::string Recording::bytes() const {
  std::string all;
  for (const Piece& piece : pieces) all += piece.bytes;
  return all;
}

std::vector<Event> Recording::events() const {
  const std::string records = bytes();
  const std::size_t size = EventLayout(fields).record_bytes;
  std::vector<Event> found(records.size() / size);
  for (std::size_t index = 0; index < found.size(); ++index)
    std::memcpy(&found[index], &records[index * size], sizeof(Event));
  return found;
}

std::vector<double> Recording::field(std::string_view name) const {
  const EventLayout layout(fields);
  const EventLayout::Field& field = layout.fields.at(
      std::ranges::find(layout.fields, name, &EventLayout::Field::name) - layout.fields.begin());
  const std::string records = bytes();
  std::vector<double> found;
  for (std::size_t place = field.offset; place < records.size(); place += layout.record_bytes) {
    found.push_back(field.type.visit(reinterpret_cast<const std::byte*>(&records[place]),
                                     [](auto number) { return static_cast<double>(number); }));
  }
  return found;
}

std::vector<FrameRange> Recording::runs() const {
  std::vector<FrameRange> found;
  for (const Piece& piece : pieces) {
    if (piece.first_frame == piece.end_frame) continue;
    if (found.empty() || found.back().second != piece.first_frame) found.emplace_back(piece.first_frame, 0);
    found.back().second = piece.end_frame;
  }
  return found;
}

Recording Recording::after(std::int64_t frame) const {
  Recording rest = *this;
  std::erase_if(rest.pieces, [&](const Piece& piece) { return piece.end_frame <= frame; });
  return rest;
}

testing::AssertionResult agree(const Recording& found, const Recording& expected) {
  if (found.runs() != expected.runs()) {
    return testing::AssertionFailure() << "the frames are " << testing::PrintToString(found.runs())
                                       << ", not " << testing::PrintToString(expected.runs());
  }
  if (!expected.holds_events()) return are_close(found.values<float>(), expected.values<float>());

  for (const EventLayout::Field& field : EventLayout(expected.fields).fields) {
    const auto ours = found.field(field.name), theirs = expected.field(field.name);
    if (field.type.kind != 'f' && ours != theirs) {
      return testing::AssertionFailure() << field.name << " is " << testing::PrintToString(ours) << ", not "
                                         << testing::PrintToString(theirs);
    }
    if (auto result = are_close(ours, theirs); !result) return result << " in " << field.name;
  }
  return testing::AssertionSuccess();
}

Recorder::Recorder(GstPad* pad) : pad_(retain(pad)) {
  const GstPadProbeCallback watch = [](GstPad*, GstPadProbeInfo* passing, gpointer self) {
    auto& recorder = *static_cast<Recorder*>(self);
    if (GST_IS_BUFFER(passing->data)) recorder.add(GST_BUFFER(passing->data));
    if (GST_IS_EVENT(passing->data)) recorder.add(GST_EVENT(passing->data));
    return GST_PAD_PROBE_OK;
  };
  constexpr int types =
      GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM | GST_PAD_PROBE_TYPE_EVENT_FLUSH;
  probe_ = gst_pad_add_probe(pad, static_cast<GstPadProbeType>(types), watch, this, nullptr);
}

void Recording::add(GstBuffer* buffer) {
  std::string content(gst_buffer_get_size(buffer), 0);
  gst_buffer_extract(buffer, 0, content.data(), content.size());
  pieces.push_back({static_cast<std::int64_t>(GST_BUFFER_OFFSET(buffer)),
                    static_cast<std::int64_t>(GST_BUFFER_OFFSET_END(buffer)), GST_BUFFER_PTS(buffer),
                    GST_BUFFER_DURATION(buffer), GST_BUFFER_IS_DISCONT(buffer), std::move(content)});
}

void Recording::add(GstEvent* event) {
  const GstEventType type = GST_EVENT_TYPE(event);
  if (is_table_event(event)) table = parse_table_event(event);
  if (type == GST_EVENT_SEGMENT) gst_event_copy_segment(event, &segment);
  if (type == GST_EVENT_GAP) ++gaps;
  if (type == GST_EVENT_EOS) has_ended = true;
  if (type == GST_EVENT_CAPS) {
    GstCaps* latest = nullptr;
    gst_event_parse_caps(event, &latest);
    caps = own(gst_caps_to_string(latest)).get();
    if (const char* layout = gst_structure_get_string(gst_caps_get_structure(latest, 0), "fields"))
      fields = layout;
  }
  if (type == GST_EVENT_FLUSH_STOP || type == GST_EVENT_STREAM_START) {
    pieces.clear();
    gaps = 0;
    has_ended = false;
  }
}

}  // namespace dsp::gst::test
