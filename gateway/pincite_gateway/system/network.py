"""Recognises this machine by any spelling of its address, without a DNS lookup."""

import ipaddress
import socket


def is_this_machine(host: str) -> bool:
    if host.lower().rstrip(".").rpartition(".")[2] == "localhost":
        return True
    try:
        address = ipaddress.ip_address(socket.getaddrinfo(host, None, flags=socket.AI_NUMERICHOST)[0][4][0])
    except OSError, ValueError:
        return False
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified
