"""What a caller may send. A request that fails here reaches no provider."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pincite_gateway.errors import InvalidRequest

Text = Annotated[str, Field(min_length=1)]
Tokens = Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1)]
Count = Annotated[int, Field(gt=0, lt=2**31)]
NOT_FOR_EMBEDDINGS = ("stream", "messages", "native_request")


class Body(BaseModel):
    """Other fields are forwarded, for the provider to judge."""

    model_config = ConfigDict(extra="allow", strict=True)

    model: Text = Field(description="An alias from the settings.")


class EmbeddingsBody(Body):
    model_config = ConfigDict(json_schema_extra={"propertyNames": {"not": {"enum": list(NOT_FOR_EMBEDDINGS)}}})

    input: Text | Annotated[list[Text], Field(min_length=1)] | Tokens | Annotated[list[Tokens], Field(min_length=1)] = (
        Field(description="A string, strings, token IDs, or lists of token IDs. None may be empty or mixed.")
    )
    encoding_format: Literal["float", "base64"] | None = Field(
        default=None, description="`float`, unless it is `base64`."
    )
    dimensions: Count | None = Field(default=None, description="A positive width that the model supports.")
    user: str | None = None


class ChatBody(Body):
    messages: list[dict[str, Any]] = Field(min_length=1, description="The conversation so far; not empty.")
    stream: bool | None = None
    max_tokens: Count | None = Field(default=None, description="Positive. Lowered to policy.max_output_tokens.")
    max_completion_tokens: Count | None = Field(default=None, description="Positive. Lowered likewise.")


AnyBody = TypeVar("AnyBody", bound=Body)


def validated(kind: type[AnyBody], body: dict[str, Any]) -> AnyBody:
    try:
        parsed = kind.model_validate(body)
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        rule = kind.model_fields[name].description or f"{problem['msg']}."
        raise InvalidRequest(
            f"`{name}` is {'missing' if problem['type'] == 'missing' else 'not valid'}. {rule}", param=name
        ) from None
    for name in NOT_FOR_EMBEDDINGS if kind is EmbeddingsBody else ():
        if name in body:
            raise InvalidRequest(
                f"`{name}` has no meaning for embeddings. Leave it out.", code="unsupported_parameter", param=name
            )
    return parsed
