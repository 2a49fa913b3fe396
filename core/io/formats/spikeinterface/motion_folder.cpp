#include "core/io/formats/spikeinterface/motion_folder.h"

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/io/file/json.h"
#include "core/io/file/parameter_file.h"
#include "core/io/formats/companions.h"

namespace dsp {
namespace {

constexpr const char *motion_info = "spikeinterface_info.json", *motion_depths = "spatial_bins_um.npy",
                     *motion_times = "temporal_bins_s_seg0.npy", *motion_values = "displacement_seg0.npy";
constexpr std::array motion_files{motion_info, motion_depths, motion_times, motion_values};

std::filesystem::path shank_folder(const std::filesystem::path& folder, std::size_t shank) {
  return folder / fmt::format("shank{}", shank);
}

/// The files of an earlier motion, of one shank or several.
std::vector<std::filesystem::path> old_motion_files(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> folders{folder}, files;
  while (exists_at(shank_folder(folder, folders.size() - 1)))
    folders.push_back(shank_folder(folder, folders.size() - 1));
  for (const char* name : motion_files) {
    for (const std::filesystem::path& one : folders) {
      if (exists_at(one / name)) files.push_back(one / name);
    }
  }
  return files;
}

bool holds_motion(const std::filesystem::path& folder) {
  return exists_at(folder / motion_info) &&
         Json(InputFile("", folder / motion_info))["object"].text("") == "Motion";
}

void save_one_motion(const Destination& folder, const ShankMotion& shank) {
  if (std::error_code error; !std::filesystem::create_directories(folder.path, error) && error)
    fail(ErrorCode::write, "{} cannot be made: {}", file_label(folder.property, folder.path),
         error.message());
  // SpikeInterface needs three times.
  const Motion motion =
      shank.motion.is_still() ? Motion{{0, 1, 2}, {shank.centre.y_um}, {0, 0, 0}} : shank.motion;
  const std::size_t times = motion.times_s.size(), depths = motion.depths_um.size();
  save_parameters(beside(folder, folder.path / motion_depths), {{depths}, motion.depths_um});
  save_parameters(beside(folder, folder.path / motion_times), {{times}, motion.times_s});
  save_parameters(beside(folder, folder.path / motion_values), {{times, depths}, motion.displacements_um});
  const JsonObject info{{"version", "0.105.0"},
                        {"dev_mode", false},
                        {"object", "Motion"},
                        {"num_segments", 1},
                        {"direction", "y"},
                        {"interpolation_method", "linear"},
                        {"shank_centre_um", JsonList{shank.centre.x_um, shank.centre.y_um}}};
  write_text(beside(folder, folder.path / motion_info), JsonValue(info).document());
}

ShankMotion load_one_motion(std::string_view property, const std::filesystem::path& folder) {
  const Json info(InputFile(property, folder / motion_info));
  if (info["num_segments"].number(1) != 1) info["num_segments"].refuse("1; save each segment's motion apart");
  if (info["direction"].text("y") != "y") info["direction"].refuse("\"y\"");
  if (info["interpolation_method"].text("linear") != "linear")
    info["interpolation_method"].refuse("\"linear\"");
  const auto load_axis = [&](const char* name) {
    std::vector<double> axis = load_parameters(property, folder / name).values;
    if (axis.empty() || std::ranges::adjacent_find(axis, std::greater_equal{}) != axis.end())
      fail(ErrorCode::format, "{} must hold ascending numbers", file_label(property, folder / name));
    return axis;
  };
  ShankMotion shank{{load_axis(motion_times), load_axis(motion_depths)}};
  Array values = load_parameters(property, folder / motion_values);
  if (const std::vector shape{shank.motion.times_s.size(), shank.motion.depths_um.size()};
      values.shape != shape) {
    fail(ErrorCode::format, "{} has the shape {}, but its times and depths make {}",
         file_label(property, folder / motion_values), describe_shape(values.shape), describe_shape(shape));
  }
  shank.motion.displacements_um = std::move(values.values);
  if (std::ranges::all_of(shank.motion.displacements_um, [](double value) { return value == 0; }))
    shank.motion = {};
  shank.centre = {info["shank_centre_um"].at(0).number(0), info["shank_centre_um"].at(1).number(0)};
  return shank;
}

}  // namespace

void check_motion_destination(const Destination& folder) {
  if (folder.is_stream())
    fail(ErrorCode::settings, "{} must be a folder", file_label(folder.property, folder.path));
  if (!std::filesystem::is_directory(folder.path))
    return Destination{folder.property, folder.path.has_filename() ? folder.path : folder.path.parent_path()}
        .check();
  beside(folder, folder.path / motion_info).check();
  if (exists_at(folder.path / motion_info) && !holds_motion(folder.path)) {
    fail(ErrorCode::write, "{} holds something else of SpikeInterface's; choose another name",
         file_label(folder.property, folder.path));
  }
  for (const std::filesystem::path& file : old_motion_files(folder.path)) beside(folder, file).check();
}

void save_motions(const Destination& folder, std::span<const ShankMotion> motions) {
  check_motion_destination(folder);
  for (const std::filesystem::path& file : old_motion_files(folder.path)) {
    if (std::error_code error; !std::filesystem::remove(file, error) && error)
      fail(ErrorCode::write, "{} cannot be replaced: {}", file.string(), error.message());
  }
  if (motions.size() == 1) return save_one_motion(folder, motions.front());
  for (std::size_t shank = motions.size(); shank-- > 0;)
    save_one_motion(beside(folder, shank_folder(folder.path, shank)), motions[shank]);
}

std::vector<ShankMotion> load_motions(std::string_view property, const std::filesystem::path& folder) {
  for (const std::filesystem::path& one : {folder, folder / "motion"}) {
    if (holds_motion(one)) return {load_one_motion(property, one)};
  }
  std::vector<ShankMotion> motions;
  while (holds_motion(shank_folder(folder, motions.size())))
    motions.push_back(load_one_motion(property, shank_folder(folder, motions.size())));
  if (motions.empty()) {
    fail(ErrorCode::read,
         "{} is not a folder with a motion, as save-file or SpikeInterface's Motion.save makes one",
         file_label(property, folder));
  }
  return motions;
}

}  // namespace dsp
