import glob
import os
import shutil
import time

import polars as pl
import pytest

from daskeval.batches import Column, Kind
from daskeval.errors import InputError, RunError
from daskeval.options.reading import ReadSpec
from daskeval.sources import has_files, listing, open_source, partitioning
from daskeval.sources.files import File
from daskeval.sources.partitioning import share_out
from tests.sources.reading import batches, read, refusal, write

S = Column("s", Kind.NUMBER)
MB = 1 << 20


def part(path, number):
    return write(path, f"s,t\n{number},x\n")


def numbers(source, **options):
    return read(source, s="number", **options)["s"]


def test_markers_and_checksums_are_skipped(tmp_path):
    part(tmp_path / "a.csv", 1)
    part(tmp_path / "_k=1" / "b.csv", 2)
    for name in ("_SUCCESS", ".a.csv.crc", "a.csv.crc", "README.md", "_temporary/0/a.csv", ".git/a.csv", "x_$folder$"):
        write(tmp_path / name, "not data")
    for source in (
        tmp_path,
        f"{tmp_path}/",
        f"{tmp_path}/*",
        f"{tmp_path}/**/*.csv",
        sorted(glob.glob(f"{tmp_path}/*")),
    ):
        assert numbers(source) == [2, 1]


def test_a_half_written_file_is_refused(tmp_path):
    part(tmp_path / "a.csv._COPYING_", 1)
    assert "half written" in refusal(tmp_path, s="number")


@pytest.mark.parametrize(
    "copy",
    [
        "dt=1/a.csv.bak",
        "dt=1/a.csv~",
        "dt=1/a.csv.orig",
        "dt=1/a.csv.bak.20270131",
        "dt=1/a.csv.gz",
        "dt=1/a (1).csv",
        "dt=1/a copy 2.csv",
        "dt=1/a - Copy.csv",
        "dt=1/Copy of a.csv",
        "dt=1/a_old.csv",
        "dt=1/a (Jo's conflicted copy 2027-01-31).csv",
        "dt=1/gone.csv.bak",
        "dt=1/backup/a.csv",
        "dt=1_backup/b.csv",
        "dt=1 copy/b.csv",
    ],
)
def test_a_backup_copy_is_refused_unless_it_is_named_alone(tmp_path, copy):
    part(tmp_path / "dt=1" / "a.csv", 1)
    path = part(tmp_path / copy, 2)
    message = refusal(tmp_path, s="number")
    assert "copy" in message.removeprefix(str(tmp_path)) and copy.split("/")[0] in message
    assert has_files(str(path))


def test_names_that_only_resemble_copies_are_data(tmp_path):
    names = ["a (1).csv", "a (2).csv", "b.csv", "b.csv.1", "b_older.csv", "m=a/c.csv", "m=a_old/c.csv", "old/d.csv"]
    for name in names:
        part(tmp_path / name, 1)
    assert len(numbers(tmp_path)) == len(names)


@pytest.mark.parametrize(
    ("first", "later"),
    [("a.parquet", "b.parquet"), ("a.parquet", "b.csv"), ("a.csv", "b.jsonl"), ("a.csv", "b.arrow")],
)
@pytest.mark.parametrize("coalesce", [False, True])
def test_a_pattern_must_match_the_same_columns_in_every_file(tmp_path, first, later, coalesce):
    def save(name, columns):
        frame = pl.DataFrame(columns)
        writers = {"parquet": frame.write_parquet, "csv": frame.write_csv, "jsonl": frame.write_ndjson}
        writers.get(name.split(".")[1], frame.write_ipc)(tmp_path / name)

    def rows():
        (partition,) = open_source(tmp_path, names=["p_*"]).partitions()
        return sum(batch.rows for batch in partition.read([Column("p_a", Kind.NUMBER)], coalesce))

    save(first, {"p_a": [0.5], "p_b": [0.5]})
    save(later, {"P_B": [0.5], "p_a": [0.5], "other": [1]})
    assert rows() == 2
    save(later, {"p_a": [0.2], "p_b": [0.2], "p_c": [0.6]})
    with pytest.raises(InputError, match=f"{later} has column 'p_c'"):
        rows()


