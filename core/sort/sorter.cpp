#include "core/sort/sorter.h"

#include <fmt/ranges.h>

#include "core/base/error.h"
#include "core/sort/learn/basis_learning.h"
#include "core/sort/learn/curating.h"
#include "core/sort/learn/learner.h"
#include "core/sort/learn/noise_learning.h"
#include "core/sort/learn/registration.h"
#include "core/sort/learn/splitting.h"
#include "core/sort/match/labeller.h"
#include "core/sort/model/stored_model.h"

namespace dsp {

using namespace sorting;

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

}  // namespace

struct Sorter::State {
  /// Marks the bad channels as unusable, and warns of them. Returns whether there are any.
  bool mark_bad_channels(const Excerpts& excerpts, const Sites& sites);
  void learn_scene(const Sampler& sampler);
  void adapt_scene(const Sampler& sampler);
  void take_noise(const Excerpts& excerpts);
  void start_labelling();

  Stream& stream;
  Setup setup;
  Receive receive;
  std::vector<Shank> shanks;
  /// Empty as long as there is nothing to sort with.
  std::optional<Scene> scene;
  std::vector<Unit> units;
  std::vector<double> noise;
  std::optional<Labeller> labeller;
  std::optional<Batcher> batcher;
};

Sorter::Sorter(Stream& stream, Setup setup, Receive receive)
    : state_(new State{stream, std::move(setup), std::move(receive)}) {
  State& own = *state_;
  const Signal& signal = own.setup.signal;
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
  own.noise.resize(signal.channels());
  own.batcher.emplace(
      stream, signal,
      [&own](const Batch& batch) {
        own.labeller ? own.labeller->push(batch, own.receive)
                     : own.receive({batch.first_frame, batch.end_frame});
      },
      own.setup.is_live);
  if (own.setup.model.empty()) {
    own.shanks = find_shanks(signal.table);
    for (const Shank& shank : own.shanks) check_rows(shank, signal.table);
    return;
  }
  const SorterFolder folder(own.setup.model);
  StoredModel stored = load_model(folder, signal);
  own.shanks = std::move(stored.shanks);
  own.scene = std::move(stored.scene);
  own.units = apply_curation(folder, *own.scene, std::move(stored.units), stream.device().arena());
}

Sorter::~Sorter() = default;

std::vector<double> Sorter::preprocessing_of(const std::filesystem::path& model, std::size_t count) {
  return stored_preprocessing(SorterFolder(model), count);
}

std::size_t Sorter::latency_frames() const { return state_->batcher->latency_frames(); }

bool Sorter::State::mark_bad_channels(const Excerpts& excerpts, const Sites& sites) {
  const std::vector<bool> is_bad = find_bad_sites(excerpts, sites);
  std::vector<std::string> names;
  for (std::uint32_t site = 0; site < sites.count(); ++site) {
    if (!is_bad[site]) continue;
    Channel& channel = setup.signal.table[sites.channels[site]];
    channel.usable = false;
    names.push_back(channel.name);
  }
  if (names.empty()) return false;
  setup.logger.warn(
      fmt::format("{} of {} electrodes are left out, since for some of the time they are flat, or far "
                  "quieter or louder than the others: {:.300}",
                  names.size(), sites.count(), fmt::format("{}", fmt::join(names, ", "))));
  return true;
}

void Sorter::State::take_noise(const Excerpts& excerpts) {
  std::vector<bool>& is_bad = scene->is_bad;
  for (const std::uint32_t channel : scene->sites.channels)
    is_bad.push_back(!setup.signal.table[channel].usable);
  scene->noise = SpatialNoise(
      scene->sites, learn_noise(excerpts, scene->sites, is_bad, scene->basis, stream.device().arena()));
  for (std::uint32_t site = 0; site < scene->sites.count(); ++site)
    noise[scene->sites.channels[site]] = excerpts.deviations[site];
}

