import json
from pathlib import Path

import pytest

from support import MODEL_TRACE
from warphouse.families import FIGURES

# The runs that each family's figures are drawn from, and text that each figure must show.
RUNS = {"history": [], "power": ["power"], "telemetry": ["traces"]}
RUNS |= {name: ["train-before", "train-after"] for name in ("timeline", "timeline-steps", "timeline-diff")}
RUNS |= {name: [MODEL_TRACE] for name in ("timeline-roofline", "timeline-memory")}
SHOWS = {
    "compare": "The band is the margin",
    "history": "train_step · time",
    "kernel-time": "Total time (ms)",
    "kernel-metric": "Duration (µs)",
    "kernel-roofline": "single: 19.5 TFLOP/s",
    "kernel-stalls": "softmax",
    "timeline": "load_batch",
    "timeline-steps": "step 2, rank 1",
    "timeline-diff": "load_batch",
    "timeline-roofline": "fp16: 989 TFLOP/s",
    "timeline-memory": "the peak, of 1.286 GB",
    "shader-totals": "from 0, worse",
    "shader-changes": "Change per shader (%)",
    "shader-apps": "harbour",
    "fft-time": "Time (µs)",
    "fft-speedup": "after over before",
    "fft-throughput": "Throughput (GFLOP/s)",
    "fft-histogram": "of 6 cases",
    "scaling": "SYCL, CUDA, NVIDIA A100",
    "telemetry": "Time from the first reading (s)",
    "variants": "real_time by benchmark",
    "variant-ratios": "Ratio to scan",
    "cases": "gpu_time against Elements",
    "power-meter": "Power at the external meter (W)",
    "power-predictors": "Not available",
    "power-predicted": "held out",
    "power-error": "samples (NVIDIA L40)",
    "power-batch": "No usable utilisation: AMD MI210",
}


@pytest.mark.parametrize("figure", FIGURES, ids=lambda figure: figure.name)
def test_a_figure_is_valid_and_has_marks(samples, figure):
    runs = RUNS.get(figure.name, RUNS.get(figure.module, ["before", "after"]))
    options = {"by": "name", "metric": "real_time"} if figure.module == "variants" else {}
    chart = samples.plot(figure.name, *runs[-(figure.runs[1] or 0) :], output="figure.svg", **options)
    chart.to_dict(validate=True)
    drawing = Path("figure.svg").read_text(encoding="utf-8")
    assert SHOWS[figure.name] in drawing
    assert "role-mark" in drawing
    assert "NaN" not in drawing


@pytest.mark.slow
def test_every_image_format_is_written(cli, samples):
    for suffix, start in {"png": b"\x89PNG", "pdf": b"%PDF", "html": b"<!doctype", "json": b"{"}.items():
        cli("plot", "power-batch", "power", "-o", f"figure.{suffix}", "--title", "Mine")
        assert Path(f"figure.{suffix}").read_bytes().startswith(start)
    assert json.loads(Path("figure.json").read_text(encoding="utf-8"))["title"]["text"] == "Mine"


def test_plot_alone_lists_the_figures(cli):
    assert "power-meter" in cli("plot").out
