#include <iterator>

#include "support/test.hpp"

namespace file_test {

namespace fs = std::filesystem;

void write(const fs::path& path, const std::string& text, const es::Progress& progress = {}) {
  es::detail::write_rope({es::Blob(text)}, path, progress);
}

TEST_CASE("a write that fails leaves the old file whole and nothing beside it") {
  const support::Scratch scratch;
  write(scratch / "file", "old");
  const auto cancel = [](std::uint64_t, std::uint64_t) { throw es::Error(es::ErrorCode::io, "cancelled"); };
  CHECK_FAILS("cancelled", write(scratch / "file", std::string(100'000, 'n'), cancel));
  CHECK(support::contents(scratch / "file") == "old");
  CHECK(std::distance(fs::directory_iterator(scratch.path()), {}) == 1);
}

TEST_CASE("a mapped file keeps its bytes when it is written over") {
  const support::Scratch scratch;
  write(scratch / "file", "old");
  const es::Blob mapped = es::detail::read_file(scratch / "file");
  write(scratch / "file", "new");
  CHECK(std::string(mapped.text()) == "old");
  CHECK(support::contents(scratch / "file") == "new");
}

TEST_CASE("a write follows a link and keeps the permissions") {
  const support::Scratch scratch;
  write(scratch / "file", "old");
  const fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(scratch / "file", owner_only);
  fs::create_symlink("file", scratch / "link");
  write(scratch / "link", "new");
  CHECK(fs::is_symlink(scratch / "link"));
  CHECK(support::contents(scratch / "file") == "new");
  CHECK(fs::status(scratch / "file").permissions() == owner_only);
}

TEST_CASE("an I/O error names the file and the cause") {
  const support::Scratch scratch;
  CHECK_FAILS("absent: No such file", es::detail::read_file(scratch / "absent"));
  CHECK_FAILS("absent/file: No such file", write(scratch / "absent/file", "text"));
}

}  // namespace file_test
