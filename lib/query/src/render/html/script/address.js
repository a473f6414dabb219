// The view lives in the address, as `#view/subject?only=kind`. What was unfolded in it lives in the history's entry.

/** @typedef {{view: string, subject: string, only: string}} Address */

/** @param {string} view */
export function addressOf(view, subject = "", only = "") {
  const encoded = encodeURIComponent(subject.toWellFormed()).replaceAll("%2F", "/").replaceAll("%3A", ":");
  // A chat program would take a final bracket for the end of the sentence.
  const path = encoded.replaceAll("(", "%28").replaceAll(")", "%29");
  return `#${view}${subject && "/"}${path}${only && `?only=${encodeURIComponent(only)}`}`;
}

/** @returns {Address} */
export function currentAddress() {
  const [, view = "", subject = "", options] = /^#([^/?]*)\/?([^?]*)\??(.*)/.exec(location.hash) ?? [];
  const only = new URLSearchParams(options).get("only") ?? "";
  try {
    return { view, subject: decodeURIComponent(subject), only };
  } catch {
    // A link that was cut short still opens a view, which says what it did not find.
    return { view, subject, only };
  }
}

/** Keeps a number for when the reader comes back to this view. @param {string} key @param {number} value */
export function remember(key, value) {
  history.replaceState({ ...history.state, [key]: value }, "");
}

/** @param {string} key @returns {number | undefined} */
export function recalled(key) {
  return history.state?.[key];
}
