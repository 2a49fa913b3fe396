// Ops that are a fixed matrix: a montage, or a choice of channels.
#pragma once

#include <optional>
#include <string>

#include "core/design/spatial/montage.h"
#include "core/engine/op.h"
#include "core/primitives/matrix_multiply.h"

namespace dsp {

class MatrixOp : public Op {
 public:
  void process(const Block& block, Output& output) final;

 protected:
  MatrixOp(const Setup& setup, const Montage& montage,
           Mixer::Precision precision = Mixer::Precision::float32);

 private:
  /// Absent where the matrix changes nothing.
  std::optional<Mixer> mixer_;
};

class Mix final : public MatrixOp {
 public:
  enum class Kind { none, bipolar, laplacian };

  struct Settings {
    /// Outputs by electrodes.
    std::string matrix_file;
    Kind montage = Kind::none;
    std::string pairs;
    int neighbours = 4;
    int grid_columns = 0;
    Mixer::Precision precision = Mixer::Precision::float32;
  };

  Mix(const Setup& setup, const Settings& settings);
};

/// Rebuilds unusable electrodes from those around them, with IBL's weights.
class Interpolate final : public MatrixOp {
 public:
  struct Settings {
    double scale_um = 20;
    double exponent = 1.3;
  };

  Interpolate(const Setup& setup, const Settings& settings);
};

class Select final : public MatrixOp {
 public:
  /// Lists as in `choose_channels`. All name the channels of the input.
  struct Settings {
    std::string keep;
    /// In place of `keep`: the input's index for each output.
    std::string map_file;
    std::string drop;
    /// "old=new,old=new"
    std::string rename;
    Wish wish;
  };

  Select(const Setup& setup, const Settings& settings);
};

}  // namespace dsp
