#include "core/io/live/lsl_outlet.h"

#include <thread>

#include "core/base/error.h"
#include "core/io/file/json.h"
#include "core/io/live/lsl_channels.h"
#include "core/io/live/lsl_reach.h"

namespace dsp {
namespace {

void check_sent(int result) {
  if (result != 0) fail(ErrorCode::write, "liblsl cannot send: {}", lsl::api().last_error());
}

}  // namespace

LslOutlet::LslOutlet(const Settings& settings, Signal signal, const std::string& fields, const Logger& logger)
    : signal_(std::move(signal)) {
  if (!fields.empty()) layout_.emplace(fields);
  const char* const name = settings.stream_name.c_str();
  const char* const type = !settings.stream_type.empty() ? settings.stream_type.c_str()
                           : layout_                     ? "Markers"
                                                         : "EEG";
  const char* const id = settings.source_id.empty() ? name : settings.source_id.c_str();
  const lsl::Api& api = lsl::api();
  const lsl::Owned<lsl::Info> info(
      layout_ ? api.create_streaminfo(name, type, 1, 0, lsl::Format::text, id)
              : api.create_streaminfo(name, type, static_cast<int>(signal_.channels()), signal_.rate.hz(),
                                      lsl::Format::float32, id));
  if (!info) fail(ErrorCode::write, "liblsl cannot offer stream-name={}: {}", name, api.last_error());
  if (!layout_) lsl::describe_channels(info.get(), signal_.table);
  outlet_ = lsl::offer(info.get(),
                       lsl::buffer_s(layout_ ? 0 : signal_.rate.hz(), signal_.channels() * sizeof(float)),
                       lsl::choose_reach(settings.wants_network, logger));
}

bool LslOutlet::await_consumer(double timeout_s) {
  return lsl::api().wait_for_consumers(outlet_.get(), timeout_s) != 0;
}

void LslOutlet::send(std::span<const float> samples, std::int64_t first_frame, double origin_age_s) {
  // A chunk is stamped with the time of its last frame.
  const auto last = first_frame + static_cast<std::int64_t>(samples.size() / signal_.channels()) - 1;
  const double stamp_s = lsl::api().local_clock() - origin_age_s + signal_.rate.seconds(last);
  check_sent(lsl::api().push_chunk_ftp(outlet_.get(), samples.data(), samples.size(), stamp_s, 1));
}

std::string LslOutlet::marker(const Event& event, const std::byte* record,
                              std::optional<Rate> source_rate) const {
  JsonObject members{{"frame", event.frame},
                     {"channel", event.channel},
                     {"name", signal_.table.at(event.channel).name},
                     {"amplitude", event.amplitude}};
  for (const EventLayout::Field& field : layout_->fields) {
    if (field.offset < sizeof event) continue;
    if (field.is_text) {
      members.emplace_back(field.name, field.text_in(record));
    } else if (field.shape.empty()) {
      members.emplace_back(
          field.name, field.type.visit(record + field.offset, [](auto number) { return JsonValue(number); }));
    }
  }
  if (source_rate && source_rate != signal_.rate)
    members.emplace_back("source_frame", source_rate->frames(signal_.rate.seconds(event.frame)));
  return JsonValue(members).line();
}

void LslOutlet::send(const Events& events, double origin_age_s, std::optional<Rate> source_rate) {
  const double origin_s = lsl::api().local_clock() - origin_age_s;
  std::vector<std::byte> packed(events.packed_bytes());
  events.pack(packed);
  for (const std::byte* record = packed.data(); const Event& event : events.records) {
    const std::string text =
        marker(event, std::exchange(record, record + layout_->record_bytes), source_rate);
    const char* sample = text.c_str();
    check_sent(lsl::api().push_sample_strtp(outlet_.get(), &sample,
                                            origin_s + signal_.rate.seconds(event.frame), 1));
  }
}

void LslOutlet::linger() {
  if (lsl::api().have_consumers(outlet_.get()) != 0)
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
}

}  // namespace dsp
