"""Reads a request's body, and stops as soon as it is too large, whether it is sent plain, chunked or compressed."""

import zlib

from starlette.requests import Request

from pincite_gateway.errors import InvalidRequest, TooLarge
from pincite_gateway.settings import Policy

_ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS


def check_size(size: int, policy: Policy, setting: str) -> None:
    if size > (limit := getattr(policy, setting)):
        raise TooLarge(f"The body is over the limit of {limit} bytes. Send less, or raise policy.{setting}.")


async def read_body(request: Request, policy: Policy, setting: str) -> bytes:
    check_size(int(request.headers.get("content-length", 0)), policy, setting)
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip", "deflate"):
        raise InvalidRequest("The body may be sent plain, or with Content-Encoding gzip or deflate.", status=415)
    inflater = None if encoding == "identity" else zlib.decompressobj(_ZLIB_OR_GZIP)
    body, received = bytearray(), 0
    try:
        async for piece in request.stream():
            received += len(piece)
            body += inflater.decompress(piece, getattr(policy, setting) + 1 - len(body)) if inflater else piece
            check_size(max(received, len(body)), policy, setting)
        if inflater and (not inflater.eof or inflater.unused_data):
            raise zlib.error
    except zlib.error:
        raise InvalidRequest(f"The body is not one whole {encoding} stream. Check its Content-Encoding.") from None
    return bytes(body)
