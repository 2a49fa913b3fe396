#include "core/stages/base/mixer.h"

#include <algorithm>

namespace dsp {
namespace {

bool is_identity(const SparseMatrix& matrix, std::size_t inputs) {
  std::uint32_t index = 0;
  return matrix.size() == inputs && std::ranges::all_of(matrix, [&](const SparseRow& row) {
           return row.columns == std::vector{index++} && row.weights[0] == 1 && row.constant == 0;
         });
}

}  // namespace

Mixer::Mixer(const OpContext& context, MatrixDuring during, MatrixMultiply::Precision precision)
    : context_(context),
      during_(std::move(during)),
      precision_(precision),
      outages_(context.input.rate),
      offsets_(context) {}

void Mixer::prepare() {
  if (multiply_) return;
  multiply_.emplace(context_.stream, precision_);
  if (!usual_.empty()) multiply_->set(usual_, context_.input.channels());
}

void Mixer::set(SparseMatrix usual) {
  usual_ = std::move(usual);
  is_identity_ = is_identity(usual_, context_.input.channels());
  if (!left_out_.empty()) substitute_ = substitute_for(left_out_, usual_);
  if (multiply_) return multiply_->set(present(), context_.input.channels());
  if (!is_identity_) prepare();
}

const Outages& Mixer::outages() {
  outages_.take(*context_.faults);
  return outages_;
}

bool Mixer::leaves_out(const Fault& fault) {
  return fault.is_of_outage() || outages().includes(fault.channel, context_.input.rate.frames(fault.first_s));
}

bool Mixer::passes(const Block& block) {
  outages_.update(*context_.faults, block.first_frame);
  const bool is_unchanged = usual_.empty() || (is_identity_ && outages_.empty() && left_out_.empty());
  if (!is_unchanged) return false;
  if (outages_.has_labels()) offsets_.push(block);
  end_frame_ = block.end_frame();
  return true;
}

SparseMatrix Mixer::substitute_for(const OutageList& list, const SparseMatrix& before) const {
  SparseMatrix matrix = during_(list);
  for (std::size_t row = 0; row < matrix.size(); ++row) {
    if (matrix[row] == usual_[row]) continue;
    matrix[row].constant += offsets_
                                .step([&](std::span<const float> frame) {
                                  return before[row].output_for(frame) - matrix[row].output_for(frame);
                                })
                                .value_or(0);
  }
  return matrix;
}

void Mixer::leave_out(const OutageList& list, std::int64_t frame, Output& output) {
  SparseMatrix next = list.empty() ? SparseMatrix() : substitute_for(list, present());
  const SparseMatrix& after = list.empty() ? usual_ : next;
  // Channels differ in their offsets, so an output steps where its weights change.
  Faults steps{after.size()};
  const double time_s = context_.input.rate.seconds(frame);
  for (std::int32_t row = 0; row < std::ssize(after); ++row) {
    if (present()[row] != after[row]) steps.list.push_back({Fault::Kind::step, row, time_s, time_s});
  }
  if (!steps.list.empty()) {
    if (end_frame_ == frame) output.note(steps);
    multiply_->set(after, context_.input.channels());
  }
  substitute_ = std::move(next);
  left_out_ = list;
}

void Mixer::run(const Block& block, const Block& result, Output& output) {
  prepare();
  outages_.update(*context_.faults, block.first_frame);
  outages_.for_each_part(block, [&](const Block& part, const OutageList& list) {
    if (list != left_out_) leave_out(list, part.first_frame, output);
    multiply_->run(part, result.part(part.first_frame - block.first_frame, part.frames()));
    if (outages_.has_labels()) offsets_.push(part);
    end_frame_ = part.end_frame();
  });
}

void Mixer::reset() {
  outages_.reset();
  offsets_.reset();
  end_frame_.reset();
}

}  // namespace dsp
