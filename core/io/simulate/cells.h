// Lifelike simulated cells, for testing spike sorters.
//
// A cell is three point sources in space: the soma, and two dendrites that return part of its current later
// and more slowly. Each source's potential falls with distance, and reaches a site later the further away
// that is. Every spike is computed for its own moment and for the cell's place at that moment, so drift needs
// no interpolation. Far cells are a soma alone. They are part of the noise, and not of the truth.
#pragma once

#include <optional>

#include "core/io/simulate/drift.h"
#include "core/io/simulate/firing.h"
#include "core/io/simulate/probe_layout.h"
#include "core/io/simulate/spike_source.h"

namespace dsp {

struct CellSettings {
  /// By default, as many as suit the probe.
  std::optional<std::int32_t> units;
  /// For each of the default number of units.
  double far_cells = 4;
  /// Shares of the units.
  double bursting = 0.3, positive = 0.1;
  bool between_frames = true;
};

class SimulatedCells final : public SpikeSource {
 public:
  /// Only spikes that lie wholly within the recording's `frames` exist.
  SimulatedCells(const Noise& random, const Signal& signal, ProbeLayout layout, const CellSettings& settings,
                 const SimulatedDrift& drift, std::int64_t frames);

  [[nodiscard]] std::vector<TrueSpike> spikes(std::int64_t first_frame,
                                              std::int64_t end_frame) const override;
  void add(const CountRows& rows) const override;

 private:
  struct Source {
    Position place;
    /// Its potential in counts, times the distance.
    double strength = 0;
    double delay_frames = 0;
    /// An index into `shapes_`.
    std::size_t shape = 0;
  };
  struct Cell {
    Firing firing;
    /// The soma comes first.
    std::vector<Source> sources;
    double decay_um = 0, frames_per_um = 0;
    /// The channels that it can reach as it drifts.
    std::vector<std::uint32_t> channels;
  };
  struct Site {
    double x_um, y_um, delay_frames;
  };

  void add_cell(const Noise& random, const CellSettings& settings, bool is_far);
  /// Calls `take(cell, moment, scale, shift_um)` for each spike of the first `cells` cells that may touch
  /// these frames. The moment is in frames.
  template <class Take>
  void for_each_spike(std::size_t cells, std::int64_t first_frame, std::int64_t end_frame,
                      const Take& take) const;
  /// Adds a spike to `trace`, which holds one site's frames from `first_frame` on. The cell has moved by
  /// `shift_um`.
  void draw(const Cell& cell, double moment, float scale, double shift_um, const Site& site,
            std::int64_t first_frame, std::span<float> trace) const;

  Rate rate_;
  std::int64_t frames_;
  SimulatedDrift drift_;
  bool is_between_frames_;
  std::vector<Site> sites_;
  /// The frames of a shape before its peak, its whole length, and the most by which a site sees it late.
  std::int64_t lead_frames_, shape_frames_, max_delay_frames_;
  /// Time courses in pairs, of a soma and of a dendrite. Each has a row for each fraction of a frame.
  std::vector<std::vector<float>> shapes_;
  /// The units, and then the far cells.
  std::vector<Cell> cells_;
  std::size_t units_;
};

}  // namespace dsp
