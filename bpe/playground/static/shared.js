// What both tabs use. Text enters the page only as text nodes, never as markup.

export const control = (name) => document.querySelector(`[name="${name}"]`);
export const number = (value) => value.toLocaleString("en");

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** Draw a `Cell` of render.py, in the shape that render.css styles. */
export function box({ runs, ids, direction }, className = "") {
  const text = element("bdi", "");
  runs.forEach((run, index) => text.append(index % 2 ? element("i", "", run) : run));
  const inner = element("span", "bpe-box", text);
  if (ids.length) inner.append(element("small", "", ids.join("+")));
  return element("span", `bpe-cell ${className} ${direction}`, inner);
}

async function post(path, query) {
  const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);
  try {
    const response = await fetch(path, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(query, wellFormed),
    });
    return await response.json();
  } catch {
    return { error: "The server does not answer. Is bpe playground still running?" };
  }
}

/**
 * Return a function that asks the server and draws its answer. One request is out at a time,
 * and only the newest query waits, so fast typing neither floods the server nor ends stale.
 */
export function asker(path, draw) {
  let waiting = null;
  let busy = false;
  return async (query) => {
    waiting = query;
    if (busy) return;
    busy = true;
    try {
      while (waiting) {
        const asked = waiting;
        waiting = null;
        const answer = await post(path, asked);
        if (!waiting) draw(answer, asked);
      }
    } finally {
      busy = false;
    }
  };
}

/** Show either the answer's error or the result under `root`; return whether all is well. */
export function settle(root, { error }) {
  const message = root.querySelector(".error");
  message.textContent = error ?? "";
  message.hidden = !error;
  root.querySelector(".result").hidden = Boolean(error);
  return !error;
}

/** Set a control as the user would have. */
export function enter(input, value) {
  input.value = value;
  input.dispatchEvent(new Event("input", { bubbles: true }));
}
