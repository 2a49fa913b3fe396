// Finds the spikes of known units in a window of signal. kernels/sort/peel.k describes the search.
#pragma once

#include <deque>

#include "core/engine/event_collector.h"
#include "core/primitives/matrix_multiply.h"
#include "core/sort/match/placement.h"
#include "kernels/sort/filter_bank.k"
#include "kernels/sort/peel.k"
#include "kernels/sort/template_products.k"

namespace dsp::sorting {

struct Spike {
  /// Where its template starts in the window, in frames times `spike_phases`.
  std::uint32_t start;
  /// The index among the matcher's units.
  std::uint32_t unit;
  float scale;
  /// By how much it lowers the squared whitened residual, beyond what a similar unit or no spike would.
  float margin;
};

struct Matched {
  std::shared_ptr<const Placement> placement;
  /// In order of time.
  std::vector<Spike> spikes;
  /// The number of further fits, within artefacts.
  std::size_t dropped = 0;
};

class Matcher {
 public:
  static constexpr std::size_t max_units = 16384;

  Matcher(Stream& stream, const Scene& scene);

  /// It must come before `start`, while no search is under way. See `Placer` for the units.
  void set_units(std::vector<const Unit*> units);

  /// Queues the search of a window, which has a channel for each site, at the drift of `time_s`.
  void start(const Block& window, double time_s);
  /// Waits for the oldest search. Spikes within artefacts are left out.
  Matched finish();

 private:
  void multiply_templates(const Placement& placement);
  [[nodiscard]] Buffer<float> score(const Block& window, const Placement& placement, std::size_t frames);
  void peel(const Buffer<float>& scores, const Placement& placement, std::size_t rows);

  Stream& stream_;
  const Scene& scene_;
  LaggedShapes lagged_;
  std::uint32_t lags_, zero_lag_, pitch_ = 0;
  Placer placer_;
  MatrixMultiply precision_;
  KernelHandle<kernels::FilterBankArgs> filter_bank_;
  KernelHandle<kernels::MixArgs> mix_;
  KernelHandle<kernels::TemplateProductsArgs> template_products_;
  /// For each task of the kernel.
  std::vector<KernelHandle<kernels::PeelArgs>> peel_;
  Buffer<float> taps_, lagged_tables_, products_;
  Pool weighted_, filtered_, scores_, cells_, masks_, product_pool_;
  std::optional<EventCollector> collector_;
  /// That of the latest search, and those of the searches that have not been collected.
  std::shared_ptr<const Placement> multiplied_;
  std::deque<std::shared_ptr<const Placement>> pending_;
};

}  // namespace dsp::sorting
