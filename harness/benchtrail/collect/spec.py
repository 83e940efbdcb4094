"""The base of everything that a study file can say."""

from pydantic import BaseModel, ConfigDict


class Spec(BaseModel):
    """Unknown keys are errors, and each field's docstring becomes its help in the JSON Schema."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)
