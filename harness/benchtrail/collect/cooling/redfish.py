"""A Dell iDRAC over Redfish: the airflow of a PCIe slot, and the chassis sensors."""

from __future__ import annotations

import os
import re
import ssl
import statistics
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx

from benchtrail.collect.telemetry.sensors.sensor import Row
from benchtrail.errors import CheckFailed, UserError

USER, PASSWORD = "BENCHTRAIL_BMC_USER", "BENCHTRAIL_BMC_PASSWORD"

# Firmware before 5 has only the second, and iDRAC10 only the first.
_ATTRIBUTES = (
    "/redfish/v1/Managers/iDRAC.Embedded.1/Oem/Dell/DellAttributes/System.Embedded.1",
    "/redfish/v1/Managers/System.Embedded.1/Attributes",
)
_CHASSIS = "/redfish/v1/Chassis/System.Embedded.1"
_TEMPERATURES = {"inlet_temp": "System Board Inlet Temp", "exhaust_temp": "System Board Exhaust Temp"}
_REMEDIES = {
    "PCI3022": "Only the slot of a third-party card can be set. benchtrail doctor --bmc lists the slots.",
    "SYS406": "Turn the BMC's lockdown mode off.",
}


@dataclass(frozen=True)
class Setting:
    mode: str
    lfm: int | None = None
    """Only in the mode Custom."""

    def __str__(self) -> str:
        return self.mode if self.lfm is None else f"{self.lfm} LFM"


@dataclass(frozen=True)
class Slot:
    setting: Setting
    maximum: int | None
    third_party: bool


class Bmc:
    def __init__(self, url: str, ca: str | None = None, insecure: bool = False) -> None:
        address = _address(url)
        user, password = os.environ.get(USER), os.environ.get(PASSWORD)
        if address.scheme == "https" and not (user and password):
            raise UserError("The BMC needs a login.", f"Set {USER} and {PASSWORD} in the environment.")
        self.url = f"{address.scheme}://{address.netloc.decode()}"
        self.simulated = False
        """Known once it has answered."""
        self._host = address.host
        self._attributes = list(_ATTRIBUTES)
        self._client = httpx.Client(
            base_url=self.url,
            auth=(user, password) if user and password else None,
            verify=_trust(ca) if address.scheme == "https" and not insecure else False,
            trust_env=False,
            timeout=httpx.Timeout(30, connect=5),
        )

    def close(self) -> None:
        self._client.close()

    def slots(self) -> dict[int, Slot]:
        while (answer := self._request("GET", self._attributes[0])) is None and len(self._attributes) > 1:
            self._attributes.pop(0)
        attributes = (answer or {}).get("Attributes")
        slots = {}
        for key, mode in attributes.items() if isinstance(attributes, dict) else ():
            if match := re.fullmatch(r"(PCIeSlotLFM\.(\d+))\.LFMMode", key):
                lfm, maximum, third_party = (
                    (attributes or {}).get(f"{match[1]}.{name}")
                    for name in ("CustomLFM", "MaxLFM", "3rdPartyCard")
                )
                setting = Setting(str(mode), _whole(lfm) if mode == "Custom" else None)
                slots[int(match[2])] = Slot(setting, _whole(maximum), third_party == "Yes")
        return slots

    def slot(self, number: int) -> Slot:
        if number not in (slots := self.slots()):
            raise UserError(
                f"The BMC has no airflow setting for slot {number}.",
                f"It has slots {', '.join(map(str, sorted(slots)))}."
                if slots
                else "It has none at all. Airflow control needs a Dell iDRAC9 or newer.",
            )
        return slots[number]

    def set(self, number: int, setting: Setting) -> None:
        """Mode and value go in one request, since the BMC refuses a value while the mode is not Custom."""
        attributes: dict[str, object] = {f"PCIeSlotLFM.{number}.LFMMode": setting.mode}
        if setting.lfm is not None:
            attributes[f"PCIeSlotLFM.{number}.CustomLFM"] = setting.lfm
        self._request("PATCH", self._attributes[0], {"Attributes": attributes})
        if (found := self.slot(number).setting) != setting:
            raise CheckFailed(
                f"The BMC accepted {setting} for slot {number}, but reads back {found}.",
                "See whether another tool also sets it, or a job is pending on the BMC.",
            )

    def sensors(self) -> Row:
        thermal = self._request("GET", f"{_CHASSIS}/Thermal")
        if thermal is None:
            return self._newer_sensors()
        by_name = {entry.get("Name"): entry for entry in thermal.get("Temperatures", ())}
        found = {
            column: by_name.get(name, {}).get("ReadingCelsius") for column, name in _TEMPERATURES.items()
        }
        speeds = [fan.get("Reading") for fan in thermal.get("Fans", ()) if fan.get("ReadingUnits") == "RPM"]
        return _row(found, speeds)

    def _newer_sensors(self) -> Row:
        found = {
            column: (self._request("GET", f"{_CHASSIS}/Sensors/{name.replace(' ', '')}") or {}).get("Reading")
            for column, name in _TEMPERATURES.items()
        }
        fans = self._request("GET", f"{_CHASSIS}/ThermalSubsystem/Fans?$expand=*($levels=1)") or {}
        return _row(found, [fan.get("SpeedPercent", {}).get("SpeedRPM") for fan in fans.get("Members", ())])

    def _request(self, method: str, path: str, body: object = None) -> dict[str, Any] | None:
        """None for a resource that is not there. No message names the host, since findings are published."""
        try:
            response = self._client.request(method, path, json=body)
        except httpx.HTTPError as error:
            reason = (str(error) or type(error).__name__).replace(self._host, "its address")
            if "CERTIFICATE_VERIFY_FAILED" in reason:
                raise CheckFailed(
                    f"The BMC's certificate is not trusted: {reason}",
                    "Name its CA with --bmc-ca (bmc.ca), or accept any with --bmc-insecure (bmc.insecure).",
                ) from error
            raise CheckFailed(f"The BMC does not answer: {reason}", "Check its address.") from error
        self.simulated = response.headers.get("server") == "benchtrail-mock"
        if response.status_code == 404 and method == "GET":
            return None
        if response.status_code in (401, 403):
            raise CheckFailed(
                f"The BMC refused the login (HTTP {response.status_code}).",
                f"Check {USER} and {PASSWORD}. To set the airflow, the user must be allowed to configure.",
            )
        answer = None
        with suppress(ValueError):
            answer = response.json()
        if not response.is_success:
            raise _refusal(response.status_code, answer)
        if method == "GET" and not isinstance(answer, dict):
            raise CheckFailed(
                "What answers at the BMC's address does not speak Redfish.", "Check the address."
            )
        return answer


