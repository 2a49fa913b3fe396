// The CUDA kernel of the element `rectify`.
#include <cstddef>

__global__ void rectify(const float* x, float* y, std::size_t count) {
  const std::size_t index = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index < count) y[index] = fmaxf(x[index], 0.0f);
}

bool rectify_on_cuda(const float* x, float* y, std::size_t count, int device, void* stream) {
  constexpr unsigned threads = 256;
  cudaSetDevice(device);
  rectify<<<(count + threads - 1) / threads, threads, 0, static_cast<cudaStream_t>(stream)>>>(x, y, count);
  return cudaGetLastError() == cudaSuccess;
}
