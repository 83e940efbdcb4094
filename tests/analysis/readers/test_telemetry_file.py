from benchtrail.analysis.readers.telemetry import telemetry_file


def test_an_extra_cell_is_not_taken_for_a_column_that_the_file_lacks():
    recording = telemetry_file.parse(["time,inlet_temp", "0,21", "1,22,7"])
    assert list(recording.devices) == [""]
    assert list(recording.devices[""]["inlet_temp"]) == [(0, 21), (1, 22)]
