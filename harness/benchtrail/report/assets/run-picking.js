// Lets the reader tick two runs in the list, and links to what differs between them. The ticks are kept in the address.
(() => {
  /**
   * @param {HTMLAnchorElement} link To a run's page.
   * @returns {string} The run as `study/id`.
   */
  function nameOf(link) {
    return link.pathname.replace(/\.html$/, "").split("/").slice(-2).map(decodeURIComponent).join("/");
  }

  /**
   * @param {HTMLElement} bar
   * @param {Map<string, HTMLInputElement>} boxes By the name of the run.
   * @param {string[]} picked
   */
  function show(bar, boxes, picked) {
    for (const [name, box] of boxes) box.checked = picked.includes(name);
    const ids = picked.map((name) => name.split("/")[1]);
    const link = bar.querySelector("a");
    bar.hidden = picked.length === 0;
    document.body.classList.toggle("bt-picking", !bar.hidden);
    link.hidden = picked.length < 2;
    link.search = new URLSearchParams({ a: picked[0], b: picked[1] }).toString().replaceAll("%2F", "/");
    bar.querySelector("output").value = picked.length < 2 ? `Tick a run to compare with ${ids[0]}.` : ids.join(" and ");
  }

  /** @param {string[]} picked */
  function remember(picked) {
    const address = new URL(location.href);
    address.searchParams.delete("pick");
    for (const name of picked) address.searchParams.append("pick", name);
    history.replaceState(history.state, "", address);
  }

  /** Adds a box to each row. In the HTML, thousands of them would weigh on the page and do nothing. */
  function addBoxes() {
    const bar = document.querySelector(".bt-picked");
    if (!bar) document.body.classList.remove("bt-picking");
    if (!bar || document.querySelector(".bt-index input")) return;
    const boxes = new Map();
    for (const link of document.querySelectorAll(".bt-index td:first-child a")) {
      const box = Object.assign(document.createElement("input"), { type: "checkbox", value: nameOf(link) });
      box.setAttribute("aria-label", `Compare ${link.textContent}`);
      box.autocomplete = "off";
      const label = Object.assign(document.createElement("label"), { className: "bt-pick" });
      label.append(box);
      link.before(label);
      boxes.set(box.value, box);
    }
    const asked = new Set(new URLSearchParams(location.search).getAll("pick"));
    let picked = [...asked].filter((name) => boxes.has(name)).slice(0, 2);
    const pick = (names) => {
      picked = names;
      show(bar, boxes, picked);
      remember(picked);
    };
    bar.parentElement.addEventListener("change", ({ target: box }) => {
      if (boxes.get(box.value) !== box) return;
      // A third tick takes the place of the second, so that one run can be held against many.
      pick(box.checked ? [...picked.slice(0, 1), box.value] : picked.filter((name) => name !== box.value));
    });
    bar.querySelector("button").addEventListener("click", () => pick([]));
    show(bar, boxes, picked);
    for (const name of picked) boxes.get(name).closest("details")?.setAttribute("open", "");
  }

  window.benchtrailPage.onEachPage(addBoxes);
})();
