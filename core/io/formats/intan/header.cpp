#include "core/io/formats/intan/header.h"

#include <array>

#include "core/io/file/binary_reader.h"
#include "core/io/file/utf16.h"

namespace dsp::intan {
namespace {

constexpr std::uint32_t rhd_mark = 0xC6912702, rhs_mark = 0xD69127AC;
constexpr int controller_board = 13;

bool is_digital(Kind kind) { return kind == Kind::digital_in || kind == Kind::digital_out; }

/// Qt's string: a size in bytes, or all ones for none, and UTF-16.
std::string next_string(BinaryReader& reader) {
  const auto size = reader.next<std::uint32_t>();
  return text_of_utf16(reader.bytes(size == UINT32_MAX ? 0 : size));
}

void read_inputs(BinaryReader& reader, bool is_rhs, const std::string& label, Header& header) {
  static const std::map<int, Kind> rhd_kinds{{0, Kind::amplifier},  {1, Kind::auxiliary},
                                             {2, Kind::supply},     {3, Kind::analog_in},
                                             {4, Kind::digital_in}, {5, Kind::digital_out}},
      rhs_kinds{{0, Kind::amplifier},
                {3, Kind::analog_in},
                {4, Kind::analog_out},
                {5, Kind::digital_in},
                {6, Kind::digital_out}};
  const std::map<int, Kind>& kinds = is_rhs ? rhs_kinds : rhd_kinds;
  const int groups = reader.next<std::int16_t>();
  for (int group = 0; group < groups; ++group) {
    next_string(reader);
    next_string(reader);
    const auto [is_group_on, count, electrodes] = reader.next<std::array<std::int16_t, 3>>();
    for (int index = 0; is_group_on != 0 && index < count; ++index) {
      Input input{next_string(reader), next_string(reader)};
      const auto [order, custom_order, type, is_on] = reader.next<std::array<std::int16_t, 4>>();
      // The chip and the stream, the spike scope's settings, and the impedance.
      reader.bytes(is_rhs ? 22 : 20);
      if (is_on == 0) continue;
      if (!kinds.contains(type) || (is_digital(kinds.at(type)) && (order < 0 || order > 15)))
        fail(ErrorCode::format, "{} has a channel of the unknown type {}, or of the line {}; it is damaged",
             label, type, order);
      if (input.name.empty()) input.name = input.native_name;
      input.bit = order;
      input.port = group;
      header.inputs[kinds.at(type)].push_back(std::move(input));
    }
  }
}

}  // namespace

Header::Header(const InputFile& file) {
  BinaryReader reader(file);
  const auto mark = reader.next<std::uint32_t>();
  if (mark != rhd_mark && mark != rhs_mark)
    fail(ErrorCode::format, "{} is not an RHD or RHS file of Intan", file.label());
  const bool is_rhs = mark == rhs_mark;
  const std::pair version{reader.next<std::int16_t>(), reader.next<std::int16_t>()};
  const auto is_from = [&](std::int16_t major, std::int16_t minor) {
    return version >= std::pair(major, minor);
  };
  rate_hz = reader.next<float>();
  if (!(rate_hz >= 100 && rate_hz <= 1e6))
    fail(ErrorCode::format, "{} has a rate of {} Hz; it is damaged", file.label(), rate_hz);
  // The filters and the test of impedance, and for RHS two modes of stimulation.
  reader.position += is_rhs ? 48 : 36;
  if (is_rhs) stimulation_step_a = reader.next<std::array<float, 3>>()[0];
  for (int note = 0; note < 3; ++note) next_string(reader);
  const bool has_dc = is_rhs && reader.next<std::int16_t>() != 0;
  const int thermometers = !is_rhs && is_from(1, 1) ? reader.next<std::int16_t>() : 0;
  if (is_rhs || is_from(1, 3)) board_mode = reader.next<std::int16_t>();
  if (is_rhs) board_mode = controller_board;
  if (is_rhs || is_from(2, 0)) {
    next_string(reader);
  } else {
    block_frames = 60;
  }
  read_inputs(reader, is_rhs, file.label(), *this);
  bytes = reader.position;
  for (int index = 0; index < thermometers; ++index)
    inputs[Kind::temperature].push_back({"", fmt::format("TEMP{}", index + 1)});
  if (is_rhs && inputs.contains(Kind::amplifier)) {
    inputs[Kind::stimulation] = inputs[Kind::amplifier];
    if (has_dc) inputs[Kind::dc] = inputs[Kind::amplifier];
  }
  if (inputs.empty()) fail(ErrorCode::format, "{} has no channel that was recorded", file.label());
}

std::int64_t Header::block_samples(Kind kind) const {
  return kind == Kind::supply || kind == Kind::temperature ? 1
         : kind == Kind::auxiliary                         ? block_frames / 4
                                                           : block_frames;
}

std::size_t Header::channels(Kind kind) const {
  return !inputs.contains(kind) ? 0 : is_digital(kind) ? 1 : inputs.at(kind).size();
}

std::uint64_t Header::block_offset(Kind kind) const {
  std::uint64_t offset = 4 * block_frames;
  for (auto earlier = inputs.begin(); earlier != inputs.lower_bound(kind); ++earlier)
    offset += 2 * channels(earlier->first) * block_samples(earlier->first);
  return offset;
}

std::uint64_t Header::block_bytes() const {
  return block_offset(Kind::digital_out) + 2 * channels(Kind::digital_out) * block_frames;
}

ChannelTable Header::table(Kind kind) const {
  if (channels(kind) == 0) return {};
  if (is_digital(kind))
    return {{kind == Kind::digital_in ? "DIGITAL-IN" : "DIGITAL-OUT", ChannelKind::digital}};
  struct Scale {
    double gain, zero;
    const char* unit = "V";
  };
  const Scale board = board_mode == 0   ? Scale{50.354e-6, 0}
                      : board_mode == 1 ? Scale{152.59e-6, 32768}
                                        : Scale{312.5e-6, 32768};
  const std::map<Kind, Scale> scales{{Kind::amplifier, {0.195, 32768, "uV"}},
                                     {Kind::dc, {-0.01923, 512}},
                                     {Kind::stimulation, {1e6 * stimulation_step_a, 0, "uA"}},
                                     {Kind::auxiliary, {37.4e-6, 0}},
                                     {Kind::supply, {74.8e-6, 0}},
                                     {Kind::temperature, {0.01, 0, "degC"}},
                                     {Kind::analog_in, board},
                                     {Kind::analog_out, board}};
  const Scale& scale = scales.at(kind);
  ChannelTable all;
  for (const Input& input : inputs.at(kind)) {
    Channel& channel = all.emplace_back(
        Channel{input.name, kind == Kind::amplifier ? ChannelKind::electrode : ChannelKind::analog,
                scale.gain, 0 - scale.zero * scale.gain, scale.unit});
    if (channel.is_electrode()) channel.group = input.port;
  }
  return all;
}

}  // namespace dsp::intan
