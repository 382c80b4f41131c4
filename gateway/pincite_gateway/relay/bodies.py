"""Validates a caller's request, so that an invalid one reaches no provider."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pincite_gateway.errors import InvalidRequest

Text = Annotated[str, Field(min_length=1)]
Tokens = Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1)]
Count = Annotated[int, Field(gt=0, lt=2**31)]
NOT_FOR_EMBEDDINGS = ("stream", "messages", "native_request")
_CAPPED = "Give a positive number. It is capped at policy.max_output_tokens."


class Body(BaseModel):
    """Other fields are forwarded, for the provider to judge."""

    model_config = ConfigDict(extra="allow", strict=True)

    model: Text = Field(description="Give an alias from the settings.")


class EmbeddingsBody(Body):
    model_config = ConfigDict(json_schema_extra={"propertyNames": {"not": {"enum": list(NOT_FOR_EMBEDDINGS)}}})

    input: Text | Annotated[list[Text], Field(min_length=1)] | Tokens | Annotated[list[Tokens], Field(min_length=1)] = (
        Field(description="Give a string, strings, token IDs, or lists of token IDs. None may be empty or mixed.")
    )
    encoding_format: Literal["float", "base64"] | None = Field(None, description="Give `float` (default) or `base64`.")
    dimensions: Count | None = Field(None, description="Give a positive width that the model supports.")
    user: str | None = None


class ChatBody(Body):
    messages: list[dict[str, Any]] = Field(
        min_length=1, description="Give the conversation so far, which must not be empty."
    )
    stream: bool | None = None
    max_tokens: Count | None = Field(None, description=_CAPPED)
    max_completion_tokens: Count | None = Field(None, description=_CAPPED)


def validated(kind: type[Body], body: dict[str, Any]) -> Body:
    try:
        parsed = kind.model_validate(body)
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        rule = kind.model_fields[name].description or f"{problem['msg']}."
        fault = "missing" if problem["type"] == "missing" else "not valid"
        raise InvalidRequest(f"`{name}` is {fault}. {rule}", param=name) from None
    for name in NOT_FOR_EMBEDDINGS if kind is EmbeddingsBody else ():
        if name in body:
            message = f"`{name}` has no meaning for embeddings. Leave it out."
            raise InvalidRequest(message, code="unsupported_parameter", param=name)
    return parsed
