#include "views.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>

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

std::string device_text(int device) {
  return device == kCpu ? "the CPU" : "GPU " + std::to_string(device);
}

}  // namespace

TensorDescriptor descriptor_of(nb::handle layout) {
  const std::string name = nb::str(layout[0]).c_str();
  const Integers extents = integers_of<std::int64_t>(layout[1]);
  const nb::object strides = layout[2];
  for (const DataTypeTraits& traits : kDataTypes) {
    if (traits.long_name == name) {
      const DataType type = traits.type;
      return strides.is_none()
                 ? TensorDescriptor(type, extents)
                 : TensorDescriptor(type, extents, integers_of<std::int64_t>(strides));
    }
  }
  throw nb::type_error(("einloom has no kernels for " + name).c_str());
}

Views::Views(const nb::tuple& arrays) {
  words_.reserve(1 + 10 * arrays.size());
  pointers_.reserve(arrays.size());
  spans_.reserve(arrays.size());
  for (const nb::handle array : arrays) {
    nb::dlpack::dltensor tensor;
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
  words_.insert(words_.end(), {tensor.dtype.code << 8 | tensor.dtype.bits, tensor.ndim});
  words_.insert(words_.end(), tensor.shape, tensor.shape + tensor.ndim);
  words_.resize(words_.size() + tensor.ndim);

  const std::int64_t bytes = std::max(tensor.dtype.bits / 8, 1);
  const auto origin = reinterpret_cast<std::intptr_t>(pointers_.back());
  auto& [begin, end] = spans_.emplace_back(origin, origin + bytes);
  std::int64_t packed = 1;
  for (int mode = tensor.ndim - 1; mode >= 0; --mode) {
    const std::int64_t extent = tensor.shape[mode];
    const std::int64_t given = tensor.strides != nullptr ? tensor.strides[mode] : packed;
    // CuPy divides a negative stride in bytes as an unsigned number; multiplying back undoes that.
    const auto stride_bytes = static_cast<std::int64_t>(static_cast<std::uint64_t>(given) * bytes);
    words_.end()[mode - tensor.ndim] = extent > 1 ? stride_bytes / bytes : 0;
    (stride_bytes < 0 ? begin : end) += extent > 1 ? stride_bytes * (extent - 1) : 0;
    packed *= extent;
  }
  are_addressable_ = are_addressable_ && (packed == 0 || (origin != 0 && origin % bytes == 0));
}

std::vector<std::pair<Integers, Integers>> Views::extents_and_strides() const {
  std::vector<std::pair<Integers, Integers>> all;
  for (auto word = words_.begin() + 1; word < words_.end(); word += 2 + 2 * word[1]) {
    const auto strides = word + 2 + word[1];
    all.emplace_back(Integers(word + 2, strides), Integers(strides, strides + word[1]));
  }
  return all;
}

bool Views::last_may_overlap() const {
  const auto meets_last = [&](const auto& span) {
    return span.first < spans_.back().second && spans_.back().first < span.second;
  };
  if (std::none_of(spans_.begin(), spans_.end() - 1, meets_last)) {
    return false;
  }
  std::vector<InputView> all;
  auto word = words_.begin() + 1;
  for (const auto& [extents, strides] : extents_and_strides()) {
    // Any type of the same size will do.
    const std::int64_t bits = *word & 0xFF;
    const DataType type = bits <= 32 ? (bits == 16 ? DataType::F16 : DataType::F32)
                                     : (bits == 64 ? DataType::F64 : DataType::C128);
    all.push_back({pointers_[all.size()], {type, extents, strides}});
    word += 2 + 2 * word[1];
  }
  return std::any_of(all.begin(), all.end() - 1,
                     [&](const InputView& input) { return may_overlap(input, all.back()); });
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
