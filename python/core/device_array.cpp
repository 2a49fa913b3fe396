#include "python/core/device_array.h"

#include <nanobind/ndarray.h>

#include "core/base/error.h"
#include "core/device/backends.h"
#include "core/device/stream.h"

namespace dsp::python {

std::string_view backend_of_array(int dlpack_type) {
  // CUDA's kernels take its managed memory like the device's own.
  const int type = dlpack_type == nb::device::cuda_managed::value ? nb::device::cuda::value : dlpack_type;
  for (const BackendInfo& row : backend_table()) {
    if (type != 0 && row.dlpack_type == type) return row.name;
  }
  fail(ErrorCode::settings, "no back end takes an array on DLPack's device type {}; copy it to the host",
       type);
}

LentBytes::LentBytes(const nb::capsule& capsule, const Context& context) {
  using Array = nb::ndarray<nb::ro, nb::c_contig>;
  const auto array = std::make_shared<Array>(nb::cast<Array>(capsule, false));
  const DeviceInfo& device = context.device->info();
  const std::string_view backend = backend_of_array(array->device_type());
  if (backend != name_of(device.backend) || array->device_id() != device.index) {
    fail(ErrorCode::settings,
         "the array is on {} device {}, but the stages run on {} device {}; choose the array's device, or "
         "copy the array to the host",
         backend, array->device_id(), name_of(device.backend), device.index);
  }
  if (array->nbytes() == 0) return;
  // Kernels read whole words, and a slice of narrow samples may begin or end within one.
  constexpr std::size_t word_bytes = sizeof(std::uint32_t);
  const auto address = reinterpret_cast<std::uintptr_t>(array->data());
  const std::size_t lead = address % word_bytes;
  bytes = {context.device->adopt(address - lead, round_up(lead + array->nbytes(), word_bytes), array), lead,
           array->nbytes()};
  // The array's library has made this stream wait for its work. Other streams must wait too.
  context.stream->touch({bytes.memory().get(), Access::write});
}

void DeviceArray::reserve(std::size_t bytes) {
  if (bytes <= room_.size()) return;
  std::shared_ptr<const nb::object> array;
  Bytes larger;
  {
    const nb::gil_scoped_acquire held;
    const nb::object made = (*allocate_)(bytes);
    array = share(made[0]);
    larger = nb::cast<const LentBytes&>(made[1]).bytes;
  }
  stream_->copy(room_.view(0, size_), larger);
  room_ = std::move(larger);
  array_ = std::move(array);
}

void DeviceArray::append(const Bytes& bytes) {
  if (size_ + bytes.size() > room_.size()) reserve(std::max(size_ + bytes.size(), 2 * room_.size()));
  stream_->copy(bytes, room_.view(std::exchange(size_, size_ + bytes.size()), bytes.size()));
}

void DeviceArray::close() {
  if (size_ > 0) stream_->device().wait_for(*room_.memory(), Access::read);
  room_ = {};
}

nb::object DeviceArray::to_python() const {
  return array_ ? nb::object((*array_)[nb::slice(size_)]) : nb::object((*allocate_)(0)[0]);
}

}  // namespace dsp::python
