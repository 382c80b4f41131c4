"""This command measures the quality of search."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pincite.cli.common import command, given, open_store
from pincite.cli.terminal import print_json, print_table, progress_bars, say
from pincite_gateway.errors import InvalidRequest, PinciteError
from pincite_indexer.progress import counted

if TYPE_CHECKING:
    from pincite_retriever.evaluation.evaluate import Scores

RECIPES = ["hybrid", "keyword", "vector", "rerank"]


@command
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--recipe", "recipes", type=click.Choice(RECIPES), multiple=True, help="May be repeated.  [default: all but rerank]"
)
@click.option("--space", metavar="ID", help="The text space.  [default: minilm]")
@click.option("--split", default="test", help="Which of a BEIR set's qrels to use.  [default: test]")
@click.option("--all-files", "within_file", flag_value=False, default=True, help="Search beyond a question's own file.")
@click.option("--fail-under", metavar="[MEASURE=]X", help="Exit with 1 if the first recipe scores less; by ndcg@10.")
@click.option("--generate", type=click.IntRange(1), metavar="N", help="Only write DIR/questions.jsonl from the store.")
def eval_command(
    folder: Path, recipes: tuple[str, ...], fail_under: str | None, generate: int | None, json: bool, **options: Any
) -> None:
    """Score search on a labelled set: a BEIR folder, or one with questions.jsonl."""
    from pincite.evaluation import evaluate
    from pincite_retriever.evaluation.metrics import MEASURES

    if generate:
        return _generate(folder, generate, json)
    name, _, least = (fail_under or "0").rpartition("=")
    if (name := name or MEASURES[0]) not in MEASURES or not least.replace(".", "", 1).isdecimal():
        raise click.UsageError(f"Write --fail-under as 0.8 or hit@5=0.8. The measures are {', '.join(MEASURES)}.")
    options |= {"store": given("store"), "config": given("config")}
    with progress_bars() as progress:
        found = evaluate(folder, recipes or RECIPES[:3], progress=progress, **options)
    if json:
        print_json(found)
    else:
        origin = " They were generated, not labelled, and they favour keywords." * found.generated
        say(f"{counted(found.questions, 'question')}; 95% intervals in brackets.{origin}\n")
        columns = [["", *MEASURES, "ndcg gain", "median, p95 ms"], *map(_column, found.recipes)]
        print_table(zip(*columns, strict=True))
    if (score := found.recipes[0].measures[name].mean) < float(least):
        say(f"{found.recipes[0].recipe} has {name} {score:.4f}, which is under {least}.", "red", stderr=True)
        sys.exit(1)
    return None


def _column(scores: Scores) -> list[str]:
    measures = [f"{each.mean:.3f} ({each.low:.3f}-{each.high:.3f})" for each in scores.measures.values()]
    gain = f"{by.mean:+.3f} ({by.low:+.3f} to {by.high:+.3f})" if (by := scores.ndcg_gain) else "-"
    return [scores.recipe, *measures, gain, f"{scores.median_ms:.1f}, {scores.p95_ms:.1f}"]


def _generate(folder: Path, count: int, json: bool) -> None:
    import orjson

    from pincite_retriever.evaluation.generate import draw

    with open_store() as store:
        questions = draw(store.reader(), count)
    if not questions:
        raise InvalidRequest("The store has no sentences to draw questions from. Index some documents first.")
    file = folder / "questions.jsonl"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with file.open("xb") as new:
            new.writelines(orjson.dumps(each, option=orjson.OPT_APPEND_NEWLINE) for each in questions)
    except OSError as error:
        raise PinciteError(f"Cannot write {file}: {error.strerror}. Name another folder.") from None
    done = f"Wrote {counted(len(questions), 'generated question')} to {file}. Score them with `pincite eval {folder}`."
    print_json({"file": str(file), "questions": len(questions), "generated": True}) if json else say(done)
