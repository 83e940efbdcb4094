"""`run.json`: what a run was, and the hashes of its files."""

from __future__ import annotations

import hashlib
import json
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from benchtrail.errors import CheckFailed, UserError

FORMAT = 1
MAX_BYTES = 4 * 2**20
RESTORE = (
    "Runs are never edited. Restore it from version control, or remove the run's folder and measure again."
)

Origin = Literal["measured", "imported", "reported", "simulated"]
FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]


class Finding(BaseModel):
    """A note on a run's validity."""

    code: str
    message: str


class Manifest(BaseModel):
    model_config = ConfigDict(extra="allow")

    format: int = FORMAT
    id: str
    attempt: str
    """Shared by the runs of one command, and by those that resume it."""
    started: str
    """UTC to the microsecond, so that it sorts as text."""
    labels: dict[str, str | int | float]
    origin: Origin
    status: Literal["running", "ok", "failed", "stopped"] = "running"
    findings: list[Finding] = []
    settings: dict[str, Any] = {}
    """What was asked for. Repeats pool only where these are equal."""
    seed: int | None = None
    observed: dict[str, Any] = {}
    """What was seen and may differ between repeats: load time, the client's own lag, idle power."""
    host: dict[str, Any] = {}
    engine: dict[str, Any] = {}
    weights: dict[str, Any] = {}
    tool: dict[str, str] = {}
    command: list[str] = []
    """The command that repeats the run."""
    files: dict[FileName, str] = {}
    seal: str | None = None
    """SHA-256 of everything above, so that an edited label or status is noticed too."""

    def to_bytes(self) -> bytes:
        fields = self.model_dump(exclude={"seal"})
        if self.status != "running":
            fields["seal"] = _seal(fields)
        return json.dumps(fields, indent=2, allow_nan=False).encode() + b"\n"


def _seal(fields: dict[str, Any]) -> str:
    content = {key: value for key, value in fields.items() if key != "seal"}
    return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def parse(data: bytes, where: str) -> Manifest:
    if len(data) > MAX_BYTES:
        raise UserError(f"this manifest is larger than {MAX_BYTES >> 20} MiB.", RESTORE, where)
    try:
        fields = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise UserError(f"this is not JSON ({error}).", RESTORE, where) from error
    version = fields.get("format") if isinstance(fields, dict) else None
    if not isinstance(version, int) or version < 1:
        raise UserError("this has no format number, so benchtrail did not write it.", RESTORE, where)
    if version > FORMAT:
        raise UserError(
            f"this run is in format {version}, and this benchtrail reads up to format {FORMAT}.",
            "Upgrade benchtrail.",
            where,
        )
    try:
        manifest = Manifest.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise UserError(f'"{key}" cannot be read: {first["msg"]}.', RESTORE, where) from error
    if manifest.status != "running" and manifest.seal != _seal(fields):
        raise CheckFailed("this manifest was changed after the run was sealed.", RESTORE, where)
    return manifest
