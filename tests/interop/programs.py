"""Questions about a program that PyTorch has loaded."""

import torch


def calls(program):
    """The calls of all graphs, without the `getitem` nodes that a file does not have."""
    graphs = [m.graph for m in program.graph_module.modules() if isinstance(m, torch.fx.GraphModule)]
    nodes = [node for graph in graphs for node in graph.nodes if node.op == "call_function"]
    return [node for node in nodes if node.target.__name__ != "getitem"]


def targets(program):
    return [str(node.target) for node in calls(program)]


def mutating_calls(program):
    operators = [node.target for node in calls(program) if isinstance(node.target, torch._ops.OpOverload)]
    return [str(op) for op in operators if op._schema.is_mutable]
