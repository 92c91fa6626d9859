// LAPACK, loaded on first use, for one column-major matrix with no gaps at a time.
#pragma once

#include <vector>

#include "einloom/enums.hpp"
#include "support/shared_library.hpp"

namespace einloom::detail::linalg {

SharedLibrary open_lapack();

// The functions return LAPACK's `info`. One thread uses an object, which keeps its workspace.
class Lapack {
 public:
  explicit Lapack(DataType type);

  // Throws unless the sizes that LAPACK computes for such a matrix fit its 32-bit integers. It does
  // not notice when they wrap. An SVD has no fewer rows than columns.
  static void check_size(FactorMethod method, DataType type, std::int64_t rows,
                         std::int64_t columns, bool vectors);
  static bool has_careful_svd(int rows, int columns);

  // Leaves R and the reflections in `a`, and the first `q_columns` of Q in `q`.
  int qr(int rows, int columns, void* a, int q_columns, void* q);

  // `u_columns` is 0, `columns` or `rows`. The careful method is slower, and converges more often.
  int svd(int rows, int columns, void* a, void* values, int u_columns, void* u, void* vh,
          bool careful);

  // From the lower triangle. The vectors replace it.
  int eigh(int size, void* a, void* values, bool vectors);

 private:
  struct Routines;

  // Whole cache lines, since the bits of a result may depend on alignment.
  struct alignas(64) Line {
    char bytes[64];
  };

  static void* grown(std::vector<Line>& memory, double bytes);

  // Runs call(workspace, its elements) twice: first to ask for that number.
  template <class Call>
  int with_workspace(Call call);

  DataType type_;
  const Routines& routines_;
  std::vector<Line> workspace_;
  std::vector<Line> reals_;
  std::vector<Line> integers_;
};

}  // namespace einloom::detail::linalg
