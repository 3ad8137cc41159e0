"""habitats.json: a dictionary of habitats, with all that it needs to label new patients."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec

from VoxelRadiomicsLib.measuring.channels import Channels
from VoxelRadiomicsLib.measuring.dictionary import Dictionary
from VoxelRadiomicsLib.model.consistency import check_dictionary
from VoxelRadiomicsLib.model.model_file import (
    channel_fields,
    channels_of,
    dictionary_of,
    dictionary_record,
)
from VoxelRadiomicsLib.model.schema import (
    ChannelRecord,
    DictionaryRecord,
    Record,
    TrainingRecord,
    parse_json,
)
from VoxelRadiomicsLib.model.training_set import TrainingSet
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsLib.runtime.ownership import PathLike

HABITATS_FILE = "habitats.json"


@dataclass(frozen=True)
class HabitatDictionary:
    """Frozen habitats."""

    channels: Channels
    words: Dictionary
    training: TrainingSet

    def __len__(self) -> int:
        return len(self.words.weights)


class _HabitatsRecord(Record):
    format: Literal["VoxelRadiomics habitats"]
    format_version: Literal[1]
    images: dict[str, dict[str, Any]]
    channels: list[ChannelRecord]
    lead: str
    dictionary: DictionaryRecord
    training: TrainingRecord


def habitats_json(habitats: HabitatDictionary) -> str:
    """Return the text of the file."""
    record = _HabitatsRecord(
        format="VoxelRadiomics habitats",
        format_version=1,
        dictionary=dictionary_record(habitats.words),
        training=TrainingRecord(**habitats.training.to_json()),
        **channel_fields(habitats.channels),
    )
    return json.dumps(record.to_json()) + "\n"


def load_habitats(path: PathLike) -> HabitatDictionary:
    """Read what `habitats_json` wrote."""
    try:
        record = msgspec.convert(parse_json(Path(path).read_bytes()), _HabitatsRecord)
        channels = channels_of(record.images, record.channels, record.lead)
        words = dictionary_of(record.dictionary)
        check_dictionary(words, channels)
    except OSError as error:
        raise InputError(f"Cannot read the dictionary '{path}': {error}") from error
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"'{path}' is not a dictionary of habitats that this version can read. Choose the "
            f"{HABITATS_FILE} that the command habitats wrote."
        ) from error
    return HabitatDictionary(channels, words, TrainingSet.from_json(record.training.to_json()))
