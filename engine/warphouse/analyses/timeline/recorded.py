"""What a run's traces were recorded without."""

from warphouse.store.session import Session

# Every PyTorch trace that was read since format 3 has details of its GPUs.
_IS_OLDER = """SELECT EXISTS (FROM _trace_gpus([$run]) ANTI JOIN _gpu_details USING (file_id) WHERE tool = 'pytorch')"""
_OLDER = (
    "was stored by an earlier release, which kept no Python frames or memory events. "
    "Ingest its traces again, with --replace."
)
_NO_FRAMES = "has no Python frames, and so no modules or lines. torch.profiler records them with with_stack=True."
_NO_MEMORY = "has no memory events of a GPU. Since PyTorch 1.10, torch.profiler records them with profile_memory=True."


def why_no_frames(session: Session, run: str) -> str | None:
    return _why_none(session, run, "_trace_frames([$run])", _NO_FRAMES)


def why_no_memory(session: Session, run: str) -> str | None:
    return _why_none(session, run, "_gpu_memory_events([$run])", _NO_MEMORY)


def _why_none(session: Session, run: str, rows: str, cause: str) -> str | None:
    if session.value(f"SELECT EXISTS (FROM {rows})", run=run):
        return None
    return f"'{run}' {_OLDER if session.value(_IS_OLDER, run=run) else cause}"
