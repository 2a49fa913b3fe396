#include "core/io/libraries/hdf5.h"

#include <array>
#include <utility>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/io/libraries/lzf.h"
#include "core/io/libraries/optional_library.h"

#ifdef DSP_HDF5_PATH
#include <hdf5.h>
#endif

namespace dsp {

#ifdef DSP_HDF5_PATH

namespace {

const OptionalLibrary& hdf5_library() {
  static const OptionalLibrary library("hdf5", DSP_HDF5_PATH);
  return library;
}

#define H5(name) DSP_FROM(hdf5_library(), name)

/// Holds the HDF5 lock, and turns off HDF5's printing of errors, which is a setting of each thread.
class Hdf5Turn {
 public:
  Hdf5Turn() : locked_(hdf5_lock()) {
    H5(H5open)();
    H5(H5Eset_auto2)(H5E_DEFAULT, nullptr, nullptr);
  }

 private:
  std::scoped_lock<std::recursive_mutex> locked_;
};

/// Owns an HDF5 identifier of any kind. A negative one means failure, and makes each later call with it fail
/// too.
class Hdf5Id {
 public:
  explicit Hdf5Id(hid_t id) : id_(id), release_(H5(H5Idec_ref)) {}
  Hdf5Id(const Hdf5Id&) = delete;
  Hdf5Id& operator=(const Hdf5Id&) = delete;
  ~Hdf5Id() {
    const std::scoped_lock locked(hdf5_lock());
    if (id_ >= 0) release_(id_);
  }
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
  int (*release_)(hid_t);
};

/// The innermost cause of the last failure.
std::string hdf5_reason() {
  std::array<char, 200> reason{};
  const H5E_walk2_t keep_first = [](unsigned index, const H5E_error2_t* error, void* text) {
    if (index == 0 && error->desc) std::string_view(error->desc).copy(static_cast<char*>(text), 199);
    return herr_t{0};
  };
  H5(H5Ewalk2)(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, reason.data());
  return reason.data();
}

/// An HDF5 filter, which replaces `*buffer` and returns the size of its content, or 0 for a failure. h5py's
/// third setting is the size of a chunk.
std::size_t lzf_filter(unsigned flags, std::size_t setting_count, const unsigned* settings, std::size_t bytes,
                       std::size_t* buffer_bytes, void** buffer) {
  constexpr std::size_t max_bytes = std::size_t{256} << 20;
  const std::span packed(static_cast<const unsigned char*>(*buffer), bytes);
  const std::size_t size = (flags & H5Z_FLAG_REVERSE) != 0 ? decompress_lzf(packed, nullptr).value_or(0) : 0;
  if (size == 0 || size > max_bytes || (setting_count > 2 && size < settings[2])) return 0;
  void* const unpacked = H5(H5allocate_memory)(size, false);
  if (!unpacked) return 0;
  decompress_lzf(packed, static_cast<unsigned char*>(unpacked));
  H5(H5free_memory)(std::exchange(*buffer, unpacked));
  return *buffer_bytes = size;
}

/// Leaves alone a filter that the program has registered, which can write too.
void offer_lzf() {
  static constexpr H5Z_class2_t filter{H5Z_CLASS_T_VERS, 32000, 0, 1, "lzf", nullptr, nullptr, lzf_filter};
  if (H5(H5Zfilter_avail)(filter.id) <= 0) H5(H5Zregister)(&filter);
}

hid_t hdf5_type(NpyType type) {
  const std::string name =
      type.kind == 'f' ? fmt::format("H5T_IEEE_F{}LE_g", 8 * type.bytes)
                       : fmt::format("H5T_STD_{}{}LE_g", type.kind == 'i' ? 'I' : 'U', 8 * type.bytes);
  return *static_cast<const hid_t*>(hdf5_library().symbol(name.c_str()));
}

/// `read` fills memory with `count` values of the type that it is given.
template <class Read>
std::vector<std::string> hdf5_strings(hid_t type, std::size_t count, const Read& read) {
  constexpr std::size_t longest_fixed = 1024;
  std::vector<std::string> strings;
  if (H5(H5Tget_class)(type) != H5T_STRING) return strings;
  if (H5(H5Tis_variable_str)(type) > 0) {
    std::vector<char*> pointers(count);
    if (read(type, static_cast<void*>(pointers.data())) < 0) return strings;
    for (char* pointer : pointers) {
      strings.emplace_back(pointer ? pointer : "");
      H5(H5free_memory)(pointer);
    }
  } else if (const std::size_t size = H5(H5Tget_size)(type); size <= longest_fixed) {
    std::string all(count * size, '\0');
    if (read(type, all.data()) < 0) return strings;
    for (std::size_t index = 0; index < count; ++index) {
      const std::string padded = all.substr(index * size, size);
      strings.push_back(padded.substr(0, padded.find('\0')));
    }
  }
  return strings;
}

class OpenHdf5Object final : public Hdf5Object {
 public:
  OpenHdf5Object(hid_t id, std::string label) : id_(id), label_(std::move(label)) {}