class Chassis:
    """The BMC's sensors as a source for the sampling process."""

    def __init__(self, url: str, ca: str | None, insecure: bool, slot: int | None) -> None:
        self.facts: list[dict[str, Any]] = []
        self._bmc, self._slot = Bmc(url, ca, insecure), slot

    def read(self) -> list[Row]:
        row: Row = {}
        with suppress(UserError, AttributeError, TypeError):
            row |= self._bmc.sensors()
            if self._slot and (lfm := self._bmc.slot(self._slot).setting.lfm):
                row["airflow"] = lfm
        return [row] if row else []


def _address(url: str) -> httpx.URL:
    remedy = "Write it as https://idrac.example.org."
    try:
        address = httpx.URL(url.strip() if "://" in url else f"https://{url.strip()}")
    except httpx.InvalidURL as error:
        raise UserError("The BMC's address cannot be read.", remedy) from error
    if address.scheme not in ("http", "https") or not address.host or (address.port or 0) > 65535:
        raise UserError("The BMC's address cannot be read.", remedy)
    if address.userinfo:
        raise UserError("The BMC's address holds a login.", f"Take it out, and set {USER} and {PASSWORD}.")
    if address.scheme == "http" and not re.fullmatch(r"localhost|::1|127(\.\d+){3}", address.host):
        raise UserError("Plain HTTP would send the BMC's password in the clear.", remedy)
    return address


def _trust(ca: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca)
    except OSError as error:
        raise UserError(f"{error.strerror}.", "Give a certificate in PEM form.", ca or "") from error


def _refusal(status: int, answer: Any) -> CheckFailed:
    code, words = "", ""
    with suppress(LookupError, TypeError):
        detail = answer["error"]["@Message.ExtendedInfo"][0]
        code, words = str(detail["MessageId"]).rpartition(".")[2], f": {str(detail['Message'])[:300]}"
    return CheckFailed(
        f"The BMC answered HTTP {status} {code}".strip() + (words or "."), _REMEDIES.get(code, "")
    )


def _whole(value: object) -> int | None:
    return int(str(value)) if str(value).isdecimal() else None


def _row(temperatures: dict[str, Any], speeds: list[Any]) -> Row:
    speeds = [speed for speed in speeds if isinstance(speed, int | float)]
    found = {**temperatures, "chassis_fan": round(statistics.fmean(speeds)) if speeds else None}
    return {column: reading for column, reading in found.items() if isinstance(reading, int | float)}
