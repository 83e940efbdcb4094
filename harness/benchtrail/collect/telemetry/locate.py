"""Whether a server runs on this machine, so that this machine's GPUs may be credited to it."""

from __future__ import annotations

import socket
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

import psutil

from benchtrail.collect.target import Target

_TUNNELS = ("ssh", "sshd", "autossh", "kubectl", "socat", "cloudflared")


@dataclass(frozen=True)
class Location:
    elsewhere: str = ""
    """Why the server is taken to be on another host; empty if it is on this one."""
    pid: int | None = None


def locate(target: Target, same_host: bool | None) -> Location:
    if same_host is False:
        return Location("the server is on another host")
    address = urlsplit(target.url)
    if not (same_host or target.pid or target.local or _is_this_machine(address.hostname or "")):
        return Location("the server is on another host")
    if target.pid:
        return Location(pid=target.pid)
    default_port = 443 if address.scheme == "https" else 80
    with suppress(psutil.Error):
        if listener := _listener(address.port or default_port):
            return _location_of(listener, same_host)
    return Location()


def _location_of(listener: psutil.Process, same_host: bool | None) -> Location:
    name = listener.name().removesuffix(".exe")
    if name in _TUNNELS and not same_host:
        return Location(f"the server is behind a tunnel ({name}), so probably on another host")
    # Docker's proxy listens for an engine that is on this machine, but is not that engine.
    if name in _TUNNELS or name == "docker-proxy":
        return Location()
    return Location(pid=listener.pid)


def _is_this_machine(host: str) -> bool:
    local_addresses: set[str] = set()
    for interface in psutil.net_if_addrs().values():
        local_addresses.update(address.address for address in interface)
    try:
        resolved = socket.getaddrinfo(host, None)
    except (OSError, UnicodeError):
        return False
    return any(socket_address[0] in local_addresses for *_, socket_address in resolved)


def _listener(port: int) -> psutil.Process | None:
    for connection in psutil.net_connections("tcp"):
        listens = connection.status == psutil.CONN_LISTEN and connection.laddr[1:] == (port,)
        if listens and connection.pid:
            return psutil.Process(connection.pid)
    return None