  [[nodiscard]] const std::string& label() const override { return label_; }

  [[nodiscard]] std::vector<std::string> members() const override {
    constexpr hsize_t max_members = 100000;
    const Hdf5Turn turn;
    std::vector<std::string> names;
    H5G_info_t info{};
    if (H5(H5Iget_type)(id_) != H5I_GROUP || H5(H5Gget_info)(id_, &info) < 0) return names;
    for (hsize_t index = 0; index < std::min(info.nlinks, max_members); ++index) {
      std::array<char, 1024> name{};
      check(H5(H5Lget_name_by_idx)(id_, ".", H5_INDEX_NAME, H5_ITER_INC, index, name.data(), name.size(),
                                   H5P_DEFAULT));
      names.emplace_back(name.data());
    }
    return names;
  }

  [[nodiscard]] std::shared_ptr<const Hdf5Object> member(const std::string& path) const override {
    const Hdf5Turn turn;
    const hid_t id = H5(H5Iget_type)(id_) == H5I_GROUP ? H5(H5Oopen)(id_, path.c_str(), H5P_DEFAULT) : -1;
    return id < 0 ? nullptr : std::make_shared<OpenHdf5Object>(id, label_ + "/" + path);
  }

  [[nodiscard]] std::optional<double> number_attribute(const char* name) const override {
    const Hdf5Turn turn;
    const Hdf5Id attribute(H5(H5Aopen)(id_, name, H5P_DEFAULT));
    double number = 0;
    if (!is_single(attribute) || H5(H5Aread)(attribute, hdf5_type({'f', 8}), &number) < 0)
      return std::nullopt;
    return number;
  }

  [[nodiscard]] std::string text_attribute(const char* name) const override {
    const Hdf5Turn turn;
    const Hdf5Id attribute(H5(H5Aopen)(id_, name, H5P_DEFAULT));
    if (!is_single(attribute)) return "";
    const auto strings = hdf5_strings(Hdf5Id(H5(H5Aget_type)(attribute)), 1,
                                      [&](hid_t as, void* to) { return H5(H5Aread)(attribute, as, to); });
    return strings.empty() ? "" : strings[0];
  }

  [[nodiscard]] std::vector<std::uint64_t> shape() const override {
    const Hdf5Turn turn;
    std::array<hsize_t, H5S_MAX_RANK> sizes{};
    const int rank = H5(H5Sget_simple_extent_dims)(Hdf5Id(H5(H5Dget_space)(id_)), sizes.data(), nullptr);
    return {sizes.begin(), sizes.begin() + std::max(rank, 0)};
  }

  [[nodiscard]] std::vector<std::uint64_t> chunk_shape() const override {
    const Hdf5Turn turn;
    std::array<hsize_t, H5S_MAX_RANK> sizes{};
    const int rank = H5(H5Pget_chunk)(Hdf5Id(H5(H5Dget_create_plist)(id_)), H5S_MAX_RANK, sizes.data());
    return {sizes.begin(), sizes.begin() + std::max(rank, 0)};
  }

  [[nodiscard]] std::optional<std::vector<std::array<std::uint64_t, 2>>> written_chunks(
      std::size_t max_chunks) const override {
    const Hdf5Turn turn;
    std::vector<std::uint64_t> all = shape(), chunk = chunk_shape();
    all.resize(2, 1);
    chunk.resize(2, 1);
    if (chunk[0] == 0 || chunk[1] == 0) check(-1);
    const std::uint64_t rows = (all[0] + chunk[0] - 1) / chunk[0],
                        columns = (all[1] + chunk[1] - 1) / chunk[1];
    hsize_t count = 0;
    check(H5(H5Dget_num_chunks)(id_, Hdf5Id(H5(H5Dget_space)(id_)), &count));
    if (count / columns >= rows) return std::nullopt;
    if (count > 0 && rows > max_chunks / columns)
      fail(ErrorCode::format, "{} has only {} of its more than {} chunks", label_, count, max_chunks);
    std::vector<std::array<std::uint64_t, 2>> written;
    const auto stored_size = H5(H5Dget_chunk_storage_size);
    for (std::uint64_t index = 0; written.size() < count && index < rows * columns; ++index) {
      const std::array<hsize_t, 2> corner{index / columns * chunk[0], index % columns * chunk[1]};
      hsize_t bytes = 0;
      if (stored_size(id_, corner.data(), &bytes) >= 0 && bytes > 0)
        written.push_back({index / columns, index % columns});
    }
    return written;
  }

