"""Score the models that `analyze` uses, into docs/figures and into their cards.

python benchmarks/shipped.py [PAGE ...]
"""

import json
import sys
from pathlib import Path

from ectopy.evaluation.protocols import evaluate_model
from ectopy.models import BUNDLED_DIRECTORY

FIGURES = Path(__file__).parents[1] / "docs" / "figures"
# Each page's model and protocol, and the rows of its first table that go into each card.
PAGES = {
    "ds2": ("beats", "ds2", {"qrs": ["QRS"], "beats": ["S", "V", "F", "S without mitdb/232"]}),
    "cpsc2021": ("beats", "cpsc2021", {}),
    "cinc2017": ("strip", "cinc2017", {}),
    "rhythm": ("rhythm", "test", {}),
    "waves": ("waves", "all", {}),
    "diagnosis": ("diagnosis", "ptbxl", {"diagnosis": ["12 leads", "limb leads", "lead I"]}),
    "anomaly": ("anomaly", "ptbxl-normal", {"anomaly": ["all"]}),
}


def main(*pages: str) -> None:
    for page in pages or PAGES:
        model, protocol, cards = PAGES[page]
        evaluation = evaluate_model(model, protocol)
        (FIGURES / f"{page}.md").write_text(evaluation.format_markdown(), "utf-8")
        table = evaluation.tables[0]
        for name, rows in cards.items():
            figures = {"command": evaluation.command, "method": table.note}
            for row, *cells in table.rows:
                if row in rows:
                    figures[row] = dict(zip(table.columns[1:], map(str, cells), strict=True))
            path = BUNDLED_DIRECTORY / f"{name}.json"
            card = json.loads(path.read_bytes()) | {"figures": figures}
            path.write_text(json.dumps(card, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
