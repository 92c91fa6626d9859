#include "linalg/lapack.hpp"

#include <algorithm>
#include <climits>
#include <cstring>

#include "problem/types.hpp"

namespace einloom::detail::linalg {
namespace {

// Fortran takes every argument by address, and then the length of each text.
template <class... Arguments>
void call_fortran(void* routine, Arguments... arguments) {
  const auto address_of = [](auto& argument) -> const void* {
    if constexpr (std::is_pointer_v<std::remove_reference_t<decltype(argument)>>) {
      return argument;
    } else {
      return &argument;
    }
  };
  using Routine = void (*)(decltype(address_of(arguments))..., std::size_t, std::size_t);
  reinterpret_cast<Routine>(routine)(address_of(arguments)..., 1, 1);
}

// Blocked routines ask for a block of this many columns at most, beside what they need.
constexpr double kMostBlockWidth = 64;

// The reals that a complex gesdd needs.
double svd_real_count(double rows, double columns, bool vectors) {
  return vectors ? columns * std::max(5 * columns + 7, 2 * (rows + columns) + 1) : 7 * columns;
}

double eigh_real_count(double size, bool vectors) {
  return vectors ? 1 + 5 * size + 2 * size * size : size;
}

// The longest array of workspace that LAPACK may ask for, by its documented formulas.
double most_workspace(FactorMethod method, DataType type, double rows, double columns,
                      bool vectors) {
  const double rank = std::min(rows, columns);
  if (method == FactorMethod::Qr) {
    return kMostBlockWidth * std::max(columns, vectors ? rank : 0);
  }
  if (method == FactorMethod::Eigh) {
    return eigh_real_count(rank, vectors) + 2 * kMostBlockWidth * rank;
  }
  // From this shape on, gesdd starts with a QR, and keeps R beside the rest.
  const bool is_tall = 6 * rows >= 11 * columns - 6;
  const double squares = vectors ? (is_tall ? 4 : 3) * rank * rank : 0;
  const double reals = svd_real_count(std::min(rows, 2 * columns), columns, vectors);
  return std::max(squares + 4 * kMostBlockWidth * rank, is_complex(type) ? reals : 0);
}

}  // namespace

SharedLibrary open_lapack() {
  return {{beside_our_wheel() / "scipy_openblas32/lib/libscipy_openblas.so", "libopenblas.so.0",
           "liblapack.so.3", "libflexiblas.so.3"},
          "LAPACK, which factorizations on the CPU need (pip install scipy-openblas32, or install "
          "the system's OpenBLAS)"};
}

void Lapack::check_size(FactorMethod method, DataType type, std::int64_t rows, std::int64_t columns,
                        bool vectors) {
  const double count = most_workspace(method, type, static_cast<double>(rows),
                                      static_cast<double>(columns), vectors);
  if (count > INT_MAX) {
    fail(Status::NotSupported, "the ", method, " of a ", type, " matrix of ", rows, " by ", columns,
         " is too large for the CPU: it needs a workspace of ", static_cast<std::int64_t>(count),
         " numbers, and LAPACK's 32-bit sizes end at ", INT_MAX);
  }
}

// gesvd compares its workspace with two such matrices.
bool Lapack::has_careful_svd(int rows, int columns) {
  return (2.0 * rows + 4 * kMostBlockWidth) * columns <= INT_MAX;
}

struct Lapack::Routines {
  void* geqrf;
  void* orgqr;
  void* gesdd;
  void* gesvd;
  void* syevd;

  explicit Routines(const std::string& prefix) {
    static const SharedLibrary library = open_lapack();
    const std::string vendor = library.has("scipy_dgeqrf_") ? "scipy_" : "";
    const bool is_real = prefix == "s" || prefix == "d";
    const auto find = [&](const char* name) {
      return library.find<void*>((vendor + prefix + name + '_').c_str());
    };
    geqrf = find("geqrf");
    orgqr = find(is_real ? "orgqr" : "ungqr");
    gesdd = find("gesdd");
    gesvd = find("gesvd");
    syevd = find(is_real ? "syevd" : "heevd");
  }

