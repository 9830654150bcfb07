"""The errors that lkcat raises on purpose, and its stated limits."""

MAX_PICTURE_PIXELS = 128_000_000
MAX_MESSAGE_BYTES = 256 * 2**20
MAX_MODEL_BYTES = 2**30
MAX_LABEL_BYTES = 256 * 2**20
MAX_CATEGORIES = 1_000
MAX_VIEWS = 50_000
MAX_NAME_LENGTH = 100
MAX_QUERY_LENGTH = 500
MAX_NESTING = 20
"""Levels of folders, or of lists and blocks in a file."""


class LkcatError(Exception):
    """A failure whose message is one line that names the cause."""


class InputError(LkcatError, ValueError):
    """A picture, folder, message, bag or name that cannot be used."""


class SettingError(LkcatError, ValueError):
    """An unknown setting, or a value that it does not allow."""


class ModelError(LkcatError):
    """A model that cannot be read, written or changed."""


class SaveError(ModelError):
    """A change that could not be stored. The model is as it was."""


class StaleError(LkcatError):
    """A request that was made from a state which has since changed."""


class SetupError(LkcatError):
    """A package or a weights file that this machine lacks."""
