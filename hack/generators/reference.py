"""The field reference of the manual."""

from __future__ import annotations

from collections.abc import Iterator

from generators.schema import GROUP, NOTICE, Node, Schema, default_text, shape


def linked(schema: Schema, text: str) -> str:
    return " ".join(
        f"[{word}](#{word.lower()})" if word in schema.types else word for word in text.split()
    )


def limits_text(node: Node) -> str:
    form = shape(node)[0]
    if "enum" in node:
        return " One of " + ", ".join(f"`{value}`" for value in node["enum"]) + "."
    if form in {"integer", "number"} and "min" in node and "max" in node:
        return f" From {node['min']:,} to {node['max']:,}."
    if form in {"list", "map"} and "max" in node:
        return f" At most {node['max']:,} entries."
    return ""


def reference_rows(schema: Schema, node: Node, prefix: str = "") -> Iterator[str]:
    for name, field in node.get("fields", {}).items():
        kind = linked(schema, field.get("type", "object"))
        kind += " or `false`" if field.get("orFalse") else ""
        kind += f" or `{field['orWord']}`" if "orWord" in field else ""
        default = "required" if field.get("required") else ""
        if text := default_text(field):
            default = f"`{text}`"
        doc = schema.resolve(field)["doc"] + limits_text(field)
        yield f"| `{prefix}{name}` | {kind} | {default} | {doc} |"
        yield from reference_rows(schema, field, f"{prefix}{name}.")


def reference(schema: Schema) -> str:
    lines = [
        f"<!-- {NOTICE} -->",
        "# Field reference",
        "",
        "This page describes every field of Pawl's objects. `kubectl explain` shows the same text:",
        "",
        "```console",
        "$ kubectl explain workflow.spec.steps.retry.limit",
        "...",
        "DESCRIPTION:",
        "    Retries after the step's own failures. Default: `0`.",
        "```",
        "",
        f"The API `{GROUP}/v1` has these kinds:",
        "",
        *(f"- {linked(schema, name)}" for name in schema.kinds),
        "",
        "kubectl refuses a misspelt field. If another client does not ask for strict validation,",
        "the API server drops the field with only a warning. Check that client's files with",
        "[`kubectl pawl lint`](plugin.md#lint).",
    ]
    for name, node in schema.types.items():
        lines += ["", f"## {name}", "", node["doc"] + limits_text(node)]
        if short := node.get("resource", {}).get("shortNames"):
            lines[-1] += f" Short name: `{short[0]}`."
        if "include" in node:
            included = linked(schema, " and ".join(node["include"]))
            omitted = " and ".join(f"`{key}`" for key in node.get("without", []))
            lines += ["", f"It has the fields of {included}{omitted and ', but for '}{omitted}."]
        if "fields" in node:
            lines += ["", "| Field | Type | Default | Meaning |", "|---|---|---|---|"]
            lines += reference_rows(schema, node)
    return "\n".join(lines) + "\n"
