#include "core/sort/learn/calibration.h"

#include <fmt/ranges.h>

#include "core/base/error.h"
#include "core/io/formats/templates/curation.h"
#include "core/sort/learn/basis_learning.h"
#include "core/sort/learn/causal_units.h"
#include "core/sort/learn/curating.h"
#include "core/sort/learn/learner.h"
#include "core/sort/learn/noise_learning.h"
#include "core/sort/learn/registration.h"
#include "core/sort/learn/splitting.h"
#include "core/sort/model/stored_model.h"

namespace dsp::sorting {
namespace {

constexpr double min_sorted_rate_hz = 10000, max_sorted_rate_hz = 65000;
/// A batch of this many, and of as many units, needs about 4 GB on the device.
constexpr std::size_t max_sorted_sites = 2048;

/// Sites count as near by their depth alone, which suits only a narrow shank.
void check_rows(const Shank& shank, const ChannelTable& table) {
  constexpr std::size_t max_row = 16;
  for (std::size_t index = max_row; index < shank.channels.size(); ++index) {
    const double depth_um = table[shank.channels[index]].position->y_um;
    if (depth_um - table[shank.channels[index - max_row]].position->y_um < 1) {
      fail(ErrorCode::settings,
           "more than {} neighbouring electrodes are at y = {:g} µm; give positions with y along the shank, "
           "or "
           "divide a wide array into groups",
           max_row, depth_um);
    }
  }
}

void check_sortable(const Signal& signal) {
  if (signal.rate.hz() < min_sorted_rate_hz || signal.rate.hz() > max_sorted_rate_hz) {
    fail(ErrorCode::settings,
         "sorting needs a rate of {} to {} Hz, and this signal has {} Hz; choose the spike band's stream, or "
         "use dspresample",
         min_sorted_rate_hz, max_sorted_rate_hz, signal.rate.hz());
  }
  const auto active = static_cast<std::size_t>(std::ranges::count_if(signal.table, &Channel::is_active));
  if (active == 0 || active > max_sorted_sites) {
    fail(ErrorCode::settings, "sorting needs 1 to {} usable electrodes, and this signal has {}{}",
         max_sorted_sites, active, active > 0 ? "; select one probe or shank at a time" : "");
  }
}

}  // namespace

Calibration::Calibration(const SorterSetup& setup, const Arena& arena)
    : signal_(setup.signal),
      filtering_(setup.filtering),
      preprocessing_(setup.preprocessing),
      is_saved_(!setup.model.empty()),
      deviations_(signal_.channels()) {
  check_sortable(signal_);
  if (!is_saved_) {
    shanks = find_shanks(signal_.table);
    for (const Shank& shank : shanks) check_rows(shank, signal_.table);
    return;
  }
  const SorterFolder folder(setup.model);
  StoredModel stored = load_model(folder, signal_);
  shanks = std::move(stored.shanks);
  scene = std::move(stored.scene);
  used_numbers = std::max<std::size_t>({numbers_in(folder, "spike_clusters.npy"),
                                        numbers_in(folder, "spike_templates.npy"),
                                        std::ranges::max(stored.units, {}, &Unit::id).id + std::size_t{1}});
  units = apply_curation(folder, *scene, std::move(stored.units), arena);
}

std::string Calibration::names_of(const Sites& sites, const std::vector<bool>& is_named) const {
  std::vector<std::string> names;
  for (std::uint32_t site = 0; site < sites.count(); ++site) {
    if (is_named[site]) names.push_back(signal_.table[sites.channels[site]].name);
  }
  return fmt::format("{:.300}", fmt::format("{}", fmt::join(names, ", ")));
}

bool Calibration::mark_bad_channels(const Excerpts& excerpts, const Sites& sites, const Logger& logger) {
  const std::vector<bool> is_bad = find_bad_sites(excerpts, sites);
  const auto count = std::ranges::count(is_bad, true);
  if (count == 0) return false;
  for (std::uint32_t site = 0; site < sites.count(); ++site) {
    if (is_bad[site]) signal_.table[sites.channels[site]].usable = false;
  }
  logger.warn(
      fmt::format("{} of {} electrodes are left out, since for some of the time they are flat, or far "
                  "quieter or louder than the others: {}",
                  count, sites.count(), names_of(sites, is_bad)));
  return true;
}

void Calibration::take_noise(const Excerpts& excerpts, const Arena& arena) {
  const Sites& sites = scene->sites;
  scene->is_bad.resize(sites.count());
  for (std::uint32_t site = 0; site < sites.count(); ++site) {
    if (!signal_.table[sites.channels[site]].usable) scene->is_bad[site] = true;
    deviations_[sites.channels[site]] = excerpts.deviations[site];
  }
  scene->noise = SpatialNoise(sites, learn_noise(excerpts, sites, scene->is_bad, scene->basis, arena));
}

void Calibration::measure(Stream& stream, const Sampler& sampler, const Logger& logger) {
  const Arena arena = stream.device().arena();
  Sites sites = is_saved_ ? scene->sites : Sites(signal_.table, shanks);
  Excerpts excerpts(sampler, sites, stream);
  if (is_saved_ && excerpts.ends.empty())
    fail(ErrorCode::read, "no part of the recording can be read to measure its noise");
  if (mark_bad_channels(excerpts, sites, logger) && !is_saved_) {
    shanks = find_shanks(signal_.table);
    if (shanks.empty()) return;
    sites = Sites(signal_.table, shanks);
    excerpts = Excerpts(sampler, sites, stream);
  }
  if (!is_saved_) {
    scene =
        Scene{signal_.rate, sites, learn_basis(excerpts, sites, signal_.rate, filtering_.is_causal, arena)};
  } else if (filtering_.is_causal && scene->basis.window != BasisWindow(signal_.rate, true)) {
    TimeBasis causal = learn_basis(excerpts, sites, signal_.rate, true, arena);
    // The model's rate may differ by a thousandth, and with it the length of its window.
    const int length = scene->basis.window.length = causal.window.length;
    scene->basis.filters.conservativeResizeLike(TimeBasis::Columns::Zero(length, basis_shapes));
    make_causal(*scene, causal, filtering_.highpass_hz, units);
    scene->basis = std::move(causal);
  }
  take_noise(excerpts, arena);
}

void Calibration::measure_again(Stream& stream, const Sampler& sampler, const Logger& logger) {
  const Sites& sites = scene->sites;
  const Excerpts excerpts(sampler, sites, stream);
  const std::vector<bool> is_bad = find_bad_sites(excerpts, sites);
  // A flat signal says nothing of the noise that will follow it.
  if (std::ranges::count(is_bad, false) == 0) return;
  std::vector<bool> has_turned(sites.count());
  for (std::uint32_t site = 0; site < sites.count(); ++site)
    has_turned[site] = is_bad[site] && !scene->is_bad[site];
  if (std::ranges::count(has_turned, true) > 0) {
    logger.warn(
        "these electrodes are left out for as long as they are flat, or far quieter or louder than the "
        "others: " +
        names_of(sites, has_turned));
  }
  scene->is_bad = is_bad;
  take_noise(excerpts, stream.device().arena());
}

std::vector<bool> Calibration::drifting_shanks() const {
  std::vector<bool> may_drift;
  for (const Shank& shank : shanks) may_drift.push_back(shank.shows_drift);
  return may_drift;
}

void Calibration::find_units(Stream& stream, const Sampler& sampler, const Logger& logger) {
  if (is_saved_) {
    const std::vector<bool> may_drift = drifting_shanks();
    const std::vector<float> offsets_um = register_units(stream, sampler, may_drift, *scene, units);
    if (std::ranges::count(may_drift, true) > 0)
      logger.inform(fmt::format("the model's units have moved by {} µm since it was learned",
                                fmt::join(offsets_um, ", ")));
  } else {
    units = learn_units(stream, *scene, sampler, logger);
  }
  if (std::ranges::count(units, Unit::hidden, &Unit::id) == std::ssize(units)) {
    logger.inform(
        fmt::format("no units were found: in these {:.3g} s, no waveform stands out and comes {} times",
                    sampler.recorded_s, min_cluster_spikes));
  }
}

void Calibration::describe(SortedUnits& sorted, const std::vector<Motion>& motions) const {
  sorted.preprocessing = preprocessing_;
  sorted.noise = deviations_;
  if (!scene) return;
  sorted.shanks.clear();
  for (std::size_t shank = 0; shank < shanks.size(); ++shank)
    sorted.shanks.push_back({shanks[shank].channels, motions[shank]});
  sorted.model = model_arrays(*scene, shanks, units, filtering_);
}

void Calibration::check_rates(const SpikeTotals& totals, const Logger& logger) const {
  double expected = 0;
  for (const Unit& unit : units) expected += unit.id == Unit::hidden ? 0 : unit.rate_hz * totals.seconds;
  if (!is_saved_ || expected <= 100 || static_cast<double>(totals.spikes) >= expected / 3) return;
  logger.warn(
      fmt::format("the model's units fired {} times, where their rates lead one to expect {:.0f}; check that "
                  "the gain and the order of the channels are the same as when it was learned",
                  totals.spikes, expected));
}

}  // namespace dsp::sorting
