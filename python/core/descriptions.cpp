#include "python/core/descriptions.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "core/engine/option_store.h"
#include "core/io/formats/sidecar.h"
#include "core/run/check/choose_device.h"
#include "core/run/device_options.h"
#include "core/run/file_source.h"

namespace dsp::python {
namespace {

using namespace nb::literals;

OptionValue value_from(const Option& option, nb::handle given) {
  if (nb::bytes text; nb::try_cast(given, text)) return option.parse({text.c_str(), text.size()});
  if (double number = 0; nb::try_cast(given, number, false)) return number;
  const auto numbers = nb::cast<nb::ndarray<const double, nb::c_contig, nb::device::cpu>>(given);
  return std::make_shared<const Array>(Array{{numbers.shape_ptr(), numbers.shape_ptr() + numbers.ndim()},
                                             {numbers.data(), numbers.data() + numbers.size()}});
}

/// Not for an array in memory.
nb::object to_python(const Option& option, const OptionValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return to_str(*text);
  const double number = std::get<double>(value);
  switch (option.type) {
    case Option::Type::flag:
      return nb::bool_(number != 0);
    case Option::Type::integer:
      return nb::int_(static_cast<std::int64_t>(number));
    case Option::Type::choice:
      return nb::str(option.choices.name_of(number));
    default:
      return nb::float_(number);
  }
}

nb::list describe(std::span<const Option> options) {
  constexpr std::array type_names{"flag", "integer", "real", "choice", "text", "array"};
  nb::list described;
  for (const Option& option : options) {
    nb::dict choices;
    for (const Choice& choice : option.choices.values) choices[choice.name] = choice.help;
    described.append(nb::make_tuple(option.name, type_names.at(static_cast<std::size_t>(option.type)),
                                    to_python(option, option.initial), option.help, choices));
  }
  return described;
}

nb::list describe_stages() {
  constexpr std::array port_names{"signal", "events", "signal", "either"};
  const auto name_of = [&](Port port) { return port_names.at(static_cast<std::size_t>(port)); };
  nb::list described;
  for (const StageInfo& stage : registered_stages()) {
    std::vector<std::string> examples;
    for (const Example& example : stage.examples) examples.push_back(example.options);
    described.append(nb::make_tuple(stage.name, stage.summary, name_of(stage.ports.input),
                                    name_of(stage.ports.output), stage.ports.changes_rate,
                                    describe(stage.options), examples));
  }
  return described;
}

nb::list parse_line(const nb::bytes& line) {
  nb::list steps;
  std::map<const StageInfo*, int> counts;
  for (const StageSpec& stage : parse_launch_line({line.c_str(), line.size()})) {
    nb::dict options;
    if (stage.name != fmt::format("{}{}", stage.info->name, counts[stage.info]++))
      options["name"] = to_str(stage.name);
    for (std::size_t index = 0; index < stage.values.size(); ++index) {
      const Option& option = stage.info->options[index];
      if (stage.values[index]) options[option.name] = to_python(option, *stage.values[index]);
    }
    steps.append(nb::make_tuple(stage.info->name, options));
  }
  return steps;
}

constexpr std::array channel_kinds{ChannelKind::electrode, ChannelKind::analog, ChannelKind::digital};

/// Calls `visit` with each member that gstdsp.Channel has in the same form, and with its name there.
void for_plain_members(auto& channel, const auto& visit) {
  visit("name", channel.name);
  visit("gain", channel.gain);
  visit("offset", channel.offset);
  visit("unit", channel.unit);
  visit("group", channel.group);
  visit("delay", channel.delay_s);
  visit("usable", channel.usable);
  visit("outside", channel.is_outside);
  visit("resolution", channel.resolution);
  visit("adc_slot", channel.adc_slot);
  visit("adc_limit", channel.adc_limit);
  visit("median_size", channel.median_size);
  visit("whitened", channel.is_whitened);
}

Channel channel_from(nb::handle given) {
  Channel channel;
  for_plain_members(channel, [&]<class Member>(const char* name, Member& member) {
    const nb::object value = given.attr(name);
    if (!nb::try_cast(value, member))
      fail(ErrorCode::settings, "a channel's {} cannot be {}", name, nb::repr(value).c_str());
  });
  const auto kind = std::ranges::find(channel_kinds, nb::cast<std::string>(given.attr("kind")), kind_name);
  if (kind == channel_kinds.end())
    fail(ErrorCode::settings, "a channel's kind must be electrode, analog or digital");
  channel.kind = *kind;
  if (auto place = nb::cast<std::optional<std::vector<double>>>(given.attr("position"))) {
    place->resize(3);
    channel.position = {place->at(0), place->at(1), place->at(2)};
  }
  return channel;
}

nb::list channels_of(const StreamFormat& format) {
  nb::list channels;
  for (const Channel& channel : format.signal.table) {
    nb::dict members;
    for_plain_members(channel, [&](const char* name, const auto& member) { members[name] = member; });
    members["kind"] = kind_name(channel.kind);
    if (const auto& place = channel.position)
      members["position"] = nb::make_tuple(place->x_um, place->y_um, place->z_um);
    channels.append(members);
  }
  return channels;
}

void make_format(StreamFormat* format, double rate_hz, const nb::sequence& channels, std::string_view samples,
                 bool is_live, const std::string& fields, std::size_t units) {
  check_channel_count(static_cast<std::int64_t>(nb::len(channels)), limits::derived_channels);
  Signal signal{Rate::from_hz(rate_hz)};
  for (const nb::handle channel : channels) signal.table.push_back(channel_from(channel));
  new (format)
      StreamFormat{std::move(signal), sample_format_named(samples).value(), {fields, units}, is_live};
}

}  // namespace

OptionValues values_from(std::span<const Option> options, const nb::dict& given) {
  const OptionStore known(options);
  OptionValues values(options.size());
  for (const auto& [name, value] : given) {
    const std::size_t index = known.index_of(nb::cast<std::string>(name));
    values[index] = value_from(options[index], value);
    options[index].check(*values[index]);
  }
  return values;
}

std::vector<StageSpec> stages_from(const nb::list& steps) {
  std::vector<StageSpec> stages;
  for (const nb::handle step : steps) {
    const StageInfo& stage = stage_named(nb::cast<std::string>(step[0]));
    const auto name = nb::cast<std::string>(step[1]);
    try {
      stages.push_back({&stage, name, values_from(stage.options, nb::cast<nb::dict>(step[2]))});
    } catch (const Error& error) {
      fail(error.code(), "{}: {}", name, error.what());
    }
  }
  return stages;
}

Context::Context(const nb::dict& options) : settings{"dspcontext", options_of(device_options())} {
  settings.values = values_from(settings.options, options);
  const DeviceSettings choice = settings_from(device_options(), settings.values);
  try {
    const Messages messages;
    messages.run([&] { device = choose_device(choice, messages.logger(false)); });
  } catch (const Error& error) {
    // Python takes "not found" to mean a file.
    fail(error.code() == ErrorCode::not_found ? ErrorCode::device : error.code(), "{}", error.what());
  }
  stream = &device->stream(choice.stream);
  is_strict = choice.is_strict;
  bridge_s = choice.bridge_s;
}

void bind_descriptions(nb::module_& module) {
  module.def("stages", describe_stages);
  module.def("file_options", [] { return describe(options_of(file_options())); });
  module.def("parse_line", parse_line);

  nb::class_<Context>(module, "Context")
      .def(nb::init<const nb::dict&>())
      .def_prop_ro("backend", [](const Context& context) { return name_of(context.device->info().backend); })
      .def_prop_ro("is_gpu", [](const Context& context) { return context.device->limits().is_gpu; })
      .def_prop_ro("stream_handle", [](const Context& context) {
        return reinterpret_cast<std::uintptr_t>(context.stream->handle());
      });

  nb::class_<StreamFormat>(module, "Format")
      .def("__init__", make_format, "rate"_a, "channels"_a, "samples"_a = "F32LE", "live"_a = false,
           "fields"_a = "", "units"_a = 0)
      .def_prop_ro("rate",
                   [](const StreamFormat& format) {
                     return std::pair(format.signal.rate.numerator(), format.signal.rate.denominator());
                   })
      .def_prop_ro("channels", channels_of)
      .def_prop_ro("samples", [](const StreamFormat& format) { return traits(format.format).name; })
      .def_prop_ro("fields", [](const StreamFormat& format) { return format.events.fields; });
}

}  // namespace dsp::python
