// The fuzzers' targets over their seeds, their earlier findings, and a fixed series of mutations.
#include <random>
#include <string>

#include "fuzz/mutate.hpp"
#include "fuzz/seeds.hpp"
#include "support/test.hpp"

namespace seeded_fuzz_test {

TEST_CASE("no fuzz target finds a fault") {
  const fuzz::Seeds seeds = fuzz::seeds(support::fixture(""));
  for (const fuzz::Target& target : fuzz::targets) {
    CAPTURE(std::string(target.name));
    std::minstd_rand random(1);
    std::size_t accepted = 0;
    for (const std::string& seed : seeds.at(target.name)) {
      // About the same number of bytes for each seed. The first run is of the seed itself.
      for (std::size_t run = 0; run < 2 + 12'000 / (seed.size() + 600); ++run) {
        const std::string input = run == 0 ? seed : fuzz::mutated(seed, random);
        bool is_accepted = false;
        CHECK_NOTHROW(is_accepted = fuzz::attempt([&] { target.run(input); }));
        if (is_accepted && run != 0) ++accepted;
      }
    }
    CHECK_MESSAGE(accepted >= 10, "too few mutations get past the parser or the CRC");
  }
}

}  // namespace seeded_fuzz_test
