// What the benchmark needs from CUDA beyond einloom. All of it uses GPU 0 and the default stream.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "einloom/enums.hpp"

namespace einloom::cli {

// The device's seconds for each of `batches` calls of `batch`, which are queued with no pause.
std::vector<double> time_on_gpu(const std::function<void()>& batch, int batches);

void copy_on_gpu(void* target, const void* source, std::size_t bytes);
void fill_on_gpu(void* target, int byte, std::size_t bytes);

// A product of square matrices in the type's plain arithmetic or in TF32; empty if cuBLAS does not
// load.
std::function<void()> cublas_gemm(DataType type, int size, const void* a, const void* b, void* d,
                                  bool tf32 = false);

}  // namespace einloom::cli
