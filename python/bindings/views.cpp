#include "views.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <bit>

#include "numpy_arrays.hpp"

namespace einloom::python {
namespace {

// The start of DLPack's table of C functions, in major version 1. It describes a PyTorch tensor in
// a fiftieth of the time that __dlpack__() takes.
struct ExchangeTable {
  std::uint32_t major_version;
  std::uint32_t minor_version;
  std::array<void*, 4> unused;
  int (*describe)(void* object, nb::dlpack::dltensor* tensor);
};

const ExchangeTable* exchange_table_of(nb::handle type) {
  // Holds the type, so that no other can take its address.
  static nb::handle known_type;
  static const ExchangeTable* known_table = nullptr;
  if (!type.is(known_type)) {
    constexpr const char* kName = "dlpack_exchange_api";
    const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
    const auto* table =
        PyCapsule_IsValid(capsule.ptr(), kName) != 0
            ? static_cast<const ExchangeTable*>(PyCapsule_GetPointer(capsule.ptr(), kName))
            : nullptr;
    known_table = table != nullptr && table->major_version == 1 && table->describe != nullptr
                      ? table
                      : nullptr;
    std::exchange(known_type, type.inc_ref()).dec_ref();
  }
  return known_table;
}

int device_of(const nb::dlpack::device& device) {
  switch (device.device_type) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value:
      return kCpu;
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value:
      return device.device_id;
    default:
      throw Error(Status::NotSupported, "an array is on DLPack's device type " +
                                            std::to_string(device.device_type) +
                                            "; einloom runs on the CPU and on CUDA");
  }
}

std::int64_t type_word(nb::dlpack::dtype_code code, int bits) {
  return static_cast<int>(code) << 8 | bits;
}

nb::dlpack::dtype_code dlpack_code(const DataTypeTraits& traits) {
  using Code = nb::dlpack::dtype_code;
  if (traits.is_integer) {
    return traits.type == DataType::Bool ? Code::Bool : (traits.is_signed ? Code::Int : Code::UInt);
  }
  return traits.is_complex ? Code::Complex
                           : (traits.type == DataType::BF16 ? Code::Bfloat : Code::Float);
}

std::optional<DataType> type_of(std::int64_t word) {
  const DataTypeTraits* found = find_data_type([word](const DataTypeTraits& traits) {
    return word == type_word(dlpack_code(traits), 8 * static_cast<int>(traits.bytes));
  });
  return found != nullptr ? std::optional(found->type) : std::nullopt;
}

// One array's part of the words of Views.
struct Layout {
  const std::int64_t* words;

  std::int64_t type() const { return words[0]; }
  std::int64_t element_bytes() const { return std::max<std::int64_t>((words[0] & 0xFF) / 8, 1); }
  std::span<const std::int64_t> extents() const { return {words + 2, rank()}; }
  std::span<const std::int64_t> strides() const { return {words + 2 + rank(), rank()}; }
  std::size_t rank() const { return words[1]; }
};

template <class Visit>
void for_each_layout(const Integers& words, Visit visit) {
  for (std::size_t at = 1; at < words.size(); at += 2 + 2 * words[at + 1]) {
    visit(Layout{&words[at]});
  }
}

Integers listed(std::span<const std::int64_t> some) { return {some.begin(), some.end()}; }

std::string device_text(int device) {
  return device == kCpu ? "the CPU" : "GPU " + std::to_string(device);
}

}  // namespace

TensorDescriptor descriptor_of(nb::handle layout) {
  const std::string name = nb::str(layout[0]).c_str();
  const Integers extents = integers_of<std::int64_t>(layout[1]);
  const nb::object strides = layout[2];
  const DataTypeTraits* found =
      find_data_type([&](const DataTypeTraits& traits) { return traits.long_name == name; });
  if (found == nullptr) {
    throw nb::type_error(("einloom has no kernels for " + name).c_str());
  }
  return strides.is_none()
             ? TensorDescriptor(found->type, extents)
             : TensorDescriptor(found->type, extents, integers_of<std::int64_t>(strides));
}

Views::Views(const nb::tuple& arrays) {
  words_.reserve(1 + 14 * arrays.size());
  pointers_.reserve(arrays.size());
  for (const nb::handle array : arrays) {
    nb::dlpack::dltensor tensor;
    NumpyStrides strides;
    if (describe_plain_numpy(array, tensor, strides)) {
      add(tensor);
      continue;
    }
    if (const ExchangeTable* table = exchange_table_of(array.type())) {
      if (table->describe(array.ptr(), &tensor) != 0) {
        throw nb::python_error();
      }
    } else {
      nb::ndarray<nb::ro>& owner = owners_.emplace_back();
      if (!nb::try_cast(array, owner, false)) {
        throw nb::type_error("an array cannot be read through DLPack");
      }
      tensor = {const_cast<void*>(owner.data()),
                {owner.device_type(), owner.device_id()},
                static_cast<std::int32_t>(owner.ndim()),
                owner.dtype(),
                const_cast<std::int64_t*>(owner.shape_ptr()),
                const_cast<std::int64_t*>(owner.stride_ptr())};
    }
    add(tensor);
  }
}

