"""Base class of the job and record models."""

from pydantic import BaseModel, ConfigDict


class FrozenModel(BaseModel):
    """An immutable model that rejects unknown keys, NaN and infinity, so it serializes to valid JSON."""

    # defer_build postpones validator construction until first use, which shortens startup.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
