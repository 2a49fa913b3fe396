#include "core/primitives/matrix_multiply.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/base/error.h"
#include "core/device/transfers.h"

namespace dsp {
namespace {

using kernels::mix_panel;
using Lists = std::vector<std::vector<std::uint32_t>>;

float checked_weight(double weight) {
  if (!std::isfinite(static_cast<float>(weight)))
    fail(ErrorCode::settings, "the matrix holds {}, which is beyond float32", weight);
  return static_cast<float>(weight);
}

/// For each group of `size` rows, the inputs that any of those rows uses.
Lists inputs_of_rows(const SparseMatrix& matrix, std::size_t size) {
  Lists lists(divide_up(matrix.size(), size));
  for (std::size_t row = 0; row < matrix.size(); ++row) {
    std::vector<std::uint32_t> joined;
    std::ranges::set_union(lists[row / size], matrix[row].columns, std::back_inserter(joined));
    lists[row / size] = std::move(joined);
  }
  return lists;
}

std::size_t work_of(const Lists& panels) {
  std::size_t work = 0;
  for (const auto& list : panels) work += mix_panel * round_up(list.size(), kernels::mix_step);
  return work;
}

/// The multiply-adds if each group of `size` rows is padded to its longest.
std::size_t padded_terms(const SparseMatrix& matrix, std::size_t size) {
  std::size_t work = 0;
  for (std::size_t first = 0; first < matrix.size(); first += size) {
    const std::size_t end = std::min(first + size, matrix.size());
    std::size_t terms = 1;
    for (std::size_t row = first; row < end; ++row) terms = std::max(terms, matrix[row].columns.size());
    work += terms * (end - first);
  }
  return work;
}

/// Reorders two sorted lists so that the inputs in both end the first and start the second. Returns how many
/// those are.
std::size_t overlap(std::vector<std::uint32_t>& first, std::vector<std::uint32_t>& second) {
  std::vector<std::uint32_t> both;
  std::ranges::set_intersection(first, second, std::back_inserter(both));
  const auto is_in_both = [&](std::uint32_t input) { return std::ranges::binary_search(both, input); };
  std::ranges::stable_partition(first, std::not_fn(is_in_both));
  std::ranges::stable_partition(second, is_in_both);
  return both.size();
}

}  // namespace

MatrixMultiply::MatrixMultiply(Stream& stream, Precision precision)
    : stream_(stream),
      by_terms_(stream.device(), kernels::mix_terms),
      by_panels_(stream.device(), kernels::mix_channels),
      dense_(stream.device(), kernels::mix_channels, precision == Precision::tf32 ? 2 : 1) {}

void MatrixMultiply::set(const SparseMatrix& matrix, std::size_t inputs) {
  std::size_t terms = 1;
  for (const SparseRow& row : matrix) terms = std::max(terms, row.columns.size());
  auto lists = inputs_of_rows(matrix, mix_panel);
  const std::size_t panel_work = work_of(lists),
                    term_work = padded_terms(
                        matrix, kernels::mix_terms_plan(matrix.size(), stream_.device().limits()));
  // Choose the cheapest kernel. A multiply-add in `mix_terms` costs about four of those in a sparse panel,
  // and one in a sparse panel costs nearly two of those in the dense variant.
  // The tables of `mix_terms` pad all rows to the longest, so a few very long rows rule it out.
  if (terms == 1 || (4 * term_work <= panel_work && terms * matrix.size() <= 2 * panel_work))
    return set_terms(matrix, inputs, terms);

  form_ = Form::panels;
  const auto all = inputs_of_rows(matrix, matrix.size()).front();
  const std::size_t dense_panels = round_up(lists.size(), kernels::mix_dense_panels);
  if (3 * dense_panels * mix_panel * all.size() <= 4 * panel_work) {
    form_ = Form::dense;
    lists.assign(dense_panels, all);
  } else if (kernels::mix_plan(false, stream_.device().limits()).pairs_panels) {
    form_ = Form::pairs;
    std::vector<std::uint32_t> overlaps(divide_up(lists.size(), 2));
    for (std::size_t pair = 0; pair < lists.size() / 2; ++pair)
      overlaps[pair] = word(overlap(lists[2 * pair], lists[2 * pair + 1]));
    rewrite(stream_, overlaps, overlaps_);
  }
  set_panels(matrix, inputs, lists);
}

void MatrixMultiply::set_terms(const SparseMatrix& matrix, std::size_t inputs, std::size_t terms) {
  form_ = Form::terms;
  constexpr std::size_t full_row = 32;
  frames_in_row_ = matrix.size() < full_row ? full_row / std::gcd(full_row, matrix.size()) : 1;
  const std::size_t width = frames_in_row_ * matrix.size();
  std::vector<std::uint32_t> sources(terms * width);
  std::vector<float> weights(terms * width), constants(width);
  for (std::size_t column = 0; column < width; ++column) {
    const SparseRow& row = matrix[column % matrix.size()];
    constants[column] = checked_weight(row.constant);
    for (std::size_t term = 0; term < terms; ++term) {
      const bool is_used = term < row.columns.size();
      // An unused term repeats an input of its row, which is near those of the neighbouring rows.
      const std::size_t source = row.columns.empty() ? 0 : row.columns[is_used ? term : 0];
      sources[term * width + column] = column / matrix.size() * inputs + source;
      weights[term * width + column] = is_used ? checked_weight(row.weights[term]) : 0;
    }
  }
  rewrite(stream_, sources, sources_);
  rewrite(stream_, weights, weights_);
  rewrite(stream_, constants, constants_);
}

void MatrixMultiply::set_panels(const SparseMatrix& matrix, std::size_t inputs, const Lists& lists) {
  const std::size_t step = kernels::mix_plan(form_ == Form::dense, stream_.device().limits()).step;
  std::vector<std::uint32_t> starts{0}, sources;
  for (const auto& list : lists) {
    sources.insert(sources.end(), list.begin(), list.end());
    sources.resize(round_up(sources.size(), step), list.empty() ? 0 : list.back());
    starts.push_back(word(sources.size()));
  }
  std::vector<float> weights(sources.size() * mix_panel), constants(lists.size() * mix_panel);
  std::vector<std::size_t> entry_of(inputs);
  for (std::size_t row = 0; row < matrix.size(); ++row) {
    if (row % mix_panel == 0) {
      for (std::size_t entry = starts[row / mix_panel]; const std::uint32_t input : lists[row / mix_panel])
        entry_of[input] = entry++;
    }
    constants[row] = checked_weight(matrix[row].constant);
    for (std::size_t term = 0; term < matrix[row].columns.size(); ++term) {
      weights[entry_of[matrix[row].columns[term]] * mix_panel + row % mix_panel] =
          checked_weight(matrix[row].weights[term]);
    }
  }
  rewrite(stream_, starts, starts_);
  rewrite(stream_, sources, sources_);
  rewrite(stream_, weights, weights_);
  rewrite(stream_, constants, constants_);
}

void MatrixMultiply::run(const Block& block, const Block& result) const {
  Launch launch(stream_);
  if (form_ == Form::terms) {
    const std::size_t width = constants_.size(), terms = sources_.size() / width;
    return launch.run(
        by_terms_,
        {.x = launch.in(block.samples),
         .y = launch.out(result.samples),
         .sources = launch.in(sources_),
         .weights = launch.in(weights_),
         .constants = launch.in(constants_),
         .count = word(result.samples.size()),
         .inputs = word(frames_in_row_ * block.channels),
         .outputs = word(width),
         .terms = word(terms)},
        Grid::per_sample(divide_up(block.frames(), frames_in_row_), width, kernels::mix_terms_run)
            .costing(4 * terms));
  }
  const bool is_dense = form_ == Form::dense;
  const auto together = static_cast<std::uint32_t>(form_);
  const std::uint32_t tile_frames = kernels::mix_plan(is_dense, stream_.device().limits()).run;
  const Grid grid = Grid::group_per_tile(block.frames(), result.channels, tile_frames, mix_panel * together);
  launch.run(is_dense ? dense_ : by_panels_,
             {.x = launch.in(block.samples),
              .y = launch.out(result.samples),
              .starts = launch.in(starts_),
              .sources = launch.in(sources_),
              .overlaps = launch.in(overlaps_),
              .weights = launch.in(weights_),
              .constants = launch.in(constants_),
              .frames = word(block.frames()),
              .inputs = word(block.channels),
              .outputs = word(result.channels),
              .together = together,
              .run = tile_frames},
             // A short block fills only a part of its tiles.
             grid.costing(divide_up(weights_.size() * block.frames(), grid.rows * grid.columns * grid.cost)));
}

}  // namespace dsp
