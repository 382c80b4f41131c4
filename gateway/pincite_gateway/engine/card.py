"""A model's card holds the facts that decide its vectors. They are read from its sentence-transformers files."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import orjson

from pincite_gateway.engine import files
from pincite_gateway.engine.recognize import built_in_alias
from pincite_gateway.errors import Unavailable
from pincite_gateway.types import Metric, fingerprint

# RoBERTa and its relatives number positions from 2, so the first two rows of their position table are unused.
FIRST_POSITION = {"bert": 0, "xlm-roberta": 2, "roberta": 2, "camembert": 2}
_VISION_FAMILIES = ("dinov2", "clip", "siglip")
_ARCHITECTURE_KEYS = ("model_type", "num_hidden_layers", "num_attention_heads", "hidden_act", "layer_norm_eps")
_POOLING_FLAGS = {"pooling_mode_cls_token": "cls", "pooling_mode_max_tokens": "max", "pooling_mode_mean_tokens": "mean"}
_ENGLISH_VOCABULARY_SIZES = {30_522, 28_996, 50_265}  # These belong to uncased BERT, cased BERT and RoBERTa.
_METRICS: dict[str, Metric] = {"dot": "dot", "euclidean": "l2"}


@dataclass(frozen=True)
class Preprocessing:
    size: int  # An image's shorter side is scaled to this many pixels.
    crop: (
        int | None
    )  # Then a square of this side is cut from the middle. With None, the image is stretched to a square.
    mean: tuple[float, ...]
    std: tuple[float, ...]
    resample: int = 3  # This is Pillow's number for bicubic resampling.

    @property
    def side(self) -> int:
        return self.crop or self.size


@dataclass(frozen=True)
class Card:
    model: str
    revision: str | None
    weights: str  # This is a fingerprint of the weights and the architecture.
    tokenizer: str  # This is a fingerprint of the tokenizer's files, or empty if the model takes no text.
    dimension: int
    window: int
    pooling: str = "mean"
    normalized: bool = True
    lowercase: bool = False
    metric: Metric = "cosine"
    query_prefix: str = ""
    document_prefix: str = ""
    family: Literal["bert", "dinov2", "clip", "siglip"] = "bert"
    image: Preprocessing | None = None
    languages: tuple[str, ...] = ("en",)  # This is empty for a multilingual model.


# The built-in models' cards are written out, so that their spaces can be described with nothing downloaded.
BUILT_IN = {
    "minilm": Card(
        "sentence-transformers/all-MiniLM-L6-v2",
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        weights="a5cdc890aaa5ed1a463a7043",
        tokenizer="61c6591b1b28b1cb665ba79d",
        dimension=384,
        window=256,
    ),
    "e5-small": Card(
        "intfloat/e5-small-v2",
        "ffb93f3bd4047442299a41ebb6fa998a38507c52",
        weights="ca2190328313ffc3a38eb434",
        tokenizer="ecb8cab439960cd8fc6f45ce",
        dimension=384,
        window=512,
        query_prefix="query: ",  # Only the model's README mentions these prefixes.
        document_prefix="passage: ",
    ),
    "multilingual": Card(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        weights="5a467f20cd4b20624a30c1eb",
        tokenizer="53d66facc70d7b509d4aef1f",
        dimension=384,
        window=128,
        normalized=False,
        languages=(),
    ),
    "siglip": Card(
        "google/siglip-base-patch16-224",
        "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        weights=fingerprint(file="2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8"),
        tokenizer="54f9f4f8e327633285abe462",
        dimension=768,
        window=64,
        family="siglip",
        image=Preprocessing(224, None, (0.5, 0.5, 0.5), (0.5, 0.5, 0.5)),
    ),
    "clip-vit-b32": Card(
        "sentence-transformers/clip-ViT-B-32",
        "327ab6726d33c0e22f920c83f2ff9e4bd38ca37f",
        weights=fingerprint(file="99d28a652e6ec46629ab7047a0ac82c69b1fe11e0ce672c43af65d3a9a3fc05d"),
        tokenizer="clip-bpe-49408",
        dimension=512,
        window=77,
        family="clip",
        image=Preprocessing(224, 224, (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)),
    ),
    "dinov2-small": Card(
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        weights=fingerprint(file="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"),
        tokenizer="",
        dimension=384,
        window=0,
        family="dinov2",
        image=Preprocessing(256, 224, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ),
}

CROSS_ENCODER = Card(
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    weights="e8bfae7eadcc976a7a90b0f1",
    tokenizer="ecb8cab439960cd8fc6f45ce",
    dimension=1,
    window=512,
    pooling="score",
    normalized=False,
)

READER = Card(
    "deepset/tinyroberta-squad2",
    "12b287c9df677e28b07f0a023850dba68c997dbf",
    weights="b12451dd7485f98ff28635db",
    tokenizer="ee35b53649c87f83f07f9dd4",
    dimension=2,
    window=512,
    pooling="span",
    normalized=False,
)


def find_card(model: str, revision: str | None) -> Card:
    for card in (*BUILT_IN.values(), CROSS_ENCODER, READER):
        if card.model == model and revision in (None, card.revision):
            return card
    return read_card(model, revision)


def read_card(model: str, revision: str | None) -> Card:
    # Look at the small files first, so that a model we cannot run is refused before its weights are fetched.
    try:
        folder = files.fetch(model, revision, weights=False)
        if read_json(_require(folder / "config.json"))["model_type"] in _VISION_FAMILIES:
            return _read_vision(model, files.fetch(model, revision, weights=True))
        _check_architecture(folder)
        folder = files.fetch(model, revision, weights=True)
        return _with_known_prefixes(_read(model, folder), folder)
    except (OSError, ValueError, KeyError) as error:
        reason = f"its settings lack {error}" if isinstance(error, KeyError) else error
        raise Unavailable(f"Cannot run the model {model}: {reason}. See docs/models.md.") from error


def _with_known_prefixes(card: Card, folder: Path) -> Card:
    """A built-in model keeps its prefixes at any revision and under any name, unless its files give others."""
    if card.query_prefix or card.document_prefix:
        return card
    by_name = (alias for alias, each in BUILT_IN.items() if each.model.lower() == card.model.lower())
    if not (alias := next(by_name, None) or built_in_alias(folder)):
        return card
    return replace(card, query_prefix=BUILT_IN[alias].query_prefix, document_prefix=BUILT_IN[alias].document_prefix)


def read_json(file: Path) -> Any:
    return orjson.loads(file.read_bytes()) if file.exists() else {}


def module_folders(folder: Path, kind: str) -> list[Path]:
    steps = read_json(folder / "modules.json")
    return [folder / step["path"] for step in steps if step["type"].endswith(f".{kind}")]


def _check_architecture(folder: Path) -> None:
    config = read_json(folder / "config.json")
    if config["model_type"] not in FIRST_POSITION:
        supported = ", ".join([*FIRST_POSITION, *_VISION_FAMILIES])
        raise ValueError(f"its architecture is {config['model_type']!r}; the engine runs {supported}")
    if config.get("position_embedding_type", "absolute") != "absolute" or "auto_map" in config:
        raise ValueError("it needs code of its own, or positions that are not absolute")
    for step in read_json(folder / "modules.json"):
        if not step["type"].endswith((".Transformer", ".Pooling", ".Dense", ".Normalize")):
            raise ValueError(f"the local engine has no step like its {step['type']}")
    _require(folder / "tokenizer.json")


def _require(file: Path) -> Path:
    if not file.exists():
        raise ValueError(f"it has no {file.name}; saving it again with sentence-transformers writes one")
    return file


def _read(model: str, folder: Path) -> Card:
    config = read_json(folder / "config.json")
    encoder = read_json(folder / "sentence_bert_config.json")
    extras = read_json(folder / "config_sentence_transformers.json")
    prompts = extras.get("prompts") or {}
    default_prompt = prompts.get(extras.get("default_prompt_name"), "")
    pooling: dict[str, Any] = next((read_json(path / "config.json") for path in module_folders(folder, "Pooling")), {})
    if any(prompts.values()) and not pooling.get("include_prompt", True):
        raise ValueError("it leaves its prompt out of the pooling, which the local engine cannot do")
    dense = [read_json(path / "config.json") for path in module_folders(folder, "Dense")]
    weights = [_require(path / "model.safetensors") for path in (folder, *module_folders(folder, "Dense"))]
    scores_pairs = "SequenceClassification" in str(config.get("architectures")) and len(config.get("id2label", ())) == 1
    finds_spans = "QuestionAnswering" in str(config.get("architectures"))
    positions = config["max_position_embeddings"] - FIRST_POSITION[config["model_type"]]
    window = encoder.get("max_seq_length") or read_json(folder / "tokenizer_config.json").get("model_max_length")
    return Card(
        model,
        revision=_commit(model, folder),
        weights=fingerprint(
            files=[files.digest(file) for file in weights],
            architecture=[config[key] for key in _ARCHITECTURE_KEYS],
            dense=[layer["activation_function"] for layer in dense],
        ),
        tokenizer=fingerprint(file=files.digest(folder / "tokenizer.json")),
        dimension=1
        if scores_pairs
        else 2
        if finds_spans
        else dense[-1]["out_features"]
        if dense
        else config["hidden_size"],
        languages=("en",) if config["vocab_size"] in _ENGLISH_VOCABULARY_SIZES else (),
        window=int(min(window or positions, positions)),
        pooling="score" if scores_pairs else "span" if finds_spans else _pooling_mode(pooling),
        normalized=bool(module_folders(folder, "Normalize")),
        lowercase=encoder.get("do_lower_case", False),
        metric=_METRICS.get(extras.get("similarity_fn_name", ""), "cosine"),
        query_prefix=prompts.get("query", default_prompt),
        document_prefix=next(filter(None, map(prompts.get, ("document", "passage", "corpus"))), default_prompt),
    )


def _read_vision(model: str, folder: Path) -> Card:
    config = read_json(folder / "config.json")
    steps = read_json(folder / "processor_config.json").get("image_processor")
    steps = steps or read_json(_require(folder / "preprocessor_config.json"))
    family, text = config["model_type"], config.get("text_config")
    # A config.json omits each setting that has the value of the family's first model.
    if family == "siglip":
        dimension, window = text.get("hidden_size", 768), text.get("max_position_embeddings", 64)
    elif family == "clip":
        dimension, window = config.get("projection_dim", 512), text.get("max_position_embeddings", 77)
    else:
        dimension, window = config["hidden_size"], 0
    size, crop = _side(steps["size"]), None if family == "siglip" else _side(steps["crop_size"])
    words = (
        ["tokenizer.json"] if (folder / "tokenizer.json").exists() or family != "clip" else ["vocab.json", "merges.txt"]
    )
    return Card(
        model,
        revision=_commit(model, folder),
        weights=fingerprint(file=files.digest(_require(folder / "model.safetensors"))),
        tokenizer=fingerprint(files=[files.digest(_require(folder / name)) for name in words]) if window else "",
        dimension=dimension,
        window=window,
        family=family,
        image=Preprocessing(
            size, crop, tuple(steps["image_mean"]), tuple(steps["image_std"]), steps.get("resample", 3)
        ),
    )


def _side(size: int | dict[str, int]) -> int:
    return size if isinstance(size, int) else min(size.values())


def _commit(model: str, folder: Path) -> str | None:
    """The hub's cache names each snapshot's folder by its commit."""
    snapshots = (each.name for each in (folder, folder.parent) if each.parent.name == "snapshots")
    return None if Path(model).is_absolute() else next(snapshots)


def _pooling_mode(config: dict[str, Any]) -> str:
    flags = [_POOLING_FLAGS.get(key, key) for key, on in config.items() if key.startswith("pooling_mode_") and on]
    mode = str(config.get("pooling_mode") or " + ".join(flags) or "mean")
    if mode not in _POOLING_FLAGS.values():
        raise ValueError(f"it pools by {mode}, and the local engine pools by cls, max or mean")
    return mode
