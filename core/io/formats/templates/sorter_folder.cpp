#include "core/io/formats/templates/sorter_folder.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/file/table_file.h"

namespace dsp {

SorterFolder::SorterFolder(const std::filesystem::path& path) : path_(path) {
  if (!has("templates.npy") && has("sorter_output")) path_ /= "sorter_output";
}

bool SorterFolder::has(std::string_view name) const { return exists_at(path_ / name); }

std::optional<Array> SorterFolder::array(std::string_view name, std::optional<std::size_t> size) const {
  if (!has(name)) return std::nullopt;
  const InputFile file("", path_ / name);
  std::optional<Array> array = read_npy_array(file);
  if (!array || array->values.empty())
    fail(ErrorCode::format, "{} holds no numbers; sort or export again", file.label());
  if (size && array->values.size() != *size)
    fail(ErrorCode::format, "{} is {}, but the files beside it call for {} numbers", file.label(),
         describe_shape(array->shape), *size);
  return array;
}

std::optional<Array> SorterFolder::indices(std::string_view name, std::size_t end,
                                           std::optional<std::size_t> size) const {
  std::optional<Array> list = array(name, size);
  if (!list) return list;
  for (const double index : list->values) {
    if (!(index >= -1 && index < static_cast<double>(end) && index == std::floor(index)))
      fail(ErrorCode::format, "{} holds {}, but the last possible index is {}", (path_ / name).string(),
           index, end - 1);
  }
  return list;
}

std::string SorterFolder::setting(std::string_view name) const {
  if (!has("params.py")) return "";
  const std::string text = InputFile("", path_ / "params.py").text();
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view line = take_until(rest, "\r\n");
    if (take_until(line, "=") == name) return std::string(take_until(line, "#"));
  }
  return "";
}

}  // namespace dsp
