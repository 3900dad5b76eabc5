// The addresses of the pages, such as "#/failed?queue=mail".

/** @typedef {Record<string, string | number | boolean | undefined>} Query */

/**
 * "?a=1", without the keys that have no value.
 * @param {Query} query
 */
export function queryText(query) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  return given.length === 0 ? "" : `?${new URLSearchParams(given.map(([key, value]) => [key, String(value)]))}`;
}

/** @type {(page: string, query?: Query) => string} */
export const address = (page, query = {}) => `#/${page}${queryText(query)}`;

/** @type {() => {page: string, query: Record<string, string | undefined>}} */
export function currentAddress() {
  const [, page = "", query] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { page: page || "overview", query: Object.fromEntries(new URLSearchParams(query)) };
}

/**
 * An offset or a row's id in an address, which anybody may have edited. Anything else counts as left out.
 * @type {(text: string | undefined) => number | undefined}
 */
export const positiveNumber = (text = "") => (/^[1-9]\d{0,14}$/.test(text) ? Number(text) : undefined);
