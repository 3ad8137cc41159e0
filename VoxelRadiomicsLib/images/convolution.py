"""Filter responses as IBSI 2 defines them. Arrays and spacings here are in (z, y, x) order."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import permutations, product
from typing import Any

import numpy as np
from scipy import fft, ndimage

from VoxelRadiomicsLib.config.filter_options import Filter
from VoxelRadiomicsLib.images.grid import Array, Box
from VoxelRadiomicsLib.runtime.errors import InputError

_SCIPY_MODES = {"mirror": "reflect", "nearest": "nearest", "periodic": "wrap", "zero": "constant"}
_NUMPY_MODES: dict[str, Any] = _SCIPY_MODES | {"mirror": "symmetric", "nearest": "edge"}
_LAWS = {
    "L3": (1, 2, 1),
    "E3": (-1, 0, 1),
    "S3": (-1, 2, -1),
    "L5": (1, 4, 6, 4, 1),
    "E5": (-1, -2, 0, 2, 1),
    "S5": (-1, 0, 2, 0, -1),
    "W5": (-1, 2, 0, -2, 1),
    "R5": (1, -4, 6, -4, 1),
}

_SIMONCELLI_REACH = 8
"""In voxels, doubled at each level."""
_GABOR_SIGMAS = 4
_RIESZ_WIDENING = 3
_LAWS_REACH = 2
_NEARLY_ZERO = 1e-12
"""Stands in for the frequency 0, by which nothing can be divided."""


def reach(options: Filter, spacing: float) -> int:
    """Return how many voxels away a voxel still counts. Fourier filters fade rather than end."""
    sigma = options.sigma_mm or 0
    if options.kind == "simoncelli":
        return int(_SIMONCELLI_REACH * 2**options.level)
    if options.kind == "gabor":
        return math.ceil(_GABOR_SIGMAS * sigma * max(1, 1 / options.gamma) / spacing)
    if options.kind == "wavelet":
        return int(len(wavelet_of(options).dec_lo) * 2**options.level)
    if options.kind == "laws":
        return _LAWS_REACH + options.energy_distance
    if options.kind == "log":
        voxels = math.ceil(options.cutoff_sigmas * sigma / spacing)
        return _RIESZ_WIDENING * voxels if options.riesz else voxels
    return (options.support or 0) // 2


def response(values: Array, spacing: Sequence[float], options: Filter, wanted: Box) -> Array:
    """Return the signed response in a part of a finite array, padding it as the options say."""
    axes = (1, 2) if options.by_slice else (0, 1, 2)
    if options.by_slice:
        values = values[wanted[0]]
        wanted = (slice(0, len(values)), *wanted[1:])
    if (options.riesz or options.kind == "simoncelli") and options.padding != "periodic":
        # A Fourier transform joins opposite edges, so they must be out of the filter's reach.
        pads = [(0, 0)] * 3
        for axis in axes:
            room = reach(options, spacing[axis])
            pads[axis] = _fourier_padding(values.shape[axis], wanted[axis], room)
        values = np.pad(values, pads, _NUMPY_MODES[options.padding])
        wanted = tuple(
            slice(part.start + before, part.stop + before)
            for part, (before, _) in zip(wanted, pads, strict=True)
        )
    result = _KINDS[options.kind](values, spacing, axes, options)
    if options.riesz:
        result = _riesz(result, axes, options.riesz)
    return result[wanted]


def _fourier_padding(size: int, wanted: slice, room: int) -> tuple[int, int]:
    """Return the voxels to add at each end, for room around a part and an even, fast length."""
    before = max(room - wanted.start, 0)
    needed = before + max(wanted.stop + room, size)
    length = 2 * fft.next_fast_len(math.ceil(needed / 2))
    return before, length - before - size


def _convolve(
    values: Array, kernels: Sequence[Array], axes: Sequence[int], options: Filter
) -> Array:
    for kernel, axis in zip(kernels, axes, strict=True):
        values = ndimage.convolve1d(values, kernel, axis, mode=_SCIPY_MODES[options.padding])
    return values


def _box_mean(values: Array, width: int, axes: Sequence[int], options: Filter) -> Array:
    return np.asarray(
        ndimage.uniform_filter(values, width, mode=_SCIPY_MODES[options.padding], axes=axes)
    )


def _laplacian(
    values: Array, spacing: Sequence[float], axes: Sequence[int], options: Filter
) -> Array:
    """IBSI's kernel is in voxel units. On an uneven grid, the unit is the finest spacing."""
    sigma = options.sigma_mm or 0
    finest = min(spacing[axis] for axis in axes)
    # Along each axis: the Gaussian, and its second derivative.
    bells = []
    bends = []
    for axis in axes:
        half = int(options.cutoff_sigmas * sigma / spacing[axis] + 0.5)
        squares = (np.arange(-half, half + 1) * spacing[axis] / sigma) ** 2
        bell = np.exp(-squares / 2)
        bells.append(bell / bell.sum())
        bends.append(bells[-1] * (squares - 1) * (finest / sigma) ** 2)
    smooth = values
    total = None
    for place, (axis, bell, bend) in enumerate(zip(axes, bells, bends, strict=True)):
        bent = _convolve(smooth, [bend], [axis], options)
        total = bent if total is None else bent + _convolve(total, [bell], [axis], options)
        if place + 1 < len(axes):
            smooth = _convolve(smooth, [bell], [axis], options)
    return np.asarray(total)


