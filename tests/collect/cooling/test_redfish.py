"""The Redfish client against other kinds of BMC than the mock, all on loopback."""

import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from benchtrail.collect.cooling.redfish import Bmc, Setting
from benchtrail.errors import CheckFailed, UserError
from support.hardware import LOCAL_SERVER, simulated, wait_until, watched

CHASSIS = "/redfish/v1/Chassis/System.Embedded.1"
PASSWORD = "pa55-phrase"
# Attributes where old firmware has them, and sensors where new firmware does.
PAGES = {
    "/redfish/v1/Managers/System.Embedded.1/Attributes": {
        "Attributes": {"PCIeSlotLFM.4.LFMMode": "Automatic", "PCIeSlotLFM.4.MaxLFM": 910}
    },
    f"{CHASSIS}/Sensors/SystemBoardInletTemp": {"Reading": 21.0},
    f"{CHASSIS}/Sensors/SystemBoardExhaustTemp": {"Reading": None},
    f"{CHASSIS}/ThermalSubsystem/Fans": {
        "Members": [{"SpeedPercent": {"SpeedRPM": n}} for n in (5000, 6000)]
    },
}


class Forgetful(BaseHTTPRequestHandler):
    """Wants a login, and answers 200 to a write that it then ignores."""

    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        page = PAGES.get(self.path.partition("?")[0])
        known = (
            self.headers["Authorization"] == f"Basic {base64.b64encode(f'root:{PASSWORD}'.encode()).decode()}"
        )
        self.send_response(401 if not known else 200 if page else 404)
        self.send_header("Content-Length", len(body := json.dumps(page).encode()))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_PATCH = answer

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(ca := tmp_path_factory.mktemp("ca") / "ca.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), Forgetful) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield {"url": f"127.0.0.1:{server.server_port}", "ca": str(ca)}
        server.shutdown()


@pytest.fixture(autouse=True)
def login(state, monkeypatch):
    monkeypatch.setenv("BENCHTRAIL_BMC_USER", "root")
    monkeypatch.setenv("BENCHTRAIL_BMC_PASSWORD", PASSWORD)


def test_tls_is_verified_unless_the_user_names_a_ca_or_opts_out(secure):
    with pytest.raises(CheckFailed, match=r"(?s)not trusted.*--bmc-ca"):
        Bmc(secure["url"]).slots()
    assert Bmc(**secure).slot(4).maximum == Bmc(secure["url"], insecure=True).slot(4).maximum == 910


def test_a_write_that_does_not_read_back_is_an_error(secure):
    bmc = Bmc(**secure)
    bmc.slots()
    with pytest.raises(CheckFailed, match="reads back Automatic"):
        bmc.set(4, Setting("Custom", 500))


def test_a_wrong_or_missing_login_names_the_variables(secure, monkeypatch):
    monkeypatch.setenv("BENCHTRAIL_BMC_PASSWORD", "wrong")
    with pytest.raises(CheckFailed, match=r"(?s)401.*BENCHTRAIL_BMC_PASSWORD"):
        Bmc(**secure).slots()
    monkeypatch.delenv("BENCHTRAIL_BMC_PASSWORD")
    with pytest.raises(UserError, match="needs a login"):
        Bmc(**secure)


def test_sensors_are_sampled_and_neither_login_nor_address_is_stored(project, secure):
    with watched(project.data, LOCAL_SERVER, bmc=secure, telemetry={"gpus": []}) as seen:
        wait_until(lambda: seen.sampler.latest)
        assert seen.sampler.latest["chassis"][None] == {"inlet_temp": 21, "chassis_fan": 5500}
    stored = "".join(path.read_text() for path in project.folder.rglob("*") if path.is_file())
    assert seen.run.origin == "measured"
    assert PASSWORD not in stored
    assert secure["url"] not in stored


def test_a_simulated_server_may_not_drive_a_real_bmc(project, secure):
    with (
        simulated() as rig,
        pytest.raises(UserError, match="simulated and the BMC is real"),
        watched(project.data, rig.target, bmc=secure, airflow={"slot": 4, "floor": 500}),
    ):
        pass


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("http://bmc.invalid", "in the clear"),
        ("https://root:secret@127.0.0.1", "holds a login"),
        ("ftp://127.0.0.1", "cannot be read"),
        ("https://", "cannot be read"),
    ],
)
def test_an_unsafe_address_is_refused_before_anything_is_sent(address, message):
    with pytest.raises(UserError, match=message):
        Bmc(address)


def test_there_is_no_default_address(project):
    assert "--bmc is needed" in project.cli("cool", "--slot", 1, exit_code=2).stderr


def test_doctor_reads_the_server_and_the_slots_and_writes_nothing(project):
    with simulated() as rig:
        output = project.cli("doctor", "--url", rig.url, "--bmc", rig.url).stdout
        assert rig.bmc.writes == []
    assert all(words in output for words in ("Simulated GPU", "Automatic; at most 800 LFM", "23 °C"))
