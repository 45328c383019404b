"""Ways to damage a file that follow its structure. Each takes the file and a source of random numbers."""

import io
import re
import struct
import zipfile
from random import Random

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import settings
from hypothesis import strategies as st

NUMBERS = [
    *("0", "-0", "-1", "1", "2", "0.5", "127", "128", "255", "65536", "99999999", "2147483648", "-2147483649"),
    *("1e-9", "1e-44", "1e-320", "1e9", "1e19", "3e38", "-3e38", "1e200", "1.7e308", "-1.7e308", "9e999", "9" * 400),
    *("nan", "inf", "-inf", "12.56637", "1,234", "1.234", "1e", "-", "", "٣", "²", "0x10", "1_0"),
]
WORDS = [
    *("", " ", '"', "'", "#", "# ", "\n", "\r", "\t", ";", "|", "\0", "\x1a", "\ufeff", "\u200b", "İ", "ß", "王", "{}"),
    *("Total", "n/a", "Bal.", "<0.01", "RT", "30 min", "2 h", "5 K", "215 ± 4", "3 ppm", "4 at%", "50%", "(mm)", "°C"),
    *("Mg", "Ti:a*", "Mg-2Zn", "Mg-200Zn", "Al0Co0", "(CoCrNi)94Al3Ti3", "Ni3 Al1", "AZ31", "Fe-1C (at%)", "m-3m"),
    *("RD", "45°", "0 0 0", "1 0 1", "1e-200 0 0", "compression", "RD ND", "x x", "a", "a.ctf", "A/b.ang", "Mg2Si(s)"),
]
HEADINGS = [
    *("sample", "file", "specimen", "name", "condition", "alloy", "formula", "composition (wt%)", "map_axes", "code"),
    *("Mg", "Zn", "Zn (at%)", "wt% Al", "O (ppm)", "N", "Y", "Ag (%)", "temperature", "T (K)", "time (min)", "process"),
    *("direction", "mode", "Orientation", "angle (deg)", "strain rate", "GS (nm)", "texture", "YS (GPa)", "replicate"),
    *("x", "x (mm)", "z", "phase", "CI", "MAD", "phi1_rad", "grain", "area", "volume", "diameter", "perimeter"),
    *("normal_x", "length", "column 2", "sample 3", "column", "Mg2Si(s)", "euler_axes", ""),
]
ADDRESSES = ["A0", "XFD1", "A1048576", "XFD1048576", "ZZZZZZZZ9", "C9:A1", "A2:A99999"]
# Long runs of these make a careless regular expression backtrack.
RUNS = [" ", "_", ",", "1", ".", "1,", "1 ", "(", "a", "/", "%", "-", "Co", "test_", "# ", "wt", "\t", "1.", "(a)"]
RUN_STARTS = ["", "1", "a", "# Column 1", "(Co)", "1 ±", "Mg-"]
PHRASES = st.lists(st.sampled_from(NUMBERS + WORDS + HEADINGS + RUNS) | st.text(max_size=2), max_size=4).map("".join)