def _rotations(dimensions: int) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
    """Yield the 4 or 24 right-angle rotations, as an order of axes and a direction along each."""
    for order, signs in product(
        permutations(range(dimensions)), product((1, -1), repeat=dimensions)
    ):
        if np.linalg.det(np.eye(dimensions)[list(order)]) * math.prod(signs) > 0:
            yield order, signs


def _separable(
    values: Array, kernels: Sequence[Array], axes: Sequence[int], options: Filter
) -> Array:
    """Convolve with one kernel per axis, given in (x, y, z) order, pooling over rotations."""
    kernels = kernels[::-1]
    if options.rotation_pooling is None:
        return _convolve(values, kernels, axes, options)
    turned = [
        tuple(tuple(kernels[axis][::sign]) for axis, sign in zip(order, signs, strict=True))
        for order, signs in _rotations(len(axes))
    ]
    # Symmetric kernels make many rotations alike, and each of those equally often.
    distinct = list(dict.fromkeys(turned))
    responses = (_convolve(values, [np.array(k) for k in each], axes, options) for each in distinct)
    return _pooled(responses, len(distinct), options)


def _pooled(responses: Iterator[Array], count: int, options: Filter) -> Array:
    if options.rotation_pooling == "max":
        return np.asarray(reduce(np.maximum, responses))
    return np.asarray(reduce(np.add, responses) / count)


def _laws(values: Array, spacing: Sequence[float], axes: Sequence[int], options: Filter) -> Array:
    text = options.kernel or ""
    kernels = [np.array(_LAWS[text[start : start + 2]], float) for start in range(0, len(text), 2)]
    result = _separable(values, [k / np.linalg.norm(k) for k in kernels], axes, options)
    if options.energy_distance:
        return _box_mean(np.abs(result), 2 * options.energy_distance + 1, axes, options)
    return result


def wavelet_of(options: Filter) -> Any:
    """Return the filter's wavelet from PyWavelets."""
    import pywt

    if options.family not in pywt.wavelist(kind="discrete"):
        raise InputError(f"There is no wavelet called '{options.family}'. Try haar, db2 or coif1.")
    return pywt.Wavelet(options.family)


def _undecimated(
    values: Array, spacing: Sequence[float], axes: Sequence[int], options: Filter
) -> Array:
    """Each level filters the low pass of the one before, with zeros between the kernel's taps."""
    wavelet = wavelet_of(options)

    def spread(taps: Sequence[float], level: int) -> Array:
        stride = 2 ** (level - 1)
        kernel = np.zeros(len(taps) * stride)
        kernel[::stride] = taps
        return np.append(kernel, 0)  # An odd length has a centre to turn about.

    low = np.ones(1)
    for level in range(1, options.level):
        low = np.convolve(low, spread(wavelet.dec_lo, level))
    passes = {"L": wavelet.dec_lo, "H": wavelet.dec_hi}
    kernels = [
        np.convolve(low, spread(passes[letter], options.level)) for letter in options.band or ""
    ]
    return _separable(values, kernels, axes, options)


