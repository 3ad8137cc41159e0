"""From a PET series' own units to body-weight SUV. What the tags do not say is never guessed."""

import math
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from pydicom import Dataset
from pydicom.valuerep import DA, DT, TM

from VoxelRadiomicsLib.files.dose import Dose
from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.runtime.errors import InputError

_PHILIPS_SUV_FACTOR, _PHILIPS_ACTIVITY_FACTOR = 0x70531000, 0x70531009
_GE_SCAN_TIME = 0x0009100D
_MOST_HALF_LIVES = 7


def is_attenuation_corrected(header: Dataset) -> bool:
    """A series that lists no corrections at all is taken to be."""
    return "ATTN" in (header.get("CorrectedImage") or ["ATTN"])


def suv_factors(headers: list[Dataset], dose: Dose) -> Array:
    """Return what each slice's rescaled values are multiplied by."""
    if not is_attenuation_corrected(headers[0]):
        raise InputError(
            "The PET is not corrected for attenuation, so it has no SUV. Use the corrected series."
        )
    starts = [start for header in headers if (start := _moment(header, "Acquisition"))]
    return np.array([_factor(header, dose, min(starts, default=None)) for header in headers])


def _factor(header: Dataset, dose: Dose, first_acquired: datetime | None) -> float:
    units = _required(header, "Units")
    if units in ("GML", "CM2ML"):
        kind = header.get("SUVType") or ("BW" if units == "GML" else "BSA")
        return 1.0 if kind == "BW" else _weight(header, dose) / _body_size(header, dose, kind)
    to_becquerels = 1.0
    if units == "CNTS":
        to_becquerels = _philips(header, _PHILIPS_ACTIVITY_FACTOR)
        if not to_becquerels and (to_suv := _philips(header, _PHILIPS_SUV_FACTOR)):
            return to_suv
    if units not in ("BQML", "CNTS") or not to_becquerels:
        raise InputError(
            f"The PET's Units are {units}, with no factor that leads to SUV. Export it in Bq/mL."
        )
    tracer = _required(header, "RadiopharmaceuticalInformationSequence")[0]
    remaining = _injected(tracer, dose) * _decay(header, tracer, first_acquired)
    return to_becquerels * 1000 * _weight(header, dose) / remaining


def _required(header: Dataset, keyword: str, way_out: str = "") -> Any:
    if not (value := header.get(keyword)):
        raise InputError(f"SUV needs the tag {keyword}, which is missing or 0.{way_out}")
    return value


def _private(header: Dataset, tag: int, maker: str) -> str:
    if tag not in header or maker not in str(header.get("Manufacturer")).upper():
        return ""
    value = header[tag].value or ""
    return (value.decode("latin-1") if isinstance(value, bytes) else str(value)).strip(" \0")


def _philips(header: Dataset, tag: int) -> float:
    return float(_private(header, tag, "PHILIPS") or 0)


def _weight(header: Dataset, dose: Dose) -> float:
    way_out = " Give the weight in a weight_kg column of the cohort table, or with --weight-kg."
    weight = dose.weight_kg or float(_required(header, "PatientWeight", way_out))
    if not 0 < weight < 700:
        raise InputError(f"A PatientWeight of {weight:g} kg is implausible.{way_out}")
    return weight


def _injected(tracer: Dataset, dose: Dose) -> float:
    way_out = (
        " Give the injected dose in a dose_mbq column of the cohort table, or with --dose-mbq."
    )
    total = (
        1e6 * dose.dose_mbq
        if dose.dose_mbq
        else float(_required(tracer, "RadionuclideTotalDose", way_out))
    )
    # The standard says Bq, and some scanners write MBq. No real dose could be read both ways.
    becquerels = total * 1e6 if total < 1e4 else total
    if not 1e6 <= becquerels <= 1e10:
        raise InputError(f"A RadionuclideTotalDose of {total:g} is implausible.{way_out}")
    return becquerels


