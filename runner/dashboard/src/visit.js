// The one owner of the address, and of all that belongs to it: scroll, focus, ticks, open payloads, dialogs and
// answers that come late. No other module touches `location` or `history`, or keeps what the user did to a page.
import { address, currentAddress } from "./address.js";
import { controlNamed, focus, focusedName } from "./focus.js";

/** @import {Query} from "./address.js" */

/**
 * @typedef {object} Place what Back and a reload bring back
 * @property {Record<string, any>} notes
 * @property {number} [scroll]
 * @property {string} [focused]
 *
 * @typedef {object} Screen where visits are shown
 * @property {(visit: Visit) => void} open
 * @property {() => void} draw shows what was last read again
 * @property {() => void} refresh reads again now
 * @property {import("./api.js").Post | undefined} post only an admin has it
 */

const placesKey = "jobdock places";
// Browsers keep no more entries in a tab's history.
const mostPlaces = 50;

/** @type {() => [entry: string, place: Place][]} */
const storedPlaces = () => JSON.parse(sessionStorage.getItem(placesKey) ?? "[]");

// A stay at one entry of the tab's history. It ends when the address or the signed-in user changes.
export class Visit {
  /** Whether the screen shows what was read for this address, and nothing has outdated that. */
  fresh = false;
  /** Whether one of its actions is under way. */
  acting = false;
  #ended = new AbortController();
  #navigation;
  #entry;
  #place;
  #card;
  #landed = false;

  /**
   * @param {Navigation} navigation
   * @param {string} entry its id in the history
   * @param {string} [card] the name of the one whose link led here
   */
  constructor(navigation, entry, card) {
    const { page, query } = currentAddress();
    this.page = page;
    this.query = query;
    this.screen = navigation.screen;
    this.#navigation = navigation;
    this.#entry = entry;
    this.#place = new Map(storedPlaces()).get(entry) ?? { notes: {} };
    this.#card = card;
  }

  get admin() {
    return this.screen.post !== undefined;
  }

  /** Aborts when the visit ends. */
  get signal() {
    return this.#ended.signal;
  }

  /**
   * The query in the address bar. A view stays on the screen while the next one loads, and its links and forms must
   * build on the change that is under way.
   */
  get latestQuery() {
    return currentAddress().query;
  }

  /** @param {Query} changes */
  changed(changes) {
    return address(this.page, { ...this.latestQuery, ...changes });
  }

  /** @param {string} href */
  go(href) {
    this.#navigation.go(href);
  }

  /**
   * Returns to where the user came from, unless they have gone elsewhere by now.
   * @param {string} otherwise for one who came from outside the dashboard
   */
  goBack(otherwise) {
    if (this.signal.aborted) return;
    if (history.state.follows) history.back();
    else this.#navigation.replace(otherwise);
  }

  /**
   * @template Value
   * @param {string} key
   * @param {Value} initial
   * @returns {Value}
   */
  recall(key, initial) {
    return this.#place.notes[key] ?? initial;
  }

  /**
   * Keeps something that the user did to the page, and shows it.
   * @param {string} key
   * @param {unknown} value anything that JSON can hold
   */
  note(key, value) {
    this.#place.notes[key] = value;
    this.screen.draw();
  }

  /** Puts the user where they were, or at the start of what they asked for. Call it once the view is drawn. */
  land() {
    if (this.#landed) return;
    this.#landed = true;
    const { scroll, focused } = this.#place;
    const card = [...document.querySelectorAll("main section")].find((each) => each.ariaLabel === this.#card);
    if (scroll !== undefined) {
      scrollTo(0, scroll);
      if (!document.activeElement?.matches("input")) focus(controlNamed(focused));
    } else if (card && card.getBoundingClientRect().top < 0) {
      card.scrollIntoView();
      focus(card);
    }
  }

  save() {
    // Until then, the scroll and the focus are another view's.
    if (this.#landed && !this.signal.aborted) Object.assign(this.#place, { scroll: scrollY, focused: focusedName() });
    const others = storedPlaces().filter(([entry]) => entry !== this.#entry);
    sessionStorage.setItem(placesKey, JSON.stringify([...others, [this.#entry, this.#place]].slice(-mostPlaces)));
  }

  end() {
    this.save();
    this.fresh = false;
    this.#ended.abort();
  }
}

// Ends one visit and begins the next, whether by a link, a form, Back or the address bar.
export class Navigation {
  /** @type {Visit | undefined} */
  #visit;

  /** @param {Screen} screen */
  constructor(screen) {
    this.screen = screen;
    // The browser would scroll before the page has been read.
    history.scrollRestoration = "manual";
    addEventListener("popstate", () => this.open());
    addEventListener("click", (event) => this.#follow(event));
    addEventListener("pagehide", () => this.#visit?.save());
    // A hidden tab may be discarded without another event.
    document.addEventListener("visibilitychange", () => document.hidden && this.#visit?.save());
  }

  /**
   * Begins a visit to what the address bar holds.
   * @param {string} [card] where to land
   */
  open(card) {
    this.#visit?.end();
    if (!history.state) history.replaceState({ entry: String(Math.random()), follows: Boolean(this.#visit) }, "");
    this.#visit = new Visit(this, history.state.entry, card);
    this.screen.open(this.#visit);
  }

  /** @type {(href: string, card?: string) => void} */
  go(href, card) {
    if (href !== location.hash) history.pushState(null, "", href);
    this.open(card);
  }

  /** @param {string} href */
  replace(href) {
    history.replaceState({ ...history.state, entry: String(Math.random()) }, "", href);
    this.open();
  }

  /** @param {MouseEvent} event */
  #follow(event) {
    const link = event.target instanceof Element && event.target.closest("a[href^='#']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    const card = link.hasAttribute("data-in-place") ? undefined : link.closest("section")?.ariaLabel;
    this.go(link.getAttribute("href") ?? "", card ?? undefined);
  }
}
