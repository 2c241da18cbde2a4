"""Object stores on loopback: S3 (moto), a proxy in front of it that fails on request, GCS and Azure (Azurite)."""

import http.client
import logging
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from uuid import uuid4

import pytest
from pyarrow.fs import AzureFileSystem

from daskeval.storage import retries
from daskeval.storage.azure import account_of

ACCESS_KEY = "AKIAFORTESTSONLY0001"
SECRET_KEY = "secret/for+tests/only/0123456789abcdef"
TOKEN = "session-token-for-tests-only"
# The emulator's own account, whose key is published.
AZURE_ACCOUNT = "devstoreaccount1"
AZURE_KEY = "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=="
AZURITE = shutil.which("azurite-blob", path=Path(__file__).parents[2] / "build/azurite/node_modules/.bin")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def request(port, method, path, body=None, headers=None):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.getheaders(), response.read()
    finally:
        connection.close()


class Proxy(ThreadingHTTPServer):
    """Passes requests on, except where `fault(method, path)` gives a status and code, "drop", or "cut"."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.upstream, self.requests = upstream, []
        self.fault = lambda method, path: None


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.body()
        self.server.requests.append((self.command, self.path))
        fault = self.server.fault(self.command, self.path)
        self.close_connection = True
        if fault == "drop":
            return
        if isinstance(fault, tuple):
            quoted = f"{self.headers['Authorization']} {self.headers['x-amz-security-token']}"
            status, content = fault[0], f"<Error><Code>{fault[1]}</Code><Message>{quoted}</Message></Error>".encode()
            headers = [("Content-Length", str(len(content)))]
        else:
            passed = {k: v for k, v in self.headers.items() if k.lower() not in ("expect", "transfer-encoding")}
            status, headers, content = request(self.server.upstream, self.command, self.path, body, passed)
        self.send_response_only(status)
        for name, value in [*headers, ("Connection", "close")]:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content[: len(content) // 2] if fault == "cut" else content)

    def body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        pieces = []
        while size := int(self.rfile.readline(), 16):
            pieces.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(pieces)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def log_message(self, *_):
        pass


@contextmanager
def serving(server):
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


@pytest.fixture(scope="session")
def moto_port():
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield server.get_host_and_port()[1]
    server.stop()


@pytest.fixture
def s3(moto_port, monkeypatch):
    """The URL of a new bucket."""
    monkeypatch.delenv("AWS_ENDPOINT_URL_S3", raising=False)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{moto_port}")
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", ACCESS_KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET_KEY)
    monkeypatch.setenv("AWS_SESSION_TOKEN", TOKEN)
    bucket = f"bucket-{uuid4().hex[:8]}"
    assert request(moto_port, "PUT", f"/{bucket}")[0] == 200
    return f"s3://{bucket}"


@pytest.fixture
def proxy(s3, moto_port, monkeypatch):
    monkeypatch.setattr(retries, "PAUSES", (0, 0))
    with serving(Proxy(moto_port)) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        yield server


@contextmanager
def listening(command, port, folder=None):
    """Runs a server, from when it answers."""
    server = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while True:
            assert server.poll() is None, f"{command} did not start"
            with suppress(ConnectionError):
                request(port, "GET", "/")
                break
            time.sleep(0.05)
        yield
    finally:
        server.kill()
        server.wait()


@pytest.fixture(scope="session")
def gcs_server():
    """In a process of its own, because pyarrow's GCS client can hold the GIL while it waits."""
    port = free_port()
    command = [sys.executable, "-m", "gcp_storage_emulator", "start", "--in-memory", "--host", "127.0.0.1"]
    with listening([*command, "--port", str(port)], port):
        yield port


@pytest.fixture
def gcs(gcs_server, monkeypatch):
    """The URL of a new bucket."""
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"http://127.0.0.1:{gcs_server}")
    bucket = f"bucket-{uuid4().hex[:8]}"
    json = {"Content-Type": "application/json"}
    assert request(gcs_server, "POST", "/storage/v1/b?project=tests", f'{{"name": "{bucket}"}}', json)[0] == 200
    return f"gs://{bucket}"


@pytest.fixture(scope="session")
def azurite_port(tmp_path_factory):
    if AZURITE is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("Azurite is not installed: run `make azurite`")
    port = free_port()
    options = ["--disableTelemetry", "--inMemoryPersistence", "--skipApiVersionCheck", "--silent"]
    node = ["node", "--require", Path(__file__).with_name("azurite.cjs")]
    command = [*node, AZURITE, "--blobHost", "127.0.0.1", "--blobPort", str(port), *options]
    with listening(command, port, tmp_path_factory.mktemp("azurite")):
        yield port


@pytest.fixture
def no_azure_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith("AZURE_"):
            monkeypatch.delenv(name)


@pytest.fixture
def azure(azurite_port, no_azure_settings, monkeypatch):
    """The URL of a new container. A key is always set, so that Azure's default credential never looks for a login."""
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_KEY", AZURE_KEY)
    monkeypatch.setenv("AZURE_STORAGE_ENDPOINT", f"http://127.0.0.1:{azurite_port}/{AZURE_ACCOUNT}")
    container = f"container-{uuid4().hex[:8]}"
    options = account_of(f"{container}@{AZURE_ACCOUNT}").arrow_options()
    AzureFileSystem(**options).create_dir(container)
    return f"abfss://{container}@{AZURE_ACCOUNT}.dfs.core.windows.net"


@pytest.fixture
def local(tmp_path):
    return str(tmp_path)


@pytest.fixture(params=["local", "s3", "gcs", "azure"])
def root(request):
    """An empty place in each kind of storage."""
    return request.getfixturevalue(request.param)
