// liblsl, opened at run time. The build needs none of it, so the part of its C interface that we use is
// declared here.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string_view>

namespace dsp::lsl {

struct Info;
struct Inlet;
struct Outlet;
struct Xml;

enum class Format : std::int32_t { float32 = 1, float64, text, int32, int16, int8, int64 };
inline constexpr std::int32_t timed_out = -1;

/// How many seconds a queue of a stream holds: liblsl's usual 360, but no more than about 1 GiB. Without a
/// regular rate, it counts hundreds of samples.
inline std::int32_t buffer_s(double rate_hz, std::size_t frame_bytes) {
  const double bytes_per_s = rate_hz * static_cast<double>(frame_bytes + 64);
  return static_cast<std::int32_t>(std::clamp(0x1p30 / std::max(bytes_per_s, 1.0), 1.0, 360.0));
}

// clang-format off
#define DSP_LSL_FUNCTIONS(X)                                                                    \
  X(local_clock, double())                                                                      \
  X(last_error, const char*())                                                                  \
  X(resolve_bypred, int(Info**, std::uint32_t, const char*, int, double))                       \
  X(create_streaminfo, Info*(const char*, const char*, int, double, Format, const char*))       \
  X(streaminfo_from_xml, Info*(const char*))                                                    \
  X(copy_streaminfo, Info*(Info*))                                                              \
  X(destroy_streaminfo, void(Info*))                                                            \
  X(get_xml, char*(Info*))                                                                      \
  X(destroy_string, void(char*))                                                                \
  X(get_name, const char*(Info*))                                                               \
  X(get_type, const char*(Info*))                                                               \
  X(get_hostname, const char*(Info*))                                                           \
  X(get_channel_count, int(Info*))                                                              \
  X(get_channel_format, Format(Info*))                                                          \
  X(get_sample_bytes, int(Info*))                                                               \
  X(get_desc, Xml*(Info*))                                                                      \
  X(parent, Xml*(Xml*))                                                                         \
  X(child, Xml*(Xml*, const char*))                                                             \
  X(remove_child_n, void(Xml*, const char*))                                                    \
  X(next_sibling_n, Xml*(Xml*, const char*))                                                    \
  X(empty, int(Xml*))                                                                           \
  X(child_value_n, const char*(Xml*, const char*))                                              \
  X(append_child, Xml*(Xml*, const char*))                                                      \
  X(append_child_value, Xml*(Xml*, const char*, const char*))                                   \
  X(create_inlet, Inlet*(Info*, int, int, int))                                                 \
  X(destroy_inlet, void(Inlet*))                                                                \
  X(get_fullinfo, Info*(Inlet*, double, int*))                                                  \
  X(open_stream, void(Inlet*, double, int*))                                                    \
  X(time_correction, double(Inlet*, double, int*))                                              \
  X(pull_sample_v, double(Inlet*, void*, int, double, int*))                                    \
  X(pull_sample_buf, double(Inlet*, char**, std::uint32_t*, int, double, int*))                 \
  X(create_outlet, Outlet*(Info*, int, int))                                                    \
  X(destroy_outlet, void(Outlet*))                                                              \
  X(get_info, Info*(Outlet*))                                                                   \
  X(have_consumers, int(Outlet*))                                                               \
  X(wait_for_consumers, int(Outlet*, double))                                                   \
  X(push_chunk_ftp, int(Outlet*, const float*, unsigned long, double, int))                     \
  X(push_sample_strtp, int(Outlet*, const char**, double, int))
// clang-format on

struct Api {
#define DSP_LSL_POINTER(name, ...) std::add_pointer_t<__VA_ARGS__> name;
  DSP_LSL_FUNCTIONS(DSP_LSL_POINTER)
#undef DSP_LSL_POINTER
};

/// Throws, with the remedy, if the library is absent. GST_DSP_LSL_LIBRARY may give its path.
const Api& api();

/// The text of an element of the stream's description, such as "uid".
inline std::string_view field_of(Info* stream, const char* name) {
  return api().child_value_n(api().parent(api().get_desc(stream)), name);
}

/// What turns the sender's time stamps into this machine's, or `earlier_s` if that is unknown just now.
/// liblsl keeps its estimate up to date on a thread of its own.
inline double clock_offset_s(Inlet* inlet, double earlier_s) {
  int unknown = 0;
  const double latest_s = api().time_correction(inlet, 0, &unknown);
  return unknown == 0 ? latest_s : earlier_s;
}

struct Destroy {
  void operator()(Info* info) const { api().destroy_streaminfo(info); }
  void operator()(Inlet* inlet) const { api().destroy_inlet(inlet); }
  void operator()(Outlet* outlet) const { api().destroy_outlet(outlet); }
};
template <class Handle>
using Owned = std::unique_ptr<Handle, Destroy>;

}  // namespace dsp::lsl
