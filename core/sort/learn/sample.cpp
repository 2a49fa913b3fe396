#include "core/sort/learn/sample.h"

#include "core/base/quantiles.h"
#include "core/device/transfers.h"
#include "core/engine/input_port.h"
#include "core/signal/losses.h"
#include "core/signal/spoiled_times.h"

namespace dsp::sorting {
namespace {

class BlockVisitor final : public InputPort::Receiver {
 public:
  BlockVisitor(const std::function<void(const Block&)>& visit, const std::function<void()>& on_gap,
               const std::function<void(const Faults&)>& on_faults)
      : visit_(visit), on_gap_(on_gap), on_faults_(on_faults) {}

  void begin(const OpContext& /*context*/) override {}
  void process(const Block& block) override { visit_(block); }
  void drain(Ending /*ending*/) override { on_gap_(); }
  void take_faults(const Faults& faults) override {
    if (on_faults_) on_faults_(faults);
  }

 private:
  const std::function<void(const Block&)>& visit_;
  const std::function<void()>& on_gap_;
  const std::function<void(const Faults&)>& on_faults_;
};

float median_or_zero(std::vector<float>& values) { return values.empty() ? 0 : upper_median(values); }

/// NaN for a piece that is mostly lost.
std::vector<float> deviations_by_piece(const Eigen::Ref<const Eigen::VectorXf>& samples,
                                       const std::vector<Eigen::Index>& ends) {
  std::vector<float> deviations, sizes;
  for (Eigen::Index first = 0; const Eigen::Index end : ends) {
    sizes.clear();
    for (Eigen::Index frame = first; frame < end; frame += (end - first) / 400 + 1)
      sizes.push_back(std::abs(samples[frame]));
    const std::size_t lost = std::erase_if(sizes, [](float size) { return std::isnan(size); });
    deviations.push_back(lost > sizes.size() ? NAN : median_or_zero(sizes) / 0.6745F);
    first = end;
  }
  return deviations;
}

float typical_deviation(std::vector<float> deviations) {
  std::erase_if(deviations, [](float deviation) { return std::isnan(deviation); });
  // A flat stretch holds only rounding errors, and the ringing of the filters.
  std::ranges::sort(deviations);
  const float flat = deviations.empty() ? 0 : 1e-3F * deviations[deviations.size() * 9 / 10];
  std::erase_if(deviations, [&](float deviation) { return deviation <= flat; });
  return median_or_zero(deviations);
}

/// Like `for_each_block`. Before each block is visited, its lost samples are added to `lost`.
void play_with_losses(const Sampler& sampler, Stream& stream, std::size_t count, double each_s,
                      LostSamples& lost, const std::function<void(const Block&)>& visit,
                      const std::function<void()>& on_gap) {
  const Rate rate = sampler.signal.rate;
  SpoiledTimes spoiled;
  const auto note_and_visit = [&](const Block& block) {
    for (const Fault& time : spoiled.take(rate.seconds(block.end_frame()))) {
      if (time.kind == Fault::Kind::crosstalk) continue;
      if (!sampler.mostly_lost || !sampler.mostly_lost->contains(time.channel))
        lost.add(time.channel, frames_of(time, rate));
    }
    visit(block);
  };
  sampler.for_each_block(stream, count, each_s, note_and_visit, on_gap,
                         [&](const Faults& faults) { spoiled.add(faults, *sampler.ringing); });
}

std::set<std::int32_t> find_mostly_lost(const Sampler& sampler, Stream& stream) {
  LostSamples lost;
  Spans played;
  play_with_losses(
      sampler, stream, 16, 0.05, lost,
      [&](const Block& block) { append_span(played, {block.first_frame, block.end_frame()}); }, [] {});
  std::map<std::int32_t, std::int64_t> frames;
  for (const FrameSpan span : played)
    lost.for_each(span,
                  [&](std::int32_t channel, FrameSpan part) { frames[channel] += part.end - part.first; });
  std::set<std::int32_t> channels;
  for (const auto& [channel, count] : frames) {
    if (channel != Fault::all_channels && 2 * count > frames_in(played)) channels.insert(channel);
  }
  return channels;
}

}  // namespace

void Sampler::for_each_block(Stream& stream, std::size_t count, double each_s,
                             const std::function<void(const Block&)>& visit,
                             const std::function<void()>& on_gap,
                             const std::function<void(const Faults&)>& on_faults) const {
  BlockVisitor visitor(visit, on_gap, on_faults);
  InputPort port(stream, {}, visitor);
  play(count, each_s, port);
  port.end_segment(Ending::end_of_stream);
}

void Sampler::for_each_batch(Stream& stream, std::size_t count, const Batcher::Visit& visit) const {
  Batcher batcher(stream, signal, visit);
  const auto push = [&](const Block& block) { batcher.push(block); };
  const auto drain = [&] { batcher.drain(); };
  if (!ringing) return for_each_block(stream, count, 1, push, drain);
  if (!mostly_lost) mostly_lost = find_mostly_lost(*this, stream);
  // A channel that was flat in two pieces of the last sample may be sound between them.
  lost.clear();
  play_with_losses(*this, stream, count, 1, lost, push, drain);
}

Excerpts::Excerpts(const Sampler& sampler, const Sites& sites, Stream& stream) {
  constexpr std::size_t pieces = 32;
  const double each_s = std::clamp(0x1p24 / sites.count() / sampler.signal.rate.hz(), 2.0, 32.0) / pieces;
  const std::int64_t longest = sampler.signal.rate.frames(each_s);
  const auto channels = static_cast<Eigen::Index>(sampler.signal.channels());
  samples.resize(longest * static_cast<Eigen::Index>(pieces + 1), sites.count());
  Eigen::Index frames = 0;
  const auto end_piece = [&] {
    for (Eigen::Index end = ends.empty() ? 0 : ends.back(); end < frames;)
      ends.push_back(end = std::min(end + longest, frames));
  };
  std::vector<float> block_samples;
  sampler.for_each_block(
      stream, pieces, each_s,
      [&](const Block& block) {
        const Eigen::Index count = std::min<Eigen::Index>(block.frames(), samples.rows() - frames);
        block_samples.resize(count * channels);
        read_bytes(stream, block.first(count).samples.as<std::byte>(),
                   std::as_writable_bytes(std::span(block_samples)));
        sampler.lost.fill(Eigen::Map<Rows>(block_samples.data(), count, channels), block.first_frame, NAN);
        stream.device().host_threads().for_each_run(sites.count(), [&](std::size_t first, std::size_t end) {
          for (Eigen::Index frame = 0; frame < count; ++frame) {
            for (auto site = static_cast<Eigen::Index>(first); site < static_cast<Eigen::Index>(end); ++site)
              samples(frames + frame, site) = block_samples[frame * channels + sites.channels[site]];
          }
        });
        frames += count;
      },
      end_piece);
  deviations.resize(sites.count());
  piece_deviations.resize(sites.count());
  stream.device().arena().for_each(sites.count(), [&](std::size_t site) {
    auto column = samples.col(static_cast<Eigen::Index>(site)).head(frames);
    if (2 * column.array().isNaN().count() > frames) column.setZero();
    piece_deviations[site] = deviations_by_piece(column, ends);
    deviations[site] = typical_deviation(piece_deviations[site]);
    std::ranges::replace_if(
        piece_deviations[site], [](float one) { return std::isnan(one); }, deviations[site]);
  });
}

}  // namespace dsp::sorting
