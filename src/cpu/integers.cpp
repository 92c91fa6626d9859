#include "cpu/integers.hpp"

#include <omp.h>

#include <numeric>

#include "cpu/contraction.hpp"
#include "cpu/elements.hpp"
#include "cpu/offsets.hpp"
#include "support/interruption.hpp"

namespace einloom::detail::cpu {
namespace {

// The offsets of up to a block of elements.
struct Strip {
  std::array<int64_t, kBlock> offsets;
  int64_t count;
  std::optional<int64_t> step;  // if they are evenly spaced, only the first is set

  Strip(const Modes& modes, Tensor tensor, Span span) : count(span.count) {
    if (modes.empty() || span.first % modes[0].extent + count <= modes[0].extent) {
      step = modes.empty() ? 0 : modes[0].stride[tensor];
    }
    fill_offsets(modes, tensor, {span.first, step ? 1 : count}, offsets.data());
  }

  int64_t operator[](int64_t i) const { return step ? offsets[0] + i * *step : offsets[i]; }

  // Calls visit(i, offset), in loops that the compiler can vectorize.
  template <class Visit>
  void for_each(Visit visit) const {
    const auto loop = [&, count = count](auto offset_of) {
      for (int64_t i = 0; i < count; ++i) {
        visit(i, offset_of(i));
      }
    };
    const int64_t first = offsets[0];
    if (step == 1) {
      loop([first](int64_t i) { return first + i; });
    } else if (step == 0) {
      loop([first](int64_t) { return first; });
    } else {
      loop([this](int64_t i) { return (*this)[i]; });
    }
  }
};

// Calls function(T{}) with the C++ type. That of Bool is a byte, which may hold any value.
template <class Function>
void with_integer_type(DataType type, Function function) {
  const auto with_sign = [&]<class Signed>(Signed) {
    traits_of(type).is_signed ? function(Signed{}) : function(std::make_unsigned_t<Signed>{});
  };
  switch (element_bytes(type)) {
    case 1:
      return with_sign(std::int8_t{});
    case 2:
      return with_sign(std::int16_t{});
    case 4:
      return with_sign(std::int32_t{});
    default:
      return with_sign(std::int64_t{});
  }
}

enum class Reading { Plain, AsTruth, Conjugated };

template <class Sum>
using ReadStrip = void (*)(const char* origin, int64_t shift, const Strip& strip, Sum* values);

template <class Sum, class T, Reading How>
void read_strip(const char* origin, int64_t shift, const Strip& strip, Sum* __restrict values) {
  const T* elements = reinterpret_cast<const T*>(origin) + shift;
  strip.for_each([=](int64_t i, int64_t offset) {
    if constexpr (How == Reading::AsTruth) {
      values[i] = elements[offset] != 0 ? 1 : 0;
    } else if constexpr (std::is_integral_v<Sum>) {
      values[i] = static_cast<Sum>(+elements[offset]);
    } else if constexpr (std::is_integral_v<T>) {
      values[i] = static_cast<double>(elements[offset]);
    } else {
      values[i] = as_value<Sum>(widen<double>(elements[offset], How == Reading::Conjugated));
    }
  });
}

template <class Sum>
ReadStrip<Sum> reader_of(const Problem& problem, Tensor tensor) {
  const TensorInfo& info = problem.tensors[tensor];
  ReadStrip<Sum> reader = nullptr;
  if (is_integer(info.type)) {
    const bool as_truth = info.type == DataType::Bool || problem.type(kD) == DataType::Bool;
    with_integer_type(info.type, [&]<class T>(T) {
      reader = as_truth ? read_strip<Sum, std::make_unsigned_t<T>, Reading::AsTruth>
                        : read_strip<Sum, T, Reading::Plain>;
    });
  } else if constexpr (!std::is_integral_v<Sum>) {
    with_element_type(info.type, [&]<class T>(T) {
      constexpr Reading kConjugated = kIsComplex<T> ? Reading::Conjugated : Reading::Plain;
      reader =
          info.conjugate() ? read_strip<Sum, T, kConjugated> : read_strip<Sum, T, Reading::Plain>;
    });
  }
  return reader;
}

template <class Sum>
void write_strip(DataType type, char* origin, const Strip& strip, const Sum* __restrict values) {
  const auto store = [&]<class T>(T, auto convert) {
    strip.for_each([=, elements = reinterpret_cast<T*>(origin)](int64_t i, int64_t offset) {
      elements[offset] = static_cast<T>(convert(values[i]));
    });
  };
  if constexpr (!std::is_integral_v<Sum>) {
    with_element_type(type, [&]<class T>(T element) {
      if constexpr (kIsComplex<T> == kIsComplex<Sum>) {
        store(element, std::identity());
      }
    });
  } else if (type == DataType::Bool) {
    store(std::uint8_t{}, [](Sum value) { return value != 0; });
  } else {
    with_integer_type(type, [&]<class T>(T) { store(std::make_unsigned_t<T>{}, std::identity()); });
  }
}

// The bytes that a step along the mode brings into the cache, or that a short strip wastes.
int64_t cost_of_inner_mode(const Problem& problem, const Modes& modes) {
  constexpr int64_t kBytesPerStrip = 256;
  if (modes.empty()) {
    return INT64_MAX;
  }
  int64_t bytes = kBytesPerStrip / total_extent(modes);
  for (const Tensor input : {kA, kB}) {
    bytes +=
        std::min(std::abs(modes[0].stride[input]) * problem.bytes_per_element(input), kLineBytes);
  }
  return bytes;
}

// Integers are summed in 64 bits, which wrap around as the narrower types would.
template <class Sum>
class IntegerSums {
 public:
  IntegerSums(const Problem& problem, const IntegerLoops::Order& order, const Call& call)
      : order_(order),
        problem_(problem),
        call_(call),
        origins_{call.origin(problem_, kA), call.origin(problem_, kB), call.origin(problem_, kC)},
        readers_{reader_of<Sum>(problem_, kA), reader_of<Sum>(problem_, kB),
                 reader_of<Sum>(problem_, kC)} {}

