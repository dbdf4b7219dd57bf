#include <boost/hana/filter.hpp>
#include <boost/hana/fold.hpp>
#include <boost/hana/for_each.hpp>
#include <exportserde.hpp>
#include <iostream>

namespace es = exportserde;
namespace hana = boost::hana;

// The members of a node that a file must have.
constexpr auto required =
    hana::filter(es::fields_of<es::Node>, []<class F>(F) { return hana::bool_c<F::is_required>; });

// The first ID that no case of an argument has taken.
constexpr int free_id =
    hana::fold(es::cases_of<es::Argument>, 1, [](int id, auto c) { return std::max(id, c.id + 1); });
static_assert(free_id > 300);

int main() {
  hana::for_each(required, [](auto field) { std::cout << field.id << ": " << field.name << '\n'; });
}
