#include "host_array.hpp"

#include <unistd.h>

#include <utility>

namespace einloom::cli {
namespace {

// Linux may grant more than it has, and kill the process once the pages are touched.
std::shared_ptr<void> allocate(const TensorDescriptor& tensor) {
  const auto physical = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  const std::size_t bytes = packed_bytes(tensor);
  if (bytes > physical) {
    throw Error(Status::AllocFailed, "out of host memory: a tensor of shape " + shape_text(tensor) +
                                         " needs " + std::to_string(bytes) +
                                         " bytes, and this machine has " +
                                         std::to_string(physical));
  }
  const auto buffer = std::make_shared<Buffer>(Context(Backend::Cpu), bytes);
  return {buffer, buffer->data()};
}

template <class Function>
auto with_elements(const HostArray& array, Function function) {
  void* data = array.data();
  switch (array.tensor.type()) {
    case DataType::F16:
      return function(static_cast<Float16*>(data), float{});
    case DataType::BF16:
      return function(static_cast<BFloat16*>(data), float{});
    case DataType::F32:
      return function(static_cast<float*>(data), float{});
    case DataType::F64:
      return function(static_cast<double*>(data), double{});
    case DataType::C64:
      return function(static_cast<std::complex<float>*>(data), std::complex<float>{});
    case DataType::C128:
      return function(static_cast<std::complex<double>*>(data), std::complex<double>{});
    default:
      reject("this command takes floating types, not " + to_string(array.tensor.type()));
  }
}

}  // namespace

std::size_t packed_bytes(const TensorDescriptor& tensor) {
  return tensor.element_count() * size_of(tensor.type());
}

HostArray::HostArray(TensorDescriptor descriptor)
    : tensor(std::move(descriptor)), memory(allocate(tensor)) {}

HostArray::HostArray(TensorDescriptor descriptor, std::shared_ptr<void> elements)
    : tensor(std::move(descriptor)), memory(std::move(elements)) {}

std::complex<double> HostArray::get(std::int64_t offset) const {
  return with_elements(*this, [&]<class Number>(const auto* data, Number) {
    return std::complex<double>(static_cast<Number>(data[offset]));
  });
}

void HostArray::set(std::int64_t offset, std::complex<double> value) const {
  with_elements(*this, [&]<class Element, class Number>(Element* data, Number) {
    if constexpr (std::is_floating_point_v<Number>) {
      data[offset] = static_cast<Element>(static_cast<Number>(value.real()));
    } else {
      data[offset] = static_cast<Element>(value);
    }
  });
}

HostArray HostArray::widened(DataType type) const {
  HostArray result({type, tensor.extents(), tensor.strides()});
  const std::int64_t count = tensor.element_count();
#pragma omp parallel for
  for (std::int64_t i = 0; i < count; ++i) {
    result.set(i, get(i));
  }
  return result;
}

Buffer upload(const Context& context, const HostArray& array) {
  Buffer buffer(context, array.bytes());
  buffer.copy_from_host(array.data(), array.bytes());
  return buffer;
}

std::string shape_text(const TensorDescriptor& tensor) {
  std::string text;
  for (const std::int64_t extent : tensor.extents()) {
    text += (text.empty() ? "" : ", ") + std::to_string(extent);
  }
  return '(' + text + (tensor.rank() == 1 ? ",)" : ")");
}

}  // namespace einloom::cli
