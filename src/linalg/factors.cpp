#include "linalg/factors.hpp"

#include <algorithm>

#include "linalg/batch_layout.hpp"
#include "linalg/truncation.hpp"
#include "support/fail.hpp"

namespace einloom::detail::linalg {
namespace {

DataType checked_type(DataType type) {
  if (is_16_bit(type) || is_integer(type)) {
    fail(Status::NotSupported, "factorizations take f32, f64, c64 and c128, not ", type);
  }
  return type;
}

}  // namespace

void check_truncation(const Truncation& truncation, const Factors& factors) {
  check_truncation(truncation, factors.method);
  if (factors.options.full) {
    reject("full factors cannot be truncated");
  }
  if (factors.method == FactorMethod::Eigh && !factors.batch.by_magnitude) {
    reject("eigenvalues are truncated by magnitude, so give subscripts, such as \"ab->ax,xb\"");
  }
}

Factors::Factors(const Context& context, FactorMethod how, Modes divided, bool by_magnitude,
                 DataType type, const FactorOptions& given)
    : work(context, checked_type(type), given),
      modes(std::move(divided)),
      method(from_integer<FactorMethod>(static_cast<int64_t>(how))),
      options{given.full, given.vectors, given.upper, given.max_rank} {
  lay_out(by_magnitude);
  if (options.max_rank != INT64_MAX) {
    check_truncation({.max_rank = options.max_rank}, *this);
  }
}

void Factors::compute(const InputView& input, const std::function<void()>& on_queued,
                      Device* device) {
  std::unique_ptr<Device> opened;
  if (device == nullptr && work.context().backend() == Backend::Cuda) {
    device = (opened = open_device(work)).get();
  }
  if (device != nullptr && method == FactorMethod::Svd && options.vectors &&
      batch.rank() >= least_size_of_part && options.max_rank <= batch.rank() / 2) {
    batch.u.columns = options.max_rank;
  }
  const auto attempt = [&](const Entries& disturbed) {
    pack(input);
    if (batch.count != 0) {
      device != nullptr ? solve_on_gpu(work, *device, batch, disturbed) : solve_on_cpu(work, batch);
    }
    on_queued();
    return unsolved_entries();
  };
  // cuSOLVER can return vectors that are not orthonormal, as for a matrix of ones, and report
  // success.
  Entries unsolved = attempt({});
  if (!unsolved.empty() && device != nullptr) {
    log(LogLevel::Warning, unsolved.size(),
        " matrices get a second attempt, with noise of a rounding");
    unsolved = attempt(unsolved);
  }
  if (!unsolved.empty()) {
    fail(Status::ExecutionFailed, "the ", method, " of ", entry_name(*unsolved.begin()),
         " did not converge");
  }
  work.release_scratch();
  temporaries_.reset();
}

void Factors::pack(const InputView& input) const {
  const bool is_turned = batch.is_transposed || (method == FactorMethod::Eigh && options.upper);
  work.permute({const_cast<void*>(input.data),
                {input.tensor, modes.input, is_turned ? Operator::Conjugate : Operator::Identity}},
               {work.address(batch.a, 0),
                operand_over(work.type(),
                             {{modes.batch, batch.a.pitch},
                              {is_turned ? modes.columns : modes.rows, 1},
                              {is_turned ? modes.rows : modes.columns, batch.a.rows}},
                             modes.extents)});
}

void Factors::lay_out(bool by_magnitude) {
  batch.count = modes.size_of(modes.batch);
  batch.method = static_cast<MatrixMethod>(method);
  batch.by_magnitude = by_magnitude;
  Arena kept;
  Arena temporary;
  lay_out_batch(batch, work, {modes.size_of(modes.rows), modes.size_of(modes.columns)}, options,
                {temporary, kept, temporary, kept});
  temporary.add(batch.faults, batch.count, 2 * sizeof(int));
  memory = kept.allocate(work);
  temporaries_ = temporary.allocate(work);
  batch.failures = batch.faults + batch.count * static_cast<int64_t>(sizeof(int));
}

std::string Factors::entry_name(int64_t matrix) const {
  if (modes.batch.empty()) {
    return "the matrix";
  }
  std::string indices;
  for (auto label = modes.batch.rbegin(); label != modes.batch.rend(); ++label) {
    indices = concat(matrix % modes.extents.at(*label), indices.empty() ? "" : ", ", indices);
    matrix /= modes.extents.at(*label);
  }
  return modes.batch.size() == 1 ? concat("batch entry ", indices)
                                 : concat("batch entry (", indices, ')');
}

// Throws for faults that lie in the input.
Entries Factors::unsolved_entries() const {
  // With no columns, no pass has set the flags.
  std::vector<int> flags(batch.a.columns == 0 ? 0 : 2 * batch.count);
  work.copy_and_wait(flags.data(), reinterpret_cast<void*>(batch.faults),
                     flags.size() * sizeof(int));
  Entries unsolved;
  for (int64_t matrix = 0; 2 * matrix < std::ssize(flags); ++matrix) {
    if (!is_solved(flags[matrix], flags[batch.count + matrix], work.type(),
                   [&] { return entry_name(matrix); })) {
      unsolved.insert(matrix);
    }
  }
  return unsolved;
}

std::map<std::int32_t, int64_t> Factors::extents_of(Factor factor, int64_t rank) const {
  from_integer<Factor>(static_cast<int64_t>(factor));
  const bool is_qr = method == FactorMethod::Qr;
  const bool exists =
      factor == Factor::Values ? !is_qr : options.vectors || (is_qr && factor == Factor::Right);
  if (!exists) {
    reject("this ", method, " has no ", factor, factor == Factor::Values ? "" : " factor");
  }
  std::map<std::int32_t, int64_t> extents = modes.extents;
  const Labels& side = factor == Factor::Left || is_qr ? modes.rows : modes.columns;
  extents[modes.bond] = options.full && factor != Factor::Values ? modes.size_of(side) : rank;
  return extents;
}

Labels Factors::labels_of(Factor factor) const {
  if (factor != Factor::Values) {
    return factor == Factor::Left ? modes.left : modes.right;
  }
  Labels labels = modes.batch;
  labels.push_back(modes.bond);
  return labels;
}

Placed Factors::source_of(Factor factor, int64_t rank) const {
  const auto extents = extents_of(factor, rank);
  const Labels bond = {modes.bond};
  const auto placed = [&](const MatrixArray& array, DataType type, const Labels& rows,
                          const Labels& columns, Operator op = Operator::Identity) -> Placed {
    return {reinterpret_cast<void*>(array.address),
            operand_over(type, {{modes.batch, array.pitch}, {rows, 1}, {columns, array.rows}},
                         extents, op)};
  };
  if (factor == Factor::Values) {
    return placed(batch.values, work.real_type(), bond, {});
  }
  if (factor == Factor::Left) {
    return placed(batch.is_transposed ? batch.v : batch.u, work.type(), modes.rows, bond);
  }
  if (method == FactorMethod::Qr) {
    return placed(batch.v, work.type(), bond, modes.columns);
  }
  const bool is_v = method == FactorMethod::Svd && !batch.is_transposed;
  return placed(is_v ? batch.v : batch.u, work.type(), modes.columns, bond, Operator::Conjugate);
}

std::vector<double> Factors::read_values() const {
  return work.read_reals(reinterpret_cast<void*>(batch.values.address),
                         batch.count * batch.values.rows);
}

}  // namespace einloom::detail::linalg
