// The controls hold all the state, and the link's fragment mirrors them.

import * as tokens from "./tokens.js";
import * as training from "./training.js";

await tokens.start();
training.start();

const form = [...document.querySelectorAll("[name]:is(input, select, textarea)")];
const defaults = read();
let saving;

function read() {
  const chosen = form.filter((input) => input.type !== "radio" || input.checked);
  const valueOf = (input) => (input.type === "checkbox" ? String(input.checked) : input.value);
  return new Map(chosen.map((input) => [input.name, valueOf(input)]));
}

function restore() {
  const link = new URLSearchParams(location.hash.slice(1));
  training.reset();
  for (const input of form) {
    const value = link.get(input.name) ?? defaults.get(input.name);
    if (input.type === "checkbox") input.checked = value === "true";
    else if (input.type === "radio") input.checked = value === input.value;
    else input.value = value;
    // A link from another machine may name what this one lacks: the server will say so.
    if (input.tagName === "SELECT" && input.value !== value) {
      input.add(new Option(value, value, false, true));
    }
  }
  update();
}

function save() {
  // The vocabularies are always named, since another server may have other defaults.
  const kept = [...read()].filter(
    ([name, value]) => value !== defaults.get(name) || tokens.SIDES.includes(name),
  );
  history.replaceState(null, "", `#${new URLSearchParams(kept)}`);
}

function update() {
  const train = read().get("tab") === "train";
  document.querySelector("#tokens-tab").hidden = train;
  document.querySelector("#train-tab").hidden = !train;
  (train ? training : tokens).update();
}

document.addEventListener("input", () => {
  update();
  clearTimeout(saving);
  saving = setTimeout(save, 150); // browsers limit how often the link may change
});
window.addEventListener("hashchange", restore);
restore();