  static const Routines& of(DataType type) {
    static const Routines all[] = {Routines("s"), Routines("d"), Routines("c"), Routines("z")};
    return all[(is_complex(type) ? 2 : 0) + (is_double(type) ? 1 : 0)];
  }
};

Lapack::Lapack(DataType type) : type_(type), routines_(Routines::of(type)) {}

void* Lapack::grown(std::vector<Line>& memory, double bytes) {
  memory.resize(std::max(memory.size(), static_cast<std::size_t>(bytes) / sizeof(Line) + 1));
  return memory.data();
}

template <class Call>
int Lapack::with_workspace(Call call) {
  void* answer = grown(workspace_, 0);
  int info = 0;
  call(answer, -1, &info);
  double wide = 0;
  float narrow = 0;
  std::memcpy(&wide, answer, sizeof(wide));
  std::memcpy(&narrow, answer, sizeof(narrow));
  // A float may have rounded the count down.
  const double count = is_double(type_) ? wide : narrow * (1 + 0x1p-22);
  if (count < 1 || count > INT_MAX) {
    fail(Status::NotSupported, "the matrix is too large for LAPACK's 32-bit workspace size");
  }
  call(grown(workspace_, count * element_bytes(type_)), static_cast<int>(count), &info);
  if (info < 0) {
    fail(Status::InternalError, "LAPACK refused its argument ", -info);
  }
  return info;
}

int Lapack::qr(int rows, int columns, void* a, int q_columns, void* q) {
  const int rank = std::min(rows, columns);
  void* tau = grown(reals_, static_cast<double>(rank) * element_bytes(type_));
  const int status = with_workspace([&](void* workspace, int size, int* info) {
    call_fortran(routines_.geqrf, rows, columns, a, rows, tau, workspace, size, info);
  });
  if (status != 0 || q_columns == 0) {
    return status;
  }
  std::memcpy(q, a, static_cast<std::size_t>(rows) * rank * element_bytes(type_));
  return with_workspace([&](void* workspace, int size, int* info) {
    call_fortran(routines_.orgqr, rows, q_columns, rank, q, rows, tau, workspace, size, info);
  });
}

int Lapack::svd(int rows, int columns, void* a, void* values, int u_columns, void* u, void* vh,
                bool careful) {
  const char job = u_columns == 0 ? 'N' : (u_columns == columns ? 'S' : 'A');
  const double side = columns;
  const double real_count = svd_real_count(rows, side, job != 'N');
  void* reals = grown(reals_, is_complex(type_) ? real_count * element_bytes(type_) / 2 : 0);
  void* integers = grown(integers_, 8 * side * sizeof(int));
  return with_workspace([&](void* workspace, int size, int* info) {
    const auto finish = [&](auto... last) {
      if (careful) {
        call_fortran(routines_.gesvd, job, job, rows, columns, a, rows, values, u, rows, vh,
                     columns, workspace, size, last..., info);
      } else {
        call_fortran(routines_.gesdd, job, rows, columns, a, rows, values, u, rows, vh, columns,
                     workspace, size, last..., integers, info);
      }
    };
    is_complex(type_) ? finish(reals) : finish();
  });
}

int Lapack::eigh(int size, void* a, void* values, bool vectors) {
  const char job = vectors ? 'V' : 'N';
  const double real_count = eigh_real_count(size, vectors);
  const int integer_count = 3 + 5 * size;
  void* reals = grown(reals_, is_complex(type_) ? real_count * element_bytes(type_) / 2 : 0);
  void* integers = grown(integers_, static_cast<double>(integer_count) * sizeof(int));
  return with_workspace([&](void* workspace, int count, int* info) {
    const auto finish = [&](auto... middle) {
      call_fortran(routines_.syevd, job, 'L', size, a, size, values, workspace, count, middle...,
                   integers, integer_count, info);
    };
    is_complex(type_) ? finish(reals, static_cast<int>(real_count)) : finish();
  });
}

}  // namespace einloom::detail::linalg
