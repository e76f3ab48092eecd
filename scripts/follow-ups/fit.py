"""Fits the weights with which liao tells a follow-up from other talk, and writes them into the engine's source.

Usage: fit.py FOLDER. It needs `numpy` and `scikit-learn`.

FOLDER is `data/train` of https://github.com/jkkummerfeld/irc-disentanglement: real chat from Ubuntu's IRC channel, in
which annotators linked each line to those that it answers (Kummerfeld et al., ACL 2019; CC BY 4.0). Each participant in
turn plays the bot. A case is someone else's line that names nobody and comes soon after one of the bot's.
"""

import itertools
import json
import re
import subprocess
import sys
import warnings
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import precision_recall_curve  # type: ignore[import-not-found, import-untyped, unused-ignore]
from sklearn.neural_network import MLPClassifier  # type: ignore[import-not-found, import-untyped, unused-ignore]

ROOT = Path(__file__).resolve().parents[2]
WEIGHTS = ROOT / "crates/liao-engine/src/follow_ups/weights.rs"
LOG_LINE = re.compile(r"\[(?P<hour>\d\d):(?P<minute>\d\d)\] <(?P<nick>[^>]+)> ?(?P<text>.*)")
# As in recent.rs.
REACH_LINES = 30
REACH_SECONDS = 360
HIDDEN_UNITS = 64
# Every fifth log is left out of a first fit, to score it.
HELD_OUT = 5

Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]


@dataclass
class Said:
    speaker: int
    to: int | None
    time: int
    text: str
    bots: list[int] = field(default_factory=list)


def read_log(file: Path) -> dict[int, Said]:
    """What people said, by line number."""
    people: dict[str, int] = {}
    log: dict[int, Said] = {}
    time = 0
    for number, line in enumerate(file.read_bytes().decode(errors="replace").split("\n")):
        if found := LOG_LINE.match(line):
            speaker = people.setdefault(found["nick"].lower(), len(people))
            named = (people.get(word, speaker) for word in re.split(r"[\s,:;!?.@]+", found["text"].lower()))
            # Some logs have a clock of twelve hours.
            time += (int(found["hour"]) * 3600 + int(found["minute"]) * 60 - time) % (12 * 3600)
            log[number] = Said(speaker, next((it for it in named if it != speaker), None), time, found["text"])
    # The logs give only minutes, so each minute's lines are spread over it.
    for lines in [list(lines) for _, lines in itertools.groupby(log.values(), lambda said: said.time)]:
        for place, said in enumerate(lines):
            said.time += 60 * place // len(lines)
    return log


def read_answered(file: Path, log: dict[int, Said]) -> dict[int, set[int]]:
    """The people whom each annotated line answers."""
    answered: dict[int, set[int]] = defaultdict(set)
    for link in file.read_text().splitlines():
        earlier, later = sorted(int(number) for number in link.split()[:2])
        answered[later] |= {log[earlier].speaker} if earlier in log else set()
    return answered


def cases_of(raw: Path) -> tuple[list[Said], list[bool]]:
    """A log whose lines list those who play the bot, and for each of those whether the line answers them."""
    log = read_log(raw)
    answered = read_answered(raw.with_name(raw.name.replace(".raw.", ".annotation.")), log)
    lines = list(log.values())
    truths: list[bool] = []
    for place, (number, said) in enumerate(log.items()):
        if number in answered and said.to is None:
            near = (it for it in lines[max(place - REACH_LINES, 0) : place] if said.time - it.time < REACH_SECONDS)
            said.bots = sorted({it.speaker for it in near} - {said.speaker})
            truths += [bot in answered[number] for bot in said.bots]
    return lines, truths


def measure(logs: list[list[Said]], cases: int) -> Floats:
    """The engine's own features, a row for each case."""
    chats = "\n".join(json.dumps([asdict(said) for said in log]) for log in logs)
    command = ["cargo", "run", "--quiet", "--package", "liao-engine", "--example", "follow_up_features"]
    output = subprocess.run(command, cwd=ROOT, input=chats.encode(), stdout=subprocess.PIPE, check=True).stdout
    return np.frombuffer(output, dtype="<f4").reshape(cases, -1)


def fit(features: Floats, truths: Flags) -> MLPClassifier:
    # More passes only fit the noise.
    warnings.filterwarnings("ignore", "Stochastic Optimizer")
    network = MLPClassifier((HIDDEN_UNITS,), alpha=0.01, tol=0, random_state=0, warm_start=True)
    for rate, batch, passes in [(2e-3, 256, 15), (2e-4, 1024, 6)]:
        network.set_params(learning_rate_init=rate, batch_size=batch, max_iter=passes).fit(features, truths)
    return network


def report(network: MLPClassifier, features: Floats, truths: Flags) -> None:
    chances = network.predict_proba(features)[:, 1]
    precision, recall, _ = precision_recall_curve(truths, chances)
    print(f"best F1 on logs that were left out: {np.max(2 * precision * recall / (precision + recall + 1e-9)):.3f}")
    for least in (0.3, 0.5, 0.7):
        taken = chances > least
        print(f"over {least}: precision {truths[taken].mean():.2f}, recall {taken[truths].mean():.2f}")


def write_weights(network: MLPClassifier) -> None:
    hidden, output = network.coefs_
    biases, (output_bias,) = network.intercepts_
    # Weight decay leaves some units without any effect.
    units = [unit for unit in np.column_stack([output, biases, hidden.T]) if abs(unit[0]) > 0.005]
    rows = "".join(f"    [{', '.join(f'{weight:.3f}' for weight in unit)}],\n" for unit in units)
    WEIGHTS.write_text(
        "//! Written by `scripts/follow-ups/fit.py`. Fitted on the IRC disentanglement corpus of Kummerfeld et al.\n"
        "//! (ACL 2019), which is under CC BY 4.0.\n"
        '#![allow(clippy::approx_constant, reason = "any likeness is chance")]\n\n'
        "use super::features::FEATURES;\n\n"
        f"pub const OUTPUT_BIAS: f32 = {output_bias:.3f};\n\n"
        "/// Each hidden unit's weight in the output, its bias, and its weights of the features.\n"
        f"#[rustfmt::skip]\npub static UNITS: [[f32; FEATURES + 2]; {len(units)}] = [\n{rows}];\n"
    )


def main(folder: Path) -> None:
    logs = [cases_of(raw) for raw in sorted(folder.glob("*.raw.txt"))]
    truths = np.array([truth for _, truths in logs for truth in truths])
    features = measure([lines for lines, _ in logs], len(truths))
    held_out = np.array([place % HELD_OUT == 0 for place, (_, truths) in enumerate(logs) for _ in truths])
    report(fit(features[~held_out], truths[~held_out]), features[held_out], truths[held_out])
    write_weights(fit(features, truths))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
