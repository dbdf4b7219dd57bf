// Describes the schema, and writes random programs, for comparison with PyTorch and Thrift.
#include <exportserde/schema.hpp>
#include <exportserde/thrift.hpp>
#include <iostream>

#include "support/driver.hpp"
#include "support/random_value.hpp"
#include "support/sample_schema.hpp"
#include "support/test.hpp"

namespace schema_driver {

/// Lists each type once in `types`, in the terms of PyTorch's `schema.yaml`, and returns how a field spells it.
template <class T>
std::string describe(es::Json::Object& types);

template <class T>
es::Json members_of(es::Json::Object& types) {
  es::Json::List members;
  if constexpr (es::Record<T>) {
    const T initial{};
    es::for_each_field<T>([&]<class F>(F) {
      es::Json::Object member{{"name", F::name}, {"id", F::id}, {"type", describe<typename F::Type>(types)}};
      if constexpr (F::is_defaulted) member["default"] = es::from_json<es::Json>(es::to_json(F::of(initial)));
      members.emplace_back(member);
    });
  } else {
    es::for_each_case<T>([&]<class C>(C) {
      members.emplace_back(
          es::Json::Object{{"name", C::name}, {"id", C::id}, {"type", describe<typename C::Type>(types)}});
    });
  }
  return es::Json::Object{{"kind", es::Record<T> ? "struct" : "union"}, {"members", members}};
}

template <class T>
std::string describe(es::Json::Object& types) {
  namespace detail = es::detail;
  if constexpr (detail::Stored<T>) {
    return describe<typename es::StoredAs<T>::Type>(types);
  } else if constexpr (es::Record<T> || es::TaggedUnion<T>) {
    if (types.try_emplace(detail::type_name<T>).second) types[detail::type_name<T>] = members_of<T>(types);
    return std::string(detail::type_name<T>);
  } else if constexpr (detail::Boxed<T>) {
    return describe<typename T::value_type>(types);
  } else if constexpr (detail::Optional<T> || detail::List<T>) {
    return (detail::List<T> ? "List[" : "Optional[") + describe<typename T::value_type>(types) + "]";
  } else if constexpr (detail::Map<T>) {
    return "Dict[str, " + describe<typename T::mapped_type>(types) + "]";
  } else if constexpr (std::is_enum_v<T>) {
    return std::string(detail::type_name<T>);
  } else {
    static_assert(detail::OneOf<T, bool, std::int64_t, double, std::string>);
    if (std::is_integral_v<T>) return std::is_same_v<T, bool> ? "bool" : "int";
    return std::is_same_v<T, double> ? "float" : "str";
  }
}

void print_schema(const support::Arguments& /*unused*/) {
  es::Json::Object types;
  describe<es::ExportedProgram>(types);
  describe<es::PayloadConfig>(types);
  describe<es::AOTInductorModelPickleData>(types);
  describe<es::ExternKernelNodes>(types);
  std::cout << es::to_json(types);
}

void print_idl(const support::Arguments& arguments) {
  if (arguments.at(0) == "sample") {
    std::cout << es::thrift_idl<sample::Everything>();
  } else {
    std::cout << es::thrift_idl<es::ExportedProgram, es::PayloadConfig, es::TreeSpec>(
        {.structured = arguments[0] == "structured"});
  }
}

/// Writes `N.json` and `N.bin` into a folder.
void write_random_programs(const support::Arguments& arguments) {
  support::RandomValues values(7);
  for (int i = 0; i < std::stoi(arguments.at(1)); ++i) {
    const auto program = values.make<es::ExportedProgram>();
    const std::string stem = arguments[0] + "/" + std::to_string(i);
    es::detail::write_rope({es::Blob(es::to_json(program))}, {.path = stem + ".json"});
    es::detail::write_rope({es::Blob(es::to_binary(program))}, {.path = stem + ".bin"});
  }
}

const bool added = support::add_driver("schema", print_schema) && support::add_driver("idl", print_idl) &&
                   support::add_driver("random-programs", write_random_programs);

}  // namespace schema_driver
