"""The routes and schemas of an OpenAPI document, as entries of a surface."""

import json

from tests.release.surface import Member, choice, reference


def describe_api(document):
    entries = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            entries[f"route {method.upper()} {path}"] = {"takes": _inputs(operation), "gives": _answers(operation)}
    for name, schema in document["components"]["schemas"].items():
        entries[f"schema {name}"] = {"fields": fields_of(schema)}
    return entries


def fields_of(schema):
    required = schema.get("required", ())
    return {name: _member(field, name in required) for name, field in schema.get("properties", {}).items()}


def _inputs(operation):
    inputs = {
        f"{each['in']} {each['name']}": _member(each["schema"], each.get("required", False))
        for each in operation.get("parameters", ())
    }
    if body := operation.get("requestBody"):
        forms = [{media: [_types(content["schema"])]} for media, content in body["content"].items()]
        inputs["body"] = Member.of(forms, required=body.get("required", False))
    return inputs


def _answers(operation):
    answers = {}
    for status, response in sorted(operation["responses"].items()):
        if "content" not in response:
            answers[f"{status} empty"] = Member.of([])
        for media, content in response.get("content", {}).items():
            answers[f"{status} {media}"] = Member.of(_types(content.get("schema", {})))
    return answers


def _member(schema, required):
    return Member.of(_types(schema), required=required, default=schema.get("default"))


def _types(schema):
    if "$ref" in schema:
        return [reference(f"schema {schema['$ref'].rpartition('/')[2]}")]
    if union := schema.get("anyOf") or schema.get("oneOf"):
        return [each for alternative in union for each in _types(alternative)]
    if "const" in schema:
        return [choice(schema["const"])]
    if "enum" in schema:
        return [choice(value) for value in schema["enum"]]
    if "prefixItems" in schema:
        return [{"tuple": [_types(item) for item in schema["prefixItems"]]}]
    if "items" in schema:
        return [{"array": [_types(schema["items"])]}]
    if isinstance(schema.get("additionalProperties"), dict):
        return [{"map": [_types(schema.get("propertyNames", {})), _types(schema["additionalProperties"])]}]
    if "properties" in schema:
        raise NotImplementedError(f"An object without a schema name cannot be kept: {json.dumps(schema)}")
    return [schema["type"]] if "type" in schema else []
