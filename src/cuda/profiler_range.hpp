#pragma once

namespace einloom::detail::cuda {

// An NVTX range in the domain "einloom", for a scope. Without a profiler it costs nanoseconds.
class ProfilerRange {
 public:
  explicit ProfilerRange(const char* name);
  ~ProfilerRange();
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
};

}  // namespace einloom::detail::cuda
