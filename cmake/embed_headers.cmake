# Script: writes the files under ROOT as the C++ table OUTPUT, for NVRTC to include from memory.
file(GLOB_RECURSE names RELATIVE "${ROOT}" "${ROOT}/*.cuh" "${ROOT}/*.hpp")
set(rows "")
foreach(name IN LISTS names)
  file(READ "${ROOT}/${name}" text)
  string(APPEND rows "{\"kernels/${name}\", R\"einloom(${text})einloom\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"cuda/embedded_headers.hpp\"
namespace einloom::detail::cuda {
constexpr EmbeddedHeader kHeaders[] = {
${rows}};
std::span<const EmbeddedHeader> embedded_headers() { return kHeaders; }
}
")
