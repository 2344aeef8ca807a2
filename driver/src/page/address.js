"use strict";

/** The page's whole state is in its address, as `#show=kir,cfg&line=5&pass=2`, so a link brings it back. */
class Address {
  /** Browsers ignore or refuse a page that changes its address more often. */
  static PAUSE_MILLISECONDS = 150;

  values = new URLSearchParams(location.hash.slice(1));
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  pause;

  constructor() {
    addEventListener("hashchange", () => (this.values = new URLSearchParams(location.hash.slice(1))));
  }

  /** @param {string} key */
  get(key) {
    return this.values.get(key);
  }

  /** @type {(key: string) => number} It is 0 unless the value starts with a whole number. */
  number(key) {
    return parseInt(this.get(key) ?? "") || 0;
  }

  /** @type {(key: string, value: string | number | undefined) => void} */
  set(key, value) {
    if (value === undefined) this.values.delete(key);
    else this.values.set(key, String(value));
    if (!this.pause) this.write();
  }

  get hash() {
    return `#${this.values}`.replaceAll("%2C", ",");
  }

  write() {
    clearTimeout(this.pause);
    this.pause = undefined;
    if (this.hash === (location.hash || "#")) return;
    history.replaceState(history.state, "", this.hash);
    this.pause = setTimeout(() => this.write(), Address.PAUSE_MILLISECONDS);
  }
}
