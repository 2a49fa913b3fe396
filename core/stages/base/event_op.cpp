#include "core/stages/base/event_op.h"

#include <numeric>

#include "core/base/error.h"

namespace dsp {
namespace {

constexpr std::string_view waveform_remedy = "set before and after on dspdetect";

}  // namespace

EventOp::EventOp(const OpContext& context)
    : Op(context), layout_(context.events.fields), more_bytes_(layout_.record_bytes - sizeof(Event)) {}

EventOp::Field EventOp::field(std::string_view name, char kind, std::size_t dimensions,
                              std::string_view remedy) const {
  const EventLayout::Field* found = layout_.find(name);
  if (!found || found->type != NpyType{kind, 4} || found->shape.size() != dimensions)
    fail(ErrorCode::settings, "the events have no {}, but only {}; {}", name, context().events.fields,
         remedy);
  return {found->shape, found->offset - sizeof(Event),
          std::reduce(found->shape.begin(), found->shape.end(), std::size_t{1}, std::multiplies{})};
}

std::string EventOp::fields_with(std::string_view added) const {
  const std::string_view name = added.substr(0, added.find(':'));
  if (layout_.find(name))
    fail(ErrorCode::settings, "the events have {} already; take one of the two elements out", name);
  return fmt::format("{},{}", context().events.fields, added).substr(event_fields.size() + 1);
}

Events EventOp::extended(const Events& events, std::span<const float> added) const {
  Events result{events.first_frame, events.end_frame, events.records};
  const std::size_t count = events.records.size();
  result.more.reserve(events.more.size() + added.size_bytes());
  for (std::size_t index = 0; index < count; ++index) {
    for (const auto all : {std::span(events.more), std::as_bytes(added)}) {
      const auto share = all.subspan(all.size() / count * index, all.size() / count);
      result.more.insert(result.more.end(), share.begin(), share.end());
    }
  }
  return result;
}

WaveformOp::WaveformOp(const OpContext& context)
    : EventOp(context),
      waveform_field_(field("waveform", 'f', 2, waveform_remedy)),
      sites_field_(field("sites", 'i', 1, waveform_remedy)) {
  if (sites_field_.count != sites())
    fail(ErrorCode::format, "the waveforms have {} sites, but the events name {}", sites(),
         sites_field_.count);
}

void WaveformOp::load(const Events& events, std::size_t index) {
  read(events, index, sites_field_, sites_);
  read(events, index, waveform_field_, waveform_);
  if (const std::int32_t last = std::ranges::max(sites_); last >= std::ssize(input().table))
    fail(ErrorCode::format, "an event has the site {}, but the last channel is {}", last,
         input().channels() - 1);
}

}  // namespace dsp
