"""The file format: a zip archive of one JSON document and its `.npy` arrays."""

import json
import zipfile
import zlib
from importlib.metadata import version
from typing import Any

import numpy as np

from lacunar.atomic import PathLike, check_writable, replacing
from lacunar.errors import DataError, LacunarError
from lacunar.storage.codec import Decoder, Encoder

FORMAT_VERSION = 2
_MANIFEST = "lacunar.json"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError,
           AttributeError, RuntimeError)  # fmt: skip


def save(item: object, path: PathLike) -> None:
    """Write an object, whole or not at all. One that could not be opened again is refused.

    Parameters
    ----------
    item : object
        An instance of a `storable` class.
    path : str or path
        The file to write.
    """
    check_writable(path)
    encoder = Encoder()
    manifest = {"format_version": FORMAT_VERSION, "written_by": f"lacunar {version('lacunar')}"}
    try:
        text = json.dumps(manifest | {"content": encoder.encode(item)})
        Decoder(encoder.arrays.__getitem__).decode(json.loads(text)["content"])
    except _DAMAGE as error:
        raise LacunarError(
            f"This {type(item).__name__} holds something that a saved file could not restore "
            f"({error}). Give that column or setting a plainer type."
        ) from error
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, array in encoder.arrays.items():
            with archive.open(name, "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
        archive.writestr(_MANIFEST, text, zipfile.ZIP_DEFLATED)


def load(path: PathLike) -> Any:
    """Open a saved imputation, imputation model, tree or model. Nothing in the file is run as code.

    Parameters
    ----------
    path : str or path
        A file that this release or an earlier one saved.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format_version"] > FORMAT_VERSION:
                raise DataError(
                    f"{path} has format version {manifest['format_version']}, newer than the "
                    f"{FORMAT_VERSION} that this Lacunar reads. Upgrade Lacunar."
                )
            if archive.testzip() is not None:
                raise zipfile.BadZipFile("a checksum does not match")
            decoder = Decoder(lambda name: np.load(archive.open(name), allow_pickle=False))
            return decoder.decode(manifest["content"])
    except LacunarError:
        raise
    except OSError as error:
        raise DataError(f"Cannot open {path}: {error.strerror or error}.") from error
    except _DAMAGE as error:
        raise DataError(
            f"{path} is damaged, or was not saved by Lacunar ({error}). Restore or save it again."
        ) from error
