"""The monitor file's JSON Schema, for editors. `make schema` writes it to config/monitor.schema.json."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from psi_core.config.monitor import MonitorFile, PeriodSettings

_SCALAR = {"type": ["string", "number", "boolean", "null"]}


class _AsWritten(GenerateJsonSchema):
    """The models describe settings once they are read. This adds the shorter ways in which people may write them."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        read = super().function_before_schema(schema)
        match schema["function"]["function"].__name__:
            case "_listed":
                return {"anyOf": [read, read["items"]]}
            case "_category":
                return _SCALAR
            case "_switch":
                return {"anyOf": [read, {"type": "boolean"}]}
            case "_named_groups":
                return {"anyOf": [read, {"type": "array"}]}
        return read


def monitor_schema() -> dict[str, Any]:
    schema = MonitorFile.model_json_schema(schema_generator=_AsWritten)
    changeable = {key: schema["properties"][key] for key in PeriodSettings.model_fields}
    schema["$defs"]["Change"]["properties"] |= changeable
    schema["$defs"]["Change"]["additionalProperties"] = False
    # The others may come from the folder's shared settings.
    return {"$schema": _AsWritten.schema_dialect, **schema, "required": ["name"]}


if __name__ == "__main__":
    print(json.dumps(monitor_schema(), indent=2))
