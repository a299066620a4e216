// The second tab: training, one merge at a time.

import { asker, box, control, element, enter, number, settle } from "./shared.js";

const MILLISECONDS_A_MERGE = 700;

const find = (selector) => document.querySelector(selector);
const note = (text) => element("span", "note", text);
const slider = control("step");
const mostMerges = slider.max;
const ask = asker("api/training", draw);
let player = null;

export function start() {
  const advance = (by) => enter(slider, slider.valueAsNumber + by);
  find("#back").onclick = () => advance(-1);
  find("#next").onclick = () => advance(1);
  find("#play").onclick = () => {
    if (player) return pause();
    player = setInterval(advance, MILLISECONDS_A_MERGE, 1);
    find("#play").textContent = "Pause";
    enter(slider, slider.value === slider.max ? 0 : slider.valueAsNumber + 1);
  };
  for (const name of ["corpus", "split"]) control(name).oninput = reset;
}

/** Go back to the start of a corpus whose number of merges is not known yet. */
export function reset() {
  pause();
  slider.max = mostMerges;
  slider.value = 0;
}

export function update() {
  const [corpus, split, probe] = ["corpus", "split", "probe"].map((name) => control(name).value);
  ask({ corpus, split, probe, step: slider.valueAsNumber });
}

function pause() {
  clearInterval(player);
  player = null;
  find("#play").textContent = "Play";
}

function draw(answer) {
  if (!settle(find("#train-tab"), answer)) return pause();
  const { step, totals, alphabet, merges, pieces, distinct } = answer;
  const last = totals.length - 1;
  slider.max = last;
  if (step === last) pause();
  find("#back").disabled = step === 0;
  find("#next").disabled = step === last;
  find("#made").textContent = `${step} of ${last}`;
  find("#symbols").textContent = number(alphabet.length + step);
  find("#total").textContent = number(totals[step]);
  find("#chart").replaceChildren(...totals.map((_, index) => bar(totals, index, step)));
  find("#upcoming").replaceChildren(...upcoming(merges[step], answer.capped));

  const rows = pieces.map((piece) => row(`${number(piece.count)} ×`, ...boxes(piece)));
  if (distinct > rows.length) rows.push(row("", note(`${number(distinct - rows.length)} more`)));
  find("#pieces").replaceChildren(...rows);
  find("#probed").replaceChildren(...answer.probe.flatMap(boxes));
  find("#alphabet").replaceChildren(row("bytes", ...alphabet.map((cell) => box(cell))));
  const learned = merges.slice(0, step).map((merge, index) => {
    const made = equation(merge, index === step - 1 ? "bpe-new" : "learned");
    return row(String(index + 1), ...made, note(times(merge.count)));
  });
  find("#learned").replaceChildren(...learned);
  find("#learned").scrollTop = find("#learned").scrollHeight;
}

function bar(totals, index, step) {
  const made = element("span", index < step ? "past" : index === step ? "now" : "");
  made.style.height = `${(100 * totals[index]) / totals[0]}%`;
  made.title = `${number(totals[index])} tokens after ${index} merges`;
  made.onclick = () => enter(slider, index);
  return made;
}

function upcoming(merge, capped) {
  if (!merge) return [note(capped ? "The playground stops here." : "Every piece is one token.")];
  return [note("Next"), ...equation(merge, "learned"), note(`the pair occurs ${times(merge.count)}`)];
}

function times(count) {
  return count === 1 ? "once" : `${number(count)} times`;
}

function equation({ left, right, made }, className) {
  return [box(left), note("+"), box(right), note("→"), box(made, className)];
}

function boxes({ cells, new: newest, more }) {
  const drawn = cells.map((cell, index) => box(cell, newest.includes(index) ? "bpe-new" : ""));
  return more ? [...drawn, note(`${number(more)} more`)] : drawn;
}

function row(label, ...content) {
  return element("div", "row", note(label), element("div", "", ...content));
}
