#include "core/sort/sorter.h"

#include "core/sort/learn/calibration.h"
#include "core/sort/match/labeller.h"

namespace dsp {

using namespace sorting;

struct Sorter::State {
  Stream& stream;
  SorterSetup setup;
  Receive receive;
  Calibration calibration{setup, stream.device().arena()};
  /// Empty as long as there is nothing to sort with.
  std::optional<Labeller> labeller;
  Batcher batcher{stream, setup.signal, [this](const Batch& batch) {
                    labeller ? labeller->push(batch, receive) : receive({batch.first_frame, batch.end_frame});
                  }};
};

Sorter::Sorter(Stream& stream, SorterSetup setup, Receive receive)
    : state_(new State{stream, std::move(setup), std::move(receive)}) {}

Sorter::~Sorter() = default;

std::size_t Sorter::latency_frames() const { return state_->batcher.latency_frames(); }

SortedUnits Sorter::learn(const Replay& replay, const Origin& origin, const MotionOf& motion_of) {
  State& own = *state_;
  Calibration& known = own.calibration;
  const Sampler sampler{[&](std::size_t count, double each_s, Consumer& consumer) {
                          static_cast<void>(replay.play({count, each_s}, origin, own.stream, consumer));
                        },
                        own.setup.signal, replay.recorded_s(), Ringing(origin.latency_s, origin.settling_s)};
  known.measure(own.stream, sampler, own.setup.logger);
  SortedUnits sorted;
  if (known.scene) {
    known.scene->set_motions(motion_of(known.shanks), own.stream.device().arena());
    known.find_units(own.stream, sampler, own.setup.logger);
    own.labeller.emplace(own.stream, *known.scene, known.units).catalogue().describe(sorted);
  }
  known.describe(sorted, known.scene ? known.scene->motions : std::vector<Motion>());
  return sorted;
}

void Sorter::push(const Block& block) { state_->batcher.push(block); }

void Sorter::drain() {
  state_->batcher.drain();
  if (state_->labeller) state_->labeller->drain(state_->receive);
}

void Sorter::report() {
  State& own = *state_;
  if (!own.labeller) return;
  const SpikeTotals totals = own.labeller->take_totals();
  totals.warn_of_artefacts(own.setup.logger);
  own.calibration.check_rates(totals, own.setup.logger);
}

void Sorter::reset() {
  state_->batcher.reset();
  if (state_->labeller) state_->labeller->drain([](const Events& /*dropped*/) {});
}

}  // namespace dsp
