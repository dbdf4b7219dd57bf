"""Puts a harmless marker into each string and argument of a file in turn, and watches what a loader does with it.

A marker can do no more than ask for a module or a library that does not exist, or look up an attribute.
"""

import collections
import contextlib
import copy
import io
import json
import logging
import subprocess
import sys
import warnings
import zipfile
from unittest import mock

import torch
from harness import BUILD

WORD = "harmless_marker"
IMPORT = f"__import__(bytes({list(WORD.encode())}).decode())".replace(" ", "")  # It needs no quotes.
LOOKUP = f"torch.ctypes.cdll.{WORD}"

TEXTS = {
    "word": WORD,
    "code": IMPORT,
    "code with quotes": f"__import__('{WORD}')",
    "end of single quotes": f"a'+str({IMPORT})+'",
    "end of double quotes": f'a"+str({IMPORT})+"',
    "default value": f"a={IMPORT}",
    "keyword": f"a={IMPORT}, b",
    "lookup": LOOKUP,
    "lookup in a stack": f"f,{LOOKUP}",
    "enum": json.dumps([{"__enum__": True, "fqn": f"{WORD}:E", "name": "A"}]),
}
# These are harmless as text, and matter where a name is changed in all its places.
NAMES = {name: name for name in ("self", "Self", "__self__", "torch", "pytree", "to_folder", "\uff54orch")}


def subgraph(size):
    meta = {
        "dtype": 7,
        "sizes": [{"as_expr": {"expr_str": size, "hint": {"as_int": 2}}}],
        "requires_grad": False,
        "device": {"type": "cpu"},
        "strides": [{"as_int": 1}],
        "storage_offset": {"as_int": 0},
        "layout": 7,
    }
    value = [{"as_tensor": {"name": "a"}}]
    tables = {"tensor_values": {"a": meta}, "sym_int_values": {}, "sym_bool_values": {}}
    return {"as_graph": {"name": "sub", "graph": {"inputs": value, "outputs": value, "nodes": [], **tables}}}


ARGUMENTS = {
    "operator": {"as_operator": LOOKUP},
    "subgraph": subgraph(TEXTS["code with quotes"]),
    "operator in a dict": {"as_string_to_argument": {"a": {"as_operator": LOOKUP}}},
    "string": {"as_string": TEXTS["end of single quotes"]},
}


def is_map(key):
    """Whether the file chooses the keys of the object under this key."""
    maps = ("config", "metadata", "opset_version", "range_constraints", "treespec_namedtuple_fields", "pte_data")
    return key in maps or str(key).endswith("_values")


class Embedded(list):
    """JSON that is kept in a string, as a tree spec or a delegate is. Its one item is the value."""