  void run() {
    const Span outputs{0, problem_.output_count()};
    const Span terms{0, call_.touches(kA) ? total_extent(problem_.k) : 0};
    const int64_t length = part_length(problem_);
    const int64_t parts = std::max<int64_t>(ceil_div(terms.count, length), 1);
    const int64_t blocks = ceil_div(outputs.count, kBlock);
    std::vector<Sum> partial(parts > 1 ? parts * blocks * kBlock : 0);
#pragma omp parallel if (outputs.count * std::max <int64_t>(terms.count, 1) >= kLeastParallelWork)
    {
#pragma omp for schedule(guided) nowait
      for (int64_t item = 0; item < parts * blocks; ++item) {
        const Span own = piece_of(outputs, kBlock, item % blocks);
        Values sums;
        if (sum(own, piece_of(terms, length, item / blocks), item, sums) && parts == 1) {
          write(own, sums);
        } else if (parts > 1) {
          std::ranges::copy(sums, &partial[item * kBlock]);
        }
      }
      interruption_.leave(omp_get_num_threads());
    }
    interruption_.rethrow();
    for (int64_t block = 0; parts > 1 && block < blocks; ++block) {
      Values sums{};
      for (int64_t item = block; item < parts * blocks; item += blocks) {
        std::transform(sums.begin(), sums.end(), &partial[item * kBlock], sums.begin(),
                       std::plus());
      }
      write(piece_of(outputs, kBlock, block), sums);
    }
  }

 private:
  using Values = std::array<Sum, kBlock>;
  static constexpr int64_t kStripsAhead = 2;

  // One of the two is real, which must not turn Inf into NaN through Inf * 0.
  static Sum product(Sum left, Sum right) {
    if constexpr (kIsComplex<Sum>) {
      return left.imag() == 0 ? left.real() * right
                              : (right.imag() == 0 ? left * right.real() : multiply(left, right));
    } else {
      return left * right;
    }
  }

  static Sum factor(Scalar given) {
    if constexpr (std::is_integral_v<Sum>) {
      return static_cast<Sum>(static_cast<int64_t>(given.real()));
    } else {
      return as_value<Sum>(given);
    }
  }

