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
  MatrixOp(const OpContext& context, const Montage& montage,
           MatrixMultiply::Precision precision = MatrixMultiply::Precision::float32);

 private:
  /// Absent where the matrix changes nothing.
  std::optional<MatrixMultiply> multiply_;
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
    MatrixMultiply::Precision precision = MatrixMultiply::Precision::float32;
  };

  Mix(const OpContext& context, const Settings& settings);
};

/// Rebuilds unusable electrodes from those around them, with IBL's weights.
class Interpolate final : public MatrixOp {
 public:
  struct Settings {
    double scale_um = 20;
    double exponent = 1.3;
  };

  Interpolate(const OpContext& context, const Settings& settings);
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
    OutputConstraints constraints;
  };

  Select(const OpContext& context, const Settings& settings);
};

}  // namespace dsp
