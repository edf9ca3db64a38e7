"""Writes a machine with its units and their states shuffled, and reads results back."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from solvable import Indices, Known, Reals, Solvable, all_triples


def read_draws(path: Path) -> NDArray[np.uint8]:
    """The characters of a CSV file that has one in each cell below its header."""
    header, _, body = path.read_bytes().partition(b"\n")
    return np.frombuffer(body, np.uint8)[::2].reshape(-1, header.count(b",") + 1)


def write_safetensors(path: Path, tensors: dict[str, NDArray[Any]], about: dict[str, Any]) -> None:
    header: dict[str, Any] = {"__metadata__": {"heatbath": json.dumps(about)}}
    body = bytearray()
    for name, tensor in sorted(tensors.items(), key=lambda item: item[1].dtype.kind):
        kind, layout = ("F64", "<f8") if tensor.dtype.kind == "f" else ("I32", "<i4")
        start = len(body)
        body += tensor.astype(layout).tobytes()
        header[name] = {"dtype": kind, "shape": tensor.shape, "data_offsets": [start, len(body)]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    path.write_bytes(len(text).to_bytes(8, "little") + text + body)


@dataclass
class Disguise:
    # For each unit its place in the file, and for each of its states the state there.
    places: Indices
    states: Indices
    visible: int

    @classmethod
    def of(cls, machine: Solvable, random: Generator) -> "Disguise":
        size, count = machine.fields.shape
        visible = size - machine.hidden
        places = [random.permutation(visible), visible + random.permutation(machine.hidden)]
        states = random.permuted(np.tile(np.arange(count), (size, 1)), axis=1)
        return cls(np.concatenate(places), states, visible)

    @property
    def letters(self) -> str:
        return "01" if self.states.shape[1] == 2 else "abcdefgh"[: self.states.shape[1]]

    def write(self, machine: Solvable, path: Path) -> None:
        size, count = self.states.shape
        signs = 2.0 * self.states[:, 1] - 1
        if count == 2:
            slots, fields = self.places, machine.fields[:, 1] * signs
            pairs, weights = slots[machine.pairs], machine.couplings * signs[machine.pairs].prod(1)
        else:
            slots, fields = self.places[:, None] * count + self.states, machine.fields
            pairs = slots[machine.pairs].transpose(0, 2, 1).reshape(-1, 2)
            weights = np.repeat(machine.couplings, count)
        biases = np.empty(slots.size)
        biases[slots] = fields
        block, tensors = self.pair_block(np.sort(pairs, axis=1), weights)
        blocks = [block]
        if machine.triple:
            triples = all_triples(size)
            blocks.append({"kind": "products"})
            tensors["block1.weights"] = machine.triple * signs[np.argsort(slots)][triples].prod(1)
            tensors["block1.orders"] = np.full(len(triples), 3)
            tensors["block1.units"] = triples.ravel()
        names = [f"u{place}" for place in range(size)]
        units = {"units": names, "hidden": names[self.visible :], "states": list(self.letters)}
        described = {**units, "unit_states": {}, "origin": {}}
        about = {"version": 2, "offset": 0.0, "blocks": blocks, "clauses": 0, "machine": described}
        write_safetensors(path, {"biases": biases, **tensors}, about)

    def pair_block(
        self, pairs: Indices, weights: Reals
    ) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """The kind of block that a fit would hold these couplings in."""
        size, count = self.states.shape
        if self.visible == size and (count > 2 or len(pairs) < size**2 / 5):
            order = np.lexsort(pairs.T[::-1])
            return {"kind": "edges"}, {
                "block0.weights": weights[order],
                "block0.units": pairs[order],
            }
        matrix = np.zeros((size, size))
        matrix[pairs[:, 0], pairs[:, 1]] = weights
        if self.visible == size:
            within = {"kind": "within", "units": [0, size]}
            return within, {"block0.weights": matrix[np.triu_indices(size, 1)]}
        between = {"kind": "between", "rows": [0, self.visible], "columns": [self.visible, size]}
        return between, {"block0.weights": matrix[: self.visible, self.visible :]}

    def write_row(self, known: Known, path: Path) -> None:
        cells = [""] * self.visible
        for unit, state in known.items():
            cells[self.places[unit]] = self.letters[self.states[unit, state]]
        header = ",".join(f"u{place}" for place in range(self.visible))
        path.write_text(f"{header}\n{','.join(cells)}\n")

    def draws(self, path: Path) -> NDArray[np.uint8]:
        """The original states, with a row for each visible unit."""
        written = read_draws(path).T[self.places[: self.visible]] - ord(self.letters[0])
        originals = np.argsort(self.states, axis=1).astype(np.uint8)
        return np.array([originals[unit][row] for unit, row in enumerate(written)])

    def probabilities(self, path: Path) -> Reals:
        """The original units' marginals, from the one row that `fill` wrote."""
        _, row = csv.reader(path.read_text().splitlines())
        chances = np.array(row, float).reshape(self.visible, -1)
        if self.states.shape[1] == 2:
            chances = np.hstack([1 - chances, chances])
        return np.asarray(chances[self.places[: self.visible, None], self.states[: self.visible]])
