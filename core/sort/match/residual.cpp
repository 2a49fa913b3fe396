#include "core/sort/match/residual.h"

#include "core/device/transfers.h"

namespace dsp::sorting {
namespace {

std::vector<float> phase_table(const TimeBasis::Columns& columns) {
  std::vector<float> all;
  for (const TimeBasis::Columns& later : at_each_phase(columns))
    all.insert(all.end(), later.data(), later.data() + later.size());
  return all;
}

}  // namespace

Residual::Residual(Stream& stream, const Scene& scene)
    : stream_(stream),
      sites_(scene.sites.count()),
      length_(scene.basis.window.length),
      channels_(scene.sites.channels),
      selection_(stream),
      subtract_(stream.device(), kernels::subtract_spikes),
      project_(stream.device(), kernels::project_spikes),
      shapes_(upload(stream, phase_table(scene.basis.shapes))),
      filters_(upload(stream, phase_table(scene.basis.filters))),
      windows_(stream.device()),
      lists_(stream.device()),
      weights_(stream.device()),
      downloads_(stream.device(), Space::host) {}

Block Residual::take_sites(const Block& window) {
  if (std::exchange(known_inputs_, window.channels) != window.channels)
    selection_.set(selection_matrix(std::vector<std::size_t>(channels_.begin(), channels_.end())),
                   window.channels);
  const Block taken{windows_.take<float>(window.frames() * sites_), sites_, window.first_frame};
  selection_.run(window, taken);
  return taken;
}

Buffer<std::uint32_t> Residual::send(const std::vector<std::uint32_t>& words) {
  const Buffer<std::uint32_t> list = lists_.take<std::uint32_t>(words.size());
  write(stream_, words, list);
  return list;
}

void Residual::subtract(const Block& window, const Matched& matched) {
  const std::vector<Spike>& spikes = matched.spikes;
  if (spikes.empty()) return;
  std::vector<std::uint32_t> words;
  std::uint32_t first = 0, end = 0;
  for (std::size_t frame = 0; frame < window.frames(); frame += kernels::subtraction_run) {
    while (end < spikes.size() &&
           spikes[end].start / kernels::spike_phases < frame + kernels::subtraction_run)
      ++end;
    while (first < end && spikes[first].start / kernels::spike_phases + length_ <= frame) ++first;
    words.insert(words.end(), {first, end});
  }
  const std::size_t overlaps = words.size();
  for (const Spike& spike : spikes) {
    const SiteRange range = matched.placement->templates[spike.unit].plain.range;
    words.insert(words.end(),
                 {spike.start, range.first, range.size(), matched.placement->template_starts[spike.unit],
                  std::bit_cast<std::uint32_t>(spike.scale)});
  }
  const Buffer<std::uint32_t> list = send(words);
  Launch launch(stream_);
  launch.run(subtract_,
             {.x = launch.out(window.samples),
              .spikes = launch.in(list.view(overlaps, words.size() - overlaps)),
              .overlaps = launch.in(list.view(0, overlaps)),
              .templates = launch.in(matched.placement->subtracted),
              .shapes = launch.in(shapes_),
              .frames = word(window.frames()),
              .channels = sites_,
              .span = length_},
             Grid::per_sample(window.frames(), sites_, kernels::subtraction_run).costing(basis_shapes));
}

CutWaveforms Residual::cut(const Block& window, std::span<const Cut> cuts,
                           const std::function<Buffer<float>(std::size_t)>& take) {
  if (cuts.empty()) return {};
  std::vector<std::uint32_t> words;
  std::uint32_t sites = 0;
  for (const Cut& one : cuts)
    words.insert(words.end(), {one.start, one.sites.first, one.sites.size(),
                               std::exchange(sites, sites + one.sites.size())});
  const std::size_t size = std::size_t{sites} * basis_shapes;
  const Buffer<float> on_host = take ? take(size) : downloads_.take<float>(size);
  const bool is_direct = window.samples.is_host_visible();
  const Buffer<float> weights = is_direct ? on_host : weights_.take<float>(size);
  const Buffer<std::uint32_t> list = send(words);
  Launch launch(stream_);
  launch.run(project_,
             {.x = launch.in(window.samples),
              .cuts = launch.in(list),
              .filters = launch.in(filters_),
              .weights = launch.out(weights),
              .count = word(cuts.size()),
              .channels = sites_,
              .span = length_},
             Grid::subgroup_per_row(cuts.size(), sites / cuts.size()).costing(length_ * basis_shapes));
  if (!is_direct) copy(stream_, weights, on_host);
  stream_.flush();
  return CutWaveforms(on_host);
}

}  // namespace dsp::sorting
