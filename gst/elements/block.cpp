#include "core/stages/route/block.h"

#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct ReblockElement {
  using Op = Reblock;
  using Settings = Op::Settings;
  static constexpr About about{
      "dspblock", "Fixed blocks", "Filter/Converter/Audio",
      "Gives each buffer the same number of frames, except the last before an end or a gap"};
  static Properties<Settings> properties() {
    return {number("block-frames", &Settings::block_frames, {1, limits::buffer_elements},
                   "Count of frames in each buffer")};
  }
};

const Registration<FilterOf<ReblockElement>> block_element;

}  // namespace
}  // namespace dsp::gst
