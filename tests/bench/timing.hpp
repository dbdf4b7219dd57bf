// Timing one piece of work: its first call, its warm median, and the freeing of what it returns.
#pragma once

#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

inline std::string contents(const char* path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(text).str();
}

/// Keeps freed memory in the heap, so that warm runs do not time the kernel's page faults.
inline void keep_heap() {
  ::mallopt(M_TRIM_THRESHOLD, 1 << 30);
  ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
}

/// Prints a line of JSON, with times in milliseconds.
template <class Work>
void measure(std::string_view name, Work work) {
  using Clock = std::chrono::steady_clock;
  const auto since = [](Clock::time_point start) {
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
  };
  const auto median = [](std::vector<double> times) {
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
  };
  std::vector<double> runs;
  std::vector<double> frees;
  for (const auto begin = Clock::now(); runs.size() < 9 || since(begin) < 400;) {
    auto start = Clock::now();
    std::optional result(work());
    asm volatile("" : : "r"(&result) : "memory");
    runs.push_back(since(start));
    start = Clock::now();
    result.reset();
    frees.push_back(since(start));
  }
  std::cout << R"({"work": ")" << name << R"(", "first": )" << runs[0] << R"(, "warm": )" << median(runs)
            << R"(, "free": )" << median(frees) << "}\n";
}

}  // namespace bench
