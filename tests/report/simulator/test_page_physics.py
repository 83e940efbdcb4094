"""The model and the particles as the page runs them, in Chromium."""

import itertools
from dataclasses import asdict

import pytest

from benchtrail.airflow.thermal import Settings
from support.simulator import NO_SEARCH, UNPAINTED


@pytest.fixture(scope="module")
def shared_page(browser, site_url):
    """At rest and as narrow as a phone, since small canvases keep hundreds of frames quick."""
    page = browser.new_page(reduced_motion="reduce", viewport={"width": 320, "height": 600})
    page.add_init_script(UNPAINTED)
    page.add_init_script(NO_SEARCH)
    page.goto(f"{site_url}airflow/")
    page.evaluate("void (window.simulator = document.querySelector('.bt-air').simulator)")
    yield page
    page.close()


@pytest.fixture
def page(shared_page):
    shared_page.evaluate("simulator.controls.change(simulator.controls.initial)")
    return shared_page


def figures(page):
    return [float(text) for text in page.locator("[data-readout]").all_inner_texts()]


def test_the_page_shows_the_published_points_and_holds_them_for_an_hour(page):
    shown = figures(page)
    inlet, _, core, exhaust, _ = shown
    assert (inlet, core, exhaust) == (23, 80, 31)
    page.evaluate(
        "simulator.core = simulator.model.step(40, simulator.controls.settings, 3600); simulator.showFigures()"
    )
    assert figures(page) == shown
    page.get_by_label("GPU power").fill("145")
    page.get_by_label("Slot airflow floor").fill("500")
    assert figures(page)[2] == 73
    assert page.inner_text("[data-raised]").endswith("% by the floor")


def test_presets_warn_of_throttling_and_reset_returns_to_the_baseline(page):
    baseline = figures(page)
    page.get_by_role("button", name="Starved").click()
    assert page.inner_text("[data-verdict]").startswith("Throttling")
    page.get_by_label("Automatic control").check()
    assert figures(page)[2] < 83 and "automatic control" in page.inner_text("[data-raised]")
    page.get_by_role("button", name="Airflow floor").click()
    assert (page.get_by_label("Slot airflow floor").input_value(), figures(page)[4]) == ("620", 0)
    page.get_by_role("button", name="Reset").click()
    assert figures(page) == baseline
    assert page.get_by_role("button", pressed=True).inner_text() == "Baseline"


def test_javascript_agrees_with_python(page, model):
    cases = [
        Settings(*values)
        for values in itertools.product(
            (10, 17, 30, 39, 100), (30, 180, 250), (15, 40), (0, 500), (False, True)
        )
    ]
    results = page.evaluate(
        "(cases) => cases.map((each) => [simulator.model.settle(each), simulator.model.step(50, each, 45)])",
        list(map(asdict, cases)),
    )
    for case, (settled, stepped) in zip(cases, results, strict=True):
        assert settled == pytest.approx(asdict(model.settle(case)), abs=0.001)
        assert stepped == pytest.approx(model.step(50, case, 45), abs=0.001)


COUNT = """(duty) => {
    const state = simulator.model.settle({ ...simulator.controls.settings, duty });
    return simulator.views.map(({ name, flow, field, particles }) => {
        flow.follow(state);
        field.settle(state);
        particles.scatter(field.temperatures);
        const [SOLID, INTAKE] = [1, 4];
        const left = { count: 0, rise: 0 };
        particles.renew = (particle, sink) => {
            if (sink !== INTAKE) {
                left.count++;
                left.rise += particle.temperature - state.inlet;
            }
            Object.getPrototypeOf(particles).renew.call(particles, particle, sink);
        };
        let inSolids = 0;
        const isInSolid = ({ row, column }) => flow.roles[row * flow.columns + column] === SOLID;
        const run = (until) => {
            while (!until()) {
                particles.advance(0.25);
                inSolids += particles.all.filter(isInSolid).length;
            }
        };
        run(() => left.count > 4 * particles.all.length);
        particles.ingested = particles.reingested = left.count = left.rise = 0;
        run(() => particles.ingested > 4000 && left.count > 20000);
        delete particles.renew;
        const cardFlow = particles.ingested / left.count;
        const given = state.upstream - state.inlet + cardFlow * (state.card_exhaust - state.intake);
        const share = particles.reingested / particles.ingested;
        return { name, inSolids, share, expected: state.share, carried: left.rise / left.count, given };
    });
}"""


def test_particles_reingest_the_models_share_carry_off_the_heat_and_stay_out_of_solids(page):
    assert page.evaluate("Math.max(...simulator.views.map((view) => view.particles.all.length))") >= 2000
    for duty in (12, 30, 50):
        for view in page.evaluate(COUNT, duty):
            assert view["inSolids"] == 0
            assert view["share"] == pytest.approx(view["expected"], abs=0.03), (duty, view)
            assert view["carried"] == pytest.approx(view["given"], rel=0.01), (duty, view)


def test_nothing_is_nan_at_any_end_of_any_slider(page):
    broken = page.evaluate(
        """() => Array.from({ length: 32 }, (_, corner) => {
            const ends = simulator.controls.inputs.map((input, bit) => {
                const high = (corner >> bit) & 1;
                return [input.name, input.type === "checkbox" ? high : high ? input.max : input.min];
            });
            simulator.controls.put(Object.fromEntries(ends));
            simulator.settleCore();
            simulator.drawCharts();
            simulator.advance(0.1);
            const numbers = simulator.views.flatMap((view) => [
                ...view.field.temperatures, ...view.particles.all.map((each) => each.x + each.y + each.temperature),
            ]);
            return numbers.every(Number.isFinite) && !/NaN|Infinity/.test(simulator.root.innerHTML) ? null : ends;
        }).filter(Boolean)"""
    )
    assert broken == []


def test_it_runs_at_the_same_pace_at_any_refresh_rate(page):
    slow, fast = page.evaluate(
        """() => [30, 120].map((rate) => {
            simulator.controls.change({ duty: 30, power: 180 });
            simulator.controls.put({ power: 250 });
            const { flow } = simulator.views[1];
            const parcel = { column: 2, row: 40, x: 0.5, y: 0.5, reach: 1, temperature: 0 };
            for (let frame = 0; frame < rate; frame++) {
                simulator.advance(1 / rate);
                flow.carry(parcel, 1 / rate);
            }
            return [simulator.core, parcel.column + parcel.x];
        })"""
    )
    assert slow[0] > 81 and slow[1] > 10
    assert slow == pytest.approx(fast, abs=0.05)
