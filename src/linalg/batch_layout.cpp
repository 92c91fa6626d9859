#include "linalg/batch_layout.hpp"

#include <algorithm>

#include "linalg/lapack.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"

namespace einloom::detail::linalg {

void Arena::add(kernels::i64& address, int64_t count, int64_t bytes_each) {
  if (bytes_each != 0 && count > (int64_t{1} << 56) / bytes_each) {
    fail(Status::AllocFailed, "the factors need more than 2^56 bytes");
  }
  alias(address, bytes_);
  bytes_ += round_up(count * bytes_each, alignment_);
}

void Arena::alias(kernels::i64& address, kernels::i64 offset) {
  address = offset;
  addresses_.push_back(&address);
}

std::shared_ptr<void> Arena::allocate(const Work& work) const {
  std::shared_ptr<void> memory = work.allocate(bytes_);
  for (kernels::i64* address : addresses_) {
    *address += reinterpret_cast<std::intptr_t>(memory.get());
  }
  return memory;
}

void lay_out_batch(MatrixBatch& batch, const Work& work, MatrixShape shape,
                   const FactorOptions& options, const Arenas& arenas) {
  auto [rows, columns] = shape;
  const auto method = static_cast<FactorMethod>(batch.method);
  if (method == FactorMethod::Eigh && rows != columns) {
    reject("eigh needs square matrices, but these have ", rows, " rows and ", columns, " columns");
  }
  batch.is_transposed = method == FactorMethod::Svd && rows < columns;
  if (batch.is_transposed) {
    std::swap(rows, columns);
  }
  const int64_t rank = std::min(rows, columns);
  const int64_t vectors = options.vectors ? (options.full ? rows : rank) : 0;
  if (batch.count > INT32_MAX || rows > INT32_MAX / std::max({columns, vectors, int64_t{1}}) ||
      columns > INT32_MAX) {
    fail(Status::NotSupported, "a batch of ", batch.count, " matrices of ", rows, " by ", columns,
         " is too large: the batch, each matrix and each factor must be below 2^31 elements");
  }
  if (work.context().backend() == Backend::Cpu && batch.count != 0 && rank != 0) {
    Lapack::check_size(method, work.type(), rows, columns, options.vectors);
  }

  // A library's choice of kernels, and so its bits, may depend on a matrix's alignment. Its batched
  // eigh allows no padding.
  constexpr int64_t kAlignment = 256;
  const int64_t element = element_bytes(work.type());
  const auto add = [&](Arena& arena, MatrixArray& array, int64_t height, int64_t width) {
    const bool is_padded = method != FactorMethod::Eigh && height * width * element > kAlignment;
    array = {0, round_up(height * width, is_padded ? kAlignment / element : 1), height, width};
    arena.add(array.address, batch.count, array.pitch * element);
  };
  const auto add_reals = [&](Arena& arena, MatrixArray& array, int64_t count) {
    array = {0, count, count, 1};
    arena.add(array.address, batch.count, count * element_bytes(work.real_type()));
  };
  add(arenas.input, batch.a, rows, columns);
  add(arenas.factors, batch.u, rows, vectors);
  if (method == FactorMethod::Qr) {
    add(arenas.factors, batch.v, options.full ? rows : rank, columns);
    batch.triangle = batch.a;
    arenas.input.alias(batch.triangle.address, batch.a.address);
  } else {
    add(method == FactorMethod::Svd ? arenas.factors : arenas.temporary, batch.v, columns, columns);
    add_reals(arenas.temporary, batch.scaled_values, rank);
    add_reals(arenas.values, batch.values, rank);
    add(arenas.temporary, batch.triangle, rows, method == FactorMethod::Svd ? columns : 0);
  }
  add_reals(arenas.temporary, batch.largest, columns);
}

bool is_solved(int fault, int failure, DataType type, const std::function<std::string()>& name) {
  using kernels::MatrixFault;
  if (MatrixFault{fault} == MatrixFault::NotFinite) {
    fail(Status::ExecutionFailed, name(), " has a NaN or an infinity");
  }
  if (failure != 0 || MatrixFault{fault} == MatrixFault::NotOrthonormal) {
    return false;
  }
  if (MatrixFault{fault} == MatrixFault::Overflow) {
    fail(Status::ExecutionFailed, "the factors of ", name(), " overflow ", type);
  }
  return true;
}

}  // namespace einloom::detail::linalg
