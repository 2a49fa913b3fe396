// gstdsp._core, the compiled part of the Python package. python/gstdsp/_core.pyi lists what it has.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <map>

#include "core/run/programs/programs.h"
#include "core/signal/losses.h"
#include "python/core/chain.h"
#include "python/core/input.h"

namespace dsp::python {
namespace {

int run_program(const std::string& name, const std::vector<nb::bytes>& words) {
  const std::map<std::string, int (*)(programs::Arguments)> by_name{{"align", programs::align},
                                                                    {"info", programs::info},
                                                                    {"probe", programs::probe},
                                                                    {"sort", programs::sort}};
  std::vector<std::string> arguments;
  for (const nb::bytes& word : words) arguments.emplace_back(word.c_str(), word.size());
  return by_name.at(name)(arguments);
}

}  // namespace
}  // namespace dsp::python

NB_MODULE(_core, module) {
  using namespace dsp::python;
  // Devices stay open until the process ends.
  nb::set_leak_warnings(false);
  translate_errors();
  module.attr("version") = DSP_VERSION;
  module.attr("usual_bridge_s") = dsp::usual_bridge_s;
  module.def("run_program", run_program);
  bind_descriptions(module);
  bind_input(module);
  bind_chain(module);
}
