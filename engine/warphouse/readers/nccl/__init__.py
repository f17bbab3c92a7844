"""nccl-tests and rccl-tests: their logs, and the JSON that `-J` writes."""

from warphouse.readers.nccl.document import NCCL_JSON
from warphouse.readers.nccl.log import NCCL

__all__ = ["NCCL", "NCCL_JSON"]
