"""The server's description of itself."""

from __future__ import annotations

import edgeinfer
from edgeinfer.api import Json

_TEXT, _WHOLE, _NUMBER, _FLAG = ({"type": each} for each in ("string", "integer", "number", "boolean"))
_SCORE = {"type": "number", "minimum": 0, "maximum": 1}
_PICTURE = {"type": "string", "format": "binary"}
_REFUSALS = {
    "400": "The picture is missing or unreadable, or a field is wrong.",
    "401": "The key is missing or wrong.",
    "404": "There is no such model.",
    "413": "The picture has too many bytes or pixels.",
    "500": "The model has failed.",
    "503": "Too many pictures are waiting.",
}


def description() -> Json:
    query = [{"name": name, "in": "query", "schema": each} for name, each in (("model", _TEXT), ("threshold", _SCORE))]
    record = _object(id=_TEXT, source=_TEXT, time=_TEXT, width=_WHOLE, height=_WHOLE, latency_ms=_NUMBER)
    record["properties"]["results"] = _object(model={"type": "object"})
    box = _object(label=_TEXT, confidence=_SCORE, x_min=_WHOLE, y_min=_WHOLE, x_max=_WHOLE, y_max=_WHOLE)
    boxes = _json(_object(success=_FLAG, count=_WHOLE, predictions=_list(box)))
    fields: Json = {"min_confidence": _SCORE, "api_key": _TEXT}
    name = [{"name": "name", "in": "path", "required": True, "schema": _TEXT}]
    models = _json(_object(models=_list(_object(name=_TEXT, kind=_TEXT))))
    return {
        "openapi": "3.0.3",
        "info": {"title": "edgeinfer", "version": edgeinfer.__version__},
        "components": {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
        "security": [{"key": []}, {}],
        "paths": {
            "/predict": _for_a_picture("The record for a picture.", _json(record), query),
            "/draw": _for_a_picture("The picture with its result drawn.", {"image/jpeg": {"schema": _PICTURE}}, query),
            "/v1/vision/detection": _for_a_picture("The first detector's boxes, as in DeepStack.", boxes, [], **fields),
            "/v1/vision/custom/{name}": _for_a_picture("That detector's boxes.", boxes, name, **fields),
            "/v1/vision/custom/list": {"post": _giving("The detectors.", _json(_object(models=_list(_TEXT))))},
            "/models": {"get": _giving("The models. The first is the default.", models)},
            "/healthz": {"get": _giving("With 503 if not ok.", _json(_object(ok=_FLAG, problems=_list(_TEXT))))},
            "/metrics": {"get": _giving("For Prometheus.", {"text/plain": {"schema": _TEXT}})},
        },
    }


def _for_a_picture(summary: str, content: Json, parameters: list[Json], **fields: Json) -> Json:
    operation, refusal = _giving(summary, content), _json(_object(success=_FLAG, error=_TEXT))
    operation["responses"] |= {status: {"description": text, "content": refusal} for status, text in _REFUSALS.items()}
    bodies = {"multipart/form-data": {"schema": _object(image=_PICTURE, **fields)}, "image/*": {"schema": _PICTURE}}
    return {"post": operation | {"parameters": parameters, "requestBody": {"required": True, "content": bodies}}}


def _giving(summary: str, content: Json) -> Json:
    return {"summary": summary, "responses": {"200": {"description": summary, "content": content}}}


def _json(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}


def _object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties}


def _list(items: Json) -> Json:
    return {"type": "array", "items": items}
