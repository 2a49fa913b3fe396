"""Opens the first device through the driver alone, and prints the seconds that this took.

usage: bare_context.py cuda|vulkan
"""

import ctypes
import struct
import sys
import time
from ctypes import byref, c_int, c_void_p


def check(status):
    if status < 0 or (status > 0 and sys.argv[1] == "cuda"):
        sys.exit(f"The driver returned {status}.")


def open_cuda():
    driver = ctypes.CDLL("libcuda.so.1")
    check(driver.cuInit(0))
    check(driver.cuDevicePrimaryCtxRetain(byref(c_void_p()), 0))


def open_vulkan():
    loader = ctypes.CDLL("libvulkan.so.1")
    instance, adapter, priority = c_void_p(), c_void_p(), ctypes.c_float(1)
    # VkInstanceCreateInfo, VkDeviceQueueCreateInfo and VkDeviceCreateInfo, with one queue and nothing else.
    queue = ctypes.create_string_buffer(struct.pack("iPIIIP", 2, 0, 0, 0, 1, ctypes.addressof(priority)))
    device = struct.pack("iPIIPIPIPP", 3, 0, 0, 1, ctypes.addressof(queue), 0, 0, 0, 0, 0)
    check(loader.vkCreateInstance(struct.pack("iPIPIPIP", 1, 0, 0, 0, 0, 0, 0, 0), None, byref(instance)))
    check(loader.vkEnumeratePhysicalDevices(instance, byref(c_int(1)), byref(adapter)))
    check(loader.vkCreateDevice(adapter, device, None, byref(c_void_p())))


start = time.perf_counter()
{"cuda": open_cuda, "vulkan": open_vulkan}[sys.argv[1]]()
print(time.perf_counter() - start)
