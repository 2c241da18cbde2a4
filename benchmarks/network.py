"""Sites for a cluster on one machine: network namespaces with delay between them, and no route out. It needs root.

Each site has a veth pair that ends in one more namespace, where a relay passes the frames on late. `tc netem` would
do the same, but not every kernel has it.
"""

import os
import select
import socket
import subprocess
import sys
import time
from collections import deque
from contextlib import ExitStack
from pathlib import Path

from benchmarks.case import Stage, python
from benchmarks.services import Site, start

SITES = 3
DELAY_SECONDS = 0.005  # each way

# From Linux's headers.
_ALL_PROTOCOLS = 3
_SOL_PACKET = 263
_PACKET_VNET_HDR = 15
_SO_RCVBUFFORCE = 33
_VNET_HEADER_BYTES = 10

_QUEUE_BYTES = 64 << 20
_LARGEST_FRAME = 1 << 17
_SITE_BYTE = _VNET_HEADER_BYTES + 5  # the last of the address that a frame is for


def namespaces(stage: Stage) -> list[Site]:
    """Make the sites, which last as long as the stage's services."""
    wire = _namespace(stage.services, "wire")
    sites = []
    for number in range(SITES):
        name = _namespace(stage.services, f"site{number}")
        host = f"10.77.0.{number + 1}"
        _ip(name, f"link add name uplink address 02:00:00:00:00:{number:02x} type veth peer port{number} netns {wire}")
        _ip(name, f"address add {host}/24 dev uplink")
        _ip(name, "link set dev uplink up")
        _ip(name, "link set dev lo up")
        _ip(wire, f"link set dev port{number} up")
        sites.append(Site(host, _inside(name)))
    ready = stage.scratch / "relay.ready"
    start(stage, [*_inside(wire), *python("benchmarks.network", ready)], ready)
    return sites


def _namespace(until: ExitStack, role: str) -> str:
    name = f"daskeval-{os.getpid()}-{role}"
    subprocess.run(["ip", "netns", "add", name], check=True)
    until.callback(subprocess.run, ["ip", "netns", "delete", name], check=True)
    return name


def _inside(namespace: str) -> tuple[str, ...]:
    return "ip", "netns", "exec", namespace


def _ip(namespace: str, command: str) -> None:
    subprocess.run(["ip", "-netns", namespace, *command.split()], check=True)


def _port(number: int) -> socket.socket:
    port = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    port.setsockopt(_SOL_PACKET, _PACKET_VNET_HDR, 1)  # frames pass as the kernel has them: large, with no checksum
    port.setsockopt(socket.SOL_SOCKET, _SO_RCVBUFFORCE, _QUEUE_BYTES)
    port.bind((f"port{number}", _ALL_PROTOCOLS))
    return port


def relay(ready: Path) -> None:
    """Pass each frame on after the delay: to the site that it is for, or else to all the others."""
    ports = [_port(number) for number in range(SITES)]
    waiting: deque[tuple[float, socket.socket, bytes]] = deque()
    ready.touch()
    while True:
        timeout = max(waiting[0][0] - time.monotonic(), 0) if waiting else None
        for source in select.select(ports, [], [], timeout)[0]:
            frame = source.recv(_LARGEST_FRAME)
            site = frame[_SITE_BYTE]
            for port in [ports[site]] if site < SITES else ports:
                if port is not source:
                    waiting.append((time.monotonic() + DELAY_SECONDS, port, frame))
        while waiting and waiting[0][0] <= time.monotonic():
            _, port, frame = waiting.popleft()
            port.send(frame)


if __name__ == "__main__":
    relay(Path(sys.argv[1]))
