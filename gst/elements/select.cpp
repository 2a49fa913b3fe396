#include "core/stages/spatial/mix.h"

#include "gst/base/filter.h"
#include "gst/base/shared_properties.h"

namespace dsp::gst {
namespace {

struct SelectElement {
  using Op = Select;
  using Settings = Op::Settings;
  static constexpr Changes changes{.channels = true};
  static constexpr About about{"dspselect", "Channel selector", "Filter/Converter/Audio",
                               "Keeps, drops, reorders and renames channels"};
  static Properties<Settings> properties() {
    return {
        text("keep", &Settings::keep,
             "A list of the channels to keep, in their new order; unless set, all, or the first as many as "
             "the next caps ask for"),
        text("map-file", &Settings::map_file,
             "A .npy or text file in place of keep: for each output, the index of its input"),
        text("drop", &Settings::drop, "A list of channels to leave out, even if keep names them"),
        text("rename", &Settings::rename, "New names, each after its channel's name or index: 0=Cz,AP1=Pz"),
    };
  }
};

const Registration<FilterOf<SelectElement>> select_element;

}  // namespace
}  // namespace dsp::gst
