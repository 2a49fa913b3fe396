#include "core/sort/learn/survey.h"

#include <cmath>

#include "core/base/quantiles.h"
#include "core/base/random.h"
#include "core/sort/model/similarity.h"

namespace dsp::sorting {
namespace {

/// About this many spikes of a unit are kept. The peaks' snippets have at most this many sites in all, for
/// each site of the probe, which is 1.1 GB for 384.
constexpr double kept_spikes = 500, kept_peak_sites = 60000;
constexpr float peak_snippet_radius_um = 100, snippet_margin_um = 50;
constexpr std::uint32_t max_peak_snippet_sites = 128;

}  // namespace

/// A batch goes through two queues, so that the device has work while the host waits for a result.
class Surveyor::Pass {
 public:
  Pass(Surveyor& owner, std::size_t batches, bool finds_peaks)
      : owner_(owner),
        scene_(owner.scene_),
        units_(owner.units_),
        finds_peaks_(finds_peaks),
        matcher_(units_.empty() ? nullptr : &owner.matcher_),
        tally_(*owner.tally_) {
    result_.spikes.resize(units_.size());
    result_.peaks.resize(scene_.sites.shanks.size());
    planned_s_ = std::min(static_cast<double>(batches), owner.sampler_.recorded_s);
    for (const Unit* unit : units_)
      shares_.push_back(std::min(1.0, kept_spikes / (unit->rate_hz * planned_s_)));
  }

  void push(const Batch& batch) {
    Batch& own = matching_.emplace_back(batch);
    own.window = owner_.residual_.take_sites(batch.window);
    if (matcher_) matcher_->start(own.window, batch.middle_s(scene_.rate));
    advance(owner_.stream_.device().limits().blocks_ahead);
  }

  Survey finish() {
    advance(0);
    for (const Wanted& wanted : wanted_) {
      Shape* next = storage_[&wanted - wanted_.data()].shapes();
      for (Snippet* snippet : resolve(wanted)) {
        const SiteRange range = snippet->waveform.range;
        // On a bad site, a spike keeps its unit's template.
        for (std::uint32_t site = range.first; site < range.end; ++site) {
          if (scene_.is_bad[site]) next[site - range.first].setZero();
        }
        snippet->waveform.shapes = std::exchange(next, next + range.size());
      }
    }
    owner_.stream_.device().arena().for_each(result_.peaks.size(), [&](std::size_t shank) {
      std::erase_if(result_.peaks[shank], [&](const Snippet& peak) { return is_absurd(peak.waveform); });
    });
    result_.records = tally_.records();
    owner_.stream_.device().arena().for_each(units_.size(), [&](std::size_t unit) { complete_spikes(unit); });
    return std::move(result_);
  }

 private:
  /// The snippets of one entry of `storage_`: each as its list and its index there.
  using Wanted = std::vector<std::pair<std::vector<Snippet>*, std::size_t>>;

  static std::vector<Snippet*> resolve(const Wanted& wanted) {
    std::vector<Snippet*> snippets;
    for (const auto& [list, index] : wanted) snippets.push_back(&(*list)[index]);
    return snippets;
  }

  /// Whether a damaged sample has made it so large that sums over it could overflow.
  [[nodiscard]] bool is_absurd(WaveformView waveform) const {
    for (std::uint32_t site = waveform.range.first; site < waveform.range.end; ++site) {
      if (!(std::abs(waveform[site][0]) < 1e6F * std::sqrt(scene_.noise.variance(site)))) return true;
    }
    return false;
  }

  /// Adds the unit's template back to each spike's residual, and drops the fits that lie in artefacts.
  void complete_spikes(std::size_t unit) {
    std::vector<Snippet>& all = result_.spikes[unit];
    std::vector<Snippet> sound;
    std::optional<Scorer> known;
    for (std::size_t index = 0; index < all.size(); ++index) {
      const Snippet& snippet = all[index];
      if (index == 0 || snippet.drift_um != all[index - 1].drift_um)
        known.emplace(scene_.noise, units_[unit]->at(snippet.drift_um));
      if (Misfit(scene_.noise, snippet.waveform).is_artefact(snippet.scale * snippet.scale * known->energy))
        continue;
      const SiteRange both = known->plain.range & snippet.waveform.range;
      for (std::uint32_t site = both.first; site < both.end; ++site)
        const_cast<Shape&>(snippet.waveform[site]) += snippet.scale * known->plain[site];
      sound.push_back(snippet);
    }
    // The record covers all fits, and within an artefact they have any margin.
    Record& record = result_.records[unit];
    std::vector<float> margins;
    for (const Snippet& snippet : sound) margins.push_back(snippet.margin);
    if (!sound.empty() && sound.size() < all.size()) record.margin = upper_median(margins);
    // A fit may trail several others, so their part of the sum is unknown.
    if (10 * sound.size() < 9 * all.size()) {
      record.trailing = 0;
      tally_.excuse(unit);
    }
    all = std::move(sound);
  }

