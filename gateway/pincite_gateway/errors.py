"""Pincite's errors. Each message names the cause and the next step, and each class knows its HTTP status."""


class PinciteError(Exception):
    status = 500
    code = "internal_error"

    def __init__(
        self,
        message: str,
        *,
        code: str | None = None,
        param: str | None = None,
        status: int | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.param = param
        self.status = status or self.status
        self.retry_after = retry_after
        self.trace_id: str | None = None


class InvalidRequest(PinciteError):
    status = 400
    code = "invalid_request"


class InvalidField(InvalidRequest):
    """A field of an HTTP request has the wrong type or form. The message is the validator's."""


class InputRefused(InvalidRequest):
    """A provider refused the input that it was sent."""

    code = "provider_rejected"


class Unauthorized(PinciteError):
    status = 401
    code = "invalid_api_key"


class Forbidden(PinciteError):
    status = 403
    code = "forbidden"


class NotFound(PinciteError):
    status = 404
    code = "not_found"


class SpaceMismatch(PinciteError):
    """The vectors come from another model or space than those in the index."""

    status = 409
    code = "space_mismatch"


class TooLarge(PinciteError):
    status = 413
    code = "request_too_large"


class SettingsError(PinciteError):
    code = "invalid_settings"


class StoreError(PinciteError):
    code = "store_error"


class IndexDown(StoreError):
    """The index server cannot be used. Nothing is lost: the indexes catch up from the catalog when it is back."""

    status = 503
    code = "index_unavailable"


class Unavailable(PinciteError):
    """A model cannot be fetched, run or reached. Work that needs it can wait."""

    status = 503
    code = "model_unavailable"


class ProviderDown(Unavailable):
    """A provider cannot be reached, or answered 429 or 5xx. Another replica or a later try may succeed."""

    status = 502
    code = "provider_unavailable"


class ProviderFault(Unavailable):
    """A provider refused our key, or its reply was wrong. Trying again would not help."""

    status = 502
    code = "invalid_provider_response"