void Sorter::State::learn_scene(const Sampler& sampler) {
  Sites sites(setup.signal.table, shanks);
  Excerpts excerpts(sampler, sites, stream);
  if (mark_bad_channels(excerpts, sites)) {
    shanks = find_shanks(setup.signal.table);
    if (shanks.empty()) return;
    sites = Sites(setup.signal.table, shanks);
    excerpts = Excerpts(sampler, sites, stream);
  }
  scene = Scene{setup.signal.rate, sites,
                learn_basis(excerpts, sites, setup.signal.rate, stream.device().arena())};
  take_noise(excerpts);
}

void Sorter::State::adapt_scene(const Sampler& sampler) {
  const Excerpts excerpts(sampler, scene->sites, stream);
  if (excerpts.ends.empty())
    fail(ErrorCode::read, "no part of the recording can be read to measure its noise");
  mark_bad_channels(excerpts, scene->sites);
  take_noise(excerpts);
}

void Sorter::State::start_labelling() {
  labeller.emplace(stream, *scene, units, setup.is_live ? 0 : stream.device().limits().blocks_ahead);
}

SortedUnits Sorter::learn(const Replay& replay, const Origin& origin, const MotionOf& motion_of) {
  State& own = *state_;
  const Logger& logger = own.setup.logger;
  const Sampler sampler{[&](std::size_t count, double each_s, Consumer& consumer) {
                          static_cast<void>(replay.play({count, each_s}, origin, own.stream, consumer));
                        },
                        own.setup.signal, replay.recorded_s()};
  const bool is_saved = own.scene.has_value();
  is_saved ? own.adapt_scene(sampler) : own.learn_scene(sampler);
  SortedUnits sorted{.noise = own.noise};
  if (!own.scene) return sorted;

  own.scene->set_motions(motion_of(own.shanks), own.stream.device().arena());
  if (is_saved) {
    std::vector<bool> may_drift;
    for (const Shank& shank : own.shanks) may_drift.push_back(shank.shows_drift);
    const std::vector<float> offsets_um =
        register_units(own.stream, sampler, may_drift, *own.scene, own.units);
    if (std::ranges::count(may_drift, true) > 0)
      logger.inform(fmt::format("the model's units have moved by {} µm since it was learned",
                                fmt::join(offsets_um, ", ")));
  } else {
    own.units = learn_units(own.stream, *own.scene, sampler, logger);
  }
  own.start_labelling();
  own.labeller->describe(sorted);
  if (sorted.units.empty()) {
    logger.inform(
        fmt::format("no units were found: in these {:.3g} s, no waveform stands out and comes {} times",
                    sampler.recorded_s, min_cluster_spikes));
  }
  for (std::size_t shank = 0; shank < own.shanks.size(); ++shank)
    sorted.shanks.push_back({own.shanks[shank].channels, own.scene->motions[shank]});
  sorted.model = model_arrays(*own.scene, own.shanks, own.units, own.setup.preprocessing);
  return sorted;
}

void Sorter::push(const Block& block) { state_->batcher->push(block); }

void Sorter::drain() {
  state_->batcher->drain();
  if (state_->labeller) state_->labeller->drain(state_->receive);
}

void Sorter::report() {
  State& own = *state_;
  if (!own.labeller) return;
  const auto [seconds, spikes, dropped] = own.labeller->take_totals();
  if (100 * dropped > spikes) {
    own.setup.logger.warn(fmt::format(
        "{} fits lay within artefacts or far too much noise and are left out, beside {} spikes that are kept",
        dropped, spikes));
  }
  double expected = 0;
  for (const Unit& unit : own.units) expected += unit.id == Unit::hidden ? 0 : unit.rate_hz * seconds;
  if (!own.setup.model.empty() && expected > 100 && static_cast<double>(spikes) < expected / 3) {
    own.setup.logger.warn(
        fmt::format("the model's units fired {} times, where their rates lead one to expect {:.0f}; check "
                    "that the gain and the order of the channels are the same as when it was learned",
                    spikes, expected));
  }
}

void Sorter::reset() {
  state_->batcher->reset();
  if (state_->labeller) state_->labeller->drain([](const Events& /*dropped*/) {});
}

}  // namespace dsp
