"""Serve a folder as s3://bucket/predictions, read-only and after a delay: `slow_bucket FOLDER SECONDS PORT_FILE`.

A full S3 emulator would use up the cores that are being measured.
"""

import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit


class Bucket(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    files: dict[str, Path]
    latency: float

    def do_GET(self) -> None:
        time.sleep(self.latency)
        url = urlsplit(self.path)
        key = unquote(url.path).removeprefix("/bucket").lstrip("/")
        if key in self.files:
            self.send_object(self.files[key])
        elif key:
            self.send_xml(404, "<Error><Code>NoSuchKey</Code></Error>")
        else:
            query = {name: values[0] for name, values in parse_qs(url.query).items()}
            self.send_xml(200, self.listing(query.get("prefix", ""), query.get("delimiter")))

    do_HEAD = do_GET

    def listing(self, prefix: str, delimiter: str | None) -> str:
        entries = {}
        for key in (key for key in self.files if key.startswith(prefix)):
            folder, deeper, _ = key.removeprefix(prefix).partition("/")
            if delimiter and deeper:
                entries[folder] = f"<CommonPrefixes><Prefix>{prefix}{folder}/</Prefix></CommonPrefixes>"
            else:
                facts = (
                    f"<Size>{self.files[key].stat().st_size}</Size><LastModified>2025-01-01T00:00:00Z</LastModified>"
                )
                entries[key] = f'<Contents><Key>{key}</Key>{facts}<ETag>"0"</ETag></Contents>'
        summary = f"<IsTruncated>false</IsTruncated><KeyCount>{len(entries)}</KeyCount>"
        return f"<ListBucketResult>{summary}{''.join(entries.values())}</ListBucketResult>"

    def send_head(self, status: int, headers: dict[str, object]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def send_xml(self, status: int, text: str) -> None:
        self.send_head(status, {"Content-Length": len(text)})
        if self.command == "GET":
            self.wfile.write(text.encode())

    def send_object(self, file: Path) -> None:
        size = file.stat().st_size
        first, _, last = self.headers.get("Range", "0-").removeprefix("bytes=").partition("-")
        start, end = (int(first), min(int(last or size) + 1, size)) if first else (max(size - int(last), 0), size)
        headers = {"Content-Length": end - start, "Last-Modified": "Wed, 01 Jan 2025 00:00:00 GMT", "ETag": '"0"'}
        if "Range" in self.headers:
            headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}"
        self.send_head(206 if "Range" in self.headers else 200, headers)
        if self.command == "GET":
            with file.open("rb") as stream:
                self.connection.sendfile(stream, start, end - start)


class Server(ThreadingHTTPServer):
    request_queue_size = 256


def main(folder: str, latency: str, port_file: str) -> None:
    Bucket.files = {f"predictions/{file.name}": file for file in sorted(Path(folder).iterdir())}
    Bucket.latency = float(latency)
    server = Server(("127.0.0.1", 0), Bucket)
    draft = Path(f"{port_file}.draft")
    draft.write_text(str(server.server_port))
    draft.rename(port_file)
    server.serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
