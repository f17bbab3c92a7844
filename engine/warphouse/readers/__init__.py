"""One module per file format. A new format is registered in `READERS`, and nowhere else."""

from warphouse.errors import choose
from warphouse.readers import fossilize, ncu, power, rocfft, scaling, shader_db
from warphouse.reading.reader import Reader
from warphouse.reading.source import Source

# The first reader that recognises a file reads it.
READERS: tuple[Reader, ...] = (
    power.AGGREGATE,
    power.RAW,
    ncu.NCU,
    fossilize.FOSSILIZE,
    shader_db.SHADER_DB,
    rocfft.SAMPLES,
    rocfft.MEDIANS,
    rocfft.SPEEDUPS,
    rocfft.SPECS,
    scaling.SCALING,
)


def reader_for(source: Source) -> Reader:
    """The reader that `--reader` names, or else the one that recognises the file."""
    if source.size < 2**20 and not source.head.strip():
        raise source.look_alike("the file is empty")
    if named := source.options.reader:
        by_name = {reader.name: reader for reader in READERS}
        return by_name[choose("reader", named, by_name)]
    for reader in READERS:
        if reader.recognises(source):
            return reader
    raise source.look_alike("this is no format that warphouse knows. If it is one, name it with --reader.")
