// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <functional>

#include "host_array.hpp"
#include "output_file.hpp"

namespace einloom::cli {

struct StoredArray {
  std::string name;
  HostArray array;
};

struct ByteSource {
  // Returns how many bytes it has read, which is fewer only at the end.
  std::function<std::size_t(char* bytes, std::size_t count)> read;
  std::optional<std::size_t> size;  // a pipe has none
  // The whole file in memory, to be read on demand; null if that fails. Only a plain file has it.
  std::function<std::shared_ptr<char>()> map = {};
};

// A Fortran-ordered array keeps its layout, as strides. The result has this machine's byte order.
StoredArray read_npy(const std::string& name, const ByteSource& source);

// `array` is row-major.
void write_npy(const OutputFile& file, const HostArray& array);

}  // namespace einloom::cli
