"""Arrays of CuPy and PyTorch on a GPU. The core reads and writes them in place, through DLPack."""

import abc
import sys
from typing import Any

import numpy as np

from gstdsp import _core
from gstdsp._devices import DeviceChoice

# The CPU, and the pinned memory of CUDA and of ROCm.
DLPACK_HOST_DEVICES = (1, 3, 11)


class GpuArrays(abc.ABC):
    """What one library does on one device."""

    def __init__(self, module: Any, device: Any, context: _core.Context) -> None:
        self._module, self._context = module, context
        self.device = device
        """A context manager that makes the device the library's current one."""

    def lend(self, x: Any) -> _core.LentBytes:
        """The core's work on these bytes will follow what the library has queued on its current stream."""
        with self.device:
            return _core.LentBytes(x.__dlpack__(stream=self._context.stream_handle or None), self._context)

    def allocate(self, size: int) -> tuple[Any, _core.LentBytes]:
        with self.device:
            array = self._empty_bytes(size)
        return array, self.lend(array)

    @abc.abstractmethod
    def dtype_of(self, x: Any) -> np.dtype[Any]: ...

    @abc.abstractmethod
    def stored(self, x: Any, dtype: np.dtype[Any]) -> Any:
        """In C order and of that type, which takes no copy if it is already."""

    @abc.abstractmethod
    def view(self, x: Any, dtype: np.dtype[Any]) -> Any: ...

    @abc.abstractmethod
    def _empty_bytes(self, size: int) -> Any: ...


class CupyArrays(GpuArrays):
    def dtype_of(self, x: Any) -> np.dtype[Any]:
        dtype: np.dtype[Any] = x.dtype
        return dtype

    def stored(self, x: Any, dtype: np.dtype[Any]) -> Any:
        with self.device:
            return self._module.ascontiguousarray(x, dtype)

    def view(self, x: Any, dtype: np.dtype[Any]) -> Any:
        return x.view(dtype)

    def _empty_bytes(self, size: int) -> Any:
        return self._module.empty(size, "u1")


class TorchArrays(GpuArrays):
    def dtype_of(self, x: Any) -> np.dtype[Any]:
        return np.dtype(str(x.dtype).removeprefix("torch.").replace("bfloat16", "float32"))

    def stored(self, x: Any, dtype: np.dtype[Any]) -> Any:
        return x.detach().to(getattr(self._module, dtype.name)).contiguous()

    def view(self, x: Any, dtype: np.dtype[Any]) -> Any:
        return x.view(getattr(self._module, dtype.name))

    def _empty_bytes(self, size: int) -> Any:
        # PyTorch calls AMD's GPUs "cuda" too.
        return self._module.empty(size, dtype=self._module.uint8, device="cuda")


def is_on_gpu(x: Any) -> bool:
    return (
        type(x) is not np.ndarray
        and hasattr(x, "__dlpack_device__")
        and x.__dlpack_device__()[0] not in DLPACK_HOST_DEVICES
    )


def arrays_like(x: Any, context: _core.Context) -> GpuArrays:
    # An array of one of these packages can exist only if that has been imported.
    if (cupy := sys.modules.get("cupy")) and isinstance(x, cupy.ndarray):
        return CupyArrays(cupy, x.device, context)
    if (torch := sys.modules.get("torch")) and isinstance(x, torch.Tensor) and x.is_cuda:
        return TorchArrays(torch, torch.cuda.device(x.device), context)
    raise TypeError("an array on a GPU must be one of CuPy or PyTorch; their from_dlpack converts it without a copy")


def open_for(x: Any, choice: DeviceChoice) -> tuple[_core.Context, GpuArrays | None]:
    """Unless a back end is named, an array on a GPU is processed where it is."""
    if not is_on_gpu(x):
        return choice.open(), None
    if choice.backend == "auto":
        kind, index = x.__dlpack_device__()
        choice = choice._replace(backend=_core.backend_of_array(int(kind)), device=index)
    context = choice.open()
    return context, arrays_like(x, context)