  void advance(std::size_t lag) {
    for (; matching_.size() > lag; matching_.pop_front()) {
      const Batch& batch = matching_.front();
      result_.seconds += scene_.rate.seconds(batch.end_frame - batch.first_frame);
      if (matcher_) take_spikes(batch, matcher_->finish());
      if (!finds_peaks_) continue;
      owner_.peak_finder_.start(batch.window);
      searching_.push_back(batch);
    }
    for (; searching_.size() > lag; searching_.pop_front())
      take_peaks(searching_.front(), owner_.peak_finder_.finish());
  }

  /// A piece of the sample has no signal in its halo.
  [[nodiscard]] bool is_whole(const Batch& batch, std::uint32_t start) const {
    return batch.frame_of(start, 0) > batch.first_frame &&
           batch.frame_of(start, scene_.basis.window.length) < batch.end_frame;
  }

  [[nodiscard]] bool is_lost(const Batch& batch, std::uint32_t start, SiteRange sites) const {
    return owner_.sampler_.lost.touch(
        scene_, sites, {batch.frame_of(start, 0), batch.frame_of(start, scene_.basis.window.length)});
  }

  [[nodiscard]] double time_of(const Batch& batch, std::uint32_t start) const {
    return scene_.rate.seconds(batch.window.first_frame + scene_.basis.window.peak) +
           start / (kernels::spike_phases * scene_.rate.hz());
  }

  void keep(std::vector<Snippet>& list, std::uint32_t start, Snippet snippet) {
    cuts_.push_back({start, snippet.waveform.range});
    keeping_.emplace_back(&list, list.size());
    list.push_back(std::move(snippet));
  }

  Buffer<float> take_memory(std::size_t size) {
    std::vector<Buffer<float>>& slabs = owner_.slabs_;
    for (; slab_ < slabs.size() && used_ + size > slabs[slab_].size(); used_ = 0) ++slab_;
    if (slab_ == slabs.size())
      slabs.emplace_back(owner_.stream_.device(),
                         std::max(size, std::min<std::size_t>(16 * size + 4096, std::size_t{1} << 24)),
                         Space::host);
    return slabs[slab_].view(std::exchange(used_, used_ + size), size);
  }

  void cut(const Batch& batch) {
    storage_.push_back(
        owner_.residual_.cut(batch.window, cuts_, [&](std::size_t size) { return take_memory(size); }));
    wanted_.push_back(std::exchange(keeping_, {}));
    cuts_.clear();
  }

  /// Two alike units that fire at the same moment may be sharing one spike. If they learned from their
  /// shares, they would go on doing so. So such pairs stay in the residual, where they can also seed a
  /// missing unit.
  void drop_shared_spikes(Matched& matched) const {
    std::vector<Spike>& spikes = matched.spikes;
    const auto reach = word(scene_.rate.frames(0.15e-3 * kernels::spike_phases));
    std::vector<bool> is_shared(spikes.size());
    for (std::size_t first = 0; first < spikes.size(); ++first) {
      for (std::size_t second = first + 1;
           second < spikes.size() && spikes[second].start - spikes[first].start < reach; ++second) {
        const Unit &one = *units_[spikes[first].unit], &other = *units_[spikes[second].unit];
        if (one.shank != other.shank || std::abs(one.y_um - other.y_um) > 50) continue;
        const float ratio = matched.placement->templates[spikes[first].unit].energy /
                            matched.placement->templates[spikes[second].unit].energy;
        if (ratio < 9 && 9 * ratio > 1) is_shared[first] = is_shared[second] = true;
      }
    }
    std::erase_if(spikes, [&](const Spike& spike) { return is_shared[&spike - spikes.data()]; });
  }

