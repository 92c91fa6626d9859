// The launch parameters of the factorizations' kernels.
#pragma once

#include "kernels/common/types.hpp"

namespace einloom::kernels {

// Each is built in for f32, f64, c64 and c128. Ragged does the work of all others, on a matrix of
// its own shape in each block.
enum class MatrixKernel : u32 { Columns, Householder, Jacobi, Ragged };

constexpr u32 kMostMatrixThreads = 512;
constexpr u32 kMostBlockColumns = 128;  // of a matrix that one block factorizes
constexpr u32 kRowsPerLane = 8;         // that a thread keeps in registers

// Column-major with no gaps, and `pitch` elements from one matrix to the next.
struct MatrixArray {
  i64 address;
  i64 pitch;
  i64 rows;
  i64 columns;

  template <class T>
  T* column(i64 matrix, i64 index) const {
    return reinterpret_cast<T*>(address) + matrix * pitch + index * rows;
  }
};

enum class MatrixMethod : u32 { Qr, Svd, Eigh };
enum class MatrixFault : int { None, NotFinite, Overflow, NotOrthonormal };

// A batch of problems, and all that is known about them. An SVD's matrices are never wide. Arrays
// that are not needed have no columns.
struct MatrixBatch {
  i64 count;
  MatrixMethod method;
  bool is_transposed;  // an SVD's u and v have swapped roles
  bool by_magnitude;   // the order of eigenvalues

  MatrixArray a;
  MatrixArray u;  // Q, U, or the sorted eigenvectors
  MatrixArray v;  // R, V, or the eigenvectors as a solver leaves them
  // What Householder reflections turn into an unnormalized R, with Q in u: a QR's `a`, or an SVD's
  // `a` times `v`. It has no columns if a library has computed U.
  MatrixArray triangle;

  // Real, with one column.
  MatrixArray largest;        // by column of a
  MatrixArray scaled_values;  // as a solver leaves them
  MatrixArray values;

  i64 faults;    // a MatrixFault for each matrix
  i64 failures;  // an int for each matrix, which a solver sets to other than 0

  constexpr i64 rank() const { return a.rows < a.columns ? a.rows : a.columns; }
};

enum class ColumnPass : u32 { Measure, Scale, Disturb, Finish };

// How a block holds one matrix.
struct BlockMatrixLayout {
  u32 lanes;           // the threads that share a column; a power of two
  u32 shared_columns;  // the others stay in global memory
  u32 shared_pitch;
  u32 noted_columns;  // the room in each array of notes, which follow the columns
};

// Per column, in elements of the matrix's type.
constexpr u32 kNotesPerColumn = 6;

struct MatrixArguments {
  MatrixBatch batch;
  ColumnPass pass;
  BlockMatrixLayout block;
  double typical_size = 1;  // of the entries that are to be disturbed
  i64 list = 0;             // for Ragged, the address of such arguments for each block
};

constexpr i64 columns_of_pass(const MatrixBatch& batch, ColumnPass pass) {
  const bool has_more = pass == ColumnPass::Finish && batch.u.columns > batch.a.columns;
  return has_more ? batch.u.columns : batch.a.columns;
}

}  // namespace einloom::kernels
