#include "support/library_finder.hpp"

#include <atomic>

#include "einloom/libraries.hpp"

namespace einloom {
namespace {

// Never freed: another thread may be calling it.
std::atomic<const LibraryFinder*> library_finder = nullptr;

}  // namespace

void set_library_finder(LibraryFinder finder) {
  library_finder = finder ? new LibraryFinder(std::move(finder)) : nullptr;
}

std::string detail::found_library(const std::string& name) {
  const LibraryFinder* finder = library_finder;
  return finder != nullptr ? (*finder)(name) : "";
}

}  // namespace einloom
