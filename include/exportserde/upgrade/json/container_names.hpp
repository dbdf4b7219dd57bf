// Before 2.4: the tree spec of a namedtuple describes its class, and before 2.3 that of a dataclass names it twice.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "exportserde/core/compiler.hpp"
#include "exportserde/schema/program.hpp"
#include "exportserde/schema/tree_keys.hpp"

namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade {

/// Later releases know a class only by the name under which it is registered, so it keeps the name that it has.
template <class = void>
[[EXPORTSERDE_COLD]] void container_names(GraphModule& module, std::vector<std::string>& warnings) {
  NameSet classes;
  for_each_tree_node(module, [&](TreeSpec& spec) {
    if (!spec.type || !spec.metadata.contains(context_form_key)) return;
    const Json context = parsed_or_null(spec.context);
    const Json* name = context.find("class_name");
    const std::optional<std::vector<std::string>> fields = field_names(spec);
    if (!fields) return;
    if (spec.type == namedtuple_type && name != nullptr) {
      spec.context = name->get<std::string>();
      classes.insert(spec.context);
      const auto [known, is_new] = module.treespec_namedtuple_fields.try_emplace(spec.context);
      if (is_new) known->second.field_names = *fields;
      if (known->second.field_names != *fields) fail_namedtuple_conflict(spec, known->second);
    } else if (context.is<Json::List>() && context.get<Json::List>().size() == 3) {
      spec.context = to_json(Json(Json::List{context.at(1), context.at(2)}));
      classes.insert(*spec.type);
    } else {
      return;
    }
    spec.metadata.erase(context_form_key);
  });
  for (const std::string& name : classes) {
    warnings.push_back(concat({"PyTorch needs a container class registered with the serialized_type_name ", quote(name),
                               " to load this program"}));
  }
}

}  // namespace exportserde::inline EXPORTSERDE_ABI::detail::upgrade
