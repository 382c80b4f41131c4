"""Finding pictures through the default search, with SigLIP: python -m bench.finding_pictures DATA WORK"""

import argparse
from collections.abc import Iterable
from pathlib import Path
from statistics import mean
from typing import Any

import pymupdf

import pincite
from bench.harness import table
from pincite_retriever.evaluation import sets
from pincite_retriever.types import Hit


def records(file: Path) -> list[dict[str, Any]]:
    return list(sets.records(file))


def as_figures(photos: list[Path], paragraphs: list[str], file: Path) -> Path:
    """Sets each photo on a page of its own, between two paragraphs that have nothing to do with it."""
    if not file.exists():
        document = pymupdf.open()
        for number, photo in enumerate(photos):
            page = document.new_page()
            page.insert_textbox((70, 60, 525, 290), paragraphs[2 * number][:1000], fontsize=10)
            page.insert_image((150, 300, 450, 520), filename=photo)
            page.insert_textbox((70, 560, 525, 790), paragraphs[2 * number + 1][:1000], fontsize=10)
        document.save(file)
    return file


def captioned(data: Path, work: Path) -> Iterable[list[str]]:
    photos = sorted((data / "photos-captioned/images").resolve().iterdir())
    captions = records(data / "photos-captioned/captions.jsonl")
    cranfield = sets.load(data / "cranfield", "test", work)
    paragraphs = [each["text"] for each in records(data / "xquad/en/corpus.jsonl")]
    album = as_figures(photos, paragraphs, work / "album.pdf")
    questions = {
        "Cranfield": [each.text for each in cranfield.questions],
        "pdf-questions": [each["question"] for each in records(data / "pdf-questions/questions.jsonl")],
    }

    def photo_of(hit: Hit) -> str | None:
        if hit.modality == "image" and hit.path == str(album):
            return photos[(hit.page or 0) - 1].name
        return Path(hit.path).name if hit.kind == "picture" and Path(hit.path) in photos else None

    with pincite.open(work / "captioned") as store:
        store.index(*cranfield.documents, data / "pdf-questions/docs")
        for name, path in {"As files": photos[0].parent, "As figures": album}.items():
            store.index(path)
            tops = [(each["file"], list(map(photo_of, store.search(each["caption"], k=3).hits))) for each in captions]
            shares = [mean(photo in top[:k] for photo, top in tops) for k in (1, 3)]
            for texts in questions.values():
                shares.append(mean(any(map(photo_of, store.search(text, k=3).hits)) for text in texts))
            store.remove(path)
            yield [name, *(f"{share:.1%}" for share in shares)]


def clothing(data: Path, work: Path) -> None:
    folder = data / "photos-clothing"
    label = {each["file"]: each["labels"][0] for each in records(folder / "labels.jsonl")}
    with pincite.open(work / "clothing") as store:
        store.index(folder / "images")
        nearest = mean(
            label[Path(store.search(image=folder / "images" / name, k=2).hits[1].path).name] == its
            for name, its in label.items()
        )
        by_name = mean(
            sum(label[Path(hit.path).name] == its for hit in store.search(its, k=10).hits) / 10
            for its in set(label.values())
        )
    print(f"\nOn photos-clothing, the nearest photo is of the same class for {nearest:.1%} of the photos,")
    print(f"and {by_name:.0%} of the top ten for a class's name are of that class.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "work"):
        parser.add_argument(name, type=lambda given: Path(given).resolve())
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    strays = [f"{name} queries with a photo in the top three" for name in ("Cranfield", "pdf-questions")]
    table(
        ["Photos", "The caption's photo is first", "In the top three", *strays], captioned(options.data, options.work)
    )
    clothing(options.data, options.work)


if __name__ == "__main__":
    main()
