#include "core/io/formats/edf/signal_types.h"

#include "core/base/text.h"

namespace dsp {
namespace {

/// The type that a label starts with, if it is not that of an electrode. Nihon Kohden and others put "POL" or
/// "EEG" before every label, also before those of their DC inputs and of derived signals such as "$A1".
std::string_view auxiliary_type(std::string_view label, std::string_view unit) {
  const std::string lower = lower_case(label);
  const bool has_prefix = lower.starts_with("pol ") || lower.starts_with("eeg ");
  const std::string_view name = trimmed(std::string_view(lower).substr(has_prefix ? 4 : 0));
  // The temporal lobe is not a temperature.
  if (name.starts_with("temp") && microvolts_in(unit) && (has_prefix || name.starts_with("tempor")))
    return "";
  if (name.starts_with("dc") && name.size() == 4 && parse_number<unsigned>(name.substr(2))) return "dc";
  for (const std::string_view type : {"$", "co2", "ecg", "ekg", "emg", "eog", "erg", "etco2", "event",
                                      "light", "mark", "pulse", "resp", "sao2", "sound", "spo2", "temp"}) {
    if (name.starts_with(type)) return type;
  }
  return "";
}

}  // namespace

ChannelKind edf_kind(std::string_view label, std::string_view unit) {
  const std::string name = lower_case(label);
  if (name == "status" || name == "trigger") return ChannelKind::digital;
  const bool may_be_electrode = microvolts_in(unit) || (unit.empty() && name.starts_with("eeg"));
  return may_be_electrode && auxiliary_type(label, unit).empty() ? ChannelKind::electrode
                                                                 : ChannelKind::analog;
}

bool is_electrode_when_alone(std::string_view label, std::string_view unit) {
  const std::string_view type = auxiliary_type(label, unit);
  return (type.empty() || type == "emg") && (unit.empty() || microvolts_in(unit));
}

}  // namespace dsp
