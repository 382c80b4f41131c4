"""The command that measures search."""

import sys
from pathlib import Path

import click

from pincite.cli.common import given, json_option, open_store, store_options
from pincite.cli.terminal import print_json, print_table, progress_bars, say
from pincite_gateway.errors import InvalidRequest, PinciteError
from pincite_indexer.progress import counted

RECIPES = ["hybrid", "keyword", "vector", "rerank"]


@click.command("eval")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--recipe", "recipes", type=click.Choice(RECIPES), multiple=True, help="May be repeated.  [default: all but rerank]"
)
@click.option("--space", metavar="ID", help="The text space.  [default: minilm]")
@click.option("--split", default="test", help="Which of a BEIR set's qrels to use.  [default: test]")
@click.option("--all-files", is_flag=True, help="Search every file, not only the one that a question names.")
@click.option("--fail-under", metavar="[MEASURE=]X", help="Exit with 1 if the first recipe scores less; by ndcg@10.")
@click.option(
    "--generate", type=click.IntRange(1), metavar="N", help="Write DIR/questions.jsonl from the store, and stop."
)
@store_options
@json_option
def evaluate(
    folder: Path,
    recipes: tuple[str, ...],
    space: str | None,
    split: str,
    all_files: bool,
    fail_under: str | None,
    generate: int | None,
    json: bool,
) -> None:
    """Score search on a labelled set: a BEIR folder, or one with questions.jsonl."""
    from pincite.evaluation import evaluate
    from pincite_retriever.evaluation.metrics import MEASURES

    if generate:
        return _generate(folder, generate, json)
    name, _, least = (fail_under or "0").rpartition("=")
    if (name := name or MEASURES[0]) not in MEASURES or not least.replace(".", "", 1).isdecimal():
        raise click.UsageError(
            f"--fail-under takes a number, or such as hit@5=0.8. The measures are {', '.join(MEASURES)}."
        )
    with progress_bars() as progress:
        found = evaluate(
            folder,
            recipes or RECIPES[:3],
            space=space,
            split=split,
            within_file=not all_files,
            store=given("store"),
            config=given("config"),
            progress=progress,
        )
    if json:
        print_json(found)
    else:
        origin = " They were generated, not labelled, and they favour keywords." * found.generated
        say(f"{counted(found.questions, 'question')}; 95% intervals in brackets.{origin}\n")
        rows: list[list[object]] = [["", *(each.recipe for each in found.recipes)]]
        for measure in MEASURES:
            rows.append(
                [
                    measure,
                    *(
                        "{0.mean:.3f} ({0.low:.3f}-{0.high:.3f})".format(each.measures[measure])
                        for each in found.recipes
                    ),
                ]
            )
        gains = (
            each.ndcg_gain and f"{each.ndcg_gain.mean:+.3f} ({each.ndcg_gain.low:+.3f} to {each.ndcg_gain.high:+.3f})"
            for each in found.recipes
        )
        print_table(
            [
                *rows,
                ["ndcg gain", *gains],
                ["median, p95 ms", *(f"{each.median_ms:.1f}, {each.p95_ms:.1f}" for each in found.recipes)],
            ]
        )
    if (score := found.recipes[0].measures[name].mean) < float(least):
        say(f"{found.recipes[0].recipe} has {name} {score:.4f}, which is under {least}.", "red", stderr=True)
        sys.exit(1)
    return None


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
    if json:
        print_json({"file": str(file), "questions": len(questions), "generated": True})
    else:
        say(
            f"Wrote {counted(len(questions), 'generated question')} to {file}. Score them with `pincite eval {folder}`."
        )
