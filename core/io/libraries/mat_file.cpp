#include "core/io/libraries/mat_file.h"

#include <memory>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/io/file/npy_header.h"
#include "core/io/libraries/hdf5.h"
#include "core/io/libraries/optional_library.h"

#ifdef DSP_MATIO_PATH
#include <matio.h>
#endif

namespace dsp {

#ifdef DSP_MATIO_PATH

std::map<std::string, std::vector<double>> read_mat_file(const std::filesystem::path& path,
                                                         const std::string& label,
                                                         std::span<const char* const> names) {
  static const OptionalLibrary matio("matio", DSP_MATIO_PATH);
  static const std::map<matio_classes, NpyType> types{
      {MAT_C_DOUBLE, {'f', 8}}, {MAT_C_SINGLE, {'f', 4}}, {MAT_C_INT8, {'i', 1}},  {MAT_C_UINT8, {'u', 1}},
      {MAT_C_INT16, {'i', 2}},  {MAT_C_UINT16, {'u', 2}}, {MAT_C_INT32, {'i', 4}}, {MAT_C_UINT32, {'u', 4}},
      {MAT_C_INT64, {'i', 8}},  {MAT_C_UINT64, {'u', 8}}};
  // Version 7.3 is HDF5.
  const std::scoped_lock locked(hdf5_lock());
  DSP_FROM(matio, Mat_LogInitFunc)("gst-dsp", [](int, auto* /*message*/) {});
  const std::unique_ptr<mat_t, int (*)(mat_t*)> file(DSP_FROM(matio, Mat_Open)(path.c_str(), MAT_ACC_RDONLY),
                                                     DSP_FROM(matio, Mat_Close));
  if (!file) fail(ErrorCode::format, "{} is not a MATLAB file", label);

  std::map<std::string, std::vector<double>> variables;
  for (const char* name : names) {
    const std::unique_ptr<matvar_t, void (*)(matvar_t*)> variable(
        DSP_FROM(matio, Mat_VarReadInfo)(file.get(), name), DSP_FROM(matio, Mat_VarFree));
    if (!variable) continue;
    double count = variable->dims ? 1 : 0;
    for (int axis = 0; count > 0 && axis < variable->rank; ++axis)
      count *= static_cast<double>(variable->dims[axis]);
    const auto type = types.find(variable->class_type);
    if (type == types.end() || variable->isComplex || count > limits::channels) {
      fail(ErrorCode::format, "{}: {} must be at most {} real numbers", label, name, limits::channels);
    }
    std::vector<double>& values = variables[name];
    values.resize(static_cast<std::size_t>(count));
    if (values.empty()) continue;
    if (DSP_FROM(matio, Mat_VarReadDataAll)(file.get(), variable.get()) != 0 || !variable->data ||
        variable->nbytes < values.size() * type->second.bytes) {
      fail(ErrorCode::format, "{} is cut short or damaged in {}", label, name);
    }
    for (std::size_t index = 0; index < values.size(); ++index) {
      values[index] = type->second.number_at(static_cast<const std::byte*>(variable->data), index);
    }
  }
  return variables;
}

#else

std::map<std::string, std::vector<double>> read_mat_file(const std::filesystem::path& /*path*/,
                                                         const std::string& label,
                                                         std::span<const char* const> /*names*/) {
  fail_built_without("matio", label);
}

#endif

}  // namespace dsp
