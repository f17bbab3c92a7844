"""The Python calls of a trace that say where in the code its work comes from."""

import sys

import polars as pl

from warphouse.readers.reader import Batches

BACKGROUND = ("position", "process", "thread", "kind", "name", "start_ns", "end_ns")
# A call of this length can be what a GPU waits for, whatever it holds.
_IS_LONG = pl.col("end_ns") - pl.col("start_ns") >= 1_000_000
# The directories in a frame's name may hold a user's name, and an object's address differs from run to run.
_CLUTTER = r"^.*[/\\]| at 0x[0-9a-f]+"
# These only pass work on, so their lines tell nobody anything.
_PLUMBING = [
    *sys.stdlib_module_names,
    *("torch", "functorch", "triton", "numpy", "scipy", "pandas", "PIL", "cv2", "tqdm", "einops", "cupy", "numba"),
    *("typing_extensions", "wrapt", "ray", "wandb", "tensorboard", "IPython", "ipykernel", "tornado", "traitlets"),
    *("zmq", "click", "hydra", "omegaconf", "absl", "pytest", "_pytest", "pluggy", "pyarrow", "debugpy"),
]
# The profiler cuts off the directory that a package is installed in, so only its name shows that it is a library.
_LIBRARIES = [
    *("transformers", "diffusers", "accelerate", "peft", "trl", "datasets", "tokenizers", "sentence_transformers"),
    *("torchvision", "torchaudio", "torchtext", "torchrec", "torchao", "torchmetrics", "torchtune", "torchdata"),
    *("timm", "torch_geometric", "dgl", "lightning", "pytorch_lightning", "lightning_fabric", "composer", "fastai"),
    *("deepspeed", "megatron", "nemo", "apex", "transformer_engine", "fairscale", "fbgemm_gpu", "bitsandbytes"),
    *("vllm", "sglang", "sgl_kernel", "tensorrt_llm", "flashinfer", "flash_attn", "xformers", "aiter", "liger_kernel"),
    *("deep_gemm", "deep_ep", "triton_kernels", "cutlass", "mmengine", "mmcv", "kornia", "albumentations", "sklearn"),
]
_MODULE = r"^nn\.Module: (.*?)(?:_\d+)?$"
_IS_GLUE = r"^<(frozen|string|eval_with_key|built-in)|torchinductor|torch_compile_cache|: __torch_\w+__$"
_INSTALLED_IN = r"^.*(?:-packages|/lib/python[\d.]*)/"
# A library that runs from its own checkout keeps its whole path.
_CHECKED_OUT_IN = r"^/.*/(?:python|pytorch)/"
# Such directories may hold a user's name.
_PRIVATE_DIRECTORIES = r"^(?:(?:/|\w:/|\.\./|~)(?:.*/)?|(?:.*/)?(?i:home\w*|users?|root)/(?:.*/)?)"
_COLUMNS = ("process", "thread", "kind", "name", "start_ns", "end_ns")


class FrameRows:
    """Keeps the calls of modules and of programs' code that are long, or in which an operator or a GPU call begins.

    Those may come before or after the frames, so the choice is made at the end.
    """

    def __init__(self) -> None:
        self._frames: list[pl.DataFrame] = []
        self._beginnings: list[pl.DataFrame] = []

    def batches(self, frames: pl.DataFrame) -> Batches:
        """The long calls of any code are stored at once, as they name gaps."""
        yield "_background_ranges", frames.filter(_IS_LONG).with_columns(pl.col("name").str.replace_all(_CLUTTER, ""))
        known = _described(frames.select(pl.col("name").unique()))
        self._frames.append(frames.drop("kind").join(known, on="name").with_columns(name="place").select(_COLUMNS))

    def note_beginnings(self, events: pl.DataFrame) -> None:
        is_wanted = events["kind"].is_in(["operator", "call"])
        self._beginnings.append(events.select("thread", at_ns="start_ns").filter(is_wanted))

    def finish(self) -> Batches:
        if not self._frames:
            return
        frames = pl.concat(self._frames).sort("start_ns")
        held = frames.join_asof(
            pl.concat(self._beginnings).sort("at_ns"),
            left_on="start_ns",
            right_on="at_ns",
            by="thread",
            strategy="forward",
            check_sortedness=False,
        )
        yield "_code_frames", held.filter((pl.col("at_ns") < pl.col("end_ns")) | _IS_LONG).select(_COLUMNS)


def _described(names: pl.DataFrame) -> pl.DataFrame:
    """Each name that is worth keeping, with its kind, and its module's class or its line as `place`."""
    name = pl.col("name").str.replace_all("\\", "/", literal=True)
    line = name.str.replace(_INSTALLED_IN, "").str.replace(_CHECKED_OUT_IN, "")
    package = line.str.extract(r"^(\w+)(?:/|\.py\()")
    module = name.str.extract(_MODULE)
    kind = (
        pl.when(module.is_not_null())
        .then(pl.lit("module"))
        .when(~name.str.contains(r"\(\d+\): ") | name.str.contains(_IS_GLUE) | package.is_in(_PLUMBING))
        .then(None)
        .when(name.str.contains(_INSTALLED_IN) | line.str.extract(r"^(\w+)/").is_in(_LIBRARIES))
        .then(pl.lit("library"))
        .otherwise(pl.lit("own"))
    )
    place = pl.coalesce(module, line.str.replace(_PRIVATE_DIRECTORIES, ""))
    return names.with_columns(kind=kind, place=place).drop_nulls("kind")