void Views::add(const nb::dlpack::dltensor& tensor) {
  const int device = device_of(tensor.device);
  if (pointers_.empty()) {
    words_.push_back(device_ = device);
  } else if (device != device_) {
    throw Error(Status::InvalidValue, "array 1 is on " + device_text(device_) + ", but array " +
                                          std::to_string(pointers_.size() + 1) + " is on " +
                                          device_text(device));
  }
  pointers_.push_back(static_cast<const char*>(tensor.data) + tensor.byte_offset);
  words_.resize(words_.size() + 2 + 2 * std::size_t(tensor.ndim));
  const auto strides = words_.end() - tensor.ndim;
  const auto extents = strides - tensor.ndim;
  extents[-2] = type_word(nb::dlpack::dtype_code{tensor.dtype.code}, tensor.dtype.bits);
  extents[-1] = tensor.ndim;

  const int shift = std::countr_zero(std::max(tensor.dtype.bits / 8U, 1U));
  const auto origin = reinterpret_cast<std::intptr_t>(pointers_.back());
  std::int64_t packed = 1;
  for (int mode = tensor.ndim - 1; mode >= 0; --mode) {
    const std::int64_t extent = extents[mode] = tensor.shape[mode];
    const std::int64_t given = tensor.strides != nullptr ? tensor.strides[mode] : packed;
    // CuPy divides a negative stride in bytes as an unsigned number; multiplying back undoes that.
    strides[mode] = extent > 1 ? given << shift >> shift : 0;
    packed *= extent;
  }
  are_addressable_ =
      are_addressable_ && (packed == 0 || (origin != 0 && origin >> shift << shift == origin));
}

std::vector<std::pair<Integers, Integers>> Views::extents_and_strides() const {
  std::vector<std::pair<Integers, Integers>> all;
  for_each_layout(words_, [&](Layout layout) {
    all.emplace_back(listed(layout.extents()), listed(layout.strides()));
  });
  return all;
}

std::optional<DataType> Views::common_type() const {
  bool are_alike = true;
  for_each_layout(words_, [&](Layout layout) { are_alike &= layout.type() == words_[1]; });
  return are_alike ? type_of(words_[1]) : std::nullopt;
}

std::vector<TensorDescriptor> Views::descriptors() const {
  std::vector<TensorDescriptor> all;
  all.reserve(size());
  for_each_layout(words_, [&](Layout layout) {
    const std::optional<DataType> type = type_of(layout.type());
    if (!type) {
      throw Error(Status::NotSupported, "an array has a type that einloom has no kernels for");
    }
    all.emplace_back(*type, listed(layout.extents()), listed(layout.strides()));
  });
  return all;
}

bool Views::last_may_overlap() const {
  std::vector<std::pair<std::intptr_t, std::intptr_t>> spans;
  spans.reserve(size());
  for_each_layout(words_, [&](Layout layout) {
    const auto origin = reinterpret_cast<std::intptr_t>(pointers_[spans.size()]);
    auto& [begin, end] = spans.emplace_back(origin, origin + layout.element_bytes());
    for (std::size_t mode = 0; mode < layout.rank(); ++mode) {
      const std::int64_t stride = layout.strides()[mode] * layout.element_bytes();
      (stride < 0 ? begin : end) += stride * (layout.extents()[mode] - 1);
    }
  });
  const auto meets_last = [&](const auto& span) {
    return span.first < spans.back().second && spans.back().first < span.second;
  };
  if (std::none_of(spans.begin(), spans.end() - 1, meets_last)) {
    return false;
  }
  const std::vector<TensorDescriptor> tensors = descriptors();
  for (std::size_t i = 0; i + 1 < size(); ++i) {
    if (may_overlap({pointers_[i], tensors[i]}, {pointers_.back(), tensors.back()})) {
      return true;
    }
  }
  return false;
}

void bind_views(nb::module_& module) {
  module.attr("CPU") = kCpu;
  module.def("address", [](nb::handle array) {
    return reinterpret_cast<std::uintptr_t>(Views(nb::make_tuple(array)).pointers()[0]);
  });
  nb::class_<Views>(module, "Views")
      .def(nb::init<const nb::tuple&>(), InCallGuard())
      .def_prop_ro("device", &Views::device)
      .def_prop_ro("are_addressable", &Views::are_addressable)
      .def("key", &Views::key)
      .def("extents_and_strides", &Views::extents_and_strides)
      .def("last_may_overlap", &Views::last_may_overlap);
}

}  // namespace einloom::python
