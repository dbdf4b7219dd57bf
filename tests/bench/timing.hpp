// Timing one piece of work: its first call, its warm median, and the freeing of what it returns.
#pragma once

#include <malloc.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

namespace bench {

inline std::string contents(const char* path) {
  std::ifstream file;
  file.exceptions(std::ios::failbit);
  file.open(path, std::ios::binary | std::ios::ate);
  std::string text(static_cast<std::size_t>(file.tellg()), '\0');
  file.seekg(0).read(text.data(), static_cast<std::streamsize>(text.size()));
  return text;
}

/// The processor time of this thread in seconds, so that a busy machine does not count.
inline double now() {
  std::timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

inline double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// glibc merges small freed blocks only at the next large request, which would charge their freeing to the next run.
inline void finish_freeing() {
  const std::vector<char> large(4096);
  asm volatile("" : : "r"(large.data()) : "memory");
}

/// Prints a line of JSON, with times in seconds. Freed memory stays in the heap, so that only the first call pays for
/// the kernel's page faults.
template <class Work>
void measure(const Work& work) {
  ::mallopt(M_TRIM_THRESHOLD, 1 << 30);
  ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
  std::vector<double> runs;
  std::vector<double> frees;
  for (const double begin = now(); runs.size() < 5 || now() - begin < 0.15;) {
    const double start = now();
    std::optional result(work());
    asm volatile("" : : "r"(&result) : "memory");
    const double made = now();
    result.reset();
    finish_freeing();
    frees.push_back(now() - made);
    runs.push_back(made - start);
  }
  std::cout << R"({"first": )" << runs[0] << R"(, "warm": )" << median(runs) << R"(, "free": )" << median(frees)
            << "}\n";
}

}  // namespace bench
