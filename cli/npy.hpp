// NumPy's .npy format, versions 1 to 3.
#pragma once

#include "host_array.hpp"
#include "output_file.hpp"

namespace einloom::cli {

// A Fortran-ordered file keeps its layout, as strides. The result has this machine's byte order.
HostArray read_npy(const std::filesystem::path& path);

// `array` is row-major.
void write_npy(const OutputFile& file, const HostArray& array);

}  // namespace einloom::cli
