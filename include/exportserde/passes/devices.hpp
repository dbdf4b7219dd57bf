// Moving a model to other devices.
#pragma once

#include <functional>
#include <string_view>
#include <utility>

#include "exportserde/model/model.hpp"
#include "exportserde/ops/binding.hpp"
#include "exportserde/passes/api.hpp"
#include "exportserde/passes/wrappers.hpp"
#include "exportserde/tensor/device.hpp"

namespace exportserde::inline EXPORTSERDE_ABI {
namespace detail {

template <class = void>
class DeviceMapper {
 public:
  explicit DeviceMapper(std::function<Device(const Device&)> map) : map_(std::move(map)) {}

  bool run(Model& model) {
    for (auto& [name, tensor] : model.state_dict) at_path(key_step(name), [&, t = &tensor] { move(*t); });
    for (auto& [name, tensor] : model.constants) at_path(key_step(name), [&, t = &tensor] { move(*t); });
    if (model.example_inputs) for_each_tensor(*model.example_inputs, [&](Tensor& tensor) { move_example(tensor); });
    for_each_graph(model.program.graph_module.graph, [&](Graph& graph) {
      for (Node& node : graph.nodes) move(node, graph);
      for (auto& item : graph.tensor_values) move(item.second.device);
    });
    return changed_;
  }

 private:
  void move(Device& device) {
    Device target = map_(device);
    changed_ = changed_ || target != device;
    device = std::move(target);
  }

  void move(Tensor& tensor) {
    const Device source = tensor.device;
    move(tensor.device);
    if (tensor.device == source) return;
    if (tensor.pickled) fail(ErrorCode::unsupported, {"a tensor of a subclass cannot be moved"});
    if (tensor.device.type == "meta") tensor.storage.reset();
    if (source.type == "meta" && tensor.device.type != "meta" && !tensor.has_data())
      fail(ErrorCode::unsupported, {"a meta tensor has no data to move to ", to_string(tensor.device)});
  }

  /// Only the shape of an example matters, so one without data becomes zeros: one element, with strides of zero.
  void move_example(Tensor& tensor) {
    if (tensor.device.type == "meta" && !tensor.has_data() && map_(tensor.device).type != "meta") {
      tensor.storage = Blob(Bytes(element_size(tensor.dtype)));
      tensor.storage_offset = 0;
      tensor.strides.assign(tensor.strides.size(), 0);
    }
    move(tensor);
  }

  void move(Node& node, const Graph& graph) {
    for (NamedArgument& input : node.inputs) {
      if (Device* device = input.arg.get_if(as_device)) move(*device);
    }
    if (op_name(node.target) == autocast_op && !node.inputs.empty() && node.inputs[0].arg.is(as_string)) {
      Device device{.type = node.inputs[0].arg.get(as_string)};
      move(device);
      node.inputs[0].arg = {as_string, device.type};
    }
    BoundNode bound = bind_node(node, OpSignatures().find(node.target));
    const Device* result = node.outputs.empty() ? nullptr : device_of(node.outputs[0], graph);
    if (bound.arguments.empty() || result == nullptr) return;
    const Device* source = device_of(*bound.arguments[0], graph);
    const Argument* device = bound.find("device");
    if (device != nullptr && device->is(as_none) && source == nullptr && map_(*result) != *result) {
      set(node, bound, "device", {as_device, map_(*result)});  // A factory would make its tensor on the CPU.
    } else if (aten_stem(bound) == "to" && source != nullptr && *source != *result && map_(*source) == map_(*result)) {
      set(node, bound, "copy", {as_bool, true});  // A write to the result must still leave the source alone.
    }
  }

  static const Device* device_of(const Argument& argument, const Graph& graph) {
    const TensorMeta* meta = argument.is(as_tensor) ? graph.tensor_values.find(argument.get(as_tensor).name) : nullptr;
    return meta != nullptr ? &meta->device : nullptr;
  }

  static void set(Node& node, BoundNode& bound, std::string_view name, const Argument& value) {
    bound.arguments[bound.signature->position(name).value()] = &value;
    node.inputs = written_arguments(bound);
  }

  std::function<Device(const Device&)> map_;
  bool changed_ = false;
};

}  // namespace detail

template <class>
bool remap_devices(Model& model, std::function<Device(const Device&)> map) {
  Model moved = model;
  if (!detail::DeviceMapper<>(std::move(map)).run(moved)) return false;
  model = std::move(moved);
  return true;
}

template <class>
bool move_to_device(Model& model, const Device& device) {
  return remap_devices(model, [&](const Device&) { return device; });
}

}  // namespace exportserde::inline EXPORTSERDE_ABI
