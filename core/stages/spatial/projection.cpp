#include "core/stages/spatial/projection.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/design/spatial/montage.h"
#include "core/signal/channel_choice.h"

namespace dsp {

Projection::Projection(const OpContext& context, const Settings& settings, std::string_view label)
    : CalibratedOp(context, settings, !settings.matrix_file.empty()),
      electrodes_(channels_where(input().table, &Channel::is_active)),
      components_(settings.components),
      means_(input().channels()),
      mixer_(this->context(), [this](const OutageList& list) { return matrix_during(list); }) {
  if (electrodes_.empty() || (settings.matrix_file.empty() && electrodes_.size() > max_decomposed_channels))
    fail(ErrorCode::settings,
         "{} usable electrodes are outside the limit of 1 to {}; choose some with dspselect",
         electrodes_.size(), max_decomposed_channels);
  SparseMatrix matrix =
      settings.matrix_file.empty() ? SparseMatrix(electrodes_.size()) : load(settings.matrix_file);
  if (components_ > matrix.size())
    fail(ErrorCode::settings, "components={} is more than the {} that there are", components_, matrix.size());
  const std::size_t others =
      input().channels() - std::ranges::count_if(input().table, &Channel::is_electrode);
  if (components_ == 0 && context.constraints.channels > others)
    components_ = std::min(*context.constraints.channels - others, matrix.size());
  if (components_ == 0) components_ = matrix.size();

  Montage montage;
  for (std::size_t index = 0; index < components_; ++index)
    montage.table.push_back(
        blended_channel(fmt::format("{}{}", label, index + 1), input().table[electrodes_[0]]));
  montage.carry_others(input().table);
  declared_output().table = std::move(montage.table);
  if (learns()) covariance_.emplace(stream(), Neighbourhoods{{electrodes_.begin(), electrodes_.end()}});
  matrix.resize(components_);
  use(std::move(matrix));
}

SparseMatrix Projection::load(const ArraySource& source) const {
  const Array file = load_parameters("matrix-file", source);
  const std::size_t channels = input().channels();
  if (file.values.empty() || file.shape.size() != 2 || file.shape[1] != channels + 1) {
    fail(ErrorCode::settings,
         "matrix-file={} is {}, but {} channels need N x {}: a weight for each, then a constant", source,
         describe_shape(file.shape), channels, channels + 1);
  }
  check_channel_count(static_cast<std::int64_t>(file.shape[0]));
  SparseMatrix matrix;
  for (std::size_t start = 0; start < file.values.size(); start += channels + 1) {
    SparseRow& row = matrix.emplace_back(SparseRow{.constant = file.values[start + channels]});
    for (const std::size_t channel : electrodes_) row.add(channel, file.values[start + channel]);
  }
  return matrix;
}

void Projection::use(SparseMatrix matrix) {
  Montage montage{matrix};
  montage.carry_others(input().table);
  mixer_.set(std::move(montage.matrix));
  matrix_ = std::move(matrix);
}

SparseMatrix Projection::matrix_during(const OutageList& list) const {
  SparseMatrix matrix = mixer_.usual();
  for (SparseRow& row : std::span(matrix).first(components_)) {
    for (std::size_t term = 0; term < row.columns.size(); ++term) {
      if (is_out(list, row.columns[term]))
        row.constant += std::exchange(row.weights[term], 0) * means_[row.columns[term]];
    }
  }
  return matrix;
}

std::vector<std::int32_t> Projection::outputs_showing(const Fault& fault) {
  if (mixer_.leaves_out(fault)) return {};
  return {Fault::all_channels};
}

SparseMatrix Projection::matrix_of(const Rows& rows) const {
  SparseMatrix matrix;
  for (const std::vector<double>& weights : rows) {
    SparseRow& row = matrix.emplace_back();
    for (std::size_t place = 0; place < electrodes_.size(); ++place) {
      row.add(electrodes_[place], weights[place]);
      row.constant -= weights[place] * covariance_->mean(electrodes_[place]);
    }
  }
  return matrix;
}

bool Projection::learn(const Block& frames) {
  if (frames.frames() <= components_) {
    context().logger.warn(fmt::format("{} frames are too few to find {} components, so those are 0",
                                      frames.frames(), components_));
    return false;
  }
  covariance_->measure(frames);
  for (const std::size_t channel : electrodes_) means_[channel] = covariance_->mean(channel);
  const auto of_electrodes = [&](std::uint32_t first, std::uint32_t second) {
    return (*covariance_)(electrodes_[first], electrodes_[second]);
  };
  use(matrix_of(rows_from(principal_axes(electrodes_.size(), of_electrodes, components_), frames)));
  covariance_.reset();
  return true;
}

void Projection::adopt(const std::any& model) {
  const auto& [matrix, means] = std::any_cast<const Model&>(model);
  means_ = means;
  use(matrix);
}

Array Projection::learned() const {
  const std::size_t width = input().channels() + 1;
  Array dense = dense_parameters(matrix_, width);
  for (std::size_t row = 0; row < matrix_.size(); ++row)
    dense.values[(row + 1) * width - 1] = matrix_[row].constant;
  return dense;
}

void Projection::apply(const Block& block, Output& output) {
  Block result = new_block(block.first_frame, block.frames());
  mixer_.run(block, result, output);
  output.put(std::move(result));
}

}  // namespace dsp