def test_keys_stay_text_and_are_decoded(tmp_path):
    for value in ("007", "7", "1.0", "__HIVE_DEFAULT_PARTITION__", "a%2Fb+c", "猫"):
        part(tmp_path / f"my%20key={value}" / "a.csv", 1)
    found = read(tmp_path, columns={"my key": "category"})["my key"]
    assert found == ["007", "1.0", "7", None, "a/b+c", "猫"]
    source = open_source(tmp_path, names=["s"])
    assert (source.columns, source.folder_keys) == (["s", "t"], ["my key"])


def test_the_named_folder_is_a_key_too_but_a_files_column_wins(tmp_path):
    part(tmp_path / "s=5" / "dt=2027-01-31" / "a.csv", 1)
    part(tmp_path / "s=0" / "dt=2027-02-01" / "a.csv", 2)
    assert read(tmp_path / "s=5" / "dt=2027-01-31", s="number", dt="category") == {"s": [1], "dt": ["2027-01-31"]}
    assert numbers(tmp_path, where=["s >= 2"]) == [2]


def test_a_file_outside_the_partitions_lacks_their_key(tmp_path):
    part(tmp_path / "k=1" / "a.csv", 1)
    part(tmp_path / "stray.csv", 1)
    assert "stray.csv has no column 'k'" in refusal(tmp_path, k="category")


def test_folders_that_cannot_match_are_never_opened(tmp_path, monkeypatch):
    for month in (2, 9, 10):
        part(tmp_path / f"month={month}" / "a.csv", month)
    opened, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: opened.append(path) or scandir(path))
    for source in (tmp_path, f"{tmp_path}/*/a.csv", list(tmp_path.glob("*"))):
        opened.clear()
        assert numbers(source, where=["month >= 9"]) == [10, 9]
        assert not any("month=2" in str(path) for path in opened)
    assert "No folder matches" in refusal(tmp_path, where=["month = 5"], s="number")


def test_odd_letters_in_paths(tmp_path):
    folder = tmp_path / "run [1] 猫 é"
    part(folder / "a [2].csv", 1)
    part(tmp_path / "b1.csv", 2)
    for source in (
        folder,
        folder / "a [2].csv",
        f"{folder}/*.csv",
        f"{folder}/a [2]*",
        f"{glob.escape(str(folder))}/*",
        folder.as_uri(),
    ):
        assert numbers(source) == [1]
    assert numbers(f"{tmp_path}/b[0-9].csv") == [2]


def test_a_file_that_is_reached_twice_counts_once_but_a_hard_link_is_another(tmp_path, monkeypatch):
    path = part(tmp_path / "dt=1" / "a.csv", 1)
    (tmp_path / "current").symlink_to(path.parent)
    (path.parent / "loop").symlink_to(tmp_path)
    (tmp_path / "b.csv").symlink_to(path)
    monkeypatch.chdir(tmp_path)
    assert read([tmp_path, path, "dt=1/../dt=1/*.csv"], dt="category") == {"dt": ["1"]}
    os.link(path, path.with_name("c.csv"))
    assert numbers(tmp_path) == [1, 1]


@pytest.mark.parametrize("name", ["absent", "*.parquet", "markers", "absent/*/x"])
def test_every_path_must_match_something(tmp_path, name):
    write(tmp_path / "markers" / "_SUCCESS", "")
    assert name in refusal([part(tmp_path / "a.csv", 1), f"{tmp_path}/{name}"], s="number")
    assert not has_files(f"{tmp_path}/{name}") and has_files(str(tmp_path))


def test_too_many_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "MOST_FILES", 2)
    for number in range(3):
        part(tmp_path / f"id={number}" / "a.csv", 1)
    assert "partitioned by a row id" in refusal(tmp_path, s="number")


@pytest.mark.parametrize(
    ("change", "word"),
    [(lambda path: part(path, 22), "changed"), (lambda path: write(path, "x"), "changed"), (os.remove, "vanished")],
)
def test_a_file_that_changes_after_listing_stops_the_run(tmp_path, change, word):
    part(tmp_path / "a.csv", 1)
    path = part(tmp_path / "b.csv", 2)
    (partition,) = open_source(tmp_path, names=["s"]).partitions()
    change(path)
    with pytest.raises(RunError, match=word):
        list(partition.read([S]))


