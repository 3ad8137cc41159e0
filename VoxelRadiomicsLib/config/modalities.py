"""The kinds of image that we know, and how a name tells them apart."""

from dataclasses import dataclass

from VoxelRadiomicsLib.runtime.names import plain


@dataclass(frozen=True)
class Modality:
    """What follows from an image's kind."""

    spacing: float | str
    """The voxel size to resample to, in mm, or "native"."""
    unit: str | None = None
    """None for intensities on no fixed scale. Those get a number of bins rather than a width."""
    bin_width: float | None = None
    bin_origin: float | None = None
    dicom_tag: str | None = None
    name_starts: tuple[str, ...] = ()
    """An image whose name starts with one of these has this modality."""


MODALITIES: dict[str | None, Modality] = {
    None: Modality(spacing="native"),
    "ct": Modality(
        spacing=1.0,
        unit="HU",
        bin_width=10.0,
        bin_origin=-1000.0,
        dicom_tag="CT",
        name_starts=("ct",),
    ),
    "pet": Modality(
        spacing=3.0,
        unit="SUV",
        bin_width=0.3125,
        bin_origin=0.0,
        dicom_tag="PT",
        name_starts=("pet",),
    ),
    "mr": Modality(spacing=1.0, dicom_tag="MR", name_starts=("mr", "t1", "t2")),
    # DICOM files an ADC map under MR, so only a name or a setting can tell.
    "adc": Modality(
        spacing=2.0,
        unit="10^-6 mm^2/s",
        bin_width=25.0,
        bin_origin=0.0,
        name_starts=("adc", "mradc", "mriadc"),
    ),
    "dose": Modality(
        spacing=2.0,
        unit="Gy",
        bin_width=1.0,
        bin_origin=0.0,
        dicom_tag="RTDOSE",
        name_starts=("dose", "rtdose"),
    ),
}

USUAL_NAMES = ("PET", "CT", "T1", "T2FS")
"""Image names that get this spelling, however a table writes them."""


def modality_of_name(name: str) -> str | None:
    """Return the modality that an image's name starts with: "pet" for "PET_post".

    A name that starts with two, such as "PET_CT", could be either and so has none.
    """
    modality, rest = _leading_modality(plain(name))
    following, _ = _leading_modality(rest)
    return modality if following in (None, modality) else None


def modality_of_tag(tag: str | None) -> str | None:
    """Return the modality that DICOM's Modality tag stands for."""
    for key, modality in MODALITIES.items():
        if modality.dicom_tag == tag:
            return key
    return None


def _leading_modality(name: str) -> tuple[str | None, str]:
    """Return the modality that a plain name starts with, and the rest of the name."""
    starts = {start: key for key, own in MODALITIES.items() for start in own.name_starts}
    longest = max(filter(name.startswith, starts), key=len, default="")
    return starts.get(longest), name.removeprefix(longest)
