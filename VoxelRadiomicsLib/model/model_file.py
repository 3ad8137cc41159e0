"""model.json: a model as plain JSON, with no code and no patient's row."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from VoxelRadiomicsLib.config.settings import Settings
from VoxelRadiomicsLib.learning.outcomes import OUTCOME_TYPES
from VoxelRadiomicsLib.learning.outcomes.hazards import BaselineHazard
from VoxelRadiomicsLib.learning.verdict import Finding, Verdict
from VoxelRadiomicsLib.measuring.channels import REGIONS, Channel, Channels
from VoxelRadiomicsLib.measuring.columns import Column
from VoxelRadiomicsLib.measuring.dictionary import Dictionary
from VoxelRadiomicsLib.model.groups import TermGroup
from VoxelRadiomicsLib.model.migrations import migrate
from VoxelRadiomicsLib.model.model import Model
from VoxelRadiomicsLib.model.refits import Refits
from VoxelRadiomicsLib.model.schema import (
    FORMAT,
    FORMAT_VERSION,
    BaselineRecord,
    ChannelRecord,
    ColumnRecord,
    DictionaryRecord,
    GroupRecord,
    ModelRecord,
    RefitsRecord,
    TermRecord,
    VerdictRecord,
)
from VoxelRadiomicsLib.model.terms import Term
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsLib.runtime.output_folder import PathLike


def model_json(model: Model) -> str:
    """Return the text of a model file. A line holds one term, one group or one other field."""
    lines = []
    for key, value in _record_of(model).model_dump().items():
        text = json.dumps(value)
        if key in ("terms", "groups"):
            text = "[" + ",".join(f"\n    {json.dumps(term)}" for term in value) + "\n  ]"
        lines.append(f'  "{key}": {text}')
    return "{\n" + ",\n".join(lines) + "\n}\n"


def load_model(path: PathLike) -> Model:
    """Read a model that this or any earlier release saved.

    Args:
        path: A study's model.json, or one of the files in its `models` folder.

    >>> load_model("results/model.json").equation()
    """
    try:
        content = json.loads(Path(path).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the model '{path}': {error}") from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"'{path}' is not a VoxelRadiomics model. Choose a study's model.json.")
    version = content.get("format_version")
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"The model '{path}' has format {version}; this version of VoxelRadiomics reads up to "
            f"{FORMAT_VERSION}. Update VoxelRadiomics."
        )
    try:
        migrate(content)
        model = _model_of(ModelRecord.model_validate(content))
        _check_references(model)
        _check_shapes(model)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise InputError(f"The model '{path}' is damaged at {place}: {fault['msg']}.") from error
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"The model '{path}' is damaged: {error!r}") from error
    return model


def _record_of(model: Model) -> ModelRecord:
    return ModelRecord(
        format="VoxelRadiomics model",
        format_version=FORMAT_VERSION,
        outcome=model.outcome,
        outcome_kind=model.outcome_type.kind,
        verdict=VerdictRecord(**asdict(model.verdict)) if model.verdict else None,
        positive=model.positive,
        intercept=model.intercept,
        offset=model.offset,
        terms=[_term_record(term) for term in model.terms],
        groups=[GroupRecord(**asdict(group)) for group in model.grouping],
        # Which segment and header to take belongs to a cohort's files, not to the model.
        images={
            name: settings.to_dict()
            | {"segment": None, "mask_header": None, "features": settings.maps}
            for name, settings in model.images.items()
        },
        channels=[
            ChannelRecord(image=channel.image, region=channel.region.name)
            for channel in model.channels
        ],
        lead=model.channels.lead,
        categories=model.categories,
        refits=_refits_record(model.refits) if model.refits else None,
        dictionary=_dictionary_record(model.dictionary) if model.dictionary else None,
        risk_cut=model.risk_cut,
        colour_limit=model.colour_limit,
        baseline=_baseline_record(model.baseline) if model.baseline else None,
        horizons=list(model.horizons),
        companions={name: _record_of(own) for name, own in model.companions.items()},
    )


def _model_of(record: ModelRecord) -> Model:
    settings = {name: Settings.from_dict(options) for name, options in record.images.items()}
    channels = tuple(
        Channel(channel.image, settings[channel.image], REGIONS[channel.region])
        for channel in record.channels
    )
    return Model(
        outcome=record.outcome,
        outcome_type=OUTCOME_TYPES[record.outcome_kind],
        positive=record.positive,
        intercept=record.intercept,
        offset=record.offset,
        terms=tuple(_term_of(term) for term in record.terms),
        channels=Channels(channels, record.lead),
        categories=record.categories,
        grouping=tuple(
            TermGroup(group.name, tuple(group.members), group.share, group.is_remainder)
            for group in record.groups
        ),
        refits=_refits_of(record.refits) if record.refits else None,
        verdict=_verdict_of(record.verdict) if record.verdict else None,
        dictionary=_dictionary_of(record.dictionary) if record.dictionary else None,
        risk_cut=record.risk_cut,
        colour_limit=record.colour_limit,
        baseline=_baseline_of(record.baseline) if record.baseline else None,
        horizons=tuple(record.horizons),
        companions={name: _model_of(own) for name, own in record.companions.items()},
    )


def _term_record(term: Term) -> TermRecord:
    column = term.column
    return TermRecord(
        name=column.name,
        column=ColumnRecord(
            kind=column.kind, feature=column.feature, channel=column.channel, level=column.level
        ),
        coefficient=term.coefficient,
        centre=term.centre,
        scale=term.scale,
        lowest=term.lowest,
        highest=term.highest,
        clip=term.clip,
        sd=term.sd,
        nonzero_share=term.nonzero_share,
    )


def _term_of(record: TermRecord) -> Term:
    column = record.column
    return Term(
        column=Column(column.kind, column.feature, column.channel, column.level),
        coefficient=record.coefficient,
        centre=record.centre,
        scale=record.scale,
        lowest=record.lowest,
        highest=record.highest,
        clip=record.clip,
        sd=record.sd,
        nonzero_share=record.nonzero_share,
    )


def _refits_record(refits: Refits) -> RefitsRecord:
    return RefitsRecord(
        spare_terms=[_term_record(term) for term in refits.spare_terms],
        coefficients=refits.coefficients.tolist(),
        intercepts=refits.intercepts.tolist(),
        shifts=refits.shifts.tolist(),
        repeat_selection=refits.repeat_selection,
    )


def _refits_of(record: RefitsRecord) -> Refits:
    return Refits(
        spare_terms=tuple(_term_of(term) for term in record.spare_terms),
        coefficients=np.array(record.coefficients),
        intercepts=np.array(record.intercepts),
        shifts=np.array(record.shifts),
        repeat_selection=record.repeat_selection,
    )


def _baseline_record(baseline: BaselineHazard) -> BaselineRecord:
    return BaselineRecord(times=baseline.times.tolist(), cumulative=baseline.cumulative.tolist())


def _baseline_of(record: BaselineRecord) -> BaselineHazard:
    if not record.times or len(record.times) != len(record.cumulative):
        raise ValueError("the baseline hazard does not match its times")
    return BaselineHazard(np.array(record.times), np.array(record.cumulative))


def _verdict_of(record: VerdictRecord) -> Verdict:
    findings = (
        Finding(own.topic, own.question, own.answer, own.evidence) for own in record.findings
    )
    return Verdict(record.headline, tuple(findings))


def _dictionary_record(dictionary: Dictionary) -> DictionaryRecord:
    return DictionaryRecord(
        centres=dictionary.centres.tolist(),
        scales=dictionary.scales.tolist(),
        weights=dictionary.weights.tolist(),
        means=dictionary.means.tolist(),
        variances=dictionary.variances.tolist(),
    )


def _dictionary_of(record: DictionaryRecord) -> Dictionary:
    return Dictionary(
        centres=np.array(record.centres),
        scales=np.array(record.scales),
        weights=np.array(record.weights),
        means=np.array(record.means),
        variances=np.array(record.variances),
    )


def _check_references(model: Model) -> None:
    names = model.channels.names
    if names and model.channels.lead not in names:
        raise ValueError("the lead is not one of the channels")
    grouped = sorted(place for group in model.groups for place in group.members)
    if grouped != list(range(len(model.terms))) or not all(own.members for own in model.groups):
        raise ValueError("the groups do not hold each term once")
    for term in model.all_terms:
        column = term.column
        if column.channel not in (None, *names):
            raise ValueError(f"{column.name} names a channel that has no settings")
        if column.level is not None and column.level not in model.categories[column.feature]:
            raise ValueError(f"{column.name} names a category that is not listed")
        if column.kind == "word" and not model.dictionary:
            raise ValueError(f"{column.name} has no dictionary")


def _check_shapes(model: Model) -> None:
    """Kernels trust the arrays' shapes, so an edited file must not get as far as them."""
    if refits := model.refits:
        count = len(refits.intercepts)
        is_whole = refits.coefficients.shape == (count, len(model.all_terms))
        if not count or not is_whole or len(refits.shifts) != count:
            raise ValueError("the refits do not match the terms")
    if words := model.dictionary:
        features = sum(len(channel.settings.maps) for channel in model.channels)
        by_feature = {words.centres.shape, words.scales.shape}
        by_word_and_feature = {words.means.shape, words.variances.shape}
        if by_feature != {(features,)} or by_word_and_feature != {(len(words.weights), features)}:
            raise ValueError("the dictionary does not match the channels' features")
