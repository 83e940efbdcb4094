// Keeps a slider still while the page is scrolled over it.
/* exported ScrollGuard */

/** A finger has shown which way it is going once it has moved this far. */
const DECISIVE_PIXELS = 8;

/**
 * Browsers move a slider as soon as a finger lands on it. This holds the value back until the finger has gone
 * sideways, or has lifted without scrolling.
 */
class ScrollGuard {
  /**
   * @param {HTMLInputElement} slider
   * @param {function(): void} onInput Hears only the changes that the reader meant.
   */
  constructor(slider, onInput) {
    Object.assign(this, { slider, onInput });
    const on = (event, act) => slider.addEventListener(event, act, { passive: true });
    on("pointerdown", (event) => this.begin(event));
    on("touchmove", (event) => this.move(event.changedTouches[0]));
    on("pointercancel", () => this.touch && (this.touch.scrolling = true));
    on("touchend", () => this.end());
    on("touchcancel", () => (this.touch = null));
    on("input", () => this.input());
    // Some browsers turn the wheel into steps of a slider that has the focus. A passive listener would be too late.
    slider.addEventListener("wheel", () => slider.blur(), { passive: false });
    on("keydown", () => (this.touch = null));
  }

  /** @param {PointerEvent} event */
  begin({ pointerType, clientX, clientY }) {
    // Without touch events, nothing would say when the finger lifts after a scroll.
    const isFinger = pointerType === "touch" && "TouchEvent" in window;
    this.touch = isFinger ? { clientX, clientY, scrollY, before: this.slider.value, asked: this.slider.value } : null;
  }

  /** @param {Touch} finger */
  move(finger) {
    const { touch } = this;
    if (!touch || touch.scrolling) return;
    const across = Math.abs(finger.clientX - touch.clientX);
    const down = Math.abs(finger.clientY - touch.clientY);
    if (Math.max(across, down) < DECISIVE_PIXELS) return;
    if (across > down) this.accept();
    else touch.scrolling = true;
  }

  /** The finger lifts. */
  end() {
    const { touch } = this;
    if (touch && !touch.scrolling && touch.scrollY === scrollY) this.accept();
    this.touch = null;
  }

  /** The browser has moved the slider. */
  input() {
    if (!this.touch) {
      this.onInput();
      return;
    }
    this.touch.asked = this.slider.value;
    this.slider.value = this.touch.before;
  }

  /** The touch was meant for the slider. */
  accept() {
    const { asked, before } = this.touch;
    this.touch = null;
    this.slider.value = asked;
    if (asked !== before) this.onInput();
  }
}
