"""Pincite's errors. Each message names the cause and the next step, and each class knows its HTTP status."""


class PinciteError(Exception):
    """Anything that Pincite refuses or cannot do."""

    status = 500
    code = "internal_error"

    def __init__(self, message: str, *, code: str | None = None, param: str | None = None) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.param = param


class InvalidRequest(PinciteError):
    status = 400
    code = "invalid_request"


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
    """Vectors from one embedding space met the index of another."""

    status = 409
    code = "space_mismatch"


class TooLarge(PinciteError):
    status = 413
    code = "request_too_large"


class Busy(PinciteError):
    status = 429
    code = "server_busy"


class SettingsError(PinciteError):
    code = "invalid_settings"


class StoreError(PinciteError):
    code = "store_error"


class Unavailable(PinciteError):
    """A model cannot be fetched, run or reached. Work that needs it can wait."""

    status = 503
    code = "model_unavailable"
