"""Every public declaration of the C++ headers."""

import re

from cxxheaderparser.simple import parse_string
from support.building import ROOT

from codegen.__main__ import render
from codegen.schema import load_schema

# The members from this comment to the end of their section are not public.
OWN_USE = re.compile(r"^  // For Argand's own use\.$", re.MULTILINE)


def signature(function):
    # A parameter's name is no part of a C++ interface.
    parameters = ", ".join(
        given.type.format() + (f"={given.default.format()}" if given.default else "")
        for given in function.parameters
    )
    marks = [mark for mark in ("const", "static", "explicit") if getattr(function, mark, False)]
    marks += ["deleted"] * function.deleted + ["constexpr"] * function.constexpr
    result = [f"-> {function.return_type.format()}"] if function.return_type else []
    return " ".join([f"{function.name.format()}({parameters})", *marks, *result])


def name_of(declared):
    return declared.typename.segments[-1].format()


def of_class(path, scope):
    path = f"{path}::{name_of(scope.class_decl)}"
    yield path
    for base in scope.class_decl.bases:
        yield f"{path} derives from {base.typename.format()}"
    for method in scope.methods:
        if method.access == "public":
            yield f"{path}::{signature(method)}"
    # Aggregates are initialised in order, so new fields go last.
    fields = [field for field in scope.fields if field.access == "public"]
    for place, field in enumerate(fields):
        default = f" = {field.value.format()}" if field.value else ""
        yield f"{path}::{field.name} is field {place}: {field.type.format()}{default}"
    yield from (f"{path}: friend {signature(friend.fn)}" for friend in scope.friends if friend.fn)
    yield from (f"{path}: using {used.typename.format()}" for used in scope.using)


def of_namespace(path, scope):
    yield from (f"{path}::{signature(function)}" for function in scope.functions)
    yield from (f"{path}::{one.name.format()}: {one.type.format()}" for one in scope.variables)
    for alias in scope.using_alias:
        meaning = alias.type.format()
        yield f"{path}::{alias.alias}" + ("" if "detail::" in meaning else f" is {meaning}")
    yield from (f"{path}::{name_of(used)}" for used in scope.using)
    for enum in scope.enums:
        yield from (f"{path}::{name_of(enum)}::{value.name}" for value in enum.values)
    for inner in scope.classes:
        yield from of_class(path, inner)
    for name, inner in scope.namespaces.items():
        if name != "detail":
            yield from of_namespace(f"{path}::{name}".lstrip(":"), inner)
        elif inner.classes and name_of(inner.classes[0].class_decl) == "SmallVector":
            yield from of_class(f"{path}::Shape is detail", inner.classes[0])


def declarations(text):
    text = OWN_USE.sub("private:", text)
    text = re.sub(r"^#(.*\\\n)*.*|ARGAND_API|ARGAND_CLOSED_FORMS;", "", text, flags=re.MULTILINE)
    return list(of_namespace("", parse_string(text).namespace))


def lines():
    headers = {path.name: path.read_text() for path in ROOT.glob("include/argand/*.h")}
    headers["ops.h"] = dict(render(load_schema(ROOT / "ops"), []))["include/argand/ops.h"]
    # Only argand.h and pointwise.h are for users to include; declarations may move among the rest.
    reached, waiting = set(), ["argand.h", "pointwise.h"]
    yield from (f"#include <argand/{name}>" for name in waiting)
    while waiting:
        if (name := waiting.pop()) not in reached:
            reached.add(name)
            waiting += re.findall(r'#include "argand/(.+)"', headers[name])
            yield from declarations(headers[name])
