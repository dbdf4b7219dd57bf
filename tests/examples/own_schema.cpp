#include <exportserde.hpp>
#include <iostream>

namespace es = exportserde;

namespace tree {

inline constexpr es::Tag<"text"> text;
inline constexpr es::Tag<"link"> link_to;
inline constexpr es::Tag<"folder"> folder;

struct Entry;

struct Content : es::Union<es::Case<text, std::string, 1>,  //
                           es::Case<link_to, std::string, 2>, es::Case<folder, std::vector<Entry>, 3>> {
  using Union::Union;
};

struct Entry {
  std::string name{};
  Content content{};
  std::int32_t mode = 0644;
  static constexpr es::Ids<1, 2, es::defaulted(3)> ids{};
};

std::size_t count_files(const Entry& entry) {
  return es::visit(entry.content,
                   es::on(folder,
                          [](const std::vector<Entry>& entries) {
                            std::size_t count = 0;
                            for (const Entry& inner : entries) count += count_files(inner);
                            return count;
                          }),
                   es::otherwise([] { return std::size_t{1}; }));
}

}  // namespace tree

int main() {
  using tree::Entry;
  const auto root = es::from_json<Entry>(R"({"name": "docs", "mode": 493, "content": {"folder": [
      {"name": "a.txt", "content": {"text": "hello"}}, {"name": "b", "content": {"link": "a.txt"}}]}})");
  const es::Bytes bytes = es::to_binary(root);
  const auto copy = es::from_binary<Entry>(bytes);
  std::cout << count_files(copy) << " files in " << bytes.size() << " bytes, equal: " << es::equal(copy, root) << '\n'
            << es::to_json(copy.content.get(tree::folder)[1]) << '\n'
            << es::thrift_idl<Entry>();
}
