#include <math.h>  // the kernels' code calls its overloads unqualified
#include <omp.h>

#include <cstring>
#include <optional>

#include "kernels/matrix/matrix_columns.cuh"
#include "linalg/lapack.hpp"
#include "linalg/solvers.hpp"
#include "problem/with_element.hpp"
#include "support/interruption.hpp"

namespace einloom::detail::linalg {
namespace {

struct OneThread {
  static int64_t index() { return 0; }
  static int64_t size() { return 1; }
  static void sync() {}
  static double maximum(double value) { return value; }
  static double sum(double value) { return value; }
};

template <class T>
void run_pass(const MatrixBatch& batch, kernels::ColumnPass pass) {
  const int64_t columns = columns_of_pass(batch, pass);
  const int64_t items = batch.count * columns;
  Interruption interruption;
#pragma omp parallel for schedule(static) if (items * batch.a.rows > 50'000)
  for (int64_t item = 0; item < items; ++item) {
    if (!interruption.is_requested()) {
      kernels::ColumnWork<T, OneThread>(batch, item / columns, item % columns, {}).run(pass);
    }
  }
  interruption.rethrow();
}

// Works on copies, which are aligned alike wherever a matrix stands in its batch.
template <class T>
class MatrixSolver {
 public:
  MatrixSolver(const Work& work, const MatrixBatch& batch)
      : batch_(batch),
        lapack_(work.type()),
        a_(work.context(), bytes_of(batch.a)),
        u_(work.context(), batch.method == MatrixMethod::Eigh ? 0 : bytes_of(batch.u)),
        v_(work.context(), batch.method == MatrixMethod::Svd ? bytes_of(batch.v) : 0),
        values_(work.context(), batch.a.columns * sizeof(Real)) {}

  void solve(int64_t matrix) {
    const auto rows = static_cast<int>(batch_.a.rows);
    const auto columns = static_cast<int>(batch_.a.columns);
    const auto u_columns = static_cast<int>(batch_.u.columns);
    const auto load = [&] { std::memcpy(a_.data(), batch_.a.column<T>(matrix, 0), a_.size()); };
    const auto store = [&](const Buffer& from, const MatrixArray& to) {
      std::copy_n(static_cast<const T*>(from.data()), to.rows * to.columns,
                  to.column<T>(matrix, 0));
    };
    int& info = reinterpret_cast<int*>(batch_.failures)[matrix];
    load();
    if (batch_.method == MatrixMethod::Qr) {
      info = lapack_.qr(rows, columns, a_.data(), u_columns, u_.data());
      store(a_, batch_.triangle);
      store(u_, batch_.u);
      return;
    }
    if (batch_.method == MatrixMethod::Eigh) {
      info = lapack_.eigh(rows, a_.data(), values_.data(), u_columns != 0);
      store(a_, batch_.v);
    } else {
      const auto svd = [&](bool careful) {
        return lapack_.svd(rows, columns, a_.data(), values_.data(), u_columns, u_.data(),
                           v_.data(), careful);
      };
      if ((info = svd(false)) != 0 && Lapack::has_careful_svd(rows, columns)) {
        load();
        info = svd(true);
      }
      store(u_, batch_.u);
      const T* vh = static_cast<const T*>(v_.data());
      for (int64_t column = 0; u_columns != 0 && column < columns; ++column) {
        for (int64_t row = 0; row < columns; ++row) {
          batch_.v.column<T>(matrix, column)[row] =
              kernels::numbers::conj(vh[row * columns + column]);
        }
      }
    }
    std::memcpy(batch_.scaled_values.column<Real>(matrix, 0), values_.data(), values_.size());
  }

 private:
  using Real = kernels::RealOf<T>;

  static std::size_t bytes_of(const MatrixArray& array) {
    return array.rows * array.columns * sizeof(T);
  }

  const MatrixBatch& batch_;
  Lapack lapack_;
  Buffer a_;
  Buffer u_;
  Buffer v_;
  Buffer values_;
};

template <class T>
void solve_all(const Work& work, const MatrixBatch& batch) {
  const int64_t elements = batch.a.rows * std::max(batch.a.columns, batch.u.columns);
  std::exception_ptr failure;
  Interruption interruption;
#pragma omp parallel if (batch.count > 1 && elements <= kMostElementsPerThread)
  {
    std::optional<MatrixSolver<T>> solver;
#pragma omp for schedule(guided) nowait
    for (int64_t matrix = 0; matrix < batch.count; ++matrix) {
      try {
        if (!interruption.is_requested()) {
          (solver ? *solver : solver.emplace(work, batch)).solve(matrix);
        }
      } catch (...) {
#pragma omp critical
        failure = std::current_exception();
      }
    }
    interruption.leave(omp_get_num_threads());
  }
  interruption.rethrow();
  if (failure) {
    std::rethrow_exception(failure);
  }
}

}  // namespace

void solve_on_cpu(Work& work, MatrixBatch batch) {
  if (batch.method == MatrixMethod::Svd) {
    batch.triangle.columns = 0;
  }
  with_element<kernels::Complex>(work.type(), [&]<class T>(T /*element*/) {
    run_pass<T>(batch, kernels::ColumnPass::Measure);
    run_pass<T>(batch, kernels::ColumnPass::Scale);
    if (batch.rank() != 0) {
      solve_all<T>(work, batch);
    }
    run_pass<T>(batch, kernels::ColumnPass::Finish);
  });
}

}  // namespace einloom::detail::linalg
