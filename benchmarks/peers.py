"""Compare with every installed peer, through the code of `bpe bench`, and draw the README's chart.

    python benchmarks/peers.py corpus/*.jsonl --chart docs/speed.svg

Each input is one kind of text, named after its file.
"""

import argparse
from pathlib import Path

from processes import header, need_local_vocabularies, row

import bpe
from bpe.bench import comparison
from bpe.bench.trial import JOBS

OURS, THEIRS, INK = "#2f6fde", "#a9b1bd", "#7a8391"  # legible on light and dark pages


def print_tables(vocab, results):
    """`results` has the rows of each text. The lead is over the fastest peer in each column."""
    for job in dict.fromkeys(each.job for rows in results.values() for each in rows):
        columns = [{r.contender: r for r in rows if r.job == job} for rows in results.values()]
        header(f"{vocab}, {JOBS[job]}", *results)
        for name in columns[0]:
            row(name, *(cell(column[name]) for column in columns))
        row("**lead**", *(f"**{lead(c, 'first_pass')}** ({lead(c, 'repeated')})" for c in columns))


def cell(result):
    return result.problem or f"{result.first_pass:.0f} ({result.repeated:.0f})"


def lead(column, figure):
    peers = [getattr(r, figure) or 0 for name, r in column.items() if not name.startswith("bpe")]
    return f"{getattr(column['bpe'], figure) / max(peers):.2f}x" if any(peers) else "-"


def draw(vocab, results, path):
    from matplotlib import pyplot

    style = {"svg.fonttype": "none", "svg.hashsalt": "bpe", "font.family": "sans-serif"}
    pyplot.rcParams.update(style | {"text.color": INK, "ytick.labelcolor": INK})
    figure, panels = pyplot.subplots(
        1, len(results), figsize=(9, 2.6), sharey=True, squeeze=False, layout="constrained"
    )
    for panel, (text, rows) in zip(panels[0], results.items(), strict=True):
        speeds = {r.contender: r.first_pass for r in rows if r.job == "arrays" and not r.problem}
        colours = [OURS if name == "bpe" else THEIRS for name in speeds]
        panel.bar_label(panel.barh(*zip(*speeds.items(), strict=True), color=colours), fmt=" %.0f")
        panel.set(title=text, xticks=[], frame_on=False, xmargin=0.25)
        panel.tick_params(length=0)
    panels[0][0].invert_yaxis()
    figure.supxlabel(f"MB/s on one core, first pass, documents to arrays with {vocab}", size=10)
    figure.savefig(path, transparent=True, metadata={"Date": None, "Creator": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("inputs", nargs="+", help="files or folders of text")
    parser.add_argument("--vocab", nargs="+", default=["o200k_base", "cl100k_base"])
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--peers", nargs="+", default=comparison.installed())
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--chart", help="an SVG or PNG file, drawn from the first vocabulary")
    args = parser.parse_args()
    need_local_vocabularies()
    texts = {Path(path).name.partition(".")[0]: list(bpe.Corpus(path)) for path in args.inputs}
    contenders = list(dict.fromkeys(["bpe", *args.peers]))
    print("MB/s: first pass (repeated)")
    for vocab in args.vocab:
        encoding = bpe.get_encoding(vocab) if "." not in vocab else bpe.load(vocab)
        results = {
            name: comparison.compare(encoding, documents, args.jobs, contenders, args.runs)
            for name, documents in texts.items()
        }
        print_tables(encoding.name, results)
        if args.chart and vocab == args.vocab[0]:
            draw(encoding.name, results, args.chart)


if __name__ == "__main__":
    main()