  [[nodiscard]] std::optional<NpyType> type() const override {
    const Hdf5Turn turn;
    const Hdf5Id stored(H5(H5Dget_type)(id_));
    const H5T_class_t kind = H5(H5Tget_class)(stored);
    if (kind != H5T_INTEGER && kind != H5T_FLOAT) return std::nullopt;
    const char letter = kind == H5T_FLOAT ? 'f' : H5(H5Tget_sign)(stored) == H5T_SGN_NONE ? 'u' : 'i';
    return NpyType::named(NpyType{letter, H5(H5Tget_size)(stored)}.name());
  }

  [[nodiscard]] std::optional<std::pair<std::filesystem::path, std::uint64_t>> plain_place(
      NpyType as) const override {
    const Hdf5Turn turn;
    const haddr_t position = H5(H5Dget_offset)(id_);
    std::array<char, 4096> path{};
    if (position == HADDR_UNDEF || H5(H5Tequal)(Hdf5Id(H5(H5Dget_type)(id_)), hdf5_type(as)) <= 0 ||
        H5(H5Fget_name)(id_, path.data(), path.size()) <= 0) {
      return std::nullopt;
    }
    return std::pair(path.data(), position);
  }

  void read(std::uint64_t first_row, NpyType as, std::span<std::byte> to) const override {
    const Hdf5Turn turn;
    const std::vector<std::uint64_t> all = shape();
    if (all.empty() && to.size() == as.bytes)
      return check(H5(H5Dread)(id_, hdf5_type(as), H5S_ALL, H5S_ALL, H5P_DEFAULT, to.data()));
    std::vector<hsize_t> start(all.size()), count(all.begin(), all.end());
    start.at(0) = first_row;
    count[0] = to.size() / as.bytes;
    for (std::size_t axis = 1; axis < all.size(); ++axis) count[0] /= all[axis];
    const Hdf5Id in_file(H5(H5Dget_space)(id_));
    const Hdf5Id in_memory(H5(H5Screate_simple)(static_cast<int>(count.size()), count.data(), nullptr));
    check(H5(H5Sselect_hyperslab)(in_file, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
    check(H5(H5Dread)(id_, hdf5_type(as), in_memory, in_file, H5P_DEFAULT, to.data()));
  }

  [[nodiscard]] std::vector<std::string> texts() const override {
    const Hdf5Turn turn;
    const std::vector<std::uint64_t> all = shape();
    if (all.size() != 1 || all[0] > limits::channels) return {};
    return hdf5_strings(Hdf5Id(H5(H5Dget_type)(id_)), all[0], [&](hid_t as, void* to) {
      return H5(H5Dread)(id_, as, H5S_ALL, H5S_ALL, H5P_DEFAULT, to);
    });
  }

 private:
  static bool is_single(hid_t attribute) {
    return attribute >= 0 && H5(H5Sget_simple_extent_npoints)(Hdf5Id(H5(H5Aget_space)(attribute))) == 1;
  }

  void check(std::int64_t status) const {
    if (status < 0) fail(ErrorCode::format, "{} cannot be read: {}", label_, hdf5_reason());
  }

  Hdf5Id id_;
  std::string label_;
};

}  // namespace

std::shared_ptr<const Hdf5Object> Hdf5Object::open(const std::filesystem::path& path,
                                                   const std::string& label) {
  const Hdf5Turn turn;
  offer_lzf();
  // H5F_ACC_RDONLY is a macro that calls the library.
  constexpr unsigned read_only = 0;
  const Hdf5Id file(H5(H5Fopen)(path.c_str(), read_only, H5P_DEFAULT));
  const hid_t root = file < 0 ? -1 : H5(H5Oopen)(file, "/", H5P_DEFAULT);
  if (root < 0) fail(ErrorCode::format, "{} cannot be opened as HDF5: {}", label, hdf5_reason());
  return std::make_shared<OpenHdf5Object>(root, label + ": ");
}

#undef H5

#else

std::shared_ptr<const Hdf5Object> Hdf5Object::open(const std::filesystem::path& /*path*/,
                                                   const std::string& label) {
  fail_built_without("hdf5", label);
}

#endif

}  // namespace dsp
