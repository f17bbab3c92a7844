"""10,000 FFT cases in two runs, from files to speed-ups with their bounds and p-values."""

from pathlib import Path

import inputs
from measure import WARPHOUSE, best, python, show

LOOP = """
import numpy
from scipy import stats
old, new = ({{row[0]: numpy.array(row[2:], float) for row in map(str.split, open(path)) if row[0] != '#'}} for path in {})
rank = int(stats.binom.ppf(0.025, 20, 0.5))
for token in old:
    a, b = numpy.sort(old[token]), numpy.sort(new[token])
    p = stats.mannwhitneyu(a, b, method='asymptotic').pvalue
    print(token, numpy.median(a) / numpy.median(b), a[rank - 1] / b[-rank], a[-rank] / b[rank - 1], p)
"""


def main(folder: Path) -> None:
    files = [inputs.fft(folder / f"{seed}.dat", 10_000, seed) for seed in (1, 2)]
    ours, theirs = best(
        [WARPHOUSE, "fft", "speedup", *files, "--format", "csv", "--db", folder / "none"],
        python(LOOP.format(list(map(str, files)))),
    )
    show("`fft speedup`, 10,000 cases of 20 samples", ours, "a SciPy loop", theirs)
