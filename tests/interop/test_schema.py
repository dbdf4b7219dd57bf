"""Our schema and codecs against PyTorch's schema and JSON writer, and against Apache Thrift."""

import dataclasses
import enum
import json
import re
import types
import typing

import pytest
from harness import drive, run
from torch._export.serde import schema, serialize
from torch._export.serde.union import _Union

CLASSES = {
    name: cls for name, cls in vars(schema).items() if isinstance(cls, type) and cls.__module__ == schema.__name__
}


def spelling(hint):
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return f"Optional[{spelling(arguments[0])}]"
    if origin is list:
        return f"List[{spelling(arguments[0])}]"
    if origin is dict:
        return f"Dict[{spelling(arguments[0])}, {spelling(arguments[1])}]"
    return hint if isinstance(hint, str) else hint.__name__


def description(cls):
    hints = typing.get_type_hints(cls, vars(schema), include_extras=True)
    members = []
    for field in dataclasses.fields(cls):
        hint, number = typing.get_args(hints[field.name])
        member = {"name": field.name, "id": number, "type": spelling(hint)}
        if field.default_factory is not dataclasses.MISSING:
            member["default"] = field.default_factory()
        elif field.default is not dataclasses.MISSING and not issubclass(cls, _Union):
            member["default"] = field.default
        members.append(member)
    return {"kind": "union" if issubclass(cls, _Union) else "struct", "members": members}


def test_every_name_id_type_and_default_is_pytorchs():
    assert schema.SCHEMA_VERSION == (8, 20)
    theirs = {name: description(cls) for name, cls in CLASSES.items() if dataclasses.is_dataclass(cls)}
    assert json.loads(drive("schema")) == theirs


def test_every_enumerator_is_pytorchs():
    ours = {
        name: {word: int(number) for word, number in re.findall(r"(\w+) = (\d+)", body)}
        for name, body in re.findall(r"enum (\w+) \{(.*?)\}", drive("idl", "plain"), re.DOTALL)
    }
    theirs = {name: {e.name: e.value for e in cls} for name, cls in CLASSES.items() if issubclass(cls, enum.Enum)}
    assert ours == theirs


def test_random_programs_are_written_as_pytorch_writes_them(tmp_path):
    drive("random-programs", tmp_path, 40)
    for number in range(40):
        ours = (tmp_path / f"{number}.json").read_bytes()
        assert serialize._to_json_bytes(serialize._bytes_to_dataclass(schema.ExportedProgram, ours)) == ours


@pytest.mark.parametrize("form", ["plain", "structured", "sample"])
def test_thrifts_compiler_accepts_the_idl(tmp_path, form):
    (tmp_path / "ours.thrift").write_text(drive("idl", form))
    run("thrift", "-strict", "--gen", "json", "-out", tmp_path, tmp_path / "ours.thrift")
    names = {struct["name"] for struct in json.loads((tmp_path / "ours.json").read_text())["structs"]}
    assert ("Everything" if form == "sample" else "ExportedProgram") in names
