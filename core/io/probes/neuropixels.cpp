#include "core/io/probes/neuropixels.h"

#include <array>

#include "core/base/text.h"

namespace dsp::neuropixels {
namespace {

constexpr Readout one{0.6, 512, 0, 12, 13};
constexpr Readout one_narrow{0.6, 512, 0, 12, 13, false};
constexpr Readout two_early{0.5, 8192, 80, 16, 16};
constexpr Readout two{0.62, 2048, 100, 16, 16};
constexpr Readout three{0.67, 2048, 100, 16, 16};

constexpr auto models = std::to_array<Model>({
    {"0 NP1000 NP1001 NP1010 NP1011 NP1012 NP1013 NP1014 PRB_1_2_0480_2 PRB_1_4_0480_1 PRB_1_4_0480_1_C",
     one,
     {2, 32, 20, 27, 11, 0, 191}},
    {"NP1015 NP1016 NP1017", one, {2, 32, 20, 27, 27, 0, 191}},
    {"1020 1030 NP1020 NP1021 NP1030 NP1031", one, {2, 87, 20, 27, 11, 0, 191}},
    {"NP1022 NP1032 NP1033 NP1040 NP1041 NP1042 NP1050 NP1051", one, {2, 103, 20, 11, 11, 0, 191}},
    {"1100 NP1100", one, {8, 6, 6, 14, 14}},
    {"1110 NP1110", one, {8, 6, 6, 15.5, 15.5}},
    {"1120 NP1120", one, {2, 4.5, 4.5, 6.75, 6.75}},
    {"1121 NP1121", one, {1, 0, 3, 6.25, 6.25}},
    {"1122 NP1122", one, {16, 3, 3, 12.5, 12.5}},
    {"1123 NP1123", one, {12, 4.5, 4.5, 10.25, 10.25}},
    {"1200 NP1200 NP1210", one_narrow, {2, 32, 31, 56.5, 36.5}},
    {"1300 NP1300 NP1400", one, {2, 48, 20, 11, 11, 0, 191}},
    {"NP3000", one_narrow, {1, 0, 15, 59, 59}},
    {"21 24 NP2000 NP2010 PRB2_1_2_0640_0 PRB2_4_2_0640_0", two_early, {2, 32, 15, 27, 27, 250, 127}},
    {"2003 2013 2020 NP2003 NP2004 NP2005 NP2013 NP2014 NP2020 NP2021", two, {2, 32, 15, 27, 27, 250}},
    {"NP2006", two, {2, 32, 15, 27, 11}},
    {"NP2022", two, {2, 20, 15, 27, 11, 2141.45}},
    {"NP2300", two, {2, 48, 15, 11, 11}},
    {"3010 3020 3022 NP3010 NP3011 NP3012 NP3020 NP3021 NP3022 NP3023 NP3024",
     three,
     {2, 32, 15, 27, 27, 250}},
});

}  // namespace

Position Sites::position(std::size_t shank, std::size_t site) const {
  const std::size_t row = site / columns, column = site % columns;
  return {static_cast<double>(shank) * shank_pitch_um + (row % 2 == 0 ? even_row_x_um : odd_row_x_um) +
              static_cast<double>(column) * column_pitch_um,
          static_cast<double>(row) * row_pitch_um};
}

const Model* model_named(std::string_view name) {
  for (const Model& model : models) {
    for (std::string_view names = model.names; !names.empty();) {
      if (take_until(names, " ") == name) return &model;
    }
  }
  return nullptr;
}

}  // namespace dsp::neuropixels