def _gabor(values: Array, spacing: Sequence[float], axes: Sequence[int], options: Filter) -> Array:
    """Return the modulus of the complex response, pooled over orientations, then over planes."""
    step = options.theta_step_deg
    # Half a turn on, the kernel is its own conjugate and has the same modulus.
    angles = np.radians(options.theta_deg + (np.arange(0, 180, step) if step else np.zeros(1)))
    planes = [(1, 2)] if options.by_slice else [(1, 2), (0, 2), (0, 1)]
    total = np.zeros_like(values)
    for plane in planes:
        halves = [reach(options, spacing[axis]) for axis in plane]
        offsets = [np.arange(-h, h + 1) * spacing[a] for h, a in zip(halves, plane, strict=True)]
        slices = np.moveaxis(values, plane, (1, 2))
        sides = list(zip(slices.shape[1:], halves, strict=True))
        size = [fft.next_fast_len(side + 2 * half) for side, half in sides]
        kept = tuple(slice(2 * half, 2 * half + side) for side, half in sides)
        precision = np.result_type(values, np.complex64)
        spectra = [
            fft.fft2(_gabor_kernel(offsets, angle, options), size).astype(precision)
            for angle in angles
        ]
        for image, result in zip(slices, np.moveaxis(total, plane, (1, 2)), strict=True):
            padded = np.pad(image, [(half, half) for half in halves], _NUMPY_MODES[options.padding])
            spectrum = fft.fft2(padded, size)
            moduli = (
                np.abs(fft.ifft2(spectrum * each, overwrite_x=True)[kept]) for each in spectra
            )
            result += _pooled(moduli, len(spectra), options)
    return total / len(planes)


def _gabor_kernel(offsets: Sequence[Array], angle: float, options: Filter) -> Array:
    """Return the complex kernel at its rows' and columns' offsets from the centre, in mm."""
    rows, columns = np.ix_(*offsets)
    along = columns * np.cos(angle) + rows * np.sin(angle)
    across = rows * np.cos(angle) - columns * np.sin(angle)
    bell = -(along**2 + (options.gamma * across) ** 2) / (2 * (options.sigma_mm or 0) ** 2)
    return np.asarray(np.exp(bell + 2j * np.pi * along / options.lambda_mm))


def _in_fourier(values: Array, axes: Sequence[int], gain: Array) -> Array:
    return np.asarray(
        fft.ifftn(fft.fftn(values, axes=axes) * gain, axes=axes, overwrite_x=True).real
    )


def _waves(values: Array, axes: Sequence[int], frequencies: Callable[[int], Array]) -> list[Array]:
    """Return each axis's frequencies, shaped to broadcast."""
    waves = []
    for axis in axes:
        other_axes = [other for other in range(3) if other != axis]
        wave = frequencies(values.shape[axis]).astype(values.dtype)
        waves.append(np.expand_dims(wave, other_axes))
    return waves


def _riesz(values: Array, axes: Sequence[int], orders: Sequence[int]) -> Array:
    total = sum(orders)
    waves = _waves(values, axes, fft.fftfreq)
    weight = math.sqrt(math.factorial(total) / math.prod(map(math.factorial, orders)))
    radius = np.maximum(np.sqrt(sum(wave**2 for wave in waves)), _NEARLY_ZERO)
    powers = math.prod(
        (wave / radius) ** order for wave, order in zip(waves, orders[::-1], strict=True)
    )
    return _in_fourier(values, axes, np.asarray((-1j) ** total * weight * powers))


def _simoncelli_frequencies(size: int) -> Array:
    """IBSI's reference maps spread the frequencies from -1 to 1 times Nyquist's, ends included."""
    if size == 1:
        return np.zeros(1)
    return np.asarray(fft.ifftshift(np.linspace(-1, 1, size)))


def _simoncelli(
    values: Array, spacing: Sequence[float], axes: Sequence[int], options: Filter
) -> Array:
    waves = _waves(values, axes, _simoncelli_frequencies)
    squares = np.maximum(sum(wave**2 for wave in waves), _NEARLY_ZERO)
    octaves = 0.5 * np.log2(squares) + options.level
    return _in_fourier(values, axes, np.where(np.abs(octaves) < 1, np.cos(np.pi / 2 * octaves), 0))


_KINDS: dict[str, Callable[[Array, Sequence[float], Sequence[int], Filter], Array]] = {
    "none": lambda values, spacing, axes, options: values,
    "mean": lambda values, spacing, axes, options: _box_mean(
        values, options.support or 1, axes, options
    ),
    "log": _laplacian,
    "laws": _laws,
    "wavelet": _undecimated,
    "gabor": _gabor,
    "simoncelli": _simoncelli,
}
