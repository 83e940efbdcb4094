"""As much of a Dell iDRAC9 as airflow control meets, with the refusals that the real one has."""

from __future__ import annotations

from typing import Any

from benchtrail.mock.gpu import Machine
from benchtrail.mock.http import Exchange
from benchtrail.mock.server import Mock

ATTRIBUTES = "/redfish/v1/Managers/iDRAC.Embedded.1/Oem/Dell/DellAttributes/System.Embedded.1"
THERMAL = "/redfish/v1/Chassis/System.Embedded.1/Thermal"

_GPU_SLOT = "PCIeSlotLFM.1"
_DELL_SLOT = "PCIeSlotLFM.2"
_MODE_KEY = f"{_GPU_SLOT}.LFMMode"
_LFM_KEY = f"{_GPU_SLOT}.CustomLFM"
_FULL_RPM = 18_000


class SimulatedBmc:
    """The GPU is in slot 1, and a card of the maker's own in slot 2. It takes any login."""

    def __init__(self, mock: Mock, machine: Machine) -> None:
        self._machine = machine
        self.attributes: dict[str, Any] = {}
        for slot, third_party in ((_GPU_SLOT, "Yes"), (_DELL_SLOT, "No")):
            self.attributes |= {
                f"{slot}.LFMMode": "Automatic",
                f"{slot}.CustomLFM": 0,
                f"{slot}.MaxLFM": round(machine.model.full_airflow),
                f"{slot}.3rdPartyCard": third_party,
            }
        self.writes: list[dict[str, Any]] = []
        """Those that it accepted."""
        mock.routes["GET", ATTRIBUTES] = self._read
        mock.routes["PATCH", ATTRIBUTES] = self._write
        mock.routes["GET", THERMAL] = self._thermal

    async def _read(self, exchange: Exchange) -> None:
        exchange.answer({"Attributes": self.attributes})

    async def _write(self, exchange: Exchange) -> None:
        try:
            changes = dict(exchange.json()["Attributes"])
        except (ValueError, LookupError, TypeError):
            changes = {}
        if refusal := self._refusal(changes):
            code, message = refusal
            detail = {"MessageId": f"IDRAC.2.9.{code}", "Message": message}
            exchange.answer({"error": {"@Message.ExtendedInfo": [detail]}}, 400)
            return
        self.attributes |= changes
        self.writes.append(changes)
        is_custom = self.attributes[_MODE_KEY] == "Custom"
        self._machine.floor = self.attributes[_LFM_KEY] if is_custom else 0
        exchange.answer({"@Message.ExtendedInfo": [{"MessageId": "IDRAC.2.9.SYS413"}]})

    def _refusal(self, changes: dict[str, Any]) -> tuple[str, str] | None:
        if any(str(key).startswith(_DELL_SLOT) for key in changes):
            return "PCI3022", "The card in this slot is not a third-party card."
        mode = changes.get(_MODE_KEY, self.attributes[_MODE_KEY])
        lfm = changes.get(_LFM_KEY, 0)
        in_range = type(lfm) is int and 0 <= lfm <= self.attributes[f"{_GPU_SLOT}.MaxLFM"]
        known = changes and changes.keys() <= {_MODE_KEY, _LFM_KEY}
        if not known or not in_range or mode not in ("Automatic", "Custom", "Disabled"):
            return "SYS426", "An attribute or its value is not valid."
        if _LFM_KEY in changes and mode != "Custom":
            return "PCI3021", "A custom airflow needs the mode Custom."
        return None

    async def _thermal(self, exchange: Exchange) -> None:
        air = self._machine.air
        speed = round(_FULL_RPM * air.duty / 100)
        exchange.answer(
            {
                "Temperatures": [
                    {"Name": "System Board Inlet Temp", "ReadingCelsius": round(air.inlet)},
                    {"Name": "System Board Exhaust Temp", "ReadingCelsius": round(air.exhaust)},
                ],
                "Fans": [
                    {"Name": f"System Board Fan{number}", "Reading": speed, "ReadingUnits": "RPM"}
                    for number in range(1, 7)
                ],
            }
        )
