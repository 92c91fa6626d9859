#include "linalg/ragged_batch.hpp"

#include "support/fail.hpp"

namespace einloom::detail::linalg {

RaggedBatch::RaggedBatch(Work& work, FactorMethod method, std::span<const MatrixShape> shapes)
    : work_(work), matrices_(shapes.size()) {
  Arena inputs;
  Arena factors;
  Arena temporary;
  Arena values(1);
  constexpr int64_t kFlagBytes = sizeof(int);
  temporary.add(flags_, std::ssize(shapes), 2 * kFlagBytes);
  for (int64_t i = 0; i < std::ssize(shapes); ++i) {
    MatrixBatch& matrix = matrices_[i];
    matrix.count = 1;
    matrix.method = static_cast<MatrixMethod>(method);
    matrix.by_magnitude = true;
    lay_out_batch(matrix, work, shapes[i], {}, {inputs, factors, temporary, values});
    temporary.alias(matrix.faults, flags_ + 2 * i * kFlagBytes);
    temporary.alias(matrix.failures, matrix.faults + kFlagBytes);
  }
  input_bytes_ = inputs.bytes();
  value_count_ = values.bytes() / element_bytes(work.real_type());
  inputs_ = inputs.allocate(work);
  factors_ = factors.allocate(work);
  temporaries_ = temporary.allocate(work);
  values_ = values.allocate(work);
}

void RaggedBatch::compute(const std::function<void()>& pack,
                          const std::function<std::string(std::size_t)>& name_of, Device* device) {
  const bool is_on_gpu = device != nullptr || work_.context().backend() == Backend::Cuda;
  const auto attempt = [&](const Entries& disturbed) {
    work_.clear(inputs_.get(), input_bytes_);
    pack();
    is_on_gpu ? solve_ragged_on_gpu(work_, matrices_, disturbed, device) : solve_all_on_cpu();
    std::vector<int> flags(2 * matrices_.size());
    work_.copy_and_wait(flags.data(), reinterpret_cast<void*>(flags_), flags.size() * sizeof(int));
    Entries unsolved = disturbed;
    std::size_t failures = 0;
    for (std::size_t i = 0; i < matrices_.size(); ++i) {
      if (!is_solved(flags[2 * i], flags[2 * i + 1], work_.type(), [&] { return name_of(i); })) {
        if (!is_on_gpu || !unsolved.insert(static_cast<int64_t>(i)).second) {
          fail(Status::ExecutionFailed, "the ", static_cast<FactorMethod>(matrices_[i].method),
               " of ", name_of(i), " did not converge");
        }
        ++failures;
      }
    }
    return failures == 0 ? Entries{} : unsolved;
  };
  for (Entries unsolved = matrices_.empty() ? Entries{} : attempt({}); !unsolved.empty();
       unsolved = attempt(unsolved)) {
    log(LogLevel::Warning, unsolved.size(),
        " matrices get a second attempt, with noise of a rounding");
  }
  work_.release_scratch();
  inputs_.reset();
  temporaries_.reset();
}

void RaggedBatch::solve_all_on_cpu() {
  std::vector<const MatrixBatch*> small;
  for (const MatrixBatch& matrix : matrices_) {
    if (matrix.a.rows * matrix.a.columns <= kMostElementsPerThread) {
      small.push_back(&matrix);
    } else {
      solve_on_cpu(work_, matrix);
    }
  }
  std::exception_ptr failure;
#pragma omp parallel for schedule(dynamic) if (small.size() > 1)
  for (const MatrixBatch* matrix : small) {
    try {
      solve_on_cpu(work_, *matrix);
    } catch (...) {
#pragma omp critical
      failure = std::current_exception();
    }
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
}

std::vector<double> RaggedBatch::read_values() const {
  return work_.read_reals(values_.get(), value_count_);
}

}  // namespace einloom::detail::linalg