def _body_size(header: Dataset, dose: Dose, kind: str) -> float:
    """Return the mass in kg, or the area in 1,000 cm^2, that the stored SUV was normalised by."""
    kg, cm = _weight(header, dose), 100 * float(_required(header, "PatientSize"))
    if not 20 < cm < 260:
        raise InputError(f"A PatientSize of {cm / 100:g} m is implausible.")
    if kind == "BSA":
        return float(0.07184 * kg**0.425 * cm**0.725)
    ratio, index = (kg / cm) ** 2, kg / (cm / 100) ** 2
    by_sex = {
        "LBM": (1.10 * kg - 120 * ratio, 1.07 * kg - 148 * ratio),
        "LBMJAMES128": (1.10 * kg - 128 * ratio, 1.07 * kg - 148 * ratio),
        "LBMJANMA": (9270 * kg / (6680 + 216 * index), 9270 * kg / (8780 + 244 * index)),
        "IBW": (48 + 1.06 * (cm - 152), 45.5 + 0.91 * (cm - 152)),
    }
    if kind not in by_sex:
        raise InputError(f"The SUVType {kind} cannot be converted to body weight.")
    male, female = by_sex[kind]
    return {"M": male, "F": female}.get(_required(header, "PatientSex"), (male + female) / 2)


def _decay(header: Dataset, tracer: Dataset, first_acquired: datetime | None) -> float:
    """Return the share of the dose left at the moment to which the slice's values refer."""
    correction = _required(header, "DecayCorrection")
    if correction == "ADMIN":
        return 1.0
    half_life = float(_required(tracer, "RadionuclideHalfLife"))
    if correction == "NONE":
        moment = _acquired(header) + _time_to_mean_rate(header, half_life)
    else:
        moment = _scan_start(header, half_life, first_acquired)
    return float(0.5 ** (_uptake(tracer, moment, half_life) / half_life))


def _scan_start(header: Dataset, half_life: float, first_acquired: datetime | None) -> datetime:
    if stated := _private(header, _GE_SCAN_TIME, "GE"):
        return _local(stated)
    series = _moment(header, "Series")
    if series and series <= (first_acquired or series) + timedelta(seconds=1):
        return series
    # Reprocessing has overwritten the series' time, so work back from this frame's own.
    if header.get("FrameReferenceTime") is None:
        raise InputError(
            "SeriesTime is missing or after the scan, and there is no FrameReferenceTime to use "
            "instead."
        )
    start = _acquired(header) - timedelta(milliseconds=float(header.FrameReferenceTime))
    is_ge = str(header.get("Manufacturer")).upper().startswith("GE")
    return start if is_ge else start + _time_to_mean_rate(header, half_life)


def _time_to_mean_rate(header: Dataset, half_life: float) -> timedelta:
    rate = math.log(2) / half_life
    decays = rate * float(_required(header, "ActualFrameDuration")) / 1000
    return timedelta(seconds=math.log(decays / -math.expm1(-decays)) / rate)


def _uptake(tracer: Dataset, moment: datetime, half_life: float) -> float:
    """Return the seconds since the injection."""
    longest = _MOST_HALF_LIVES * half_life
    if stated := tracer.get("RadiopharmaceuticalStartDateTime"):
        seconds = (moment - _local(str(stated))).total_seconds()
    else:
        clock = TM(str(_required(tracer, "RadiopharmaceuticalStartTime")))
        seconds = (moment - datetime.combine(moment.date(), clock)).total_seconds()
        if half_life > 6 * 3600:
            raise InputError(
                "SUV of this long-lived tracer needs the injection's day: "
                "RadiopharmaceuticalStartDateTime."
            )
    if longest < 86400:
        # The clock alone settles it, across midnight and where anonymising shifted only some dates.
        seconds = (seconds + 600) % 86400 - 600
    if not -600 <= seconds <= longest:
        raise InputError(
            f"The tags put the scan {seconds / 3600:.1f} hours after the injection, which is "
            "implausible. "
            "Check RadiopharmaceuticalStartTime and SeriesTime."
        )
    return seconds


def _local(stamp: str) -> datetime:
    """Read a date and time as the scanner's clock showed it."""
    return datetime.combine((moment := DT(stamp)).date(), moment.time())


def _acquired(header: Dataset) -> datetime:
    if not (moment := _moment(header, "Acquisition")):
        raise InputError(
            "SUV needs the tags AcquisitionDate and AcquisitionTime, which are missing."
        )
    return moment


def _moment(header: Dataset, event: str) -> datetime | None:
    day, clock = header.get(f"{event}Date") or header.get("SeriesDate"), header.get(f"{event}Time")
    if day and clock:
        return datetime.combine(DA(str(day)), TM(str(clock)))
    stamp = header.get("AcquisitionDateTime") if event == "Acquisition" else None
    return _local(str(stamp)) if stamp else None
