"""Azure's URLs and settings, and whole runs against Azurite."""

import base64
import hmac
import io
from urllib.parse import urlencode

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

import daskeval
from daskeval import InputError, RunError, storage
from daskeval.sources import listing
from daskeval.storage.azure import account_of
from tests.sources.reading import read
from tests.storage.servers import AZURE_ACCOUNT, AZURE_KEY

pytestmark = pytest.mark.usefixtures("no_azure_settings")


@pytest.fixture(autouse=True)
def no_settling(monkeypatch):
    monkeypatch.setattr(listing, "_SETTLING", 0)


def signed_token():
    """A SAS token for the whole of the emulator's account."""
    fields = {"sp": "rwdlac", "ss": "b", "srt": "sco", "st": "", "se": "2099-01-01T00:00:00Z", "sip": "", "spr": ""}
    fields["sv"] = "2019-12-12"
    text = "\n".join([AZURE_ACCOUNT, *fields.values(), ""])
    fields["sig"] = base64.b64encode(hmac.digest(base64.b64decode(AZURE_KEY), text.encode(), "sha256"))
    return urlencode({name: value for name, value in fields.items() if value})


def stored(folder):
    """All that Azure holds of each file in a folder, by its name."""
    system, _ = storage.filesystem(folder)
    infos = [info for info in storage.list_folder(folder, recursive=True) if info.is_file]
    files = {info.base_name: system.open_input_file(info.path) for info in infos}
    return {name: repr((file.metadata(), file.read())) for name, file in files.items()}


@pytest.mark.parametrize("credential", ["key", "token"])
def test_inputs_cache_and_outputs(azure, monkeypatch, credential):
    secret = AZURE_KEY
    if credential == "token":
        monkeypatch.setenv("AZURE_STORAGE_SAS_TOKEN", signed_token())
        monkeypatch.delenv("AZURE_STORAGE_ACCOUNT_KEY")
        secret = signed_token().rpartition("sig=")[2][:8]
    pq.write_table(pa.table({"y": [1, 0], "p": [0.9, 0.2]}), file := io.BytesIO())
    storage.write_bytes(f"{azure}/preds/k=a b/0.parquet", file.getvalue())
    options = {"label": "y", "score": "p", "by": "k", "cache": f"{azure}/cache", "output": f"{azure}/out"}
    for rows, auc in ((b"y,p\n1,0.8\n0,0.3\n", 1), (b"y,p\n0,0.8\n1,0.3\n", 0.75)):  # of one size, within a second
        storage.write_bytes(f"{azure}/preds/k=c/0.csv", rows)
        assert daskeval.evaluate(f"{azure}/preds", **options)["roc_auc"] == auc
    files = stored(azure)
    assert f"{azure}/preds" in files["result.json"] and any(name.endswith(".npz") for name in files)
    assert not any(secret in content or name.endswith(".tmp") for name, content in files.items())


def test_each_form_of_the_url_with_a_connection_string(azure, azurite_port, monkeypatch):
    storage.write_bytes(f"{azure}/p/k=1/a.csv", b"s\n7\n")
    endpoint = f"http://127.0.0.1:{azurite_port}/{AZURE_ACCOUNT}"
    connection = f"AccountName={AZURE_ACCOUNT};AccountKey={AZURE_KEY};BlobEndpoint={endpoint};"
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", connection)
    monkeypatch.delenv("AZURE_STORAGE_ACCOUNT_KEY")
    _, container = storage.filesystem(azure)
    for source in (azure, f"abfs://{container}/p", f"abfs://{container}@{AZURE_ACCOUNT}/p/*/*.csv"):
        assert read(source, k="category", s="number") == {"k": ["1"], "s": [7]}


def test_a_delta_table(azure, tmp_path):
    for number in (1, 2):
        write_deltalake(tmp_path, pa.table({"s": [number]}), mode="overwrite")
    for path in tmp_path.rglob("*.*"):
        storage.write_bytes(f"{azure}/t/{path.relative_to(tmp_path)}", path.read_bytes())
    assert read(f"{azure}/t", s="number") == {"s": [2]}


def test_a_failed_write_leaves_the_old_blob_and_no_draft(azure):
    storage.write_bytes(f"{azure}/a", b"old")
    with pytest.raises(TypeError):
        storage.write_bytes(f"{azure}/a", ["not bytes"])
    assert storage.read_bytes(f"{azure}/a") == b"old" and list(stored(azure)) == ["a"]


@pytest.mark.parametrize("action", [storage.read_bytes, storage.list_folder, lambda url: storage.write_bytes(url, b"")])
def test_a_refusal_says_so_and_shows_no_secret(azure, monkeypatch, action):
    monkeypatch.setenv("AZURE_STORAGE_SAS_TOKEN", signed_token().replace("sig=", "sig=Wrong"))
    monkeypatch.delenv("AZURE_STORAGE_ACCOUNT_KEY")
    with pytest.raises(RunError, match="Check the credentials") as raised:
        action(f"{azure}/a")
    assert f"{azure}/a" in str(raised.value) and "Wrong" not in str(raised.value)


def test_an_absent_container_is_not_made(azure):
    with pytest.raises(RunError, match="container's name"):
        storage.write_bytes(f"abfs://absent@{AZURE_ACCOUNT}/a", b"")


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("abfss://logs@acme.dfs.core.windows.net/a?sv=2024&sig=secret", "abfss://logs@acme.dfs.core.windows.net/a"),
        (f"abfs://acme:{AZURE_KEY}@logs/a", "abfs://logs/a"),
        ("abfs://logs:secret@acme/a", "abfs://acme/a"),
    ],
)
def test_a_secret_in_a_url_is_refused_and_not_repeated(url, shown):
    assert storage.redacted(url) == shown
    with pytest.raises(InputError, match=f"^{shown}: the URL holds a login or settings"):
        storage.filesystem(url)


def test_settings_serve_only_their_own_account(monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", f"AccountName=a;AccountKey={AZURE_KEY};EndpointSuffix=test")
    options = account_of("logs/p").arrow_options()
    assert (options["account_name"], options["account_key"]) == ("a", AZURE_KEY)
    assert (options["blob_storage_authority"], options["dfs_storage_authority"]) == (".blob.test", ".dfs.test")
    assert account_of("logs@b.dfs.core.windows.net/p") == ("b", "https://b.blob.core.windows.net", None, None)
    assert AZURE_KEY not in repr(account_of("logs/p"))


@pytest.mark.parametrize(
    ("path", "words"),
    [("logs/p", "CONTAINER@ACCOUNT"), ("logs@a.elsewhere.test/p", "public cloud"), ("logs@a/p", "not base64")],
)
def test_what_names_no_account_or_key_is_refused(monkeypatch, path, words):
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_KEY", AZURE_KEY[:-5])
    with pytest.raises(InputError, match=words):
        account_of(path)