  // The processor's prefetcher loses track of runs as short as a strip.
  void prefetch(const Strip& strip, int64_t shift) const {
    const int64_t bytes = problem_.bytes_per_element(kA);
    const char* const first = origins_[kA] + (shift + strip[0]) * bytes;
    for (int64_t done = 0; strip.step == 1 && done < strip.count * bytes; done += kLineBytes) {
      __builtin_prefetch(first + done);
    }
  }

  // False if it was interrupted.
  bool sum(Span own, Span terms, int64_t item, Values& sums) {
    const bool fills = !call_.touches(kA) && problem_.formula.kind == Kind::Map;
    sums.fill(fills ? 1 : 0);
    const std::array outputs = {Strip(order_.outputs, kA, own), Strip(order_.outputs, kB, own)};
    Values a;
    Values b;
    const bool has_b = call_.touches(kB);
    const auto read = [&](const std::array<Strip, 2>& strips, const std::array<Strip, 2>& across,
                          int64_t index) {
      readers_[kA](origins_[kA], across[kA][index], strips[kA], a.data());
      if (has_b) {
        readers_[kB](origins_[kB], across[kB][index], strips[kB], b.data());
      }
    };
    for (int64_t block = 0; block * kBlock < terms.count; ++block) {
      if (terms.count * own.count >= kLeastParallelWork ? interruption_.is_requested()
                                                        : interruption_.is_requested_at(item)) {
        return false;
      }
      const Span some = piece_of(terms, kBlock, block);
      const std::array summed = {Strip(order_.terms, kA, some), Strip(order_.terms, kB, some)};
      for (int64_t i = 0; order_.along_terms && i < own.count; ++i) {
        read(summed, outputs, i);
        const auto end = a.begin() + some.count;
        sums[i] +=
            has_b ? std::transform_reduce(a.begin(), end, b.begin(), Sum{}, std::plus(), product)
                  : std::reduce(a.begin(), end);
      }
      for (int64_t k = 0; !order_.along_terms && k < some.count; ++k) {
        prefetch(outputs[kA], summed[kA][std::min(k + kStripsAhead, some.count - 1)]);
        read(outputs, summed, k);
        for (int64_t i = 0; i < own.count; ++i) {
          sums[i] += has_b ? product(a[i], b[i]) : a[i];
        }
      }
    }
    return true;
  }

  void write(Span own, Values& sums) const {
    if (const Sum alpha = factor(call_.alpha); call_.alpha != 1.0) {
      for (int64_t i = 0; i < own.count; ++i) {
        sums[i] = product(alpha, sums[i]);
      }
    }
    if (call_.touches(kC)) {
      Values c;
      readers_[kC](origins_[kC], 0, Strip(order_.outputs, kC, own), c.data());
      const Sum beta = factor(call_.beta);
      for (int64_t i = 0; i < own.count; ++i) {
        sums[i] += product(beta, c[i]);
      }
    }
    write_strip(problem_.type(kD), call_.origin(problem_, kD), Strip(order_.outputs, kD, own),
                sums.data());
  }

  const IntegerLoops::Order& order_;
  const Problem& problem_;
  const Call& call_;
  std::array<const char*, 3> origins_;
  std::array<ReadStrip<Sum>, 3> readers_;
  Interruption interruption_;
};

}  // namespace

IntegerLoops::IntegerLoops(const Problem& problem) : problem_(problem) {
  const Tensor larger = tensor_bytes(problem, kA) >= tensor_bytes(problem, kB) ? kA : kB;
  const bool reads_dominate =
      !problem.k.empty() && tensor_bytes(problem, larger) > 2 * tensor_bytes(problem, kD);
  order_.outputs = in_memory_order(problem.output_modes(), reads_dominate ? larger : kD);
  order_.terms = problem.depth_along(larger);
  order_.along_terms =
      cost_of_inner_mode(problem, order_.terms) < cost_of_inner_mode(problem, order_.outputs);
}

void IntegerLoops::run(const Call& call) const {
  if (is_integer(problem_.type(kD))) {
    IntegerSums<std::uint64_t>(problem_, order_, call).run();
  } else if (is_complex(problem_.type(kD))) {
    IntegerSums<Scalar>(problem_, order_, call).run();
  } else {
    IntegerSums<double>(problem_, order_, call).run();
  }
}

}  // namespace einloom::detail::cpu
