#include <algorithm>
#include <memory>
#include <stdexcept>

#include "by_hand.h"

namespace by_hand {
namespace {

constexpr int kThreads = 256;
constexpr int kCellsPerThread = 16;

__global__ void __launch_bounds__(kThreads)
    convolution(const float* __restrict__ first, const float* __restrict__ second, float* result,
                int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) {
    return;
  }
  float window[36];
#pragma unroll
  for (int k = 0; k < 36; ++k) {
    window[k] = (first + (y + k / 6) * (width + 5) + x)[k % 6];
  }
  float sum = 0;
#pragma unroll
  for (int k = 0; k < 36; ++k) {
    sum += window[35 - k] * (second + (y + k / 6) * (width + 5) + x)[k % 6];
  }
  result[y * width + x] = sum;
}

__global__ void __launch_bounds__(kThreads)
    atomic_mean(const double* __restrict__ temperatures, const double* __restrict__ weights,
                double* sums, int cells) {
  __shared__ double heats[kThreads];
  __shared__ double shares[kThreads];
  const int thread = threadIdx.x;
  const int first = blockIdx.x * kThreads * kCellsPerThread + thread;
  const double* const plane = temperatures + blockIdx.y * cells;
  double heat = 0;
  double weight = 0;
#pragma unroll
  for (int i = 0; i < kCellsPerThread; ++i) {
    const int wanted = first + i * kThreads;
    const int cell = min(wanted, cells - 1);
    const double loaded = weights[cell];
    const double share = wanted == cell ? loaded : 0;
    heat += share * plane[cell];
    weight += share;
  }
  heats[thread] = heat;
  shares[thread] = weight;
#pragma unroll
  for (int half = kThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (thread < half) {
      heats[thread] += heats[thread + half];
      shares[thread] += shares[thread + half];
    }
  }
  if (thread == 0) {
    atomicAdd(&sums[2 * blockIdx.y], heats[0]);
    atomicAdd(&sums[2 * blockIdx.y + 1], shares[0]);
  }
}

void check(cudaError_t status) {
  if (status != cudaSuccess) {
    throw std::runtime_error{cudaGetErrorString(status)};
  }
}

template <class T>
std::shared_ptr<T> upload(const std::vector<T>& values) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, values.size() * sizeof(T)));
  check(cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return {memory, cudaFree};
}

/// Times `launch(stream, output)` in a graph, as the library's batches are.
template <class T, class Launch>
double seconds_of(std::vector<T>& result, const Launch& launch) {
  const auto output = upload(result);
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t batch = nullptr;
  cudaEvent_t start = nullptr;
  cudaEvent_t end = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  for (int i = 0; i < kLaunches; ++i) {
    launch(stream, output.get());
  }
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&batch, graph));
  float best = 1e30F;
  for (int round = 0; round < kRounds; ++round) {
    check(cudaGraphLaunch(batch, stream));
    check(cudaEventRecord(start, stream));
    check(cudaGraphLaunch(batch, stream));
    check(cudaEventRecord(end, stream));
    check(cudaEventSynchronize(end));
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start, end));
    best = std::min(best, milliseconds);
  }
  check(cudaMemcpy(result.data(), output.get(), result.size() * sizeof(T), cudaMemcpyDeviceToHost));
  return best / 1e3 / kLaunches;
}

}  // namespace

double convolve(const std::vector<float>& first, const std::vector<float>& second,
                std::vector<float>& result, int side) {
  const auto a = upload(first);
  const auto b = upload(second);
  return seconds_of(result, [&](cudaStream_t stream, float* output) {
    convolution<<<dim3((side + 31) / 32, (side + 7) / 8), dim3(32, 8), 0, stream>>>(
        a.get(), b.get(), output, side, side);
  });
}

double sum_planes(const std::vector<double>& temperatures, const std::vector<double>& weights,
                  std::vector<double>& sums) {
  const auto grid = upload(temperatures);
  const auto areas = upload(weights);
  const int cells = static_cast<int>(weights.size());
  const dim3 blocks((cells - 1) / (kThreads * kCellsPerThread) + 1, sums.size() / 2);
  return seconds_of(sums, [&](cudaStream_t stream, double* output) {
    atomic_mean<<<blocks, kThreads, 0, stream>>>(grid.get(), areas.get(), output, cells);
  });
}

}  // namespace by_hand