def cases(count):
    """Return settings for `count` cases in a usual run, and more in step with the profile's `max_examples`."""
    return settings(max_examples=count * settings().max_examples // settings.get_profile("seeded").max_examples)


def edits(*ways):
    """Draw a few of these ways, each with a seed, so that a failure shrinks to those that matter."""
    return st.lists(st.tuples(st.sampled_from(ways), st.integers(0, 2**32)), min_size=1, max_size=3)


def apply(changes, files):
    for way, seed in changes:
        random = Random(seed)
        way(random.choice(files), random)


def _place(random, count):
    """Choose an index, often an early one, since headers are short and matter most."""
    return random.randrange(max(1, random.choice([min(count, 14), count])))


def _text(random):
    if random.random() < 0.1:
        return random.choice(RUN_STARTS) + random.choice(RUNS) * 20_000 + random.choice(["", "!", "(", " x y z z y x"])
    return random.choice(random.choice([NUMBERS, NUMBERS, WORDS]))


def cut(path, random):
    data = path.read_bytes()
    path.write_bytes(data[: random.randint(0, len(data))])


def overwrite(path, random):
    """Damage what may be the counts, sizes and offsets of a binary format."""
    data = bytearray(path.read_bytes())
    for _ in range(random.choice([1, 1, 4, 20])):
        place = random.choice([4 * _place(random, len(data) // 4), random.randint(0, len(data))])
        whole = struct.pack("<I", random.choice([0, 1, 255, 99_999_999, 2**31 - 1, 2**31, 2**32 - 1]))
        real = struct.pack("<f", random.choice([np.nan, np.inf, -1, 1e-44, 3e38, 1e9]))
        new = random.choice([whole, real, random.randbytes(1)])
        data[place : place + len(new)] = new
    path.write_bytes(data)


def _on_text(change):
    def way(path, random):
        text = change(path.read_bytes().decode(errors="surrogateescape"), random)
        path.write_bytes(text.encode(errors="surrogateescape"))

    way.__name__ = way.__qualname__ = change.__name__
    return way


def _shuffled(items, random):
    i, j = _place(random, len(items)), _place(random, len(items))
    low, high = sorted((i, j))
    return random.choice(
        [
            items[:i] + items[i + 1 :],
            items[:low] + items[high:],
            items[:i] + items[i : i + 1] * random.choice([2, 3, 150]) + items[i + 1 :],
            items[:low] + items[high : high + 1] + items[low + 1 : high] + items[low : low + 1] + items[high + 1 :],
            items[: i + 1],
        ]
    )


@_on_text
def lines(text, random):
    return "\n".join(_shuffled(text.split("\n"), random))


@_on_text
def number(text, random):
    rows = text.split("\n")
    place = _place(random, len(rows))
    if matches := list(re.finditer(r"-?\d[\d.]*", rows[place])):
        start, end = random.choice(matches).span()
        rows[place] = rows[place][:start] + _text(random) + rows[place][end:]
    return "\n".join(rows)


def _on_cells(change):
    def way(text, random):
        separator = max("\t, ", key=text.count)
        rows = [line.split(separator) for line in text.split("\n")]
        width = len(rows[len(rows) // 2])
        change([row for row in rows if len(row) == width], random.randrange(width), random)
        return "\n".join(map(separator.join, rows))

    way.__name__ = change.__name__
    return _on_text(way)


@_on_cells
def columns(rows, _, random):
    order = _shuffled(list(range(len(rows[0]))), random)[:30]
    for row in rows:
        row[:] = [row[place] for place in order]


@_on_cells
def cell(rows, column, random):
    random.choice(rows)[column] = _text(random)


@_on_cells
def column(rows, column, random):
    """Give a column other values, or put it on another scale."""
    texts, scale = [_text(random) for _ in range(random.randint(1, 3))], random.choice(["e-40", "e-8", "e30", "e307"])
    new = random.choice([lambda _: random.choice(texts), lambda old: old + scale, lambda _: str(random.randrange(200))])
    for row in rows[1 : random.choice([len(rows), len(rows) // 2])]:
        row[column] = new(row[column])


@_on_cells
def heading(rows, column, random):
    if random.random() < 0.5:
        for row in rows:
            row.append(row[column])
        column = -1
    rows[0][column] = random.choice(HEADINGS) if random.random() < 0.9 else _text(random)


TEXT = (number, cell, column, heading, lines, columns, cut, overwrite)


def _values(old, random):
    """Return an array to take the place of another: of a wrong shape or type, or with extreme values."""
    old = np.asarray(old)
    extreme = random.choice([0, -1, 2, 200, 1e-44, 1e9, 3e38, 1e308, np.nan, np.inf])
    if old.dtype.kind in "biuf" and random.random() < 0.6:
        some = np.random.default_rng(random.getrandbits(32)).random(old.shape) < random.choice([0.02, 0.5, 1])
        with np.errstate(all="ignore"):
            return np.where(some, random.choice([extreme, old.astype(float) * extreme]), old)
    flat = old.ravel()
    others = [np.zeros(old.shape, kind) for kind in ("?", "u8", "f2", "S3", "c8", "i4,f4")]
    return random.choice([flat[:0], flat[:1], flat[1:], np.tile(flat, 2), old.T, old[None], extreme, *others])


def _on_hdf5(change):
    def way(path, random):
        with h5py.File(path, "a") as file:
            names = []
            file.visit(names.append)
            if names:
                change(file, random.choice(names), random)

    way.__name__ = way.__qualname__ = change.__name__
    return way


@_on_hdf5
def dataset(file, name, random):
    if attributes := list(file[name].attrs):
        key = random.choice(attributes)
        file[name].attrs[key] = _values(file[name].attrs[key], random)
        return
    is_small = isinstance(file[name], h5py.Dataset) and file[name].shape is not None and file[name].size < 10_000
    old = file[name][()] if is_small and file[name].dtype.kind in "biuf" else 0
    del file[name]
    text = _text(random).replace("\0", "")
    file[name] = _values(old, random) if random.random() < 0.8 else random.choice([text, h5py.Empty("f4")])


@_on_hdf5
def enormous(file, name, random):
    """Declare a huge dataset. Chunks that were never written take no room."""
    del file[name]
    shape = random.choice([(10**6,), (9 * 10**7,), (9 * 10**7, 3), (2**40, 2**20), (1, 9000, 9000, 3), (0, 2**60)])
    kind = random.choice(["u1", "f4", "S1000"])
    file.create_dataset(name, shape, kind, chunks=(1,) * len(shape), maxshape=(None,) * len(shape), compression="gzip")


@_on_hdf5
def link(file, name, random):
    parent = file[name].parent
    del file[name]
    if (target := random.choice([None, parent, file["/"], h5py.SoftLink(f"/{name}"), np.dtype("f4")])) is not None:
        file[name] = target


HDF5 = (dataset, dataset, dataset, enormous, link)


def parquet_column(path, random):
    table = pq.ParquetFile(path).read()
    place, count = random.randrange(table.num_columns), len(table)
    odd = [None, [1.0], {"a": 1}, b"\xff", True, np.datetime64(1, "s"), np.timedelta64(1, "s"), _text(random)]
    numbers = [random.choice([0, -1, 1.5, 1e-320, 1e300, np.nan, np.inf, None]) for _ in range(count)]
    values = random.choice([pa.array([random.choice(odd)] * count), pa.array(numbers, pa.float64()), table[place]])
    name = random.choice([table.column_names[place], random.choice(table.column_names), random.choice(HEADINGS)])
    changed = table.set_column(place, name, values).replace_schema_metadata(table.schema.metadata)
    pq.write_table(changed.slice(0, random.choice([count, count, count, 1, 0])), path)


def zipped(path, parts):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in parts.items():
            archive.writestr(name, data)


def unzipped(path):
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def markup(path, random):
    """Damage a workbook's cell addresses, counts, types and values, or one of its tags."""
    parts = unzipped(path)
    name = random.choice([name for name in parts if re.search(r"sheet1|shared|workbook\.xml$|content\.xml", name)])
    pattern, new = random.choice(
        [
            (r'(?<= r=")\w+|(?<=ref=")[\w:]+', ADDRESSES),
            (r'(?<=")\d+(?=")', NUMBERS),
            (r'(?<= t=")\w+', ["s", "b", "d", "e", "n", "str"]),
            (r"(?<=>)[^<]+", [_text(random)]),
            (r"<[^<>]+>", [""]),
        ]
    )
    if matches := list(re.finditer(pattern, parts[name])):
        start, end = random.choice(matches).span()
        parts[name] = parts[name][:start] + random.choice(new) + parts[name][end:]
    zipped(path, parts)
