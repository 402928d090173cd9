"""A user's picture, made fit to be read: upright, opaque and of a modest size."""

import io
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from ....common.errors import InputError, require
from ....llm.model import Picture

if TYPE_CHECKING:
    from PIL.Image import Image

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"RIFF", b"II*\0", b"MM\0*")
_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".avif")
_LONGEST, _SHORTEST = 2048, 32
_FAINTEST_INK = 16
_LARGEST_PNG = 1 << 20


def is_picture(path: Path, content: bytes) -> bool:
    boxed = content[4:8] == b"ftyp"
    return boxed or content.startswith(_SIGNATURES) or path.suffix.lower() in _SUFFIXES


def upright(content: bytes, source: str, longest: int) -> "Image":
    """The picture in RGB, with no side above `longest`."""
    require("PIL", extra="sketch")
    from PIL import Image, ImageChops, ImageFilter

    image = _opened(content, source, longest)
    if min(image.size) < _SHORTEST:
        raise InputError(f"{source}: {image.width} by {image.height} pixels is too small to read")
    image = _opaque(image)
    image.thumbnail((longest, longest), Image.Resampling.LANCZOS)
    # Ink differs from what lies around it. Uneven light does not, and the blur takes out grain.
    near, around = (image.filter(ImageFilter.BoxBlur(radius)) for radius in (1, 8))
    if not any(ImageChops.difference(near, around).convert("L").histogram()[_FAINTEST_INK:]):
        raise InputError(f"{source}: the picture is blank")
    return image


def prepare(content: bytes, source: str) -> Picture:
    """For a vision model. It has no metadata, so a photo's place and time reach no server."""
    image = upright(content, source, _LONGEST)
    image.info.clear()
    image.save(lossless := io.BytesIO(), "PNG")
    if lossless.tell() <= _LARGEST_PNG:
        return Picture("image/png", lossless.getvalue())
    image.save(lossy := io.BytesIO(), "JPEG", quality=90)
    return Picture("image/jpeg", lossy.getvalue())


def _opened(content: bytes, source: str, longest: int) -> "Image":
    from PIL import Image, ImageOps

    Image.init()
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(
                io.BytesIO(content), formats=[f for f in _FORMATS if f in Image.OPEN]
            )
            image.draft(None, (longest, longest))
            image.load()
            return ImageOps.exif_transpose(image)
    except Image.DecompressionBombError as error:
        raise InputError(f"{source}: the picture has too many pixels; scale it down") from error
    except Image.UnidentifiedImageError as error:
        what = "a HEIC picture" if content[4:11] == b"ftyphei" else "damaged, or no picture"
        raise InputError(f"{source}: this is {what}; save it as PNG or JPEG") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError(f"{source}: the picture is damaged or cut short ({error})") from error


def _opaque(image: "Image") -> "Image":
    from PIL import Image, ImageStat

    if image.mode.startswith("I"):  # Converting 16 bits would clip them, and not scale them.
        image = image.convert("I").point(lambda value: value / 256)
    if not image.has_transparency_data:
        return image.convert("RGB")
    image = image.convert("RGBA")
    grey, alpha = image.convert("L"), image.getchannel("A")
    # A drawing saved from a dark theme has only light ink, which white would hide.
    drawn = ImageStat.Stat(grey, alpha.point(lambda value: 255 * (value > 127)))
    is_light = drawn.count[0] and drawn.extrema[0][0] > 140
    paper = Image.new("RGBA", image.size, "black" if is_light else "white")
    return Image.alpha_composite(paper, image).convert("RGB")
