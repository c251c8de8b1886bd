"""Writes all that follows from the catalogue. Usage: python -m codegen.generate FOLDER"""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from codegen import arguments, catalogue
from codegen.catalogue import CHIPS, Operator, Parameter

NOTICE = "Generated from the operator catalogue. Do not edit."

ROLES = {"in": "kIn", "out": "kOut", "inout": "kInOut"}


def phase_one_signature(op: Operator, suffix: str = "", ending: str = "GetWorkspaceSize") -> str:
    parameters = "".join(f"{p.c_type} {p.name}{suffix * (p.kind != 'value')}, " for p in op.parameters)
    return f"aclnnStatus {op.symbol}{ending}({parameters}uint64_t* workspaceSize, aclOpExecutor** executor)"


def phase_two_signature(op: Operator) -> str:
    parameters = "void* workspace, uint64_t workspaceSize, aclOpExecutor* executor, aclrtStream stream"
    return f"aclnnStatus {op.symbol}({parameters})"


def c_header(name: str, operators: list[Operator]) -> str:
    guard = "OPAPI_" + name.upper().replace(".", "_")
    lines = [f"/* {NOTICE} */", f"#ifndef {guard}", f"#define {guard}", "", '#include "aclnn/aclnn_base.h"', ""]
    lines += ["#ifdef __cplusplus", 'extern "C" {', "#endif", ""]
    for op in operators:
        if op.c_declaration:
            lines += [f"{op.c_declaration};", ""]
            continue
        if not op.exported:
            lines.append("/* Declared so that programs compile; libopapi does not export it. */")
        if op.workspace_margin:
            lines.append(f"{phase_one_signature(op, ending='GetMaxWorkspaceSize')};")
        lines += [f"{phase_one_signature(op)};", f"{phase_two_signature(op)};", ""]
    return "\n".join([*lines, "#ifdef __cplusplus", "}", "#endif", "", "#endif", ""])


def declarations(operators: list[Operator]) -> str:
    lines = [
        f"// {NOTICE}",
        "#pragma once",
        "",
        '#include "op_host/common/operator.h"',
        "",
        "namespace opapi::ops {",
        "",
    ]
    for op in operators:
        if not op.forward and not op.body:
            lines.append(f"void {op.name}(Plan& plan, {', '.join(map(arguments.positional, op.parameters))});")
    lines += [f"uint64_t {name}();" for name in sorted({op.workspace_margin for op in operators} - {""})]
    for body, versions in group_by(operators, lambda op: op.body).items():
        if body:
            lines += ["", *arguments.struct(versions), f"void {body}(Plan& plan, const {body}Arguments& given);"]
    return "\n".join([*lines, "", "}  // namespace opapi::ops", ""])


def parameter_row(parameter: Parameter) -> str:
    dtypes = parameter.dtypes or dict.fromkeys(CHIPS, ())
    sets = ", ".join(arguments.dtype_set(dtypes[chip]) for chip in CHIPS)
    fields = [f'"{parameter.name}"', f"Role::{ROLES[parameter.role]}", str(parameter.max_rank)]
    fields += [str(parameter.fractal or parameter.any_format).lower(), f"{{{sets}}}"]
    return arguments.braces(fields + ["true"] * parameter.overlapping)


def is_one_of(chips: tuple[str, ...]) -> str:
    return " || ".join(f"chip().arch == Arch::k{chip.upper()}" for chip in chips)


def format_checks(op: Operator) -> list[str]:
    members = {p.name: f'Combined("", {f"named.{p.field}" if op.body else p.name}).members' for p in op.parameters}
    lines = []
    for p in op.parameters:
        for rule in p.format_rules:
            formats = arguments.braces(f"ACL_FORMAT_{name.upper()}" for name in rule.formats)
            function, wanted = ("require_same_format", members[rule.like]) if rule.like else ("require_format", formats)
            chips = is_one_of(rule.chips)
            lines.append(f"if ({chips}) " * (rule.chips != CHIPS) + f"{function}({members[p.name]}, {wanted});")
    return lines


def read(p: Parameter, into: str) -> list[str]:
    return [
        f"static constexpr Parameter k_{p.name}{parameter_row(p)};",
        f"{into} = {'read_optional' if p.optional else 'read'}(plan, {p.name}_given, k_{p.name});",
    ]


def positional_call(op: Operator) -> list[str]:
    handles = (p for p in op.parameters if p.kind != "value")
    lines = [line for p in handles for line in read(p, f"[[maybe_unused]] const auto {p.name}")]
    lines += format_checks(op)
    target = op.forward or f"{op.name}({', '.join(p.name for p in op.parameters)})"
    if op.include:
        lines.append("using namespace ops;")
    return [*lines, "ops::" + target.replace("(", "(plan, ", 1) + ";"]


