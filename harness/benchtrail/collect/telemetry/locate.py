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
    if not (same_host or target.pid or target.local or _is_own(address.hostname or "")):
        return Location("the server is on another host")
    if target.pid:
        return Location(pid=target.pid)
    with suppress(psutil.Error):
        if listener := _listener(address.port or (443 if address.scheme == "https" else 80)):
            if (name := listener.name().removesuffix(".exe")) not in _TUNNELS:
                # Docker's proxy listens for an engine that is on this machine, but is not that engine.
                return Location(pid=None if name == "docker-proxy" else listener.pid)
            if not same_host:
                return Location(f"the server is behind a tunnel ({name}), so probably on another host")
    return Location()


def _is_own(host: str) -> bool:
    own = {address.address for addresses in psutil.net_if_addrs().values() for address in addresses}
    try:
        return any(found[4][0] in own for found in socket.getaddrinfo(host, None))
    except (OSError, UnicodeError):
        return False


def _listener(port: int) -> psutil.Process | None:
    for connection in psutil.net_connections("tcp"):
        listens = connection.status == psutil.CONN_LISTEN and connection.laddr[1:] == (port,)
        if listens and connection.pid:
            return psutil.Process(connection.pid)
    return None
