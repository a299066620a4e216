// The first tab: one text in up to two vocabularies.

import { asker, box, control, element, enter, number, settle } from "./shared.js";

export const SIDES = ["left", "right"];

// The first three open the Universal Declaration of Human Rights.
const SAMPLES = {
  Hindi: "सभी मनुष्यों को गौरव और अधिकारों के मामले में जन्मजात स्वतन्त्रता और समानता प्राप्त है ।",
  Arabic: "يولد جميع الناس أحرارًا متساوين في الكرامة والحقوق.",
  Chinese: "人人生而自由，在尊严和权利上一律平等。",
  Code: 'func main() {\n    fmt.Println("Hello World")\n}',
  Numbers: "1234 + 1000000 = 1001234\n3.14159",
  Emoji: "👍 👍🏽 👨‍👩‍👧 🇳🇵",
};

const panes = [];

export async function start() {
  const { names, defaults } = await (await fetch("api/vocabularies")).json();
  for (const [name, text] of Object.entries(SAMPLES)) {
    const button = element("button", "", name);
    button.onclick = () => enter(control("text"), text);
    document.querySelector("#samples").append(button);
  }
  SIDES.forEach((side, index) => panes.push(new Pane(side, names, defaults[index] ?? "")));
}

export function update() {
  document.querySelector("#panes").classList.toggle("flowing", !control("ids").checked);
  for (const pane of panes) pane.update();
}

class Pane {
  constructor(side, names, chosen) {
    this.root = document.querySelector("#pane").content.firstElementChild.cloneNode(true);
    this.root.id = side;
    this.select = this.find("select");
    this.select.name = side;
    this.select.ariaLabel = side === "left" ? "Vocabulary" : "Second vocabulary";
    if (side === "right") this.select.add(new Option("Compare with…", ""));
    for (const name of names) this.select.add(new Option(name, name));
    this.select.value = chosen;
    this.ask = asker("api/tokens", (answer, query) => this.draw(answer, query));
    this.askMerges = asker("api/merges", (steps) => this.drawMerges(steps));
    this.find(".copy").onclick = () => navigator.clipboard.writeText(JSON.stringify(this.ids));
    this.find(".lines").onclick = ({ target }) => this.pick(target.closest(".bpe-cell"));
    this.find(".lines").onkeydown = (event) => this.move(event);
    document.querySelector("#panes").append(this.root);
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  update() {
    const vocab = this.select.value;
    this.root.classList.toggle("unused", !vocab);
    if (!vocab) return;
    if (vocab !== this.query?.vocab) {
      this.find(".size").textContent = "loading…";
      this.find(".result").hidden = true;
    }
    this.ask({ vocab, text: control("text").value, special: control("special").checked });
  }

  draw(answer, query) {
    this.query = query;
    this.picked = null;
    this.find(".size").textContent = answer.error ? "" : `${number(answer.size)} ids`;
    this.find(".copy").disabled = Boolean(answer.error);
    if (!settle(this.root, answer)) return;
    const count = (this.ids = answer.ids).length;
    this.find(".count").textContent = number(count);
    this.find(".characters").textContent = number(answer.characters);
    this.find(".density").textContent = count ? (answer.bytes / count).toFixed(2) : "–";

    let shown = 0;
    const lines = answer.lines.map(([direction, cells]) => {
      const line = element("div", "bpe-line");
      line.dir = direction;
      for (const cell of cells) {
        const drawn = line.appendChild(box(cell, "bpe-token"));
        drawn.dataset.token = shown;
        drawn.title = cell.ids.join(" + ");
        shown += cell.ids.length;
      }
      return line;
    });
    this.find(".lines").replaceChildren(...lines);
    this.find(".rest").textContent = shown < count ? `${number(count - shown)} more not shown` : "";
    this.find(".merges").replaceChildren();
  }

  move(event) {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!by) return;
    event.preventDefault();
    const cells = [...this.root.querySelectorAll(".lines .bpe-cell")];
    this.pick(cells[cells.indexOf(this.picked) + by]);
  }

  pick(cell) {
    if (!cell) return;
    this.picked?.classList.remove("picked");
    this.picked = cell === this.picked ? null : cell;
    if (!this.picked) return this.find(".merges").replaceChildren();
    cell.classList.add("picked");
    cell.scrollIntoView({ block: "nearest" });
    this.askMerges({ ...this.query, token: Number(cell.dataset.token) });
  }

  drawMerges(steps) {
    if (!this.picked) return;
    if (steps.error) return this.find(".merges").replaceChildren(element("p", "", steps.error));
    const rows = steps.map(({ caption, cells, at }) => {
      const boxes = cells.map((cell, index) => box(cell, index === at ? "bpe-new" : ""));
      return element("tr", "", element("th", "", caption), element("td", "", ...boxes));
    });
    this.find(".merges").replaceChildren(element("table", "bpe-steps", ...rows));
  }
}
