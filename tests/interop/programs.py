"""Questions about a program that PyTorch has loaded."""

import torch
from torch._export.serde import serialize

ENUMS = {
    "as_scalar_type": serialize._SERIALIZE_TO_TORCH_DTYPE,
    "as_layout": serialize._SERIALIZE_TO_TORCH_LAYOUT,
    "as_memory_format": serialize._SERIALIZE_TO_TORCH_MEMORY_FORMAT,
}


def calls(program):
    """The calls of all graphs, without the `getitem` nodes that a file does not have."""
    graphs = [m.graph for m in program.graph_module.modules() if isinstance(m, torch.fx.GraphModule)]
    nodes = [node for graph in graphs for node in graph.nodes if node.op == "call_function"]
    return [node for node in nodes if node.target.__name__ != "getitem"]


def modules(node):
    """The path and class of each real module around a call."""
    return [frame for frame in node.meta.get("nn_module_stack", {}).values() if "metadata_hook" not in frame[1]]


def targets(program):
    return [str(node.target) for node in calls(program)]


def mutating_calls(program):
    operators = [node.target for node in calls(program) if isinstance(node.target, torch._ops.OpOverload)]
    return [str(op) for op in operators if op._schema.is_mutable]


def python_value(argument):
    """What an argument of the export schema stands for. A reference to a value becomes `%` and its name."""
    [(tag, value)] = argument.items()
    if tag == "as_none":
        return None
    if tag in ("as_tensor", "as_graph"):
        return "%" + value["name"]
    if tag == "as_name":
        return "%" + value
    if tag == "as_tensors":
        return ["%" + item["name"] for item in value]
    if tag.startswith(("as_sym_", "as_optional_")):
        return [python_value(item) for item in value] if isinstance(value, list) else python_value(value)
    if tag == "as_device":
        return torch.device(value["type"], value["index"])
    if tag in ENUMS:
        return ENUMS[tag][value]
    return float(value) if tag == "as_float" else value


def default_of(argument):
    """The default of an argument of an operator's schema, which gives enums as numbers."""
    value, kind = argument.default_value, str(argument.real_type)
    if value is not None and "ScalarType" in kind:
        return {4: torch.int64, 6: torch.float32}[value]
    if value is not None and "MemoryFormat" in kind:
        return {0: torch.contiguous_format}[value]
    return value
