// SpikeGLX's .imro files: the sites of all of a Neuropixels probe's channels.

#include "core/io/formats/spikeglx/imro.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/probes/contacts.h"

namespace dsp {

Contacts read_imro(const InputFile& file) {
  const std::string text = file.text();
  const spikeglx::Table imro = spikeglx::parse_table(file.label(), trimmed(text));
  // Phase 3A starts with the probe's serial number and option.
  const neuropixels::Model* model =
      neuropixels::model_named(imro.header.size() == 3 ? "0" : imro.header.text(0));
  if (!model)
    fail(ErrorCode::format, "{} is of the unknown probe type {:.30}", file.label(), imro.header.text(0));
  Contacts contacts;
  for (std::size_t channel = 0; channel < spikeglx::imro_channels(imro); ++channel) {
    const auto [shank, site] = spikeglx::imro_site(imro, *model, channel);
    contacts.all.push_back({model->sites.position(shank, site), shank, channel,
                            std::cmp_not_equal(channel, model->sites.reference_channel)});
  }
  return contacts;
}

}  // namespace dsp
