// Streams and graphs as users make them, with the CUDA runtime.
#pragma once

#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <functional>
#include <memory>

namespace einloom::test {

using OwnedStream = std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)>;
using OwnedGraph = std::unique_ptr<CUgraphExec_st, decltype(&cudaGraphExecDestroy)>;

inline OwnedStream new_stream() {
  cudaStream_t stream = nullptr;
  EXPECT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  return {stream, cudaStreamDestroy};
}

// In the strictest mode, where any unsafe call spoils the capture.
inline OwnedGraph capture(cudaStream_t stream, const std::function<void()>& work) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  EXPECT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  EXPECT_NO_THROW(work());
  EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  EXPECT_EQ(cudaGraphInstantiate(&runnable, graph, 0), cudaSuccess);
  cudaGraphDestroy(graph);
  return {runnable, cudaGraphExecDestroy};
}

}  // namespace einloom::test
