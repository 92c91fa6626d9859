// The arrays that a file argument names.
#pragma once

#include "npy.hpp"

namespace einloom::cli {

// Of a .npy file; of a .npz archive, all in the order in which they were saved; or with
// "archive.npz:name", that one. Errors name the file.
std::vector<StoredArray> read_arrays(const std::string& argument);

}  // namespace einloom::cli