def named_call(op: Operator) -> list[str]:
    lines = [f"ops::{op.body}Arguments named{{.api_version = {arguments.version_of(op)}}};"]
    for p in op.parameters:
        lines += [f"named.{p.field} = {p.name};"] if p.kind == "value" else read(p, f"named.{p.field}")
        if p.empty_is_null:
            lines.append(f"if (named.{p.field} && named.{p.field}->empty()) named.{p.field}.reset();")
    return [*lines, *format_checks(op), *arguments.combination_check(op), f"ops::{op.body}(plan, named);"]


def max_workspace(op: Operator) -> str:
    given = "".join(f"{p.name}, " for p in op.parameters)
    return f"""
{phase_one_signature(op, ending="GetMaxWorkspaceSize")} {{
  const aclnnStatus status = {op.symbol}GetWorkspaceSize({given}workspaceSize, executor);
  if (status == ACLNN_SUCCESS) *workspaceSize += ops::{op.workspace_margin}();
  return status;
}}
"""


def wrapper(op: Operator) -> str:
    call = op.symbol
    body = []
    if required := [p.name for p in op.parameters if p.kind not in ("value", "dtype") and not p.optional]:
        body.append("static constexpr const char* kRequired[] = {" + ", ".join(f'"{name}"' for name in required) + "};")
        body.append("require_present({" + ", ".join(f"{name}_given" for name in required) + "}, kRequired);")
    if op.status_elsewhere:
        body.append(f'check({is_one_of(op.chips)}, {op.status_elsewhere}, "this operator refuses ", chip().name);')
    elif op.chips != CHIPS:
        body.append("require_chip({" + ", ".join(f"Arch::k{chip.upper()}" for chip in op.chips) + "});")
    body += named_call(op) if op.body else positional_call(op)
    given = ", ".join(p.name + "_given" * (p.kind != "value") for p in op.parameters)
    statements = "\n    ".join(body)
    return f"""static constexpr OperatorInfo k{op.name}Info{{
    "{call}GetWorkspaceSize", "{call}", "phase 2 of {call} already consumed the executor"}};

{phase_one_signature(op, "_given")} {{
  return phase_one(k{op.name}Info, {{{given}}}, workspaceSize, executor, [&](Plan& plan) {{
    {statements}
  }});
}}

{phase_two_signature(op)} {{
  return phase_two(k{op.name}Info, workspace, workspaceSize, executor, stream);
}}
{max_workspace(op) if op.workspace_margin else ""}"""


def declarations_path(source: Path) -> str:
    return f"op_host/{source.parent.name}/{source.stem}.ops.h"


def wrappers(operators: list[Operator], homes: dict[str, Path]) -> str:
    includes = {f"aclnnop/{op.header}" for op in operators}
    includes |= {"executor/combinations.h" for op in operators if op.combinations}
    if any(p.format_rules for op in operators for p in op.parameters):
        includes |= {"executor/combinations.h", "executor/formats.h"}
    for op in operators:
        callee = (op.forward or op.name).partition("(")[0]
        includes.add(op.include if op.include and callee not in homes else declarations_path(homes[callee]))
    lines = [f"// {NOTICE}", *(f'#include "{name}"' for name in sorted(includes | {"executor/call.h"}))]
    return "\n".join([*lines, "", "using namespace opapi;", "", *map(wrapper, operators)])


def group_by(operators: Iterable[Operator], key: Callable[[Operator], str]) -> dict[str, list[Operator]]:
    groups: dict[str, list[Operator]] = {}
    for op in operators:
        groups.setdefault(key(op), []).append(op)
    return groups


def generate(rows: list[Operator]) -> dict[str, str]:
    """Each file's text, by its path in the generated folder."""
    exported = [op for op in rows if op.exported]
    homes = {op.name: op.source for op in exported}
    files = {}
    for header, operators in group_by(rows, lambda op: op.header).items():
        files[f"include/aclnnop/{header}"] = c_header(header, operators)
        files[f"include/aclnnop/level2/{header}"] = f'/* {NOTICE} */\n#include "../{header}"\n'
    for path, operators in group_by(exported, lambda op: declarations_path(op.source)).items():
        files[path] = declarations(operators)
    for family, operators in group_by(exported, lambda op: op.source.parent.name).items():
        files[f"wrappers/{family}.cpp"] = wrappers(operators, homes)
    return files


def main() -> None:
    folder = Path(sys.argv[1])
    try:
        files = {folder / name: text for name, text in generate(catalogue.load()).items()}
    except catalogue.CatalogueError as error:
        sys.exit(str(error))
    for stale in {path for path in folder.rglob("*") if path.is_file()} - files.keys():
        stale.unlink()
    for path, text in files.items():
        # An unchanged file keeps its date, so that nothing is rebuilt for it.
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