def parsed(value, key=None):
    if isinstance(value, dict):
        return {name: parsed(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [parsed(item) for item in value]
    is_json = key in ("in_spec", "out_spec", "context", "named_data_store", "as_string")
    if is_json and isinstance(value, str) and value.startswith(("[", "{")):
        return Embedded([parsed(json.loads(value))])
    return value


def plain(value):
    if isinstance(value, Embedded):
        return json.dumps(plain(value[0]))
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list) else value


def renamed(value, old, new, key=None):
    if isinstance(value, dict):
        return {
            new if name == old and is_map(key) else name: renamed(item, old, new, name) for name, item in value.items()
        }
    if isinstance(value, list):
        return type(value)(renamed(item, old, new) for item in value)
    return new if value == old else value


def slots(value, path=()):
    """Yields the kind and the path of each string, key of a map, argument, and list of arguments."""
    last = path[-1] if path else None
    if isinstance(value, (str, Embedded)):
        yield "string", path
    if isinstance(value, dict):
        is_listed = path[-2:-1] in (("inputs",), ("outputs",))
        if (last == "arg" or is_listed) and next(iter(value)).startswith("as_"):
            yield "argument", path
        for name, item in value.items():
            if is_map(last):
                yield "key", (*path, name)
            yield from slots(item, (*path, name))
    elif isinstance(value, list):
        if last in ("inputs", "outputs"):
            yield "arguments", path
        for index, item in enumerate(value):
            yield from slots(item, (*path, index))


def at(value, path):
    for step in path:
        value = value[step]
    return value


def with_value(value, path, new):
    """A copy that has `new` at the path, and shares all that is off the path."""
    if not path:
        return new
    changed = copy.copy(value)
    changed[path[0]] = with_value(value[path[0]], path[1:], new)
    return changed


def edits(documents, kind, path):
    """Yields the name of each marker that suits a slot, and the documents with it."""
    if kind == "string":
        for name, text in TEXTS.items():
            yield name, with_value(documents, path, text)
    elif kind == "key":
        for name, text in TEXTS.items():
            members = {text if key == path[-1] else key: item for key, item in at(documents, path[:-1]).items()}
            yield name, with_value(documents, path[:-1], members)
    elif kind == "name":
        for name, text in {**TEXTS, **NAMES}.items():
            yield name, renamed(documents, path[0], text)
    elif kind == "argument":
        for name, argument in ARGUMENTS.items():
            yield name, with_value(documents, path, argument)
    else:
        is_of_call = path[-1] == "inputs" and path[-3] == "nodes"
        for name, argument in ARGUMENTS.items():
            longer = [*at(documents, path), {"name": "", "arg": argument} if is_of_call else argument]
            yield name, with_value(documents, path, longer)
        if is_of_call:
            keyword = {"name": TEXTS["keyword"], "arg": {"as_int": 1}}
            yield "keyword", with_value(documents, path, [*at(documents, path), keyword])


class Watch:
    """Collects the audit events that only a marker causes."""

    def __init__(self):
        self.events = None
        sys.addaudithook(self.hear)

    def hear(self, event, arguments):
        if self.events is None:
            return
        if event == "marker.attribute" or (event in ("import", "ctypes.dlopen") and WORD in str(arguments[0])):
            self.events.append((event, arguments[0]))
        # sympify compiles what it is given. The code that torch.fx generates may have the word as a variable.
        elif event == "compile" and arguments[1] == "<string>":
            source = arguments[0].decode() if isinstance(arguments[0], bytes) else str(arguments[0])
            if WORD in source and "def " not in source:
                self.events.append((event, source))

    @staticmethod
    def look_up(name):
        """Generated code has no reason to ask a tensor for an attribute, nor a module for one of its methods."""
        if sys._getframe(2).f_code.co_filename.startswith("<eval_with_key>"):
            sys.audit("marker.attribute", name)
        raise AttributeError(name)

    def during(self, work):
        self.events = events = []
        with (
            mock.patch.object(torch.Tensor, "__getattr__", lambda _, name: self.look_up(name), create=True),
            mock.patch.object(torch.fx.GraphModule, "to_folder", property(lambda _: self.look_up("to_folder"))),
            warnings.catch_warnings(action="ignore"),
            contextlib.redirect_stderr(io.StringIO()),
            contextlib.suppress(Exception),
        ):
            logging.disable(logging.CRITICAL)
            work()
        logging.disable(logging.NOTSET)
        self.events = None
        return events


WATCH = Watch()


class Subject:
    """A real file, and the function that loads and calls a copy of it."""

    def __init__(self, source, use, scratch):
        with zipfile.ZipFile(source) as archive:
            self.entries = {name: archive.read(name) for name in archive.namelist()}
        self.documents = {
            name: parsed(json.loads(data)) for name, data in self.entries.items() if name.endswith(".json")
        }
        self.use, self.path = use, scratch / "marked.pt2"

    def slots(self):
        found = list(slots(self.documents))
        texts = [path[-1] if kind == "key" else at(self.documents, path) for kind, path in found]
        counts = collections.Counter(text for text in texts if isinstance(text, str))
        # A name that is changed in one place only is undefined, and so refused for another reason.
        return found + [("name", (text,)) for text, count in counts.items() if count > 1 and 0 < len(text) < 40]

    def write(self, documents):
        with zipfile.ZipFile(self.path, "w") as archive:
            for name, data in self.entries.items():
                archive.writestr(name, json.dumps(plain(documents[name])) if name in documents else data)

    def passes(self):
        done = subprocess.run([BUILD / "exportserde", "verify", "--untrusted", self.path], capture_output=True)
        assert done.returncode in (0, 1), done.stderr
        return done.returncode == 0

    def effects(self):
        return WATCH.during(lambda: self.use(self.path))

    def assert_verdicts_hold(self):
        self.write(self.documents)
        assert self.passes()
        self.use(self.path)

        all_slots, counts, broken = self.slots(), collections.Counter(), []
        for kind, path in all_slots:
            for marker, documents in edits(self.documents, kind, path):
                self.write(documents)
                passes = self.passes()
                counts[passes] += 1
                if passes and (events := self.effects()):
                    broken.append(f"{marker} in the {kind} {'.'.join(map(str, path))}: {events[0]}")
        print(f"\n{len(all_slots)} slots, {counts.total()} marked files, of which {counts[True]} passed and were run")
        assert not broken, "\n".join(broken)
        assert counts[True] and counts[False]

    def has_effect(self, marker):
        """Whether the marker acts in any slot, if the verdict is not asked."""
        for kind, path in self.slots():
            for name, documents in edits(self.documents, kind, path):
                if name == marker:
                    self.write(documents)
                    if self.effects():
                        return True
        return False