  void take_spikes(const Batch& batch, Matched matched) {
    drop_shared_spikes(matched);
    owner_.residual_.subtract(batch.window, matched);
    std::vector<SiteRange> ranges;
    for (std::size_t index = 0; index < units_.size(); ++index) {
      const Unit& unit = *units_[index];
      const float drift_um = matched.placement->drifts_um[index];
      ranges.push_back(scene_.sites.between(unit.shank, unit.low_um + drift_um - snippet_margin_um,
                                            unit.high_um + drift_um + snippet_margin_um));
    }
    std::erase_if(matched.spikes,
                  [&](const Spike& spike) { return is_lost(batch, spike.start, ranges[spike.unit]); });
    tally_.add(matched, scene_.rate.seconds(batch.end_frame - batch.first_frame));
    // All units keep the same batches as far as they can, so that their spike times can be compared.
    const double draw = std::fmod(static_cast<double>(batches_++) * std::numbers::sqrt2, 1.0);
    for (const Spike& spike : matched.spikes) {
      if (draw >= shares_[spike.unit] || !is_whole(batch, spike.start)) continue;
      keep(result_.spikes[spike.unit], spike.start,
           {.waveform = {ranges[spike.unit]},
            .time_s = time_of(batch, spike.start),
            .drift_um = matched.placement->drifts_um[spike.unit],
            .weight = static_cast<float>(1 / shares_[spike.unit]),
            .scale = spike.scale,
            .margin = spike.margin});
    }
    cut(batch);
  }

  void take_peaks(const Batch& batch, const std::vector<Peak>& peaks) {
    const Sites& sites = scene_.sites;
    const auto range_of = [&](const Peak& peak) {
      return sites.around(sites.shank_of[peak.site], sites.y_um[peak.site], peak_snippet_radius_um,
                          max_peak_snippet_sites);
    };
    // An artefact or a very busy shank must not fill the memory.
    double wanted = 0;
    for (const Peak& peak : peaks) wanted += range_of(peak).size();
    const double seconds = scene_.rate.seconds(batch.end_frame - batch.first_frame),
                 share = std::min(
                     1.0, kept_peak_sites * std::max(sites.count(), 32U) * seconds / planned_s_ / wanted);
    const Noise chance(batch.first_frame);
    for (const Peak& peak : peaks) {
      if (!is_whole(batch, peak.start) || is_lost(batch, peak.start, range_of(peak)) ||
          chance.uniform(&peak - peaks.data(), 0, 1) >= share)
        continue;
      const std::uint32_t shank = sites.shank_of[peak.site];
      const float depth_um = sites.y_um[peak.site];
      keep(result_.peaks[shank], peak.start,
           {.waveform = {range_of(peak)},
            .time_s = time_of(batch, peak.start),
            .drift_um = scene_.drift_um(shank, batch.middle_s(scene_.rate), depth_um),
            .weight = static_cast<float>(1 / share),
            .peak_um = depth_um});
    }
    cut(batch);
  }

  Surveyor& owner_;
  const Scene& scene_;
  const std::vector<const Unit*>& units_;
  bool finds_peaks_;
  double planned_s_ = 0;
  /// For each unit, the share of the batches from which its spikes are kept.
  std::vector<double> shares_;
  /// Null if there are no units.
  Matcher* matcher_;
  std::deque<Batch> matching_, searching_;
  std::size_t batches_ = 0;
  Tally& tally_;
  std::vector<Cut> cuts_;
  Wanted keeping_;
  std::vector<Wanted> wanted_;
  std::vector<CutWaveforms> storage_;
  /// The slab in use, and how much of it is taken.
  std::size_t slab_ = 0, used_ = 0;
  Survey result_;
};

Surveyor::Surveyor(Stream& stream, const Scene& scene, const Sampler& sampler)
    : stream_(stream),
      scene_(scene),
      sampler_(sampler),
      matcher_(stream, scene),
      residual_(stream, scene),
      peak_finder_(stream, scene) {}

void Surveyor::take_noise() {
  matcher_.take_noise();
  peak_finder_.take_noise();
}

void Surveyor::set_units(std::vector<const Unit*> units) {
  units_ = std::move(units);
  tally_.emplace(units_, scene_.rate);
  if (!units_.empty()) matcher_.set_units(units_);
}

Survey Surveyor::survey(std::size_t batches, bool finds_peaks) {
  Pass pass(*this, batches, finds_peaks);
  sampler_.for_each_batch(stream_, batches, [&](const Batch& batch) { pass.push(batch); });
  return pass.finish();
}

}  // namespace dsp::sorting