def test_keys_follow_the_files_and_the_conditions(tmp_path):
    def key(**options):
        return open_source(tmp_path, ReadSpec.of(options), names=["s"]).partitions()[0].key

    path = part(tmp_path / "a.csv", 1)
    keys = [key(), key(where=["s > 0"]), key(encoding="cp1252")]
    assert key() == keys[0]
    os.utime(path, ns=(1, 1))
    assert len({*keys, key()}) == 4


@pytest.mark.parametrize("in_place", [False, True])
def test_the_key_follows_a_rewrite_that_keeps_the_size_and_the_time(tmp_path, in_place):
    path = tmp_path / "a.csv"
    keys = set()
    for number in (1, 2):
        time.sleep(0.02)  # a tick of the clock that stamps files
        draft = part(path if in_place else tmp_path / "draft", number)
        os.utime(draft, (0, 0))
        draft.replace(path)
        keys.add(open_source(path, names=["s"]).partitions()[0].key)
    assert len(keys) == 2


def test_a_worker_may_see_a_file_under_another_inode(tmp_path):
    path = part(tmp_path / "a.csv", 1)
    (partition,) = open_source(path, names=["s"]).partitions()
    os.replace(shutil.copy2(path, tmp_path / "draft"), path)
    assert [batch.rows for batch in partition.read([S])] == [1]


def test_positions_differ_between_files_and_move_with_the_data_set(tmp_path):
    for day in (1, 2):
        part(tmp_path / "here" / f"dt={day}" / "a.csv", 1)
    shutil.copytree(tmp_path / "here", tmp_path / "there")
    here, there = ([batch.position for batch in batches(tmp_path / name, [S])] for name in ("here", "there"))
    assert here == there and len(set(here)) == 2


def partitions_of(files):
    return list(share_out(sorted(files), lambda _: True, 1))


def test_partitions_hold_each_file_once_in_order_and_within_a_folder():
    files = [File(f"/{folder}/{n:05}", 900 * MB if n == 7 else MB // 4, 0) for folder in "ab" for n in range(3000)]
    partitions = partitions_of(files)
    assert [file for partition in partitions if partition.part == 0 for file in partition.files] == files
    assert all(len({file.folder for file in partition.files}) == 1 for partition in partitions)
    assert max(sum(file.size for file in partition.files) / partition.parts for partition in partitions) <= 128 * MB
    assert len(partitions) < 80


def test_a_new_file_disturbs_about_one_partition():
    files = [File(f"/a/part-{n:05}", MB, 0) for n in range(0, 800, 2)]
    before = set(partitions_of(files))
    lost = [len(before - set(partitions_of([*files, File(f"/a/part-{n:05}", MB, 0)]))) for n in range(1, 800, 20)]
    assert len(before) > 16 and sum(lost) / len(lost) < 1.5


def test_small_folders_share_partitions_and_large_ones_keep_theirs_in_any_window():
    small = [File(f"/a/k={n:04}/part-0", 10_000, 0) for n in range(3000)]
    days = [[File(f"/b/dt={day:03}/part-{n}", 20 * MB, 0) for n in range(5)] for day in range(200)]
    assert len(partitions_of(small)) < 20
    assert len(partitions_of(small[:100])) == 100
    window = partitions_of([*small, *(file for day in days for file in day)])
    assert [share for day in days for share in partitions_of(day)] == window[len(partitions_of(small)) :]


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_folders_that_share_a_batch_keep_their_keys(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(partitioning, "_FEW_FOLDERS", 0)
    for day in range(1, 6):
        folder = tmp_path / f"dt=2027-01-0{day}"
        folder.mkdir()
        getattr(pl.DataFrame({"s": [day] * day, "t": "x"}), f"write_{suffix}")(folder / f"a.{suffix}")
    assert len(list(batches(tmp_path, [S, Column("dt", Kind.TIME)], coalesce=True))) == 1
    found = read(tmp_path, coalesce=True, s="number", dt="category")
    assert found["dt"] == [f"2027-01-0{day:.0f}" for day in found["s"]] and len(found["s"]) == 15
    (folder / f"a.{suffix}").rename(tmp_path / f"stray.{suffix}")
    assert f"stray.{suffix} has no column 'dt'" in refusal(tmp_path, coalesce=True, dt="category")
